// SPDX-License-Identifier: GPL-2.0
/*
 * Gs on the root scheduler, as another module submits them. Gs that wait for each
 * other turn a lost wake-up or a missing handoff into a failure, with no timing.
 */
#include <pthread.h>
#include <sys/stat.h>

#include <kselftest_harness.h>

#include "modules/probe.h"
#include "testlib.h"

#define MODULE "gmp_test_root"

FIXTURE(root)
{
	int fd, nr_cpus;
};

FIXTURE_SETUP(root)
{
	self->nr_cpus = t_nr_cpus();
	self->fd = probe_open(MODULE);
	ASSERT_GE(self->fd, 0);
}

FIXTURE_TEARDOWN(root)
{
	EXPECT_EQ(0, probe_close(MODULE, self->fd));
	EXPECT_TRUE(t_eventually(t_stat("root", "idleprocs") == self->nr_cpus));
	EXPECT_TRUE(t_eventually(t_stat("root", "spinning") == 0));
	EXPECT_EQ(0, t_stat("root", "refused"));
}

/* Returns the CPUs that ran them. */
static __u64 expect_run(struct __test_metadata *_metadata, int fd, enum probe_source source,
			enum probe_task task, __u32 nr_gs)
{
	struct probe_run run = probe_run(fd, source, task, nr_gs);

	ASSERT_EQ(nr_gs, run.once)
	TH_LOG("source %d, task %d", source, task);
	ASSERT_EQ(0, run.failed)
	TH_LOG("source %d, task %d", source, task);
	ASSERT_EQ(0, run.misplaced);
	ASSERT_EQ(0, run.unpinned);
	return run.cpus;
}

#define RUN(source, task, nr_gs) expect_run(_metadata, self->fd, source, task, nr_gs)
#define for_each_source(source)	 for (int source = 0; source <= PROBE_TREE; source++)

TEST_F(root, gs_from_any_context_run_once)
{
	static const int sizes[] = { 0, 1, 2, 257, 3000 };

	for_each_source(source) {
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
			long long before = t_stat("root", "completed");

			RUN(source, PROBE_RETURN, sizes[i]);
			EXPECT_GE(t_stat("root", "completed") - before, sizes[i]);
		}
	}
}

#define TRACING "/sys/kernel/tracing/instances/root_test/"

TEST_F(root, a_trace_names_the_function_of_a_g)
{
	char text[4096];

	ASSERT_EQ(0, mkdir(TRACING, 0700));
	ASSERT_EQ(0, t_write("1", TRACING "events/gmpsched/gmp_g_run/enable"));
	RUN(PROBE_PROCESS, PROBE_RETURN, 1);
	ASSERT_GT(t_read(text, sizeof(text), TRACING "trace"), 0);
	EXPECT_NE(NULL, strstr(text, " name=job_fn"));
	EXPECT_EQ(0, rmdir(TRACING));
}

TEST_F(root, a_large_tree_spills_and_comes_back)
{
	RUN(PROBE_TREE, PROBE_RETURN, 100000);
	RUN(PROBE_FIRST_G, PROBE_RETURN, 100000);
}

/* Each arrives just as the last one's M is spinning, parking or parked. */
TEST_F(root, a_lone_g_is_never_stranded)
{
	for (int i = 0; i < 2000; i++)
		RUN(PROBE_PROCESS, PROBE_RETURN, 1);
}

TEST_F(root, no_g_waits_beside_an_idle_p)
{
	for (int i = 0; i < 20; i++) {
		for_each_source(source)
			ASSERT_EQ((1ULL << self->nr_cpus) - 1,
				  RUN(source, PROBE_MEET_BUSY, self->nr_cpus));
	}
}

TEST_F(root, idle_ps_steal_from_a_busy_one)
{
	long long before = t_stat("root", "steals");

	/* If Linux deschedules the busy M, its queue may be adopted: that is no steal. */
	for (int round = 0; round < 3; round++)
		RUN(PROBE_FIRST_G, PROBE_MEET_BUSY, self->nr_cpus);
	EXPECT_GE(t_stat("root", "steals") - before, self->nr_cpus - 1);
	if (self->nr_cpus == 1)
		EXPECT_EQ(0, t_stat("root", "steals"));
}

TEST_F(root, runnext_chains_starve_nobody)
{
	RUN(PROBE_PROCESS, PROBE_CHAIN, 4 * self->nr_cpus);
	RUN(PROBE_FIRST_G, PROBE_CHAIN, 4 * self->nr_cpus);
}

TEST_F(root, gs_wait_for_groups_of_their_own)
{
	RUN(PROBE_TREE, PROBE_FORK_JOIN, 100);
}

static void *submitter(void *fd)
{
	for (int i = 0; i < 30; i++) {
		struct probe_run run = probe_run(*(int *)fd, i % (PROBE_TREE + 1),
						 i % 5 ? PROBE_RETURN : PROBE_NAP, 40);

		if (run.once != 40 || run.failed || run.misplaced || run.unpinned)
			return fd;
	}
	return NULL;
}

TEST_F(root, groups_run_side_by_side)
{
	pthread_t threads[4];
	void *failed;

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, submitter, &self->fd));
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++) {
		pthread_join(threads[i], &failed);
		EXPECT_EQ(NULL, failed);
	}
}

TEST_F(root, sleepers_hand_off_and_the_spares_retire)
{
	long long before = t_stat("root", "handoffs");

	RUN(PROBE_PROCESS, PROBE_MEET_ASLEEP, 64);
	EXPECT_GE(t_stat("root", "handoffs") - before, 64 - self->nr_cpus);
	EXPECT_GE(t_stat("root", "threads"), 64);
	for_each_source(source)
		RUN(source, PROBE_MEET_ASLEEP, 64);

	EXPECT_TRUE(t_eventually(t_stat("root", "threads") == self->nr_cpus));
	EXPECT_TRUE(t_eventually(t_count_kthreads("gmp0/") == self->nr_cpus));
	RUN(PROBE_PROCESS, PROBE_MEET_BUSY, self->nr_cpus);
}

TEST_HARNESS_MAIN
