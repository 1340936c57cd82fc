// SPDX-License-Identifier: GPL-2.0
/* Looking at a runtime while it runs: <gmpuser/debug.h> and GMP_DEBUG. */
#include <stdatomic.h>

#include "gotest.h"

static atomic_long ran;
static atomic_bool done;

/* These are not static, so that -rdynamic gives their names to gmp_dump(). */
__attribute__((noinline)) void deep_inside(void)
{
	gmp_park(GMP_FOREVER);
	ran++;
}

void *wait_deep_inside(void *unused)
{
	deep_inside();
	return NULL;
}

static void note_by_name(const struct gmp_info *info, void *found)
{
	((struct gmp_info *)found)[!strcmp(info->name, "other")] = *info;
}

GO_TEST(each_describes_goroutines, .procs = 1)
{
	int64_t began = t_now();
	struct gmp_task *task = spawn(wait_deep_inside, NULL, ATTR(.name = "other"));
	struct gmp_info found[2];

	while (!count_in_state("park"))
		gmp_yield();
	EXPECT_EQ(2, gmp_each(note_by_name, found));
	EXPECT_EQ(gmp_id(), found[0].id);
	EXPECT_STREQ("running", found[0].state);
	EXPECT_EQ((void *)each_describes_goroutines_body, (void *)found[0].fn);
	EXPECT_NE(gmp_id(), found[1].id);
	EXPECT_EQ((void *)wait_deep_inside, (void *)found[1].fn);
	EXPECT_NE(NULL, found[1].creator);
	EXPECT_LE((int64_t)found[1].age_s, (t_now() - began) / T_SEC + 2);
	gmp_ready(task);
	finish(task);
}

static char *dump_to_text(long *count)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	*count = gmp_dump(out);
	fclose(out);
	return text;
}

void *start_one_and_dump(void *unused)
{
	struct gmp_task *task;
	char *text;
	long count;

	EXPECT_EQ(0, gmp_spawn(&task, wait_deep_inside, NULL, ATTR(.name = "other")));
	while (!count_in_state("park"))
		gmp_yield();
	text = dump_to_text(&count);
	EXPECT_EQ(2, count);
	EXPECT_HAS(text, "\"other\" [park]");
	EXPECT_HAS(text, "\tdeep_inside ");
	EXPECT_HAS(text, "\twait_deep_inside ");
	EXPECT_HAS(text, "\tcreated by start_one_and");
	EXPECT_HAS(text, "\tstart_one_and");
	gmp_ready(task);
	finish(task);
	return NULL;
}

TEST(dump_shows_where_each_goroutine_is_and_came_from)
{
	FILE *full = fopen("/dev/full", "w");
	struct gmp_task *task;

	EXPECT_EQ(-ESRCH, gmp_dump(stderr));
	/* On a second thread, a goroutine can show as parked before it has a backtrace. */
	START(.procs = 1, .max_threads = 1);
	finish(spawn(start_one_and_dump, NULL, NULL));
	task = spawn(wait_deep_inside, NULL, NULL);
	EXPECT_EQ(-EINVAL, gmp_dump(NULL));
	EXPECT_EQ(-ENOSPC, gmp_dump(full));
	gmp_ready(task);
	finish(task);
	STOP();
}

static void *rename_and_yield(void *not_a_pointer)
{
	gmp_set_name("renamed");
	gmp_yield();
	return NULL;
}

static void churn(void *unused)
{
	for (; !done; ran++)
		finish(spawn(rename_and_yield, (void *)8, NULL));
}

TEST(goroutines_may_start_move_and_end_while_they_are_listed)
{
	START(.procs = 2);
	go_many(4, churn, NULL);
	for (int i = 0; i < 10 || ran < 2000; i++) {
		long count;

		free(dump_to_text(&count));
		EXPECT_GE(count, 4);
		for (int j = 0; j < 20; j++)
			EXPECT_GE(gmp_each(NULL, NULL), 4);
	}
	done = true;
	STOP();
}

static void *count_then_block(void *unused)
{
	go_many(1000, count, &ran);
	while (ran < 1000)
		t_sleep(T_MSEC);
	return NULL;
}

TEST(stats_add_up)
{
	struct gmp_p_stats procs[2] = { [1].runq = 77 };
	int64_t began = t_now();
	struct gmp_stats stats;
	uint64_t timed = 0;

	EXPECT_EQ(-ESRCH, gmp_read_stats(&stats, NULL, 0));
	START(.procs = 1, .slice_ns = LONG_SLICE);
	finish(spawn(count_then_block, NULL, NULL));
	ASSERT_TRUE(t_eventually(!gmp_read_stats(&stats, procs, 1) && !stats.goroutines &&
				 !strcmp(procs->status, "idle") && stats.idle_procs == 1));
	EXPECT_EQ(1, stats.procs);
	EXPECT_GE(stats.threads, 2);
	EXPECT_EQ(0, stats.runqueue + procs->runq);
	/* One that ends on a thread that has lost its P is no P's. */
	EXPECT_GE(procs->completed, 900);
	EXPECT_LE(procs->completed, 1001);
	EXPECT_GE(procs->handoffs, 1);
	EXPECT_GT(procs->busy_ns, 0);
	EXPECT_LE(procs->busy_ns + procs->idle_ns, t_now() - began);
	EXPECT_EQ(77, procs[1].runq);
	for (int i = 0; i < GMP_STATS_BUCKETS; i++)
		timed += stats.latency[i];
	EXPECT_GT(timed, 0);
	EXPECT_LE(timed, 1001 / 61 + 2);
	EXPECT_GT(stats.latency_sum_ns, 0);
	EXPECT_EQ(0, gmp_read_stats(NULL, NULL, 1));
	STOP();
}

static void wait_for_output(void *unused)
{
	while (lseek(STDERR_FILENO, 0, SEEK_CUR) < 500)
		gmp_sleep(T_MSEC);
}

static int trace(void *setting)
{
	setenv("GMP_DEBUG", setting, 1);
	return -gmp_run(wait_for_output, NULL, OPTS(.procs = 2));
}

TEST(schedtrace_prints_to_standard_error)
{
	static char *const bad[] = { "schedtrace", "schedtrace=-1", "schedtrace=1s", "gctrace=1" };
	struct t_child child;

	ASSERT_EQ(0, t_run_child(&child, trace, "schedtrace=2"));
	EXPECT_EQ(0, child.status);
	EXPECT_HAS(child.err, getenv("GMP_BACKEND"));
	EXPECT_HAS(child.err, " procs=2 ");
	EXPECT_EQ(NULL, strstr(child.err, "\nP0 "));

	ASSERT_EQ(0, t_run_child(&child, trace, " SchedTrace = 2ms, scheddetail=1,\r\n"));
	EXPECT_EQ(0, child.status);
	EXPECT_HAS(child.err, "\nP1 status=");

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		ASSERT_EQ(0, t_run_child(&child, trace, bad[i]));
		EXPECT_EQ(EINVAL, child.status);
		EXPECT_HAS(child.err, "GMP_DEBUG");
	}
}

TEST_HARNESS_MAIN
