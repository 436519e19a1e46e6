/*
 * The built-in SA answers as opensm does, where saquery cannot ask.
 *
 * variants: default sanitize
 * fabric: private
 */
#include <endian.h>
#include <iba/ib_types.h>
#include <infiniband/umad_sa.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define PATIENCE_MS 10000
#define STATUS(name) (UMAD_SA_STATUS_##name << 8)

static union {
	ib_user_mad_t header;
	uint8_t bytes[sizeof(ib_user_mad_t) + sizeof(struct umad_sa_packet)];
} buffer;
static struct umad_sa_packet *const mad = (void *)buffer.header.data;
static int device, agent;
static umad_port_t port;
static ib_gid_t own_gid;

static int open_device(void **state)
{
	assert_int_equal(umad_get_port("mlx5_0", 1, &port), 0);
	umad_release_port(&port);
	own_gid.unicast.prefix = port.gid_prefix;
	own_gid.unicast.interface_id = port.port_guid;
	device = umad_open_port("mlx5_0", 1);
	agent = umad_register(device, UMAD_CLASS_SUBN_ADM,
			      UMAD_SA_CLASS_VERSION, UMAD_RMPP_VERSION, NULL);
	return agent < 0;
}

/* Gives the status. The response's record replaces the request's. */
static int ask(uint8_t method, uint16_t attribute, __be64 components,
	       void *record, size_t size)
{
	int length = sizeof(*mad);

	memset(&buffer, 0, sizeof(buffer));
	mad->mad_hdr =
		(struct umad_hdr){ UMAD_BASE_VERSION, UMAD_CLASS_SUBN_ADM,
				   UMAD_SA_CLASS_VERSION, method,
				   .attr_id = htobe16(attribute) };
	mad->comp_mask = components;
	memcpy(mad->data, record, size);
	umad_set_addr(&buffer, (int)port.sm_lid, 1, 0, (int)UMAD_QKEY);
	assert_int_equal(
		umad_send(device, agent, &buffer, length, PATIENCE_MS, 0), 0);
	assert_int_equal(umad_recv(device, &buffer, &length, PATIENCE_MS),
			 agent);
	memcpy(record, mad->data, size);
	return be16toh(mad->mad_hdr.status);
}

#define GET(attribute, components, record)                                     \
	ask(UMAD_METHOD_GET, UMAD_SA_ATTR_##attribute, components, &(record),  \
	    sizeof(record))

static void a_get_takes_the_first_path(void **state)
{
	ib_path_rec_t path = { .sgid = own_gid };
	ib_node_record_t node = { 0 };

	assert_int_equal(GET(PATH_REC, IB_PR_COMPMASK_SGID, path), 0);
	assert_int_equal(be16toh(path.slid), port.base_lid);
	assert_int_equal(GET(PATH_REC, 0, path), 0);
	assert_int_equal(GET(NODE_REC, 0, node), STATUS(TOO_MANY_RECORDS));
}

static void an_unknown_gid_has_no_path(void **state)
{
	ib_path_rec_t path = { .sgid = own_gid, .dgid = own_gid };

	path.dgid.raw[8] ^= 0xff;
	assert_int_equal(
		GET(PATH_REC, IB_PR_COMPMASK_SGID | IB_PR_COMPMASK_DGID, path),
		STATUS(NO_RECORDS));
}

static void a_path_to_a_group_is_for_its_members(void **state)
{
	const __be64 ends = IB_PR_COMPMASK_SGID | IB_PR_COMPMASK_DGID;
	ib_member_rec_t group = {
		.port_gid = own_gid,
		.pkey = IB_DEFAULT_PKEY,
		.sl_flow_hop = ib_member_set_sl_flow_hop(3, 7, 9),
		.scope_state = IB_JOIN_STATE_FULL,
	};
	ib_path_rec_t path;

	assert_int_equal(
		ask(UMAD_METHOD_SET, UMAD_SA_ATTR_MCMEMBER_REC,
		    IB_MCR_COMPMASK_PORT_GID | IB_MCR_COMPMASK_JOIN_STATE |
			    IB_MCR_COMPMASK_QKEY | IB_MCR_COMPMASK_PKEY |
			    IB_MCR_COMPMASK_SL | IB_MCR_COMPMASK_FLOW |
			    IB_MCR_COMPMASK_HOP | IB_MCR_COMPMASK_TCLASS,
		    &group, sizeof(group)),
		0);
	path = (ib_path_rec_t){ .sgid = own_gid, .dgid = group.mgid };
	assert_int_equal(GET(PATH_REC, ends, path), 0);
	assert_int_equal(path.dlid, group.mlid);
	assert_int_equal(ib_path_rec_sl(&path), 3);
	assert_int_equal(ib_path_rec_flow_lbl(&path), 7);
	assert_int_equal(ib_path_rec_hop_limit(&path), 9);

	ib_path_rec_set_sl(&path, 4);
	assert_int_equal(GET(PATH_REC, ends | IB_PR_COMPMASK_SL, path),
			 STATUS(NO_RECORDS));
	path = (ib_path_rec_t){ .slid = htobe16(port.sm_lid),
				.dgid = group.mgid };
	assert_int_equal(
		GET(PATH_REC, IB_PR_COMPMASK_SLID | IB_PR_COMPMASK_DGID, path),
		STATUS(NO_RECORDS));
}

static void every_guid_of_a_block_is_compared(void **state)
{
	ib_guidinfo_record_t record = { .lid = htobe16(port.base_lid) };

	record.guid_info.guid[7] = port.port_guid;
	assert_int_equal(GET(GUID_INFO_REC,
			     IB_GIR_COMPMASK_LID | IB_GIR_COMPMASK_GID7,
			     record),
			 STATUS(NO_RECORDS));
}

int main(void)
{
	const struct CMUnitTest cases[] = {
		cmocka_unit_test(a_get_takes_the_first_path),
		cmocka_unit_test(an_unknown_gid_has_no_path),
		cmocka_unit_test(a_path_to_a_group_is_for_its_members),
		cmocka_unit_test(every_guid_of_a_block_is_compared),
	};

	return cmocka_run_group_tests(cases, open_device, NULL);
}
