/* The context, the device's attributes and the pages that the provider maps. */
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <sys/mman.h>

#include "base/shared_memory.h"
#include "fabric/identity.h"
#include "kernel/uverbs.h"
#include "kernel/uverbs/handlers.h"
#include "steering/rss.h"

#define UAR_LOG_SIZE 12
#define UAR_SEND_DOORBELL 0x800

/* An mmap offset is in pages: the command times 256, plus an index. */
static size_t page_offset(enum mlx5_ib_mmap_cmd command)
{
	return (size_t)command * 256 * getpagesize();
}

static size_t registers_size(void)
{
	return page_offset(MLX5_IB_MMAP_DEVICE_MEM) +
	       (size_t)(DEVICE_MEMORY_PAGES + 1) * getpagesize();
}

uint8_t *device_memory_of(const struct context *context)
{
	return context->registers + page_offset(MLX5_IB_MMAP_DEVICE_MEM);
}

int device_open_registers(struct context *context, int fd)
{
	struct mlx5_ib_clock_info *info;
	uint8_t *registers;

	if (shared_memory_check_size(registers_size()) ||
	    ftruncate(fd, (off_t)registers_size()))
		return -errno;
	registers = mmap(NULL, registers_size(), PROT_READ | PROT_WRITE,
			 MAP_SHARED, fd, 0);
	if (registers == MAP_FAILED)
		return -errno;
	context->registers = registers;
	context->hca.clock =
		(uint64_t *)(registers + page_offset(MLX5_IB_MMAP_CORE_CLOCK));
	context->hca.doorbell =
		(const uint64_t *)(registers + UAR_SEND_DOORBELL);
	*context->hca.clock = htobe64(clock_now());
	info = (void *)(registers + page_offset(MLX5_IB_MMAP_CLOCK_INFO));
	*info = (struct mlx5_ib_clock_info){
		.nsec = clock_read(CLOCK_REALTIME),
		.cycles = clock_now(),
		.mult = 1,
		.mask = UINT64_MAX,
		.overflow_period = UINT64_MAX,
	};
	return 0;
}

void device_close_registers(struct context *context)
{
	if (context->registers)
		munmap(context->registers, registers_size());
}

static struct mlx5_ib_alloc_ucontext_resp describe_context(size_t size)
{
	/* With no BlueFlame register, the provider copies no WQE to the UAR. */
	return (struct mlx5_ib_alloc_ucontext_resp){
		.qp_tab_size = MAX_QPS,
		.cache_line_size = CACHE_LINE,
		.max_sq_desc_sz = MAX_SEND_WQE_SIZE,
		.max_rq_desc_sz = MAX_RECEIVE_WQE_SIZE,
		.max_send_wqebb = MAX_QUEUE_ENTRIES,
		.max_recv_wr = MAX_QUEUE_ENTRIES,
		.max_srq_recv_wr = MAX_QUEUE_ENTRIES,
		.num_ports = 1,
		.comp_mask =
			MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_CORE_CLOCK_OFFSET |
			MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_DUMP_FILL_MKEY,
		.response_length =
			MIN(sizeof(struct mlx5_ib_alloc_ucontext_resp), size),
		.cqe_version = 1,
		.cmds_supp_uhw = MLX5_USER_CMDS_SUPP_UHW_QUERY_DEVICE |
				 MLX5_USER_CMDS_SUPP_UHW_CREATE_AH,
		.eth_min_inline = MLX5_USER_INLINE_MODE_NONE,
		.clock_info_versions = 1 << MLX5_IB_CLOCK_INFO_V1,
		.log_uar_size = UAR_LOG_SIZE,
		.num_uars_per_page = 1,
		.dump_fill_mkey = NULL_KEY,
	};
}

int command_get_context(struct call *call)
{
	static uint32_t contexts_made;
	const struct mlx5_ib_alloc_ucontext_req_v2 *request =
		call->driver_request;
	struct mlx5_ib_alloc_ucontext_resp *driver = call->driver_response;
	struct ib_uverbs_get_context_resp *response = call->response;
	struct context *context = call->context;
	int fd;

	/* The provider asks for DEVX first, in ever shorter requests. */
	if (request->flags || request->comp_mask || !request->max_cqe_version ||
	    !(request->lib_caps & MLX5_LIB_CAP_DYN_UAR))
		return -EOPNOTSUPP;
	fd = event_queue_open(&context->async_events,
			      sizeof(struct ib_uverbs_async_event_desc));
	if (fd < 0)
		return fd;
	context->hca.async_events = &context->async_events;
	port_events_start(&context->hca);
	list_append(&engine.hcas, &context->hca.node);
	context->hca.domain = (uint64_t)endpoint.id << 32 | ++contexts_made;
	context->ready = true;
	census_list_context(context);

	response->async_fd = fd;
	response->num_comp_vectors = COMPLETION_VECTORS;
	*driver = describe_context(call->driver_response_size);
	return 0;
}

int method_query_context(struct call *call)
{
	struct mlx5_ib_alloc_ucontext_resp driver = describe_context(SIZE_MAX);

	call_write_value(call, UVERBS_ATTR_QUERY_CONTEXT_NUM_COMP_VECTORS,
			 uint32_t, COMPLETION_VECTORS);
	call_write_value(call, UVERBS_ATTR_QUERY_CONTEXT_CORE_SUPPORT, uint64_t,
			 IB_UVERBS_CORE_SUPPORT_OPTIONAL_MR_ACCESS);
	return call_write(call, MLX5_IB_ATTR_QUERY_CONTEXT_RESP_UCTX, &driver,
			  sizeof(driver));
}

static void describe_paging(struct ib_uverbs_ex_query_device_resp *response)
{
	const uint32_t reliable = IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_WRITE |
				  IBV_ODP_SUPPORT_READ |
				  IBV_ODP_SUPPORT_ATOMIC |
				  IBV_ODP_SUPPORT_SRQ_RECV;

	response->odp_caps = (struct ib_uverbs_odp_caps){
		IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT,
		{ .rc_odp_caps = reliable | IBV_ODP_SUPPORT_RECV,
		  .ud_odp_caps = IBV_ODP_SUPPORT_SEND },
	};
	response->xrc_odp_caps = reliable;
}

static void describe_raw_ethernet(struct ib_uverbs_ex_query_device_resp *core,
				  struct mlx5_ib_query_device_resp *driver)
{
	const uint32_t raw_only = 1 << IBV_QPT_RAW_PACKET;

	core->raw_packet_caps =
		IBV_RAW_PACKET_CAP_CVLAN_STRIPPING | IBV_RAW_PACKET_CAP_IP_CSUM;
	core->rss_caps =
		(struct ib_uverbs_rss_caps){ raw_only, MAX_INDIRECTION_TABLES,
					     HASH_MAX_QUEUES };
	core->max_wq_type_rq = MAX_WQS;
	driver->tso_caps = (struct mlx5_ib_tso_caps){ MAX_TSO_SIZE, raw_only };
	driver->rss_caps =
		(struct mlx5_ib_rss_caps){ RSS_IPV4 | RSS_IPV6 | RSS_TCP |
						   RSS_UDP | MLX5_RX_HASH_INNER,
					   MLX5_RX_HASH_FUNC_TOEPLITZ };
	driver->tunnel_offloads_caps = MLX5_IB_TUNNELED_OFFLOADS_VXLAN |
				       MLX5_IB_TUNNELED_OFFLOADS_GRE |
				       MLX5_IB_TUNNELED_OFFLOADS_GENEVE |
				       MLX5_IB_TUNNELED_OFFLOADS_MPLS_GRE |
				       MLX5_IB_TUNNELED_OFFLOADS_MPLS_UDP;
}

uint32_t uverbs_device_flags(bool ethernet)
{
	return IBV_DEVICE_BAD_PKEY_CNTR | IBV_DEVICE_BAD_QKEY_CNTR |
	       IBV_DEVICE_PORT_ACTIVE_EVENT | IBV_DEVICE_SYS_IMAGE_GUID |
	       IBV_DEVICE_RC_RNR_NAK_GEN | IBV_DEVICE_XRC |
	       IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2B |
	       IBV_DEVICE_MEM_MGT_EXTENSIONS |
	       (ethernet ? IBV_DEVICE_RAW_IP_CSUM |
				   IBV_DEVICE_MANAGED_FLOW_STEERING
			 : 0);
}

int command_query_device(struct call *call)
{
	const struct ib_uverbs_ex_query_device *request = call->request;
	struct ib_uverbs_ex_query_device_resp *response = call->response;
	struct mlx5_ib_query_device_resp *driver = call->driver_response;
	const struct node *node = call->context->node;

	if (request->comp_mask || request->reserved)
		return -EINVAL;
	response->base = (struct ib_uverbs_query_device_resp){
		.fw_ver = (uint64_t)IDENTITY_FIRMWARE_MAJOR << 32 |
			  IDENTITY_FIRMWARE_MINOR << 16 |
			  IDENTITY_FIRMWARE_PATCH,
		.node_guid = htobe64(node->guid),
		.sys_image_guid = htobe64(node->system_image_guid),
		.max_mr_size = UINT64_MAX,
		.page_size_cap = ~0xfffULL,
		.vendor_id = IDENTITY_IEEE_VENDOR,
		.vendor_part_id = IDENTITY_PCI_DEVICE,
		.hw_ver = IDENTITY_HARDWARE_REVISION,
		.max_qp = MAX_QPS,
		.max_qp_wr = MAX_QUEUE_ENTRIES,
		.device_cap_flags =
			uverbs_device_flags(call->context->hca.ethernet),
		.max_sge = MAX_SGES,
		.max_sge_rd = MAX_SGES,
		.max_cq = MAX_CQS,
		.max_cqe = MAX_CQ_ENTRIES - 1,
		.max_mr = MAX_MRS,
		.max_pd = MAX_PDS,
		.max_mw = MAX_MWS,
		.max_qp_rd_atom = MAX_FETCHES,
		.max_res_rd_atom = MAX_FETCHES * MAX_QPS,
		.max_qp_init_rd_atom = MAX_FETCHES,
		.atomic_cap = IBV_ATOMIC_HCA,
		.max_mcast_grp = FABRIC_MAX_GROUP_ENTRIES,
		.max_mcast_qp_attach = MAX_QPS_PER_GROUP,
		.max_total_mcast_qp_attach =
			FABRIC_MAX_GROUP_ENTRIES * MAX_QPS_PER_GROUP,
		.max_ah = MAX_AHS,
		.max_srq = MAX_SRQS,
		.max_srq_wr = MAX_QUEUE_ENTRIES - 1,
		.max_srq_sge = MAX_SRQ_SGES,
		.max_pkeys = PORT_PKEYS,
		.local_ca_ack_delay = ACK_DELAY,
		.phys_port_cnt = 1,
	};
	if (call->context->hca.ethernet)
		describe_raw_ethernet(response, driver);
	response->response_length = MIN(sizeof(*response), call->response_size);
	describe_paging(response);
	response->cq_moderation_caps =
		(struct ib_uverbs_cq_moderation_caps){ UINT16_MAX,
						       MAX_MODERATION_PERIOD };
	response->max_dm_size = MAX_DEVICE_MEMORY;
	response->timestamp_mask = INT64_MAX;
	response->hca_core_clock = CLOCK_KHZ;
	response->device_cap_flags_ex = response->base.device_cap_flags;
	driver->response_length =
		MIN(sizeof(*driver), call->driver_response_size);
	return 0;
}

/* Doorbell records say everything, so all UARs can be one page. */
int method_alloc_uar(struct call *call)
{
	uint64_t offset = page_offset(MLX5_IB_MMAP_REGULAR_PAGE);
	uint32_t length = getpagesize(), page = 0;
	struct object *uar;

	if (call_write(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET, &offset,
		       sizeof(offset)) ||
	    call_write(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH, &length,
		       sizeof(length)) ||
	    call_write(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID, &page,
		       sizeof(page)))
		return -EINVAL;
	uar = object_create(call->context, OBJECT_UAR, sizeof(*uar));
	if (!uar)
		return -ENOMEM;
	return call_write_handle(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE, uar);
}

int method_destroy_uar(struct call *call)
{
	return call_destroy(call, MLX5_IB_ATTR_UAR_OBJ_DESTROY_HANDLE,
			    OBJECT_UAR);
}
