// SPDX-License-Identifier: GPL-2.0
/* A program that is killed, stopped, frozen or replaced in the middle of everything. */
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>

#include "go/gotest.h"

#define HABITS 5

/* Shared with the victim. */
static struct {
	atomic_long rounds[HABITS];
	atomic_bool done;
} *board;

static void *echo(void *arg)
{
	return arg;
}

static void have_habit(void *arg)
{
	long habit = (long)arg;

	for (; !board->done; board->rounds[habit]++) {
		if (habit == 0)
			compute(T_MSEC);
		else if (habit == 1)
			t_sleep(200 * T_USEC);
		else if (habit == 2)
			gmp_sleep(200 * T_USEC);
		else if (habit == 3)
			finish(spawn(echo, NULL, NULL));
		else
			gmp_yield();
	}
}

static void have_every_habit(void *unused)
{
	for (long i = 0; i < 2 * HABITS; i++)
		gmp_go(have_habit, (void *)(i % HABITS));
}

static pid_t start_victim(struct __test_metadata *test, void (*fn)(void *))
{
	pid_t pid;

	_metadata = test;
	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	pid = fork();
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		_exit(-gmp_run(fn, NULL, OPTS(.procs = 2, .slice_ns = 500 * T_USEC)));
	}
	return pid;
}

static bool all_make_progress(void)
{
	for (int i = 0; i < HABITS; i++)
		board->rounds[i] = 0;
	for (int i = 0; i < HABITS; i++)
		if (!t_eventually(board->rounds[i] >= 2))
			return false;
	return true;
}

static int status_of(pid_t pid)
{
	int status = -1;

	waitpid(pid, &status, 0);
	return status;
}

static int finish_victim(pid_t pid)
{
	board->done = true;
	return status_of(pid);
}

static bool module_is_let_go(void)
{
	return t_eventually(!t_read_num("/sys/module/gmpsched/refcnt"));
}

/* From before the device is open to full swing; and every third time while it is stopping. */
TEST(sigkill_at_any_moment_leaves_nothing)
{
	uint64_t rng = t_seed();

	for (int round = 0; round < 12; round++) {
		pid_t pid = start_victim(_metadata, have_every_habit);
		int status;

		if (round % 3)
			ASSERT_TRUE(t_eventually(board->rounds[round % HABITS]));
		board->done = round % 3 == 2;
		t_sleep(t_rand_below(&rng, 10000) * T_USEC);
		if (round % 4 == 3)
			kill(pid, SIGSTOP);
		kill(pid, SIGKILL);
		status = status_of(pid);
		EXPECT_TRUE(status == SIGKILL || (board->done && !status));
		EXPECT_TRUE(t_eventually(t_stat_of(pid, "go", "id") == -ESRCH));
	}
	EXPECT_TRUE(module_is_let_go());
	EXPECT_EQ(0, t_rmmod("gmpsched"));
	EXPECT_EQ(0, t_insmod("gmpsched", NULL));
}

TEST(sigstop_at_any_moment_loses_nothing)
{
	pid_t pid = start_victim(_metadata, have_every_habit);
	uint64_t rng = t_seed();
	int status, stops = 12;

	for (int round = 0; round < stops; round++) {
		t_sleep(t_rand_below(&rng, 3000) * T_USEC);
		kill(pid, SIGSTOP);
		ASSERT_EQ(pid, waitpid(pid, &status, WUNTRACED));
		ASSERT_TRUE(WIFSTOPPED(status));
		t_sleep(t_rand_below(&rng, 1000) * T_USEC);
		kill(pid, SIGCONT);
	}
	EXPECT_TRUE(all_make_progress());
	EXPECT_EQ(0, t_stat_of(pid, "go", "refused"));
	/* A stop wakes the spares, and the keeper may make one before they have parked again. */
	EXPECT_LE(t_stat_of(pid, "go", "threads"), 3 * HABITS + stops);
	EXPECT_EQ(0, finish_victim(pid));
}

static bool is_frozen(void)
{
	char events[128] = "";

	t_read(events, sizeof(events), T_CGROUP "/frozen/cgroup.events");
	return strstr(events, "frozen 1");
}

TEST(a_cgroup_of_goroutines_freezes_and_thaws)
{
	pid_t pid = start_victim(_metadata, have_every_habit);

	ASSERT_EQ(0, t_cgroup_make("frozen"));
	ASSERT_EQ(0, t_cgroup_enter("frozen", pid));
	for (int round = 0; round < 3; round++) {
		ASSERT_EQ(0, t_write("1", T_CGROUP "/frozen/cgroup.freeze"));
		EXPECT_TRUE(t_eventually(is_frozen()));
		ASSERT_EQ(0, t_write("0", T_CGROUP "/frozen/cgroup.freeze"));
		ASSERT_TRUE(all_make_progress());
	}
	EXPECT_EQ(0, finish_victim(pid));
	EXPECT_EQ(0, t_cgroup_remove("frozen"));
}

TEST(goroutines_outlast_the_cpus_they_ran_on)
{
	pid_t pid = start_victim(_metadata, have_every_habit);
	int last = t_nr_cpus() - 1;

	ASSERT_TRUE(all_make_progress());
	for (int online = 0; last && online < 2; online++) {
		EXPECT_EQ(0, t_set_cpu_online(last, online));
		EXPECT_TRUE(all_make_progress());
	}
	EXPECT_EQ(0, finish_victim(pid));
}

static void exec_in_a_crowd(void *unused)
{
	have_every_habit(NULL);
	gmp_sleep(5 * T_MSEC);
	execl("/bin/sh", "sh", "-c", "kill -STOP $$", NULL);
}

TEST(exec_from_a_goroutine_lets_go_of_the_module)
{
	pid_t pid = start_victim(_metadata, exec_in_a_crowd);
	int status;

	ASSERT_EQ(pid, waitpid(pid, &status, WUNTRACED));
	ASSERT_TRUE(WIFSTOPPED(status));
	EXPECT_TRUE(module_is_let_go());
	kill(pid, SIGCONT);
	EXPECT_EQ(0, status_of(pid));
}

static void *fork_and_pause(void *unused)
{
	pid_t pid = fork();

	if (!pid)
		_exit(pause());
	return (void *)(long)pid;
}

/* The child is still on that goroutine's stack, which is a mapping of the device. */
TEST(rmmod_is_refused_while_a_runtime_or_a_forked_stack_is_in_use)
{
	pid_t pid;

	START();
	EXPECT_EQ(-EWOULDBLOCK, t_rmmod("gmpsched"));
	pid = (pid_t)finish(spawn(fork_and_pause, NULL, NULL));
	STOP();
	EXPECT_EQ(-EWOULDBLOCK, t_rmmod("gmpsched"));
	START();
	STOP();
	kill(pid, SIGKILL);
	status_of(pid);
	EXPECT_TRUE(module_is_let_go());
}

TEST_HARNESS_MAIN
