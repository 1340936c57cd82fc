// SPDX-License-Identifier: GPL-2.0
/*
 * A job ten times the size may cost ten times as much, and no more. Each runs in a cgroup,
 * which counts the kernel's memory and kthreads too. GMP_GROWTH multiplies the sizes; only
 * then are the jobs long enough for their CPU time to be judged.
 */
#include <sys/resource.h>
#include <sys/socket.h>

#include <kselftest_harness.h>

#include "abuse.h"
#include "ring/helpers.h"

#define RING_SPARES 256

static struct gmp_wg arrived, gate;

/* Cancelled one by one, which must not search them all. */
static void kernel_gs(long n)
{
	struct gmp_ring *ring = ring_new(2 * n);

	for (long i = 0; i < n; i++)
		gmp_prep_sleep(ring_add(ring, i), HOUR + i);
	must(gmp_ring_submit(ring) == n);
	for (long i = 0; i < n; i++)
		gmp_prep_cancel(ring_add(ring, n + i), i);
	ring_collect(ring, calloc(2 * n, sizeof(int64_t)), 2 * n);
}

/* Each holds a kthread, until the ring may have no more. */
static void blocked_gs(long n)
{
	const long cap = t_nr_cpus() + RING_SPARES;
	struct gmp_ring *ring = ring_new(n);
	struct trap trap = trap_new();

	for (long i = 0; i < n; i++)
		gmp_prep_fill(ring_add(ring, i), trap.page, 1, 1);
	must(gmp_ring_submit(ring) == n);
	for (long i = 0; i < n && i < cap; i++)
		trap_await_victim(&trap);
	must(t_stat("ring", "threads") <= cap);
	trap_release(&trap);
	ring_collect(ring, calloc(n, sizeof(int64_t)), n);
}

static void wait_at_gate(void *unused)
{
	gmp_wg_done(&arrived);
	gmp_wg_wait(&gate);
}

static void goroutines(long n)
{
	must(!gmp_start(NULL) && !gmp_wg_add(&gate, 1) && !gmp_wg_add(&arrived, n));
	while (n--)
		must(!gmp_go(wait_at_gate, NULL));
	must(!gmp_wg_wait(&arrived) && !gmp_wg_done(&gate) && !gmp_stop(GMP_FOREVER, NULL));
}

static void be_a_client(void *of_ring)
{
	if (of_ring) {
		struct gmp_ring *ring = ring_new(1);

		must(!RUN(ring, nop));
	} else {
		must(!gmp_start(NULL) && !gmp_wg_add(&arrived, 1) && !gmp_go(wait_at_gate, NULL) &&
		     !gmp_wg_wait(&arrived));
	}
	child_ready();
	pause();
}

static void clients(long n)
{
	for (long i = 0; i < n; i++)
		child_start(be_a_client, (void *)(i % 2));
	must(count_clients() == n);
}

static void answer(void *fd)
{
	char byte;

	must(gmp_write((int)(long)fd, "", 1, GMP_FOREVER) == 1);
	must(gmp_read((int)(long)fd, &byte, 1, GMP_FOREVER) == 1);
}

/* All are open and waited on at once. */
static void connections(long n)
{
	int (*pairs)[2] = calloc(n, sizeof(*pairs));
	char byte;

	must(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 2 * n + 100, 2 * n + 100 }));
	must(!gmp_start(NULL));
	for (long i = 0; i < n; i++)
		must(!socketpair(AF_UNIX, SOCK_STREAM, 0, pairs[i]) &&
		     !gmp_go(answer, (void *)(long)pairs[i][1]));
	for (long i = 0; i < n; i++)
		must(read(pairs[i][0], &byte, 1) == 1);
	for (long i = 0; i < n; i++)
		must(write(pairs[i][0], "", 1) == 1);
	must(!gmp_stop(GMP_FOREVER, NULL));
	free(pairs);
}

/* All pending, in no order; then each is brought forward, and fires. */
static void set_timers(void *count)
{
	long n = (long)count;
	struct gmp_timer **all = calloc(n, sizeof(struct gmp_timer *));
	uint64_t state = t_seed();
	int64_t fired;

	for (long i = 0; i < n; i++) {
		all[i] = gmp_timer_new();
		must(gmp_timer_set(all[i], gmp_now() + HOUR + t_rand_below(&state, T_SEC), 0) >= 0);
	}
	for (long i = 0; i < n; i++)
		must(gmp_timer_set(all[i], gmp_now() + T_MSEC, 0) >= 0);
	for (long i = 0; i < n; i++)
		must(!gmp_chan_recv(gmp_timer_chan(all[i]), &fired));
	free(all);
}

static void timers(long n)
{
	must(!gmp_run(set_timers, (void *)n, NULL));
}

struct cost {
	long long kib, ms;
};

static struct cost measure(void (*job)(long n), long n)
{
	struct cost cost;
	pid_t pid;

	must(!t_cgroup_make("growth") && !prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
	pid = fork();
	if (!pid) {
		must(!t_cgroup_enter("growth", 0));
		job(n);
		_exit(0);
	}
	must(!child_finish(pid) && t_eventually(!count_clients()));
	cost.kib = t_read_num(T_CGROUP "/growth/memory.peak") / KIB;
	cost.ms = t_cgroup_stat("growth", "cpu.stat", "usage_usec") / 1000;
	must(!t_cgroup_remove("growth"));
	return cost;
}

FIXTURE(growth){};

FIXTURE_VARIANT(growth)
{
	void (*job)(long n);
	long size;
};

#define JOB(fn, n)                      \
	FIXTURE_VARIANT_ADD(growth, fn) \
	{                               \
		fn, n                   \
	}

JOB(kernel_gs, 100);
JOB(blocked_gs, 1);
JOB(goroutines, 100);
JOB(clients, 1);
JOB(connections, 10);
JOB(timers, 200);

FIXTURE_SETUP(growth)
{
}

FIXTURE_TEARDOWN(growth)
{
}

/* The margins are for what comes in powers of two, and for caches and a busy host. */
TEST_F_TIMEOUT(growth, is_linear, NO_LIMIT)
{
	long factor = size_of_run("GMP_GROWTH", 1), n = variant->size * factor;
	struct cost small = measure(variant->job, n), large = measure(variant->job, 10 * n);

	TH_LOG("%ld: %lld KiB, %lld ms of CPU; %ld: %lld KiB, %lld ms", n, small.kib, small.ms,
	       10 * n, large.kib, large.ms);
	EXPECT_GT(small.kib, 0);
	EXPECT_LE(large.kib, (factor > 1 ? 15 : 30) * small.kib);
	if (factor > 1)
		EXPECT_LE(large.ms, 30 * small.ms);
}

TEST_HARNESS_MAIN
