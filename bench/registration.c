/*
 * The microseconds of one ibv_reg_mr() and ibv_dereg_mr() of a page: alone, and
 * beside many other regions. It prints lines of "NAME VALUE".
 */
#include <errno.h>
#include <linux/mman.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "device.h"

#define PAGE 4096
#define REPEATS 200000
#define CROWD 100000
#define ACCESS                                                                 \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |                    \
	 IBV_ACCESS_REMOTE_READ)

static struct ibv_pd *pd;
static char *page;

static struct ibv_mr *register_page(void)
{
	return made(ibv_reg_mr(pd, page, PAGE, ACCESS), "ibv_reg_mr");
}

static void register_and_deregister(void)
{
	check(ibv_dereg_mr(register_page()), "ibv_dereg_mr");
}

/* The cheapest that there is. */
static void call_kernel(void)
{
	syscall(SYS_getppid);
}

/* Stands for the pinning that Linux does, and is part of each registration. */
static void check_page(void)
{
	check(madvise(page, PAGE, MADV_POPULATE_WRITE) ? errno : 0, "madvise");
}

static void report(const char *name, void (*step)(void))
{
	uint64_t start = clock_now();

	for (int i = 0; i < REPEATS; i++)
		step();
	printf("%s %f\n", name,
	       (double)(clock_now() - start) / MICROSECOND / REPEATS);
}

int main(void)
{
	uint16_t lid;

	pd = open_device(&lid);
	page = made(aligned_alloc(PAGE, PAGE), "a page");
	memset(page, 1, PAGE);
	report("call_us", call_kernel);
	report("check_us", check_page);
	report("alone_us", register_and_deregister);
	for (int i = 0; i < CROWD; i++)
		register_page();
	report("crowded_us", register_and_deregister);
	return 0;
}
