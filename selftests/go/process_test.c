// SPDX-License-Identifier: GPL-2.0
/* Children, daemons and exits. */
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>

#include "gotest.h"

static struct t_child child;
static int descriptors; /* before the runtime started */
static atomic_long ran;
static atomic_bool done;

static void *park(void *unused)
{
	return (void *)(long)gmp_park(GMP_FOREVER);
}

static struct gmp_task *parked;
static struct gmp_scope *scope;

/* Exits with the number of the first call that does not say -ECHILD. */
static int try_everything(void *unused)
{
	static const struct gmp_key key;
	const long results[] = {
		gmp_go(count, &ran),
		gmp_spawn(NULL, park, NULL, NULL),
		gmp_run(count, &ran, NULL),
		gmp_start(NULL),
		gmp_stop(GMP_FOREVER, NULL),
		gmp_sleep(T_SEC),
		gmp_park(GMP_FOREVER),
		gmp_ready(parked),
		gmp_join(parked, NULL, GMP_FOREVER),
		gmp_scope_cancel(scope),
		gmp_cancelled(),
		gmp_set_name("child"),
		gmp_local_set(&key, &ran),
		gmp_each(NULL, NULL),
		gmp_dump(stderr),
		gmp_read_stats(NULL, NULL, 0),
	};

	for (size_t i = 0; i < ARRAY_SIZE(results); i++)
		if (results[i] != -ECHILD)
			return (int)i + 1;
	gmp_yield();
	gmp_scope_free(scope);
	gmp_task_release(parked);
	return count_descriptors() == descriptors + 1 ? 0 : 100; /* t_run_child() has one */
}

static void *fork_and_try(void *unused)
{
	EXPECT_EQ(0, t_run_child(&child, try_everything, NULL));
	EXPECT_EQ(0, child.status);
	return NULL;
}

static void churn(void *unused)
{
	while (!done) {
		gmp_go(count, &ran);
		gmp_sleep(50 * T_USEC);
	}
}

TEST(a_forked_child_gets_echild_and_touches_nothing)
{
	descriptors = count_descriptors();
	START();
	scope = gmp_scope_new();
	parked = spawn(park, NULL, ATTR(.scope = scope));
	go_many(2, churn, NULL);

	fork_and_try(NULL);
	finish(spawn(fork_and_try, NULL, NULL));

	EXPECT_EQ(-ETIMEDOUT, gmp_join(parked, NULL, 0));
	gmp_ready(parked);
	EXPECT_EQ(0, finish(parked));
	done = true;
	STOP();
}

GO_TEST(a_child_exits_when_its_goroutine_returns)
{
	pid_t pid;
	int status;

	fflush(NULL);
	pid = fork();
	if (!pid)
		return;
	EXPECT_EQ(pid, waitpid(pid, &status, 0));
	EXPECT_EQ(0, status);
}

static int run_one(void *unused)
{
	return gmp_run(count, &ran, NULL) ?: ran != 2;
}

TEST(a_child_forked_after_stop_has_its_own_runtime)
{
	ASSERT_EQ(0, gmp_run(count, &ran, NULL));
	ASSERT_EQ(0, t_run_child(&child, run_one, NULL));
	EXPECT_EQ(0, child.status);
}

/* What a child can inherit. */
static void describe_child(char *text, size_t size)
{
	FILE *out = popen("echo /proc/self/fd/*; "
			  "exec grep -E '^(SigBlk|SigIgn|Cpus_allowed):' /proc/self/status",
			  "r");

	text[fread(text, 1, size - 1, out)] = '\0';
	EXPECT_EQ(0, pclose(out));
}

static void *start_children(void *text)
{
	char *const argv[] = { "sh", "-c", "exit 4", NULL };
	int status = system("exit 3");
	pid_t pid;

	EXPECT_EQ(3, WEXITSTATUS(status));
	EXPECT_EQ(0, posix_spawn(&pid, "/bin/sh", NULL, NULL, argv, environ));
	EXPECT_EQ(pid, waitpid(pid, &status, 0));
	EXPECT_EQ(4, WEXITSTATUS(status));
	describe_child(text, 256);
	return NULL;
}

TEST(system_popen_and_posix_spawn_pass_on_nothing_of_ours)
{
	char with[256], without[256];

	START(.procs = 1);
	finish(spawn(start_children, with, NULL));
	STOP();
	describe_child(without, sizeof(without));
	EXPECT_HAS(with, "SigBlk:");
	EXPECT_STREQ(without, with);
}

static void nap(void *counter)
{
	gmp_sleep(T_MSEC);
	count(counter);
}

/* It opens its log late, onto descriptors that were free when the runtime started. */
static int daemonise(void *unused)
{
	int log;

	if (setsid() < 0 || chdir("/") || close_range(0, ~0U, 0) || gmp_start(NULL))
		return 1;
	log = open("/dev/null", O_RDWR);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(log, fd);
	return gmp_go(nap, &ran) || gmp_stop(GMP_FOREVER, NULL) || ran != 1;
}

TEST(a_daemon_can_start_the_runtime)
{
	ASSERT_EQ(0, t_run_child(&child, daemonise, NULL));
	EXPECT_EQ(0, child.status);
}

static void exit_in_a_crowd(void *unused)
{
	gmp_go(spin_until, &done);
	gmp_go(churn, NULL);
	gmp_sleep(5 * T_MSEC);
	exit(42);
}

static void exit_thread(void *unused)
{
	pthread_exit(NULL);
}

static void close_everything(void *unused)
{
	close_range(STDERR_FILENO + 1, ~0U, 0);
	for (;;)
		gmp_sleep(T_MSEC);
}

static int run(void *fn)
{
	return gmp_run(fn, NULL, NULL);
}

TEST(exit_from_a_goroutine_ends_the_process)
{
	ASSERT_EQ(0, t_run_child(&child, run, exit_in_a_crowd));
	EXPECT_EQ(42, child.status);
}

TEST(pthread_exit_from_a_goroutine_is_explained)
{
	ASSERT_EQ(0, t_run_child(&child, run, exit_thread));
	EXPECT_EQ(128 + SIGABRT, child.status);
	EXPECT_HAS(child.err, "pthread_exit");
}

TEST(closing_our_descriptors_is_explained)
{
	ASSERT_EQ(0, t_run_child(&child, run, close_everything));
	EXPECT_EQ(128 + SIGABRT, child.status);
	EXPECT_HAS(child.err, "was closed under the runtime");
}

TEST_HARNESS_MAIN
