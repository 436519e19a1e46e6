/*
 * rc_stream SENDER RECEIVER PKEY_INDEX TIMEOUT: stream numbered RC messages
 * between two hosts until the file `stop` exists, and check every word.
 * TIMEOUT is the QP's exponent. It exits with 3 if the retries run out.
 */
#include <err.h>
#include <infiniband/verbs.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORDS 2048
#define LAST_MESSAGE (1ULL << 63)

static uint64_t message[WORDS];
static struct ibv_sge piece;
static struct ibv_qp *qp;

static void connect_qp(int link, int pkey_index, int timeout)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT,
				    .path_mtu = IBV_MTU_2048,
				    .ah_attr.port_num = 1,
				    .pkey_index = pkey_index,
				    .min_rnr_timer = 1,
				    .port_num = 1,
				    .timeout = timeout,
				    .retry_cnt = 7,
				    .rnr_retry = 7 };
	struct ibv_port_attr port;
	uint32_t address[2];

	if (ibv_query_port(qp->context, 1, &port) ||
	    ibv_modify_qp(qp, &attr,
			  IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
				  IBV_QP_ACCESS_FLAGS))
		errx(1, "cannot reach INIT");
	address[0] = port.lid;
	address[1] = qp->qp_num;
	if (write(link, address, sizeof(address)) < 0 ||
	    read(link, address, sizeof(address)) != sizeof(address))
		errx(1, "the other end has gone");
	attr.ah_attr.dlid = address[0];
	attr.dest_qp_num = address[1];
	attr.qp_state = IBV_QPS_RTR;
	if (ibv_modify_qp(qp, &attr,
			  IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
				  IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
				  IBV_QP_MAX_DEST_RD_ATOMIC |
				  IBV_QP_MIN_RNR_TIMER))
		errx(1, "cannot reach RTR");
	attr.qp_state = IBV_QPS_RTS;
	if (ibv_modify_qp(qp, &attr,
			  IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				  IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
				  IBV_QP_MAX_QP_RD_ATOMIC) ||
	    write(link, "", 1) < 0 || read(link, address, 1) != 1)
		errx(1, "cannot reach RTS");
}

static void open_qp(const char *host)
{
	struct ibv_qp_init_attr init = { .cap = { 1, 1, 1, 1 },
					 .qp_type = IBV_QPT_RC,
					 .sq_sig_all = 1 };
	struct ibv_context *context;
	struct ibv_device **devices;
	struct ibv_pd *pd;
	struct ibv_mr *mr;

	setenv("SOFTHCA_HOST", host, 1);
	devices = ibv_get_device_list(NULL);
	context = devices && *devices ? ibv_open_device(*devices) : NULL;
	pd = context ? ibv_alloc_pd(context) : NULL;
	mr = pd ? ibv_reg_mr(pd, message, sizeof(message),
			     IBV_ACCESS_LOCAL_WRITE)
		: NULL;
	if (!mr)
		errx(1, "cannot use the device of %s", host);
	piece = (struct ibv_sge){ (uintptr_t)message, sizeof(message),
				  mr->lkey };
	init.send_cq = init.recv_cq = ibv_create_cq(context, 2, NULL, NULL, 0);
	qp = init.send_cq ? ibv_create_qp(pd, &init) : NULL;
	if (!qp)
		errx(1, "cannot make a QP");
}

/* The alarm bounds this wait. */
static enum ibv_wc_status complete(void)
{
	struct ibv_wc wc;

	while (ibv_poll_cq(qp->send_cq, 1, &wc) < 1)
		usleep(100);
	return wc.status;
}

static int send_all(void)
{
	struct ibv_send_wr wr = { .sg_list = &piece,
				  .num_sge = 1,
				  .opcode = IBV_WR_SEND },
			   *bad;
	uint64_t last = 0, count;

	for (count = 0; !last; count++) {
		enum ibv_wc_status status;

		last = access("stop", F_OK) ? 0 : LAST_MESSAGE;
		for (int i = 0; i < WORDS; i++)
			message[i] = last | (count * WORDS + i);
		if (ibv_post_send(qp, &wr, &bad))
			return 1;
		status = complete();
		if (status)
			return status == IBV_WC_RETRY_EXC_ERR ? 3 : 1;
	}
	return 0;
}

static int receive_all(void)
{
	struct ibv_recv_wr wr = { .sg_list = &piece, .num_sge = 1 }, *bad;
	uint64_t count;

	for (count = 0; !(message[0] & LAST_MESSAGE); count++) {
		if (ibv_post_recv(qp, &wr, &bad) || complete())
			errx(1, "cannot receive");
		for (int i = 0; i < WORDS; i++)
			if ((message[i] & ~LAST_MESSAGE) != count * WORDS + i)
				errx(1, "message %ju is wrong",
				     (uintmax_t)count);
	}
	printf("%ju messages intact\n", (uintmax_t)count);
	return 0;
}

int main(int argc, char **argv)
{
	int link[2], status, failure;
	pid_t receiver;

	if (argc != 5 || socketpair(AF_UNIX, SOCK_SEQPACKET, 0, link))
		errx(2, "usage: rc_stream SENDER RECEIVER PKEY_INDEX TIMEOUT");
	receiver = fork();
	if (receiver < 0)
		err(1, "fork");
	alarm(50);
	close(link[!!receiver]);
	open_qp(argv[receiver ? 1 : 2]);
	connect_qp(link[!receiver], (int)strtol(argv[3], NULL, 10),
		   (int)strtol(argv[4], NULL, 10));
	if (!receiver)
		return receive_all();
	failure = send_all();
	if (failure)
		kill(receiver, SIGKILL);
	waitpid(receiver, &status, 0);
	return failure ? failure : status != 0;
}
