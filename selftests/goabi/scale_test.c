// SPDX-License-Identifier: GPL-2.0
/*
 * Many goroutines and many threads, and getting their memory back.
 *
 * GMP_TEST_GOROUTINES=1000000 tries a million, in a guest of 6 GiB.
 */
#include <alloca.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/prctl.h>

#include "go/gotest.h"

static struct gmp_wg gate;
static atomic_long arrived, ran;

/* Only a fixture's tests can have a longer limit than the harness's. */
FIXTURE(scale){};

FIXTURE_SETUP(scale)
{
}

FIXTURE_TEARDOWN(scale)
{
}

static long resident(void)
{
	return (t_task_status(0, "RssAnon") + t_task_status(0, "VmPTE")) * KIB;
}

static long count_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	long n = 0;

	for (int c; (c = getc(maps)) != EOF;)
		n += c == '\n';
	fclose(maps);
	return n;
}

static void wait_at_gate(void *unused)
{
	arrived++;
	gmp_wg_wait(&gate);
	ran++;
}

/* With one thread, none of them can run before this one waits. */
static void start_a_crowd(void *how_many)
{
	long n = (long)how_many, before = resident(), each;

	gmp_wg_add(&gate, 1);
	go_many(n, wait_at_gate, NULL);
	each = (resident() - before) / n;
	EXPECT_EQ(0, arrived);
	EXPECT_LE(each, 128);
	TH_LOG("%ld goroutines: %ld bytes each before they run", n, each);

	while (arrived < n)
		gmp_yield();
	each = (resident() - before) / n;
	EXPECT_LE(each, 4900);
	EXPECT_LT(count_mappings(), 200);
	EXPECT_EQ(n, count_in_state("wait group"));
	TH_LOG("%ld bytes each while they wait, in %ld mappings", each, count_mappings());
	gmp_wg_done(&gate);
}

TEST_F_TIMEOUT(scale, waiting_goroutines_are_small_and_outnumber_max_map_count, 200)
{
	long n = strtol(getenv("GMP_TEST_GOROUTINES") ?: "80000", NULL, 10);
	long before;

	/* Whether a small mapping gets a huge page depends on where it happens to lie. */
	ASSERT_EQ(0, prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
	before = resident();
	ASSERT_EQ(65530, t_read_num("/proc/sys/vm/max_map_count"));
	START(.procs = 1, .max_threads = 1);
	ASSERT_EQ(0, gmp_go(start_a_crowd, (void *)n));
	ASSERT_EQ(0, gmp_stop(GMP_FOREVER, NULL));
	EXPECT_EQ(n, ran);
	EXPECT_LT(resident() - before, 2 * MIB);
	TH_LOG("%ld KiB left after the stop, and %ld before the start", (resident() - before) / KIB,
	       before / KIB);
}

static int wait_without_end(void *unused)
{
	setenv("GMP_BACKEND", "embedded", 1);
	gmp_wg_add(&gate, 1);
	gmp_start(NULL);
	while (arrived < 2000 && !gmp_go(wait_at_gate, NULL))
		;
	/* At the limit gmp_go() can fail too, before any stack does. */
	t_eventually(arrived >= 2000);
	return 0;
}

TEST(the_embedded_backend_explains_its_limit_on_stacks)
{
	struct t_child child;
	int err;

	ASSERT_EQ(0, t_write("1000", "/proc/sys/vm/max_map_count"));
	err = t_run_child(&child, wait_without_end, NULL);
	ASSERT_EQ(0, t_write("65530", "/proc/sys/vm/max_map_count"));
	ASSERT_EQ(0, err);
	EXPECT_EQ(128 + SIGABRT, child.status);
	EXPECT_HAS(child.err, "vm.max_map_count");
}

/* Tells the parent that this case has only waiting left, so the next may have the CPUs. */
static int only_waiting;

static void start_waiting(void)
{
	close(only_waiting);
	only_waiting = -1;
}

static bool on_module(void)
{
	return !strcmp(gmp_backend(), "kernel");
}

static sem_t at_the_cap;

/* The first ones stay until the cap has been reached, however slowly threads are made. */
static void sleep_raw(void *most_asleep)
{
	static atomic_long asleep;

	EXPECT_LE(++asleep, (long)most_asleep);
	arrived++;
	sem_wait(&at_the_cap);
	sem_post(&at_the_cap);
	t_sleep(T_MSEC);
	asleep--;
	ran++;
}

/* It is counted when work looks for a thread, after the keeper has reported that there is none. */
static bool new_work_is_capped(void)
{
	static atomic_long extras;

	return !gmp_go(count, &extras) && t_stat("go", "capped") > 0;
}

static void expect_threads_to_come_and_go(long most_asleep, long sleepers)
{
	int warnings = memfd_create("stderr", 0), old_stderr = dup(STDERR_FILENO);
	char text[512] = "";
	int64_t idle_since;

	sem_init(&at_the_cap, 0, 0);
	dup2(warnings, STDERR_FILENO);
	go_many(sleepers, sleep_raw, (void *)most_asleep);
	t_eventually(arrived == most_asleep && lseek(warnings, 0, SEEK_END));
	if (on_module())
		t_eventually(new_work_is_capped());
	sem_post(&at_the_cap);
	t_eventually(ran == sleepers);
	idle_since = t_now();
	dup2(old_stderr, STDERR_FILENO);
	start_waiting();

	EXPECT_EQ(sleepers, ran);
	EXPECT_GT(pread(warnings, text, sizeof(text) - 1, 0), 0);
	EXPECT_HAS(text, "threads");
	EXPECT_EQ(strchr(text, '\n'), strrchr(text, '\n')) TH_LOG("more than once: %s", text);
	if (on_module())
		EXPECT_GT(t_stat("go", "capped"), 0);

	/* This one, the keeper and a spare. */
	while (t_count_threads(0) > 3 && t_now() < idle_since + 10 * T_SEC)
		t_sleep(100 * T_MSEC);
	EXPECT_EQ(3, t_count_threads(0));
}

static void hit_the_thread_cap(struct __test_metadata *_metadata)
{
	setenv("GMP_MAXTHREADS", on_module() ? "64" : "8", 1);
	START();
	expect_threads_to_come_and_go(on_module() ? 64 : 8, on_module() ? 2000 : 100);
	STOP();
}

static void hit_pids_max(struct __test_metadata *_metadata)
{
	const char *cgroup = gmp_backend();

	ASSERT_EQ(0, t_cgroup_make(cgroup));
	ASSERT_EQ(0, t_write("10", T_CGROUP "/%s/pids.max", cgroup));
	ASSERT_EQ(0, t_cgroup_enter(cgroup, 0));
	START();
	expect_threads_to_come_and_go(8, 100);
	STOP();
	EXPECT_EQ(0, t_cgroup_enter("", 0));
	EXPECT_EQ(0, t_cgroup_remove(cgroup));
}

static void dig_and_wait(void *depth)
{
	volatile char *bytes = alloca((long)depth);

	for (long i = 0; i < (long)depth; i += 4 * KIB)
		bytes[i] = 1;
	wait_at_gate(NULL);
}

static bool falls_below(long bytes)
{
	for (int64_t end = t_deadline(); resident() >= bytes && t_now() < end;)
		t_sleep(100 * T_MSEC);
	return resident() < bytes;
}

/* Too many for the Ps' caches, and then so few that they all fit there. */
static void return_stack_memory(struct __test_metadata *_metadata)
{
	static const long counts[] = { 100, 24 }, used = 8 * MIB;
	long before;

	START(.procs = 1, .stack_size = MIB);
	before = resident();
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		arrived = 0;
		gmp_wg_add(&gate, 1);
		go_many(counts[i], dig_and_wait, (void *)(used / counts[i]));
		ASSERT_TRUE(t_eventually(arrived == counts[i]));
		EXPECT_GT(resident(), before + used * 3 / 4);
		gmp_wg_done(&gate);
		start_waiting();
		EXPECT_TRUE(falls_below(before + used / 4));
	}
	STOP();
}

static void *park(void *unused)
{
	gmp_park(gmp_now() + 3600 * T_SEC);
	return NULL;
}

static bool others_stay_asleep(int64_t ns)
{
	long before = count_sleeps(RUSAGE_SELF) - count_sleeps(RUSAGE_THREAD);

	t_sleep(ns);
	return before == count_sleeps(RUSAGE_SELF) - count_sleeps(RUSAGE_THREAD);
}

static void fall_silent(struct __test_metadata *_metadata)
{
	struct gmp_task *task;

	START();
	task = spawn(park, NULL, NULL);
	ASSERT_TRUE(t_eventually(count_in_state("park")));
	start_waiting();
	EXPECT_TRUE(t_eventually(others_stay_asleep(2 * T_SEC)));
	gmp_ready(task);
	finish(task);
	STOP();
}

/* These mostly wait, so they do it together: a process for each, on each backend. */
TEST_F_TIMEOUT(scale, an_idle_runtime_gives_back_what_a_burst_took, 120)
{
	static void (*const cases[])(struct __test_metadata *) = { hit_the_thread_cap, hit_pids_max,
								   return_stack_memory,
								   fall_silent };
	static const char *const backends[] = { "kernel", "embedded" };
	pid_t pids[2 * ARRAY_SIZE(cases)];
	int status;

	for (size_t i = 0; i < ARRAY_SIZE(pids); i++) {
		int fds[2];

		ASSERT_EQ(0, pipe(fds));
		pids[i] = fork();
		if (!pids[i]) {
			only_waiting = fds[1];
			setenv("GMP_BACKEND", backends[i % 2], 1);
			cases[i / 2](_metadata);
			_exit(_metadata->exit_code);
		}
		close(fds[1]);
		EXPECT_EQ(0, read(fds[0], &status, 1));
	}
	for (size_t i = 0; i < ARRAY_SIZE(pids); i++) {
		ASSERT_EQ(pids[i], waitpid(pids[i], &status, 0));
		EXPECT_EQ(0, status) TH_LOG("case %zu, %s", i / 2, backends[i % 2]);
	}
}

TEST_HARNESS_MAIN
