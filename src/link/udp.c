#include "link/udp.h"

#include <errno.h>
#include <netinet/udp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "fabric/counters.h"
#include "wire/icrc.h"
#include "wire/ip_address.h"

/* The limit of kernels before 6.9. */
#define RUN_PACKETS 64

/* The traffic class, the hop limit and the size to cut at. */
union control {
	struct cmsghdr alignment;
	uint8_t bytes[3 * CMSG_SPACE(sizeof(int))];
};

static void add_control(struct msghdr *message, int level, int type,
			const void *value, size_t size)
{
	struct cmsghdr *header =
		(struct cmsghdr *)((char *)message->msg_control +
				   message->msg_controllen);

	*header = (struct cmsghdr){ CMSG_LEN(size), level, type };
	memcpy(CMSG_DATA(header), value, size);
	message->msg_controllen += CMSG_SPACE(size);
}

static void describe(const struct udp_route *route, struct udp_run *run,
		     struct msghdr *message)
{
	int traffic_class = route->traffic_class, hop_limit = route->hop_limit;
	bool v4 = gid_is_ipv4(&route->dest);
	int level = v4 ? SOL_IP : SOL_IPV6;

	message->msg_iov = &run->bytes;
	message->msg_iovlen = 1;
	if (traffic_class)
		add_control(message, level, v4 ? IP_TOS : IPV6_TCLASS,
			    &traffic_class, sizeof(traffic_class));
	if (hop_limit)
		add_control(message, level, v4 ? IP_TTL : IPV6_HOPLIMIT,
			    &hop_limit, sizeof(hop_limit));
	if (run->count > 1)
		add_control(message, SOL_UDP, UDP_SEGMENT, &run->packet_size,
			    sizeof(run->packet_size));
}

static APART void discard(struct udp_sender *sender, const struct udp_run *run,
			  int err)
{
	counter_add(sender->fabric, sender->fabric->roce.port,
		    COUNTER_XMIT_DISCARDS, run->count);
	if (err == EIO && run->count > 1)
		sender->sends_singly = true;
	else if (err == EMSGSIZE || err == EINVAL)
		explain("cannot send %u-byte packets to %s: the QP's path MTU "
			"must not be above the port's",
			run->packet_size,
			ip_address_format(&sender->route.dest).text);
	/* A full queue and a firewall lose packets as any network may. */
	else if (err != EAGAIN && err != ENOBUFS && err != EPERM)
		explain("cannot send to %s: %s",
			ip_address_format(&sender->route.dest).text,
			strerror(err));
}

void udp_flush(struct udp_sender *sender)
{
	struct mmsghdr messages[UDP_BATCH_RUNS];
	union control controls[UDP_BATCH_RUNS];
	uint32_t count = sender->run_count;
	union ip_address to;
	socklen_t size = ip_address_from_gid(
		&sender->route.dest, ROCE_UDP_PORT,
		sender->fabric->roce.settings.interface_index, &to);

	for (uint32_t i = 0; i < count; i++) {
		controls[i] = (union control){ .bytes = { 0 } };
		messages[i].msg_hdr =
			(struct msghdr){ .msg_name = &to,
					 .msg_namelen = size,
					 .msg_control = &controls[i] };
		describe(&sender->route, &sender->runs[i],
			 &messages[i].msg_hdr);
	}
	for (uint32_t done = 0; done < count;) {
		/* Not libc's, which is a cancellation point. */
		long sent =
			syscall(SYS_sendmmsg, hidden_fd_number(&sender->socket),
				messages + done, count - done, 0);
		int err = errno;

		if (sent > 0)
			done += sent;
		else if (err != EINTR)
			discard(sender, &sender->runs[done++], err);
	}
	sender->run_count = sender->used = 0;
}

static bool can_extend(const struct udp_run *run, uint32_t size)
{
	return size <= run->packet_size && run->count < RUN_PACKETS &&
	       run->bytes.iov_len == (size_t)run->count * run->packet_size &&
	       run->bytes.iov_len + size <= UDP_RUN_BYTES;
}

/* The run that a packet of this size goes at the end of. */
static struct udp_run *find_run(struct udp_sender *sender, uint32_t size)
{
	struct udp_run *run = sender->runs + sender->run_count;

	if (sender->run_count && !sender->sends_singly &&
	    can_extend(run - 1, size))
		return run - 1;
	/* A run that is begun has room to grow to its full size. */
	if (sender->run_count == UDP_BATCH_RUNS ||
	    sender->used + UDP_RUN_BYTES > UDP_BATCH_BYTES)
		udp_flush(sender);
	run = &sender->runs[sender->run_count++];
	*run = (struct udp_run){ { sender->bytes + sender->used, 0 }, size, 0 };
	return run;
}

uint32_t udp_icrc(const struct grh_fields *fields, uint16_t source_port,
		  uint16_t id, const uint8_t *packet, uint32_t size)
{
	uint8_t network[ROCE_HEADERS_MAX];
	size_t network_size =
		roce_headers_build(fields, source_port, id, size, network);

	return icrc_of(GID_TYPE_ROCE_V2, network, network_size, packet, size);
}

void udp_queue(struct udp_sender *sender, const struct udp_route *route,
	       const struct segment *segment, const struct buffer *buffer,
	       uint32_t offset, struct transport_extras extras)
{
	const struct grh_fields fields = {
		sender->fabric->roce.settings.address, route->dest,
		GID_TYPE_ROCE_V2
	};
	uint32_t count = segment_packets(segment);
	uint8_t operands[sizeof(struct atomic_operands)];
	uint8_t headers[TRANSPORT_HEADERS_MAX];
	bool asks = extras.asks_for_ack;

	if (sender->run_count &&
	    memcmp(route, &sender->route, sizeof(*route)) != 0)
		udp_flush(sender);
	sender->route = *route;
	if (segment->length <= sizeof(operands))
		buffer_gather(buffer, offset, segment->length, operands);
	for (uint32_t i = 0; i < count; i++) {
		struct transport_layout layout;
		struct udp_run *run;
		uint8_t *packet, *data;
		uint32_t size;

		extras.asks_for_ack = asks && i + 1 == count;
		layout =
			transport_encode(segment, operands, i, extras, headers);
		size = transport_size(&layout);
		run = find_run(sender, size);
		packet = sender->bytes + sender->used;
		data = mempcpy(packet, headers, layout.header_size);
		buffer_gather(buffer, offset + layout.offset, layout.length,
			      data);
		memset(data + layout.length, 0, layout.padding);
		/* The kernel gives a run's packets IP IDs from 0. */
		icrc_store(udp_icrc(&fields, ROCE_UDP_PORT, run->count++,
				    packet, size),
			   packet + size - ICRC_SIZE);
		run->bytes.iov_len += size;
		sender->used += size;
	}
}
