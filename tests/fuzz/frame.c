/* Ethernet frames: parsing, steering, hashing, checksums and segmentation. */
#include "../ethernet/packet.h"
#include "fuzz.h"
#include "steering/editor.h"
#include "steering/steer.h"
#include "wire/offload.h"

#define OWNER 1

/* The frame follows. */
struct options {
	/* The frame's fields under this mask make a rule. */
	union flow_key mask;
	uint32_t hashed_fields;
	struct {
		uint16_t number, offset, last;
	} piece;
};

static struct steering_editor editor;
static struct rss_hash hash = { .queue_count = 8 };

static void start(void)
{
	editor.steering = calloc(1, sizeof(*editor.steering));
	require(editor.steering);
	toeplitz_init(&hash.toeplitz, rss_key);
}

static void check_own_rule_matches(const union flow_key *key,
				   const union flow_key *mask)
{
	struct flow_rule rule = { .action.qpn = 1,
				  .value = *key,
				  .mask = *mask };
	int index = steering_add_rule(&editor, OWNER, &rule);
	struct verdict verdict;

	require(index > 0);
	steer(editor.steering, 0, DIRECTION_RECEIVE, key, &verdict);
	require(verdict.count == 1);
	require(!steering_release(&editor, OWNER, RESOURCE_RULE, index));
}

static bool run(struct input *input)
{
	struct options options = take(input, struct options);
	uint32_t length = input->size;
	uint8_t *bytes = input_copy(input);
	struct frame_fields fields;
	struct rss_result hashed;
	unsigned int right;

	frame_parse(bytes, length, &fields);
	check_own_rule_matches(&fields.key, &options.mask);
	hash.fields = options.hashed_fields;
	rss_choose(&hash, &fields.key, &hashed);
	right = offload_verify(bytes, length, &fields, LAYER_OUTER,
			       CHECKSUM_IP);
	for (unsigned int layer = LAYER_COUNT; layer--;) {
		uint8_t has = fields.key.layers[layer].has;

		offload_fill(bytes, length, &fields, layer, CHECKSUM_ALL);
		require(!(offload_verify(bytes, length, &fields, layer,
					 CHECKSUM_ALL) &
			  CHECKSUM_IP) == !(has & (HAS_IPV4 | HAS_IPV6)));
	}
	offload_cut_tcp(bytes, length, &fields,
			&(struct tcp_piece){ options.piece.number,
					     options.piece.offset,
					     options.piece.last });
	free(bytes);
	return right;
}

static void make_seeds(void)
{
	for (unsigned int i = 0; i < TUNNEL_COUNT << 3; i++) {
		struct test_frame frame =
			FRAME(.tunnel = i >> 3, .tunnel_id = 0x5000,
			      .outer = { .ipv6 = i & 1,
					 .options = i & 2,
					 .service_vlan = i & 2,
					 .vlan = i & 6,
					 .protocol = i & 4 ? IPPROTO_TCP : 0 },
			      .inner = { .ipv6 = i & 2,
					 .protocol = i & 4 ? IPPROTO_TCP : 0 },
			      .payload_size = 20);

		seed_put(struct options, .mask.words = { i, ~0ULL },
			 .hashed_fields = 0xff);
		seed_add(frame.bytes, frame.length);
		seed_end("shape", true);
	}
}

const struct target frame_target = { "frame", start, run, make_seeds };
