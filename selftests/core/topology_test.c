// SPDX-License-Identifier: GPL-2.0
/* Where Ps are, against sysfs; and clients keeping out of each other's way. */
#include <stdatomic.h>

#include <gmpuser.h>
#include <gmpuser/ring.h>
#include <kselftest_harness.h>

#include "testlib.h"

#define CPU "/sys/devices/system/cpu/cpu%d/"

static bool same_in_sysfs(int a, int b, const char *file)
{
	char x[64] = "a", y[64] = "b";

	t_read(x, sizeof(x), CPU "%s", a, file);
	t_read(y, sizeof(y), CPU "%s", b, file);
	return !strcmp(x, y);
}

static bool same_in_stat(int a, int b, const char *field)
{
	return t_stat_cpu("root", a, field) == t_stat_cpu("root", b, field);
}

static int node_of(int cpu)
{
	char path[64];

	for (int node = 0; node < 64; node++) {
		snprintf(path, sizeof(path), CPU "node%d", cpu, node);
		if (!access(path, F_OK))
			return node;
	}
	return 0;
}

TEST(ps_share_what_their_cpus_share)
{
	for (int cpu = 1; cpu < t_nr_cpus(); cpu++) {
		EXPECT_EQ(same_in_sysfs(cpu - 1, cpu, "topology/thread_siblings"),
			  same_in_stat(cpu - 1, cpu, "core"));
		if (same_in_stat(cpu - 1, cpu, "core"))
			EXPECT_TRUE(same_in_stat(cpu - 1, cpu, "cluster"));
		if (same_in_stat(cpu - 1, cpu, "cache"))
			EXPECT_TRUE(same_in_sysfs(cpu - 1, cpu, "topology/physical_package_id"));
	}
	for (int cpu = 0; cpu < t_nr_cpus(); cpu++)
		EXPECT_EQ(node_of(cpu), t_stat_cpu("root", cpu, "node"));
}

/* A page can hold parts of two Ps, so those at the edge of a node may be on the next. */
TEST(a_ps_memory_is_on_its_node)
{
	struct gmp_ring *ring;

	ASSERT_EQ(0, gmp_ring_open(&ring, 1));
	for (int cpu = 0; cpu < t_nr_cpus(); cpu++) {
		int node = (int)t_stat_cpu("ring", cpu, "memnode");

		EXPECT_TRUE(node == node_of(cpu) || (cpu && node == node_of(cpu - 1)) ||
			    (cpu + 1 < t_nr_cpus() && node == node_of(cpu + 1)));
	}
	gmp_ring_close(ring);
}

static atomic_bool done;

static void hog(void *unused)
{
	while (!done)
		;
}

TEST(the_p_of_goroutines_follows_its_thread)
{
	int cpu = t_nr_cpus() - 1;

	ASSERT_EQ(0, t_pin(cpu));
	ASSERT_EQ(0, gmp_start(&(struct gmp_opts){ .procs = 1 }));
	ASSERT_EQ(0, gmp_go(hog, NULL));
	EXPECT_TRUE(t_eventually(t_stat_cpu("go", cpu, "core") == t_stat_cpu("root", cpu, "core")));
	done = true;
	EXPECT_EQ(0, gmp_stop(t_deadline(), stderr));
}

/* With the submitter on the last CPU and another client on the first, the second is the place. */
TEST(a_ring_wakes_a_cpu_that_no_other_client_is_using)
{
	int nr_cpus = t_nr_cpus(), rounds = 20;
	struct gmp_ring *ring;
	struct gmp_cqe cqe;

	ASSERT_EQ(0, gmp_ring_open(&ring, 1));
	ASSERT_EQ(0, t_pin(0));
	ASSERT_EQ(0, gmp_start(&(struct gmp_opts){ .procs = 1 }));
	ASSERT_EQ(0, gmp_go(hog, NULL));
	ASSERT_TRUE(t_eventually(t_stat("go", "idleprocs") == 0));
	/* Until it has a spare, its keeper competes with the hog for that CPU. */
	ASSERT_TRUE(t_eventually(t_stat("go", "idlethreads") > 0));
	ASSERT_EQ(0, t_pin(nr_cpus - 1));
	for (int i = 0; i < rounds; i++) {
		ASSERT_TRUE(t_eventually(t_stat("ring", "idleprocs") == nr_cpus));
		gmp_prep_nop(gmp_ring_sqe(ring));
		ASSERT_EQ(1, gmp_ring_submit(ring));
		ASSERT_EQ(1, gmp_ring_reap(ring, &cqe, 1, 1, t_deadline()));
	}
	EXPECT_GT(t_stat_cpu("ring", nr_cpus > 1, "completed"), rounds / 2);
	done = true;
	EXPECT_EQ(0, gmp_stop(t_deadline(), stderr));
	gmp_ring_close(ring);
}

TEST_HARNESS_MAIN
