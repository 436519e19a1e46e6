/* rdma_cm's commands. */
#include <fcntl.h>
#include <netinet/in.h>
#include <rdma/rdma_user_cm.h>
#include <unistd.h>

#include "command.h"
#include "fabric/client.h"
#include "mgmt/cm/addresses.h"

#define PORT 7471

enum {
	CHANNEL,
	LISTENER,
	ACTIVE,
	PASSIVE,
	GROUP,
};

/* A piece follows with the request, and another with an option's value. */
struct step {
	struct rdma_ucm_cmd_hdr header;
	/* The name that the response's id gets. */
	uint32_t name;
};

static int open_device(unsigned int unit)
{
	return open("/dev/infiniband/rdma_cm", O_RDWR | O_NONBLOCK);
}

#define CMD(name) RDMA_USER_CM_CMD_##name
#define BIT(name) (1U << CMD(name))

/* softhca trusts a pointer that is not NULL, so each is made right. */
static void set_pointer(uint32_t command, uint64_t *request, size_t size,
			void *response, const void *value, size_t value_size)
{
	const uint32_t answered = BIT(CREATE_ID) | BIT(DESTROY_ID) |
				  BIT(QUERY_ROUTE) | BIT(INIT_QP_ATTR) |
				  BIT(GET_EVENT) | BIT(JOIN_IP_MCAST) |
				  BIT(LEAVE_MCAST) | BIT(MIGRATE_ID) |
				  BIT(QUERY) | BIT(JOIN_MCAST);
	struct rdma_ucm_set_option *option = (void *)request;
	size_t at = command == CMD(CREATE_ID);

	if (command == CMD(SET_OPTION) && size >= sizeof(*option)) {
		option->optval = (uintptr_t)value;
		option->optlen = value_size;
	} else if (command < 32 && (answered >> command & 1) &&
		   at < size / sizeof(*request)) {
		request[at] = (uintptr_t)response;
	}
}

static bool step(int fd, struct input *input)
{
	struct step step = take(input, struct step);
	struct input request = take_piece(input), option = take_piece(input);
	size_t size = request.size, out = step.header.out;
	struct rdma_ucm_cmd_hdr *header = malloc(sizeof(*header) + size);
	uint32_t *response = calloc(1, out);
	void *value = input_copy(&option);
	size_t id_at = 0;
	bool accepted;

	*header = step.header;
	names[CHANNEL] = fd;
	take_bytes(&request, header + 1, size);
	names_fill_in(header + 1, size);
	set_pointer(header->cmd, (uint64_t *)(header + 1), size, response,
		    value, option.size);
	if (header->cmd == CMD(GET_EVENT)) {
		await_input(fd);
		id_at = offsetof(struct rdma_ucm_event_resp, id) /
			sizeof(*response);
	}
	accepted = write(fd, header, sizeof(*header) + size) > 0;
	if (id_at < out / sizeof(*response))
		names[step.name % NAME_COUNT] = response[id_at];
	free(header);
	free(response);
	free(value);
	return accepted;
}

static void add_command(uint32_t command, uint32_t name, const void *request,
			size_t size, size_t value_size)
{
	static const struct ib_path_rec_data value = { IB_PATH_GMP |
						       IB_PATH_PRIMARY |
						       IB_PATH_BIDIRECTIONAL };

	seed_put(struct step, { command, size, 512 }, name);
	seed_add_piece(request, size);
	seed_add_piece(&value, value_size);
}

#define WITH_VALUE(size, name, command, type, ...)                             \
	add_command(CMD(command), name,                                        \
		    &(struct rdma_ucm_##type){ __VA_ARGS__ },                  \
		    sizeof(struct rdma_ucm_##type), size)
#define NAMING(...) WITH_VALUE(0, __VA_ARGS__)
#define COMMAND(...) NAMING(CHANNEL, __VA_ARGS__)
#define EVENT(name) NAMING(name, GET_EVENT, get_event, 0)

static struct sockaddr_in6 address_of_ip(uint32_t ip)
{
	union {
		struct sockaddr_in ipv4;
		struct sockaddr_in6 ipv6;
	} address = { .ipv6 = { 0 } };

	address.ipv4 =
		(struct sockaddr_in){ AF_INET, htobe16(PORT), { htobe32(ip) } };
	return address.ipv6;
}

static struct __kernel_sockaddr_storage stored(struct sockaddr_in6 address)
{
	struct __kernel_sockaddr_storage storage = { 0 };

	memcpy(&storage, &address, sizeof(address));
	return storage;
}

/* Up to the event that says that the address is resolved. */
static void begin_resolved(unsigned int unit, uint16_t space)
{
	const struct fabric *fabric = fabric_attachment()->fabric;
	const struct address_owner owner = {
		0, fabric_host(fabric, 0)->adapters[unit]
	};
	struct sockaddr_in6 own = address_of_ip(address_of(fabric, owner));

	seed_begin(PART_CM, 0);
	NAMING(LISTENER, CREATE_ID, create_id, 1, .ps = space);
	WITH_VALUE(sizeof(int), CHANNEL, SET_OPTION, set_option,
		   .id = NAME(LISTENER), .optname = RDMA_OPTION_ID_REUSEADDR);
	if (unit)
		COMMAND(BIND_IP, bind_ip, .addr = own, NAME(LISTENER));
	else
		COMMAND(BIND, bind, NAME(LISTENER), sizeof(struct sockaddr_in),
			.addr = stored(own));
	COMMAND(LISTEN, listen, NAME(LISTENER));
	NAMING(ACTIVE, CREATE_ID, create_id, 2, .ps = space);
	if (unit)
		COMMAND(RESOLVE_IP, resolve_ip, .dst_addr = own, NAME(ACTIVE),
			10000);
	else
		COMMAND(RESOLVE_ADDR, resolve_addr, NAME(ACTIVE), 10000,
			.dst_size = sizeof(struct sockaddr_in),
			.dst_addr = stored(own));
	EVENT(CHANNEL);
}

static void begin_requested(unsigned int unit, uint16_t space)
{
	begin_resolved(unit, space);
	COMMAND(RESOLVE_ROUTE, resolve_route, NAME(ACTIVE), 10000);
	EVENT(CHANNEL);
	COMMAND(QUERY_ROUTE, query, .id = NAME(ACTIVE));
	for (uint32_t option = 0; option <= RDMA_USER_CM_QUERY_GID; option++)
		COMMAND(QUERY, query, .id = NAME(ACTIVE), option);
	COMMAND(CONNECT, connect,
		{ 0x100, .private_data_len = 8, .valid = true }, NAME(ACTIVE));
	EVENT(PASSIVE);
}

static void seed_unit(unsigned int unit)
{
	struct sockaddr_in6 group = address_of_ip(0xe0000105);

	begin_requested(unit, RDMA_PS_TCP);
	COMMAND(INIT_QP_ATTR, init_qp_attr, .id = NAME(PASSIVE), 2);
	COMMAND(ACCEPT, accept, 3, { 0x101, .valid = true }, NAME(PASSIVE));
	EVENT(CHANNEL);
	COMMAND(ACCEPT, accept, .id = NAME(ACTIVE));
	EVENT(CHANNEL);
	COMMAND(DISCONNECT, disconnect, NAME(ACTIVE));
	EVENT(CHANNEL);
	COMMAND(DESTROY_ID, destroy_id, .id = NAME(PASSIVE));
	seed_end("connect", true);

	begin_requested(unit, unit ? RDMA_PS_TCP : RDMA_PS_UDP);
	COMMAND(REJECT, reject, NAME(PASSIVE), 4);
	EVENT(CHANNEL);
	seed_end("reject", true);

	begin_resolved(unit, RDMA_PS_UDP);
	COMMAND(MIGRATE_ID, migrate_id, .id = NAME(ACTIVE), NAME(CHANNEL));
	if (unit)
		NAMING(GROUP, JOIN_IP_MCAST, join_ip_mcast, .uid = 4, group,
		       NAME(ACTIVE));
	else
		NAMING(GROUP, JOIN_MCAST, join_mcast, .uid = 4, NAME(ACTIVE),
		       sizeof(struct sockaddr_in), .addr = stored(group));
	EVENT(CHANNEL);
	COMMAND(LEAVE_MCAST, destroy_id, .id = NAME(GROUP));
	seed_end("group", true);

	begin_resolved(unit, RDMA_PS_TCP);
	WITH_VALUE(sizeof(struct ib_path_rec_data), CHANNEL, SET_OPTION,
		   set_option, .id = NAME(ACTIVE), RDMA_OPTION_IB,
		   RDMA_OPTION_IB_PATH);
	seed_end("path", true);
}

static void make_seeds(void)
{
	seed_unit(0);
	seed_unit(1);
}

const struct part cm_part = { open_device, step, make_seeds };
