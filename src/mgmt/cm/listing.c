#include "mgmt/cm/listing.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fabric/client.h"
#include "mgmt/cm/id.h"

static enum cm_record_state state_of(const struct cm_id *id)
{
	if (id->state == CM_LISTENING)
		return CM_RECORD_LISTENING;
	if (!id->peer.family)
		return CM_RECORD_BOUND;
	return id->state == CM_IDLE || id->state == CM_DREQ_RECEIVED ||
			       id->state == CM_TIMEWAIT
		       ? CM_RECORD_DISCONNECTED
		       : CM_RECORD_CONNECTED;
}

int cm_records_write(const struct cm *cm, int fd)
{
	off_t size = 0;

	list_for_each(struct cm_id, id, &cm->ids, node) {
		struct cm_record record = {
			.serial = id->serial,
			.host = id->client->host,
			.pid = id->client->pid,
			.qpn = id->qpn,
			.qp_type = id->qp_type,
			.state = state_of(id),
			.own = id->binding,
			.peer = id->peer,
		};

		if (!id->binding.address.family)
			continue;
		if (pwrite(fd, &record, sizeof(record), size) < 0)
			return -errno;
		size += sizeof(record);
	}
	return 0;
}

static int read_all(int fd, struct cm_record **records)
{
	off_t size = lseek(fd, 0, SEEK_END);

	*records = size < 0 ? NULL : malloc(size + 1);
	if (*records && pread(fd, *records, size, 0) == size)
		return (int)(size / sizeof(**records));
	free(*records);
	*records = NULL;
	return -ENOMEM;
}

int cm_records_read(int socket, struct cm_record **records)
{
	struct request request = { .type = REQUEST_CM_IDS };
	struct message_fds fds = MESSAGE_NO_FDS;
	struct reply reply;
	int result;

	*records = NULL;
	fds.fd[0] = memfd_create("rdma_cm ids", MFD_CLOEXEC);
	if (fds.fd[0] < 0)
		return -errno;
	result = daemon_call(socket, &request, &fds, &reply, NULL);
	if (!result)
		result = read_all(fds.fd[0], records);
	message_fds_close(&fds);
	return result;
}
