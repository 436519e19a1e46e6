/*
 * Identity, limits, the port, the GID table, and what is refused.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

#include <infiniband/mlx5dv.h>

static void listed(void)
{
	int count;
	struct ibv_device **list = ibv_get_device_list(&count);

	assert_int_equal(count, 2);
	assert_string_equal(ibv_get_device_name(list[0]), "mlx5_0");
	assert_string_equal(ibv_get_device_name(list[1]), "mlx5_1");
	assert_int_not_equal(ibv_get_device_guid(list[0]),
			     ibv_get_device_guid(list[1]));
	for (int i = 0; i < count; i++) {
		assert_int_equal(list[i]->node_type, IBV_NODE_CA);
		assert_int_equal(list[i]->transport_type, IBV_TRANSPORT_IB);
		assert_true(mlx5dv_is_supported(list[i]));
	}
	ibv_free_device_list(list);
}

/* The rdma-core variant must really run the other rdma-core. */
static void libraries_are_the_intended_ones(void)
{
	const char *prefix = getenv("SOFTHCA_TEST_RDMA_CORE");
	char *root = realpath(prefix ? prefix : "/", NULL);
	char line[PATH_MAX + 128];
	int verbs = 0, provider = 0;
	FILE *maps;

	device();
	maps = fopen("/proc/self/maps", "r");
	while (fgets(line, sizeof(line), maps)) {
		bool is_verbs = strstr(line, "/libibverbs.so");
		bool is_provider = strstr(line, "/libmlx5");

		note("%s", line);
		if (is_verbs || is_provider)
			assert_ptr_equal(strstr(line, root), strchr(line, '/'));
		verbs += is_verbs;
		provider += is_provider;
	}
	assert_true(verbs && provider);
	fclose(maps);
	free(root);
}

static void identity_and_limits(void)
{
	struct ibv_context *context = device()->context;
	struct ibv_device_attr_ex extended;
	struct ibv_device_attr attr;

	assert_ok(ibv_query_device(context, &attr));
	assert_int_equal(attr.vendor_id, 0x02c9);
	assert_int_equal(attr.vendor_part_id, 4119);
	assert_memory_equal(attr.fw_ver, "16.", 3);
	assert_int_equal(attr.node_guid, ibv_get_device_guid(context->device));
	assert_int_equal(attr.phys_port_cnt, 1);
	assert_int_equal(attr.max_mr_size, UINT64_MAX);
	assert_in_range(attr.max_qp, 131072, 262144);
	assert_int_equal(attr.max_qp_wr, 32768);
	assert_int_equal(attr.max_sge, MAX_SGE);
	assert_int_equal(attr.max_sge_rd, MAX_SGE);
	assert_int_equal(attr.max_cqe, 4194303);
	assert_int_equal(attr.max_qp_rd_atom, 16);
	assert_int_equal(attr.max_qp_init_rd_atom, 16);
	assert_int_equal(attr.atomic_cap, IBV_ATOMIC_HCA);
	assert_int_equal(attr.max_srq_wr, 32767);
	assert_int_equal(attr.max_srq_sge, 31);
	assert_int_equal(attr.max_mcast_qp_attach, 240);

	assert_ok(ibv_query_device_ex(context, NULL, &extended));
	assert_int_equal(extended.orig_attr.node_guid, attr.node_guid);
	assert_int_not_equal(extended.hca_core_clock, 0);
	assert_int_not_equal(extended.completion_timestamp_mask, 0);
}

static void port(void)
{
	const struct ibv_port_attr *attr = &device()->port;
	struct ibv_port_attr other;
	__be16 pkey;

	assert_int_equal(attr->state, IBV_PORT_ACTIVE);
	assert_int_equal(attr->phys_state, 5);
	assert_int_equal(attr->max_mtu, IBV_MTU_4096);
	assert_int_equal(attr->max_msg_sz, GIB);
	if (form.roce) {
		assert_int_equal(attr->link_layer, IBV_LINK_LAYER_ETHERNET);
		assert_int_equal(attr->lid, 0);
		assert_true(attr->flags & IBV_QPF_GRH_REQUIRED);
	} else {
		assert_int_equal(attr->link_layer, IBV_LINK_LAYER_INFINIBAND);
		assert_int_equal(attr->active_mtu, IBV_MTU_4096);
		assert_in_range(attr->lid, 1, 0xbfff);
		assert_in_range(attr->sm_lid, 1, 0xbfff);
	}
	assert_ok(ibv_query_pkey(device()->context, PORT, 0, &pkey));
	assert_int_equal(pkey, 0xffff);
	assert_int_equal(ibv_query_port(device()->context, 0, &other), EINVAL);
	assert_int_equal(ibv_query_port(device()->context, 2, &other), EINVAL);
}

static void gid_table(void)
{
	static const uint8_t link_local[8] = { 0xfe, 0x80 };
	static const uint8_t loopback[13] = { [10] = 0xff, 0xff, 127 };
	struct ibv_context *context = device()->context;
	struct ibv_gid_entry table[8], entry;
	int count = form.roce ? 4 : 1;
	union ibv_gid gid;

	assert_int_equal(
		ibv_query_gid_table(context, table, ARRAY_SIZE(table), 0),
		count);
	for (int i = 0; i < count; i++) {
		int roce_type =
			i % 2 ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_ROCE_V1;

		note("GID %d", i);
		assert_ok(ibv_query_gid(context, PORT, i, &gid));
		assert_ok(ibv_query_gid_ex(context, PORT, i, &entry, 0));
		assert_memory_equal(&entry, &table[i], sizeof(entry));
		assert_memory_equal(&gid, &table[i & ~1].gid, sizeof(gid));
		assert_int_equal(entry.gid_type,
				 form.roce ? roce_type : IBV_GID_TYPE_IB);
		assert_int_equal(entry.ndev_ifindex != 0, form.roce);
		if (i < 2)
			assert_memory_equal(&gid, link_local, 8);
		else
			assert_memory_equal(&gid, loopback, sizeof(loopback));
	}
	assert_int_equal(ibv_query_gid_ex(context, PORT, count, &entry, 0),
			 ENODATA);
	assert_int_equal(ibv_query_gid_ex(context, PORT,
					  device()->port.gid_tbl_len, &entry,
					  0),
			 EINVAL);
}

static void tell_address(struct peer *parent)
{
	tell(parent, &end_create()->local, sizeof(struct address));
	meet(parent);
}

static void hosts_have_their_own_addresses(void)
{
	struct peer far = peer_start(OTHER_HOST, tell_address);
	struct peer near = peer_start(SAME_HOST, tell_address);
	struct address own = end_create()->local, other;

	hear(&far, &other, sizeof(other));
	assert_memory_not_equal(&own.gid, &other.gid, sizeof(own.gid));
	assert_true(form.roce || own.lid != other.lid);
	hear(&near, &other, sizeof(other));
	assert_memory_equal(&own.gid, &other.gid, sizeof(own.gid));
	assert_int_equal(own.lid, other.lid);
	assert_int_not_equal(own.qpn, other.qpn);
	meet(&far);
	meet(&near);
	peer_finish(&far);
	peer_finish(&near);
}

static void missing_features_are_refused(void)
{
	struct mlx5dv_context_attr devx = { MLX5DV_CONTEXT_FLAGS_DEVX, 0 };
	struct ibv_context *context = device()->context;
	struct end *end = end_create();
	struct ibv_qp_init_attr raw = { .send_cq = end->send_cq,
					.recv_cq = end->recv_cq,
					.cap = { 1, 1, 1, 1, 0 },
					.qp_type = IBV_QPT_RAW_PACKET };
	struct ibv_device_attr_ex attr;

	assert_ok(ibv_query_device_ex(context, NULL, &attr));
	assert_false(attr.orig_attr.device_cap_flags &
		     IBV_DEVICE_AUTO_PATH_MIG);
	assert_int_equal(attr.tm_caps.max_num_tags, 0);
	if (!form.roce)
		assert_null(ibv_create_qp(device()->pd, &raw));
	assert_null(mlx5dv_open_device(context->device, &devx));
}

const struct test_case cases[] = {
	CASE(listed, IB_ONLY),
	CASE(libraries_are_the_intended_ones, IB_ONLY),
	CASE(identity_and_limits, 0),
	CASE(port, 0),
	CASE(gid_table, 0),
	CASE(hosts_have_their_own_addresses, 0),
	CASE(missing_features_are_refused, 0),
	END_OF_CASES,
};
