// SPDX-License-Identifier: GPL-2.0
/* Sharing signals with the program, above all the two that the runtime has handlers for. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "gotest.h"

static atomic_long caught;
static atomic_bool done;

static void on_signal(int sig)
{
	caught++;
}

static void on_queued_signal(int sig, siginfo_t *info, void *context)
{
	caught += info->si_code == SI_QUEUE ? info->si_value.sival_int : 1000;
}

/* On one P, each round needs the caller to be preempted. */
static void *get_preempted(void *unused)
{
	for (int i = 0; i < 3; i++) {
		done = false;
		gmp_go(set_flag, &done);
		spin_until(&done);
		gmp_yield();
	}
	return NULL;
}

static void *queue_sigurg(void *unused)
{
	pthread_sigqueue(pthread_self(), SIGURG, (union sigval){ .sival_int = 7 });
	return NULL;
}

TEST(the_programs_sigurg_handler_gets_its_own_signals_and_no_others)
{
	struct sigaction action = { .sa_sigaction = on_queued_signal, .sa_flags = SA_SIGINFO };

	sigaction(SIGURG, &action, NULL);
	START(.procs = 1);
	finish(spawn(get_preempted, NULL, NULL));
	EXPECT_EQ(0, caught);
	finish(spawn(queue_sigurg, NULL, NULL));
	EXPECT_EQ(7, caught);
	queue_sigurg(NULL);
	EXPECT_EQ(14, caught);
	STOP();
	sigaction(SIGURG, NULL, &action);
	EXPECT_EQ(&on_queued_signal, action.sa_sigaction);
}

TEST(a_sigurg_handler_installed_later_is_left_alone)
{
	START(.procs = 1);
	signal(SIGURG, on_signal);
	finish(spawn(get_preempted, NULL, NULL));
	STOP();
	EXPECT_EQ(0, caught);
	raise(SIGURG);
	EXPECT_EQ(1, caught);
}

GO_TEST(blocking_every_signal_starves_nobody_and_leaves_none_pending, .procs = 1)
{
	sigset_t all, old, pending;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	gmp_go(set_flag, &done);
	spin_until(&done);
	sigpending(&pending);
	EXPECT_TRUE(sigisemptyset(&pending));
	pthread_sigmask(SIG_SETMASK, &old, NULL);
}

TEST(signals_blocked_before_start_wait_for_sigwait)
{
	sigset_t term;
	int sig;

	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	sigaddset(&term, SIGURG);
	pthread_sigmask(SIG_BLOCK, &term, NULL);
	START(.procs = 1);
	kill(getpid(), SIGTERM);
	finish(spawn(get_preempted, NULL, NULL));
	EXPECT_EQ(0, sigwait(&term, &sig));
	EXPECT_EQ(SIGTERM, sig);
	STOP();
}

static void signal_every_thread(int sig)
{
	DIR *dir = opendir("/proc/self/task");
	const struct dirent *entry;

	while ((entry = readdir(dir)))
		tgkill(getpid(), (pid_t)strtol(entry->d_name, NULL, 10), sig);
	closedir(dir);
}

static void sleep_exactly(void *lock_thread)
{
	if (lock_thread)
		gmp_lock_thread();
	while (!done) {
		int64_t deadline = t_now() + T_MSEC;

		errno = ENOTTY;
		EXPECT_EQ(0, gmp_sleep_until(deadline));
		EXPECT_EQ(ENOTTY, errno);
		EXPECT_GE(t_now(), deadline);
	}
	gmp_unlock_thread();
}

/* The threads are spare, preempted, searching, switching and locked. */
TEST(handlers_may_interrupt_any_thread_at_any_time)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	START(.procs = 2);
	go_many(2, spin_until, &done);
	go_many(4, sleep_exactly, NULL);
	go_many(1, sleep_exactly, &done);
	/* This thread catches i / 2. Others may not exist yet, or not run between signals. */
	for (int i = 0; i < 10 || caught < i / 2 + 5; i++) {
		signal_every_thread(i % 2 ? SIGUSR1 : SIGURG);
		t_sleep(T_MSEC);
	}
	done = true;
	STOP();
	EXPECT_GE(caught, 10);
}

/* The C library makes every thread take part, by a signal of its own. */
GO_TEST(setuid_reaches_threads_that_are_parked, .procs = 1)
{
	go_many(2, spin_until, &done);
	gmp_sleep(T_MSEC);
	EXPECT_EQ(0, setuid(getuid()));
	done = true;
}

static void unprotect(int sig, siginfo_t *info, void *context)
{
	mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE);
	caught++;
}

static void touch_protected_page(void *unused)
{
	*(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

TEST(the_programs_sigsegv_handler_still_works)
{
	sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = unprotect, .sa_flags = SA_SIGINFO },
		  NULL);
	START();
	go_many(2, touch_protected_page, NULL);
	touch_protected_page(NULL);
	STOP();
	EXPECT_EQ(3, caught);
}

static void raise_sigsegv(void *unused)
{
	raise(SIGSEGV);
}

static int run(void *fn)
{
	return gmp_run(fn, NULL, NULL);
}

TEST(other_faults_kill_as_usual_and_are_not_called_overflows)
{
	void *const faults[] = { touch_protected_page, raise_sigsegv };
	struct t_child child;

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		ASSERT_EQ(0, t_run_child(&child, run, faults[i]));
		EXPECT_EQ(128 + SIGSEGV, child.status);
		EXPECT_EQ(NULL, strstr(child.err, "overflow"));
	}
}

TEST_HARNESS_MAIN
