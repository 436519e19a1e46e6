/* Indirection tables, and the hash QPs that spread frames over them. */
#include "steering/rss.h"

#include "kernel/uverbs/handlers.h"

#define RSS_FLAGS                                                              \
	(MLX5_QP_FLAG_TUNNEL_OFFLOADS | MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_UC |    \
	 MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_MC)

struct user_table {
	struct object object;
	uint32_t count;
	struct user_wq *queues[];
};

static void destroy_table(struct object *object, uint32_t *events_read)
{
	struct user_table *table =
		container_of(object, struct user_table, object);

	for (uint32_t i = 0; i < table->count; i++)
		table->queues[i]->object.users--;
}

int command_create_table(struct call *call)
{
	const struct ib_uverbs_ex_create_rwq_ind_table *request = call->request;
	struct ib_uverbs_ex_create_rwq_ind_table_resp *response =
		call->response;
	const uint8_t *handles = call->whole_request + sizeof(*request);
	struct user_table *table;
	uint32_t count, handle;

	if (request->comp_mask)
		return -EOPNOTSUPP;
	if (request->log_ind_tbl_size > __builtin_ctz(HASH_MAX_QUEUES))
		return refuse(-EINVAL,
			      "an indirection table has %u entries at the most",
			      HASH_MAX_QUEUES);
	count = 1U << request->log_ind_tbl_size;
	if (call->whole_request_size <
	    sizeof(*request) + count * sizeof(handle))
		return -ENOSPC;
	table = object_create(call->context, OBJECT_TABLE,
			      sizeof(*table) + count * sizeof(void *));
	if (!table)
		return -ENOMEM;
	table->object.destroy = destroy_table;
	for (; table->count < count; table->count++) {
		struct user_wq *wq;

		memcpy(&handle, handles + table->count * sizeof(handle),
		       sizeof(handle));
		wq = object_find(call->context, OBJECT_WQ, handle);
		if (!wq) {
			object_destroy(&table->object, NULL);
			return -EINVAL;
		}
		wq->object.users++;
		table->queues[table->count] = wq;
	}
	response->response_length = sizeof(*response);
	response->ind_tbl_handle = response->ind_tbl_num = table->object.handle;
	return 0;
}

int command_destroy_table(struct call *call)
{
	const struct ib_uverbs_ex_destroy_rwq_ind_table *request =
		call->request;

	return object_destroy_handle(call->context, OBJECT_TABLE,
				     request->ind_tbl_handle, NULL);
}

static int check_fields(uint64_t fields, const struct user_table *table)
{
	if (!fields && table->count > 1)
		return refuse(
			-EINVAL,
			"a hash QP with no fields needs a table of one entry");
	if ((fields & RSS_IPV4) && (fields & RSS_IPV6))
		return refuse(
			-EINVAL,
			"a hash QP cannot hash both IPv4 and IPv6 fields");
	if (!!(fields & RSS_TCP) + !!(fields & RSS_UDP) +
		    !!(fields & IBV_RX_HASH_IPSEC_SPI) >
	    1)
		return refuse(
			-EINVAL,
			"a hash QP can hash only one of TCP, UDP and IPsec");
	if (fields & IBV_RX_HASH_IPSEC_SPI)
		return refuse(-EOPNOTSUPP,
			      "this adapter cannot hash an IPsec SPI");
	return 0;
}

static int check_request(const struct call *call,
			 const struct user_table *table)
{
	const struct ib_uverbs_ex_create_qp *request = call->request;
	const struct mlx5_ib_create_qp_rss *driver = call->driver_request;

	if (request->qp_type != IB_UVERBS_QPT_RAW_PACKET || request->is_srq ||
	    request->max_send_wr || request->max_recv_wr ||
	    request->max_recv_sge || request->create_flags ||
	    (driver->flags & ~RSS_FLAGS))
		return refuse(-EINVAL, "a hash QP is a raw packet QP with no "
				       "queues of its own and no flags");
	if (driver->comp_mask ||
	    driver->rx_hash_function != MLX5_RX_HASH_FUNC_TOEPLITZ)
		return refuse(-EOPNOTSUPP,
			      "the only hash function is Toeplitz");
	if (driver->rx_key_len != TOEPLITZ_KEY_SIZE)
		return refuse(-EINVAL, "a Toeplitz key has %u bytes, not %u",
			      TOEPLITZ_KEY_SIZE, driver->rx_key_len);
	return check_fields(driver->rx_hash_fields_mask, table);
}

static void fill_hash(const struct call *call, const struct user_table *table,
		      struct rss_hash *hash)
{
	const struct mlx5_ib_create_qp_rss *driver = call->driver_request;

	hash->port = call->context->hca.port;
	hash->member = endpoint.id;
	hash->fields = driver->rx_hash_fields_mask;
	toeplitz_init(&hash->toeplitz, driver->rx_hash_key);
	for (uint32_t i = 0; i < table->count; i++) {
		hash->queues[i] = table->queues[i]->qp.number;
		tally_clear(&hash->hits[i]);
	}
	store_release(&hash->queue_count, table->count);
}

static void destroy_hash_qp(struct object *object, uint32_t *events_read)
{
	endpoint_release(RESOURCE_HASH,
			 container_of(object, struct user_qp, object)->hash);
}

int create_hash_qp(struct call *call)
{
	const struct ib_uverbs_ex_create_qp *request = call->request;
	const struct mlx5_ib_create_qp_rss *driver = call->driver_request;
	struct ib_uverbs_ex_create_qp_resp *response = call->response;
	struct context *context = call->context;
	struct object *pd = object_find(context, OBJECT_PD, request->pd_handle);
	struct user_table *table =
		object_find(context, OBJECT_TABLE, request->rwq_ind_tbl_handle);
	int err = pd && table ? check_request(call, table) : -EINVAL;
	struct user_qp *user;

	if (err)
		return err;
	user = object_create(context, OBJECT_QP, sizeof(*user));
	if (!user)
		return -ENOMEM;
	err = endpoint_claim(RESOURCE_HASH, &user->hash);
	if (err) {
		object_destroy(&user->object, NULL);
		return refuse(err, "a fabric has %u hash QPs at the most",
			      STEERING_HASHES - 1);
	}
	if ((driver->rx_hash_fields_mask & IBV_RX_HASH_INNER) &&
	    !(driver->flags & MLX5_QP_FLAG_TUNNEL_OFFLOADS))
		explain("on hardware, IBV_RX_HASH_INNER needs "
			"mlx5dv_create_qp() with "
			"MLX5DV_QP_CREATE_TUNNEL_OFFLOADS");
	fill_hash(call, table, &endpoint.steering->hashes[user->hash]);
	user->qp.service = SERVICE_RAW;
	user->qp.pd = pd->handle;
	user->rule_flags = rule_flags_of(driver->flags);
	user->object.destroy = destroy_hash_qp;
	object_use(&user->object, 0, pd);
	object_use(&user->object, 1, table);
	census_list_qp(&user->object, &user->qp, IBV_QPT_RAW_PACKET, NULL);
	response->base.qp_handle = user->object.handle;
	response->response_length = sizeof(*response);
	return 0;
}
