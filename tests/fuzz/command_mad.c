/* umad's ioctls, reads and writes. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "command.h"
#include "fabric/model.h"
#include "wire/mad.h"

/* A byte with one of these starts a step, and a piece follows. */
enum step_kind {
	REGISTER,
	REGISTER2,
	UNREGISTER,
	ENABLE_PKEY,
	WRITE,
	/* As many bytes as the piece has. */
	READ,
	STEP_KINDS,
};

static const unsigned long requests[] = {
	IB_USER_MAD_REGISTER_AGENT,
	IB_USER_MAD_REGISTER_AGENT2,
	IB_USER_MAD_UNREGISTER_AGENT,
	IB_USER_MAD_ENABLE_PKEY,
};

static int open_device(unsigned int unit)
{
	return open(unit ? "/dev/infiniband/umad1" : "/dev/infiniband/umad0",
		    O_RDWR | O_NONBLOCK);
}

/*
 * A Set would change the fabric for all later inputs. The mad target has them.
 */
static void disarm(uint8_t *bytes, size_t size, size_t header_size)
{
	struct umad_hdr *header = (struct umad_hdr *)(bytes + header_size);

	if (size >= header_size + sizeof(*header) &&
	    mad_class_is_smp(header->mgmt_class) &&
	    header->method == UMAD_METHOD_SET)
		header->method = UMAD_METHOD_GET;
}

static bool step(int fd, struct input *input)
{
	uint8_t kind = take(input, uint8_t) % STEP_KINDS;
	struct input piece = take_piece(input);
	size_t size = kind < WRITE ? _IOC_SIZE(requests[kind]) : piece.size;
	uint8_t *bytes = malloc(size);
	ssize_t result;

	take_bytes(&piece, bytes, size);
	if (kind == WRITE) {
		disarm(bytes, size, sizeof(struct ib_user_mad_hdr));
		disarm(bytes, size, sizeof(struct ib_user_mad_hdr_old));
		result = write(fd, bytes, size);
	} else if (kind == READ) {
		await_input(fd);
		result = read(fd, bytes, size);
	} else {
		result = ioctl(fd, requests[kind], bytes);
	}
	free(bytes);
	return result >= 0;
}

#define add_step(kind, type, ...)                                              \
	(seed_put(uint8_t, kind),                                              \
	 seed_add_piece(&(type){ __VA_ARGS__ }, sizeof(type)))

struct message {
	struct ib_user_mad_hdr address;
	union {
		struct umad_smp smp;
		struct umad_rmpp_packet rmpp;
	};
};

struct long_message {
	struct message start;
	uint8_t rest[400];
};

static void make_seeds(void)
{
	const struct ib_user_mad_hdr to_switch = { .timeout_ms = 10000,
						   .qpn = htobe32(1),
						   .lid = htobe16(1) };

	seed_begin(PART_MAD, 0);
	add_step(ENABLE_PKEY, char, 0);
	add_step(REGISTER, struct ib_user_mad_reg_req, 0);
	add_step(WRITE, struct message,
		 { .timeout_ms = 10000, .lid = LID_PERMISSIVE },
		 .smp = { 1, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, UMAD_METHOD_GET,
			  .hop_cnt = 1,
			  .attr_id = htobe16(UMAD_SM_ATTR_PORT_INFO),
			  .dr_slid = LID_PERMISSIVE, .dr_dlid = LID_PERMISSIVE,
			  .initial_path[1] = 1 });
	add_step(READ, struct message, 0);
	add_step(UNREGISTER, uint32_t, 0);
	seed_end("smp", true);

	seed_begin(PART_MAD, 0);
	add_step(REGISTER2, struct ib_user_mad_reg_req2, .qpn = 1,
		 .mgmt_class = UMAD_CLASS_SUBN_ADM, .rmpp_version = 1);
	add_step(WRITE, struct long_message,
		 { to_switch,
		   .rmpp = { { 1, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION,
			       UMAD_SA_METHOD_GET_TABLE,
			       .attr_id = htobe16(UMAD_SA_ATTR_NODE_REC) },
			     { .rmpp_rtime_flags = UMAD_RMPP_FLAG_ACTIVE } } });
	add_step(READ, struct long_message, 0);
	seed_end("table", true);
}

const struct part mad_part = { open_device, step, make_seeds };
