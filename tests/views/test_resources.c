/*
 * `rdma resource` lists what programs have made, and only for as long.
 *
 * cases: listed
 * fabric: private
 * variants: default sanitize
 */
#include "query.h"

#define COUNTS "[.pd, .cq, .qp, .mr, .ctx, .srq]"

/* The filter gets an array of the form's device's resources. */
static const char *resources(const char *kind, const char *filter)
{
	return query(
		text("rdma -j resource show %s", kind),
		text("map(select(.ifindex == %d)) | %s", form.roce, filter));
}

static const char *counts(void)
{
	return resources("", ".[0] | " COUNTS);
}

static const char *qp_with(const struct end *end, const char *filter)
{
	return resources("qp", text(".[] | select(.lqpn == %u) | %s",
				    end->qp->qp_num, filter));
}

static void objects_come_and_go(void)
{
	struct end *end;

	assert_string_equal(counts(), "[0,0,0,0,0,0]");
	end = end_create();
	assert_string_equal(counts(), "[1,2,1,1,1,0]");
	assert_string_equal(resources("pd", "map([.users, .pid])"),
			    text("[[2,%d]]", getpid()));
	assert_string_equal(
		resources("cq", "map([.cqe, .users])"),
		text("[[%d,1],[%d,1]]", end->send_cq->cqe, end->recv_cq->cqe));
	assert_string_equal(
		resources("mr", "map([(.rkey | ltrimstr(\"0x\")), .mrlen])"),
		text("[[\"%x\",%zu]]", end->buffer->mr->rkey,
		     end->buffer->size));
	assert_string_equal(text("%s", resources("mr", ".[0].pdn")),
			    resources("pd", ".[0].pdn"));

	assert_ok(ibv_resize_cq(end->send_cq, 5000));
	assert_string_equal(resources("cq", ".[0].cqe"), "8191");
	buffer_deregister(end->buffer);
	assert_string_equal(resources("pd", ".[0].users"), "1");
	close_everything();
	assert_string_equal(counts(), "[0,0,0,0,0,0]");
}

static void qp_follows_its_state(void)
{
	const char *progress = "[.state, .rqpn, .[\"sq-psn\"], .[\"rq-psn\"]]";
	struct end *a, *b;

	options.psn = 0xfffffe;
	create_pair(&a, &b);
	assert_string_equal(qp_with(a, ".type"),
			    form.type == IBV_QPT_RC ? "RC" : "UC");
	for (int i = 0; i < 3; i++)
		exchange(a, b, 8);
	assert_string_equal(
		qp_with(a, progress),
		text("[\"RTS\",%u,1,%u]", b->qp->qp_num, b->local.psn));
	assert_string_equal(
		qp_with(b, progress),
		text("[\"RTS\",%u,%u,1]", a->qp->qp_num, b->local.psn));
	end_move(a, IBV_QPS_ERR);
	assert_string_equal(qp_with(a, ".state"), "ERR");
}

static void srq_names_its_qps(void)
{
	struct end *first, *second;

	options.srq = ibv_create_srq(
		device()->pd, &(struct ibv_srq_init_attr){ .attr = { 8, 1 } });
	first = end_create();
	second = end_create();
	assert_string_equal(resources("srq", "map([.type, .lqpn] | flatten)"),
			    text("[[\"BASIC\",\"%u-%u\"]]", first->qp->qp_num,
				 second->qp->qp_num));
}

/* More than fit in one message, or in a socket's buffer. */
static void long_lists_are_whole(void)
{
	static struct ibv_mr *regions[5000];
	static uint8_t bytes[ARRAY_SIZE(regions)];

	for (size_t i = 0; i < ARRAY_SIZE(regions); i++)
		regions[i] = ibv_reg_mr(device()->pd, bytes, i + 1, 0);
	assert_string_equal(
		resources("mr", "map(.mrlen) | sort == [range(1; 5001)]"),
		"true");
	for (size_t i = 0; i < ARRAY_SIZE(regions); i++)
		assert_ok(ibv_dereg_mr(regions[i]));
}

static void hold_a_qp(struct peer *parent)
{
	end_step(end_create(), IBV_QPS_INIT);
	meet(parent);
	meet(parent);
}

static void only_this_hosts_living_processes(void)
{
	struct peer stranger = peer_start(OTHER_HOST, hold_a_qp);
	struct peer neighbour = peer_start(SAME_HOST, hold_a_qp);

	meet(&stranger);
	meet(&neighbour);
	peer_stop(&neighbour);
	assert_string_equal(resources("qp", "map([.pid, .comm])"),
			    text("[[%d,\"test_resources\"]]", neighbour.pid));
	peer_kill(&neighbour);
	WAIT_UNTIL(!strcmp(counts(), "[0,0,0,0,0,0]"));
	meet(&stranger);
	peer_finish(&stranger);
}

const struct test_case cases[] = {
	CASE(objects_come_and_go, RC),
	CASE(qp_follows_its_state, RC | UC | IB_ONLY),
	CASE(srq_names_its_qps, RC | IB_ONLY),
	CASE(long_lists_are_whole, IB_ONLY),
	CASE(only_this_hosts_living_processes, RC | IB_ONLY),
	END_OF_CASES,
};
