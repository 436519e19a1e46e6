/*
 * Receive-side scaling: WQs, indirection tables, hashes and limits.
 *
 * cases: listed
 * fabric: private
 */
#include "ethernet.h"

#define CQE_HASH_TYPE_BYTE 16
#define HASH_QPS 1023

/* From Microsoft's "Verifying the RSS Hash Calculation". */
static const struct vector {
	const char *source, *dest;
	uint16_t source_port, dest_port;
	uint32_t of_addresses, with_ports;
} vectors[] = {
	{ "66.9.149.187", "161.142.100.80", 2794, 1766, 0x323e8fc2,
	  0x51ccc178 },
	{ "199.92.111.2", "65.69.140.83", 14230, 4739, 0xd718262a, 0xc626b0ea },
	{ "24.19.198.95", "12.22.207.184", 12898, 38024, 0xd2d0a5de,
	  0x5c2b394a },
	{ "38.27.205.30", "209.142.163.6", 48228, 2217, 0x82989176,
	  0xafc7327f },
	{ "153.39.163.191", "202.188.127.2", 44251, 1303, 0x5d1809c5,
	  0x10e828a2 },
	{ "3ffe:2501:200:1fff::7", "3ffe:2501:200:3::1", 2794, 1766, 0x2cc18cd5,
	  0x40207d3d },
	{ "3ffe:501:8::260:97ff:fe40:efab", "ff02::1", 14230, 4739, 0x0f0c461c,
	  0xdde51bbf },
	{ "3ffe:1900:4545:3:200:f8ff:fe21:67cf", "fe80::200:f8ff:fe21:67cf",
	  44251, 38024, 0x4b61e985, 0x02d1feef },
};

static struct spread spread;

static void start(void)
{
	wire_start();
	spread = spread_create();
}

static struct received expect_hash(const struct packet *packet, uint32_t hash)
{
	struct test_frame frame = wire_packet(packet);
	struct received got =
		expect_frame(spread.queues[hash % RSS_QUEUES], &frame);

	assert_int_equal(got.hash, hash);
	return got;
}

static void check_hash(uint64_t fields, const struct packet *packet,
		       uint32_t hash)
{
	struct ibv_qp *qp = hash_qp(spread.table, fields);
	struct ibv_flow *flow = add_flow(qp, RULE(.specs = { TAG(3) }));

	assert_int_equal(expect_hash(packet, hash).tag, 3);
	discard(flow);
	discard(qp);
}

static const struct carrier {
	struct row row;
	enum tunnel tunnel;
	bool ipv6;
} carriers[] = {
	{ { "outer" }, NO_TUNNEL },	 { { "vxlan4" }, VXLAN },
	{ { "vxlan6" }, VXLAN, true },	 { { "gre4" }, GRE },
	{ { "gre6" }, GRE, true },	 { { "gre_ip4" }, GRE_IP },
	{ { "gre_ip6" }, GRE_IP, true }, { { "geneve4" }, GENEVE },
	{ { "geneve6" }, GENEVE, true },
};

static void published_vectors(void)
{
	const struct carrier *carrier = form.row;
	struct packet packet = { .tunnel = carrier->tunnel,
				 .outer.ipv6 = carrier->ipv6 };
	struct layer *layer = packet.tunnel ? &packet.inner : &packet.outer;

	start();
	for (size_t i = 0; i < ARRAY_SIZE(vectors); i++) {
		const struct vector *vector = &vectors[i];
		uint64_t fields = packet.tunnel ? HASH_INNER : 0;

		note("from %s", vector->source);
		packet.tunnel_id = i;
		*layer = (struct layer){ .ipv6 = strchr(vector->source, ':'),
					 .source = vector->source,
					 .dest = vector->dest,
					 .source_port = vector->source_port,
					 .dest_port = vector->dest_port };
		fields |= layer->ipv6 ? HASH_IPV6 : HASH_IPV4;
		check_hash(fields, &packet, vector->of_addresses);
		check_hash(fields | HASH_UDP, &packet, vector->with_ports);
		layer->protocol = IPPROTO_TCP;
		check_hash(fields | HASH_TCP, &packet, vector->with_ports);
	}
	finish();
}

static bool is_allowed(uint64_t fields)
{
	return !((fields & HASH_IPV4) && (fields & HASH_IPV6)) &&
	       !((fields & HASH_TCP) && (fields & HASH_UDP));
}

static void try_on_all_packets(uint64_t fields, const uint8_t *key)
{
	static const struct layer layers[] = {
		{ .options = true },
		{ .protocol = IPPROTO_TCP, .vlan = 4 },
		{ .ipv6 = true, .options = true },
		{ .ipv6 = true, .protocol = IPPROTO_TCP },
		{ .fragment = true },
		{ .protocol = IPPROTO_ICMP },
		{ .ethertype = ETHERTYPE_EXPERIMENT },
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(layers); i++) {
		struct packet packet = { .tunnel = i % 2 ? VXLAN : NO_TUNNEL };

		note("fields %#llx, packet %zu", (long long)fields, i);
		*(packet.tunnel ? &packet.inner : &packet.outer) =
			layers[i / 2];
		packet = packet_complete(&packet);
		expect_hash(&packet, expected_hash(&packet, fields, key));
	}
}

/* Through plain ibv_create_qp_ex(), each with a key of its own. */
static void every_combination_of_fields(void)
{
	uint8_t key[KEY_SIZE];

	start();
	for (uint64_t i = 2; i < 2 << 8; i++) {
		uint64_t fields = i / 2 | (i % 2 ? HASH_INNER : 0);
		struct ibv_qp_init_attr_ex init =
			hash_attributes(spread.table, fields);
		struct ibv_flow *flow;
		struct ibv_qp *qp;

		fill(key, sizeof(key), i);
		init.rx_hash_conf.rx_hash_key = key;
		if (!is_allowed(fields)) {
			assert_refused(
				ibv_create_qp_ex(device()->context, &init),
				EINVAL);
			continue;
		}
		qp = keep(OBJECT_QP,
			  ibv_create_qp_ex(device()->context, &init));
		flow = add_flow(qp, RULE());
		try_on_all_packets(fields, key);
		discard(flow);
		discard(qp);
	}
	finish();
}

static uint8_t hash_type(uint64_t fields, const struct packet *packet)
{
	struct packet whole = packet_complete(packet);
	struct received got =
		expect_hash(&whole, expected_hash(&whole, fields, rss_key));

	return ((uint8_t *)&got.entry)[CQE_HASH_TYPE_BYTE];
}

static void completion_says_what_was_hashed(void)
{
	const uint64_t udp4 = HASH_IPV4 | HASH_UDP, tcp6 = HASH_IPV6 | HASH_TCP;
	struct packet packet = { 0 };

	start();
	add_flow(hash_qp(spread.table, udp4), RULE(.specs = { IPV4() }));
	add_flow(hash_qp(spread.table, tcp6), RULE(.priority = 1));
	assert_int_equal(hash_type(udp4, &packet), 1 << 2 | 2 << 6);
	packet.outer.protocol = IPPROTO_TCP;
	assert_int_equal(hash_type(udp4, &packet), 1 << 2);
	packet.outer.ipv6 = true;
	assert_int_equal(hash_type(tcp6, &packet), 2 << 2 | 1 << 6);
	packet.outer.ethertype = ETHERTYPE_EXPERIMENT;
	assert_int_equal(hash_type(tcp6, &packet), 0);
	finish();
}

static void inner_without_the_tunnel_flag_is_pointed_out(void)
{
	struct ibv_rwq_ind_table *table = spread_create().table;
	struct ibv_qp_init_attr_ex init =
		hash_attributes(table, HASH_IPV4 | HASH_INNER);

	watch_stderr();
	hash_qp(table, HASH_IPV4 | HASH_INNER);
	assert_false(softhca_spoke());
	watch_stderr();
	keep(OBJECT_QP, ibv_create_qp_ex(device()->context, &init));
	assert_true(softhca_spoke());
	finish();
}

static void refused_hash_qps(void)
{
	struct ibv_rwq_ind_table *table = spread_create().table;
	struct ibv_context *context = device()->context;
	struct ibv_qp_init_attr_ex init = hash_attributes(table, 0);
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT };

	assert_refused(ibv_create_qp_ex(context, &init), EINVAL);
	init = hash_attributes(table, HASH_TCP | IBV_RX_HASH_IPSEC_SPI);
	assert_refused(ibv_create_qp_ex(context, &init), EINVAL);
	init = hash_attributes(table, HASH_IPV4);
	init.rx_hash_conf.rx_hash_key_len = KEY_SIZE - 1;
	assert_refused(ibv_create_qp_ex(context, &init), EINVAL);
	init = hash_attributes(table, HASH_IPV4);
	init.rx_hash_conf.rx_hash_function = 2;
	assert_refused(ibv_create_qp_ex(context, &init), EOPNOTSUPP);
	init = hash_attributes(table, HASH_IPV4);
	init.qp_type = IBV_QPT_UD;
	assert_refused(ibv_create_qp_ex(context, &init), EINVAL);
	init = hash_attributes(table, HASH_IPV4);
	init.cap.max_recv_wr = 1;
	assert_refused(ibv_create_qp_ex(context, &init), EINVAL);
	init = hash_attributes(table, HASH_IPV4);
	init.cap.max_send_wr = 1;
	init.send_cq = end_create()->send_cq;
	assert_refused(ibv_create_qp_ex(context, &init), EINVAL);
	assert_int_equal(
		ibv_modify_qp(hash_qp(table, HASH_IPV4), &attr, IBV_QP_STATE),
		EOPNOTSUPP);
	finish();
}

static void objects_in_use_stay(void)
{
	struct ibv_qp *qp;

	spread = spread_create();
	qp = hash_qp(spread.table, HASH_IPV4);
	add_flow(qp, RULE());
	assert_int_equal(ibv_destroy_qp(qp), EBUSY);
	assert_int_equal(ibv_destroy_rwq_ind_table(spread.table), EBUSY);
	watch_stderr();
	assert_int_equal(ibv_destroy_wq(spread.queues[3]->wq), EBUSY);
	expect_line("destroy its indirection tables first");
	assert_int_equal(ibv_destroy_cq(ibv_cq_ex_to_cq(spread.queues[3]->cq)),
			 EBUSY);
	finish();
}

static void wq_states(void)
{
	struct ibv_wq_attr mistaken = { IBV_WQ_ATTR_STATE |
						IBV_WQ_ATTR_CURR_STATE,
					IBV_WQS_RESET, IBV_WQS_ERR };
	struct queue *queue;

	start();
	/* An untunnelled frame has hash 0, so it goes to the first queue. */
	add_flow(hash_qp(spread.table, HASH_IPV4 | HASH_INNER), RULE());
	queue = spread.queues[0];
	expect_hash(&(struct packet){ .seed = 1 }, 0);
	assert_ok(try_wq_state(queue->wq, IBV_WQS_RDY));
	assert_int_equal(ibv_modify_wq(queue->wq, &mistaken), EINVAL);
	assert_int_equal(try_wq_state(queue->wq, IBV_WQS_UNKNOWN), EINVAL);
	expect_hash(&(struct packet){ .seed = 2 }, 0);

	assert_ok(try_wq_state(queue->wq, IBV_WQS_ERR));
	for (int i = 0; i < QUEUE_DEPTH; i++)
		assert_int_equal(receive(queue).status, IBV_WC_WR_FLUSH_ERR);
	post_slot(queue, KIB);
	assert_int_equal(receive(queue).status, IBV_WC_WR_FLUSH_ERR);
	assert_int_equal(try_wq_state(queue->wq, IBV_WQS_RDY), EINVAL);
	WIRE(.seed = 3);
	WAIT_UNTIL(drops("queue_not_ready") == 1);

	assert_ok(try_wq_state(queue->wq, IBV_WQS_RESET));
	assert_int_equal(try_wq_state(queue->wq, IBV_WQS_ERR), EINVAL);
	WIRE(.seed = 4);
	WAIT_UNTIL(drops("queue_not_ready") == 2);

	assert_ok(try_wq_state(queue->wq, IBV_WQS_RDY));
	post_slot(queue, KIB);
	expect_hash(&(struct packet){ .seed = 5 }, 0);
	finish();
}

static struct ibv_device_attr_ex capabilities(void)
{
	struct ibv_device_attr_ex caps;

	assert_ok(ibv_query_device_ex(device()->context, NULL, &caps));
	assert_int_equal(caps.rss_caps.supported_qpts, 1 << IBV_QPT_RAW_PACKET);
	assert_int_equal(caps.rss_caps.rx_hash_function,
			 IBV_RX_HASH_FUNC_TOEPLITZ);
	assert_int_equal(caps.rss_caps.rx_hash_fields_mask,
			 HASH_IPV4 | HASH_IPV6 | HASH_TCP | HASH_UDP |
				 HASH_INNER);
	return caps;
}

static void largest_table(void)
{
	struct ibv_rwq_ind_table_init_attr init = { 0 };
	uint64_t random = 1;
	uint8_t *choices;
	uint32_t size;

	start();
	size = capabilities().rss_caps.max_rwq_indirection_table_size;
	choices = keep(OBJECT_MEMORY, malloc(2 * size));
	init.ind_tbl = keep(OBJECT_MEMORY, calloc(2 * size, sizeof(void *)));
	for (uint32_t i = 0; i < 2 * size; i++) {
		choices[i] = next_random(&random) % RSS_QUEUES;
		init.ind_tbl[i] = spread.queues[choices[i]]->wq;
	}
	init.log_ind_tbl_size = __builtin_ctz(size) + 1;
	assert_refused(ibv_create_rwq_ind_table(device()->context, &init),
		       EINVAL);
	init.log_ind_tbl_size--;
	add_flow(hash_qp(keep(OBJECT_TABLE, ibv_create_rwq_ind_table(
						    device()->context, &init)),
			 HASH_UDP),
		 RULE());
	for (uint16_t port = 1; port <= 100; port++) {
		struct packet packet = packet_complete(
			&(struct packet){ .outer.source_port = port * 601 });
		uint32_t hash = expected_hash(&packet, HASH_UDP, rss_key);
		struct test_frame frame = wire_packet(&packet);

		expect_frame(spread.queues[choices[hash % size]], &frame);
	}
	finish();
}

static struct ibv_wq_init_attr small_wq;
static struct ibv_rwq_ind_table_init_attr small_table;

static void *create_wq(void)
{
	return ibv_create_wq(device()->context, &small_wq);
}

static void *create_table(void)
{
	return ibv_create_rwq_ind_table(device()->context, &small_table);
}

static void *create_hash_qp(void)
{
	struct ibv_qp_init_attr_ex init =
		hash_attributes(spread.table, HASH_IPV4);

	return ibv_create_qp_ex(device()->context, &init);
}

static void exhaust(enum object_kind kind, void *(*create)(void), uint32_t room)
{
	void *last = NULL;

	while (room--)
		last = keep(kind, create());
	assert_refused(create(), ENOMEM);
	discard(last);
	keep(kind, create());
	finish();
}

static void wq_limit(void)
{
	small_wq = (struct ibv_wq_init_attr){ .wq_type = IBV_WQT_RQ,
					      .max_wr = 1,
					      .max_sge = 1,
					      .pd = device()->pd };
	small_wq.cq = keep(OBJECT_CQ,
			   ibv_create_cq(device()->context, 1, NULL, NULL, 0));
	exhaust(OBJECT_WQ, create_wq, capabilities().max_wq_type_rq);
}

static void table_limit(void)
{
	small_table.ind_tbl = &QUEUE(.work_queue = true)->wq;
	exhaust(OBJECT_TABLE, create_table,
		capabilities().rss_caps.max_rwq_indirection_tables);
}

static void hash_qp_limit(void)
{
	spread = spread_create();
	exhaust(OBJECT_QP, create_hash_qp, HASH_QPS);
}

const struct test_case cases[] = {
	TABLE(published_vectors, ROCE_ONLY, carriers),
	CASE(every_combination_of_fields, ROCE_ONLY),
	CASE(completion_says_what_was_hashed, ROCE_ONLY),
	CASE(inner_without_the_tunnel_flag_is_pointed_out, ROCE_ONLY),
	CASE(refused_hash_qps, ROCE_ONLY),
	CASE(objects_in_use_stay, ROCE_ONLY),
	CASE(wq_states, ROCE_ONLY),
	CASE(largest_table, ROCE_ONLY),
	CASE(wq_limit, ROCE_ONLY | DEFAULT_VARIANT_ONLY),
	CASE(table_limit, ROCE_ONLY),
	CASE(hash_qp_limit, ROCE_ONLY),
	END_OF_CASES,
};
