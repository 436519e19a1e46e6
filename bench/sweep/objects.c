/*
 * What making and destroying an object costs, by how many there are.
 *
 *   objects COUNT
 *
 * For each kind, a new process makes COUNT and then destroys them, oldest
 * first. It prints lines of "KIND MAKING DESTROYING", in microseconds of
 * processor time for each object.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/util.h"
#include "device.h"
#include "processes.h"

#define DEPTH 16
#define PAGE 4096

static struct ibv_pd *pd;
static struct ibv_cq *cq;
static uint16_t lid;

static void *make_pd(void)
{
	return ibv_alloc_pd(pd->context);
}

static void *make_cq(void)
{
	return ibv_create_cq(pd->context, DEPTH, NULL, NULL, 0);
}

static void *make_srq(void)
{
	struct ibv_srq_init_attr attr = { .attr = { DEPTH, 1 } };

	return ibv_create_srq(pd, &attr);
}

static void *make_qp(void)
{
	struct ibv_qp *qp = create_qp(pd, cq, DEPTH);

	make_ready(qp, (struct address){ lid, qp->qp_num });
	return qp;
}

static void *make_mr(void)
{
	return ibv_reg_mr(pd, made(malloc(PAGE), "memory"), PAGE, ALL_ACCESS);
}

static void *make_mw(void)
{
	return ibv_alloc_mw(pd, IBV_MW_TYPE_2);
}

static void *make_ah(void)
{
	return create_ah(pd, lid);
}

static int destroy_mr(void *object)
{
	void *memory = ((struct ibv_mr *)object)->addr;
	int error = ibv_dereg_mr(object);

	free(memory);
	return error;
}

#define DESTROYER(kind, call)                                                  \
	static int destroy_##kind(void *object)                                \
	{                                                                      \
		return call(object);                                           \
	}

DESTROYER(pd, ibv_dealloc_pd)
DESTROYER(cq, ibv_destroy_cq)
DESTROYER(srq, ibv_destroy_srq)
DESTROYER(qp, ibv_destroy_qp)
DESTROYER(mw, ibv_dealloc_mw)
DESTROYER(ah, ibv_destroy_ah)

static const struct kind {
	const char *name;
	void *(*make)(void);
	int (*destroy)(void *object);
} kinds[] = {
	{ "PD", make_pd, destroy_pd },	  { "CQ", make_cq, destroy_cq },
	{ "SRQ", make_srq, destroy_srq }, { "QP", make_qp, destroy_qp },
	{ "MR", make_mr, destroy_mr },	  { "MW", make_mw, destroy_mw },
	{ "AH", make_ah, destroy_ah },
};

static void measure(const struct kind *kind, size_t count)
{
	void **objects = made(calloc(count, sizeof(*objects)), "memory");
	clock_t start, all_made;

	pd = open_device(&lid);
	cq = made(make_cq(), "CQ");
	start = clock();
	for (size_t i = 0; i < count; i++)
		objects[i] = made(kind->make(), kind->name);
	all_made = clock();
	for (size_t i = 0; i < count; i++)
		check(kind->destroy(objects[i]), kind->name);
	printf("%s %f %f\n", kind->name,
	       (double)(all_made - start) / (double)count,
	       (double)(clock() - all_made) / (double)count);
	free(objects);
}

int main(int argc, char **argv)
{
	size_t count = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
	int status;

	if (!count)
		errx(2, "usage: objects COUNT");
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!fork_child()) {
			measure(&kinds[i], count);
			return 0;
		}
		if (wait(&status) < 0 || status)
			errx(1, "measuring %s failed", kinds[i].name);
	}
	return 0;
}
