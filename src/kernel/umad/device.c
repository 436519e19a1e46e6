/* Opening and closing the device, and its ioctls. */
#include "kernel/umad/device.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "fabric/port.h"
#include "kernel/umad.h"
#include "kernel/umad/connect.h"

/* Linux's limits. */
#define CLASS_LIMIT 0x50
#define CLASS_VERSION_LIMIT 0x83
#define OUI_LIMIT (1U << 24)

/* Class 0 registers an agent that only sends. */
static int check_registration(const struct umad_device *device,
			      const struct mad_registration *wanted,
			      uint32_t qpn, uint8_t rmpp_version)
{
	const struct port *port = fabric_port(device->fabric, device->port);
	uint8_t class = wanted->class;

	if (qpn > MAD_GSI_QPN || rmpp_version > UMAD_RMPP_VERSION)
		return -EINVAL;
	if (qpn == MAD_SMI_QPN &&
	    port_link_layer(device->fabric, port) == LINK_ETHERNET)
		return -EPROTONOSUPPORT;
	if (!class)
		return 0;
	if ((class >= CLASS_LIMIT && class != UMAD_CLASS_SUBN_DIRECTED_ROUTE) ||
	    wanted->class_version >= CLASS_VERSION_LIMIT)
		return -EINVAL;
	if (qpn != mad_class_qpn(class))
		return refuse(-EINVAL, "management class 0x%02x needs QP%u",
			      class, mad_class_qpn(class));
	if (mad_class_has_oui(class) &&
	    (!wanted->oui || wanted->oui >= OUI_LIMIT))
		return refuse(-EINVAL, "management class 0x%02x needs an OUI",
			      class);
	if (rmpp_version && !mad_rmpp_data_offset(class))
		return refuse(-EINVAL, "management class 0x%02x has no RMPP",
			      class);
	return 0;
}

/* Gives the agent's id. */
static int add_agent(struct umad_device *device, struct mad_registration wanted,
		     uint32_t qpn, uint8_t rmpp_version)
{
	struct mad_message message = { .type = MAD_REGISTER,
				       .wants_verdict = true };
	int err = check_registration(device, &wanted, qpn, rmpp_version);
	uint32_t id = 0;

	if (err)
		return err;
	while (id < MAD_CHANNEL_AGENTS && device->agents[id].tid_prefix)
		id++;
	if (id == MAD_CHANNEL_AGENTS)
		return -ENOMEM;
	wanted.qpn = qpn;
	if (!wanted.class)
		memset(wanted.methods, 0, sizeof(wanted.methods));
	message.address.id = id;
	message.registration = wanted;
	err = umad_tell_daemon(device, &message, NULL);
	if (err == -EINVAL)
		return refuse(err,
			      "another agent on this port serves those methods "
			      "of management class 0x%02x",
			      wanted.class);
	if (err)
		return err;
	device->agents[id] = (struct umad_agent){ message.tid_prefix, qpn,
						  wanted.whole_messages };
	device->has_had_agents = true;
	return (int)id;
}

static int register_agent(struct umad_device *device,
			  struct ib_user_mad_reg_req *request)
{
	struct mad_registration wanted = {
		.oui = mad_oui(request->oui),
		.class = request->mgmt_class,
		.class_version = request->mgmt_class_version,
		.whole_messages = request->rmpp_version,
	};
	int id;

	memcpy(wanted.methods, request->method_mask, sizeof(wanted.methods));
	id = add_agent(device, wanted, request->qpn, request->rmpp_version);
	if (id >= 0)
		request->id = id;
	return MIN(id, 0);
}

static int register_agent2(struct umad_device *device,
			   struct ib_user_mad_reg_req2 *request)
{
	struct mad_registration wanted = {
		.methods = { request->method_mask[0], request->method_mask[1] },
		.oui = request->oui,
		.class = request->mgmt_class,
		.class_version = request->mgmt_class_version,
		.whole_messages = request->rmpp_version &&
				  !(request->flags & IB_USER_MAD_USER_RMPP),
	};
	bool is_first = !device->has_had_agents;
	int id;

	if (request->flags & ~IB_USER_MAD_REG_FLAGS_CAP) {
		request->flags = IB_USER_MAD_REG_FLAGS_CAP;
		return -EINVAL;
	}
	id = add_agent(device, wanted, request->qpn, request->rmpp_version);
	if (id < 0)
		return id;
	request->id = id;
	device->has_pkey_index |= is_first;
	return 0;
}

static int unregister_agent(struct umad_device *device, const uint32_t *id)
{
	struct mad_message message = { .type = MAD_UNREGISTER,
				       .wants_verdict = true,
				       .address.id = *id };

	if (*id >= MAD_CHANNEL_AGENTS || !device->agents[*id].tid_prefix)
		return -EINVAL;
	device->agents[*id].tid_prefix = 0;
	return umad_tell_daemon(device, &message, NULL);
}

static int control(struct umad_device *device, unsigned long request,
		   void *argument)
{
	switch (request) {
	case IB_USER_MAD_REGISTER_AGENT:
		return argument ? register_agent(device, argument) : -EFAULT;
	case IB_USER_MAD_REGISTER_AGENT2:
		return argument ? register_agent2(device, argument) : -EFAULT;
	case IB_USER_MAD_UNREGISTER_AGENT:
		return argument ? unregister_agent(device, argument) : -EFAULT;
	case IB_USER_MAD_ENABLE_PKEY:
		if (device->has_had_agents)
			return -EINVAL;
		device->has_pkey_index = true;
		return 0;
	default:
		return -ENOTTY;
	}
}

static int umad_ioctl(struct file *file, unsigned long request, void *argument,
		      const struct file_table *table)
{
	struct umad_device *device = to_umad_device(file);
	int cancellation, err;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	pthread_mutex_lock(&device->lock);
	err = control(device, request, argument);
	pthread_mutex_unlock(&device->lock);
	pthread_setcancelstate(cancellation, NULL);
	return err;
}

static void release(struct file *file)
{
	struct umad_device *device = to_umad_device(file);

	hidden_fd_close(&device->socket);
	hidden_fd_close(&device->arrivals);
	umad_free_records(device);
	free(device);
}

static const struct file_ops umad_ops = {
	.ioctl = umad_ioctl,
	.read = umad_read,
	.write = umad_write,
	.release = release,
};

static int connect_device(struct umad_device *device, unsigned int index,
			  int fd)
{
	int socket = mad_file_connect(index, MAD_FILE_UMAD, O_CLOEXEC, fd);
	int err =
		socket < 0 ? socket : hidden_fd_adopt(&device->socket, socket);
	int copy;

	if (err)
		return err;
	device->fabric = fabric_attachment()->fabric;
	device->port = adapter_port(index);
	device->dice = clock_now();
	copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return copy < 0 ? -errno : hidden_fd_adopt(&device->arrivals, copy);
}

int umad_open(unsigned int index, int flags, const struct file_table *table)
{
	struct umad_device *device = calloc(1, sizeof(*device));
	int fd, err;

	if (!device)
		return -ENOMEM;
	device->file =
		(struct file){ &umad_ops, 1,
			       makedev(UMAD_MAJOR, UMAD_FIRST_MINOR + index) };
	pthread_mutex_init(&device->lock, NULL);
	fd = eventfd(0, EFD_SEMAPHORE | (flags & O_CLOEXEC ? EFD_CLOEXEC : 0) |
				(flags & O_NONBLOCK ? EFD_NONBLOCK : 0));
	err = fd < 0 ? -errno : connect_device(device, index, fd);
	if (!err)
		err = table->install(fd, &device->file);
	file_put(&device->file);
	if (err && fd >= 0)
		close(fd);
	return err ? err : fd;
}
