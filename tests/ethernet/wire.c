#include "ethernet.h"

static struct peer sender;

static void send_on_request(struct peer *parent)
{
	struct queue *queue = QUEUE(.empty = true);
	struct test_frame frame;

	for (;;) {
		meet(parent);
		hear(parent, &frame, sizeof(frame));
		if (!frame.length)
			break;
		send_frame(queue, &frame, 0);
	}
	finish();
}

void wire_start(void)
{
	sender = peer_start(OTHER_HOST, send_on_request);
	keep(OBJECT_WIRE, &sender);
	meet(&sender);
}

void wire_send(const struct test_frame *frame)
{
	tell(&sender, frame, sizeof(*frame));
	meet(&sender);
}

struct test_frame wire_packet(const struct packet *packet)
{
	struct test_frame frame = frame_of(packet);

	wire_send(&frame);
	frame.length = MAX(frame.length, ETH_ZLEN);
	return frame;
}

void wire_stop(struct peer *peer)
{
	tell(peer, &(struct test_frame){ 0 }, sizeof(struct test_frame));
	peer_finish(peer);
}
