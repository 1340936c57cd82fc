// SPDX-License-Identifier: GPL-2.0
/* What the module does and, as important, what it leaves undone: by counters, never by time. */
#include <linux/perf_event.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "go/gotest.h"

static atomic_long ran;
static atomic_bool done;

static long long counter(const char *field)
{
	long long value = t_stat("go", field);

	EXPECT_GE(value, 0) TH_LOG("no %s", field);
	return value;
}

/* Making a thread takes the address space's lock, which a page fault may have to sleep for. */
static void wait_for_a_spare(void)
{
	EXPECT_TRUE(t_eventually(counter("idlethreads") > 0));
}

static int syscall_counter;

static long count_syscalls(void)
{
	long n = 0;

	EXPECT_EQ(sizeof(n), read(syscall_counter, &n, sizeof(n)));
	return n;
}

static void bounce(void *chan)
{
	while (!gmp_chan_recv(chan, NULL))
		;
}

static void yield_and_leave(void *wg)
{
	gmp_yield();
	gmp_wg_done(wg);
}

static void use_fast_paths(struct gmp_chan *chans[2], int rounds)
{
	while (rounds--) {
		struct gmp_wg wg = { 0 };

		gmp_wg_add(&wg, 10);
		go_many(10, yield_and_leave, &wg);
		for (int i = 0; i < 10; i++)
			gmp_chan_send(chans[i % 2], "");
		gmp_wg_wait(&wg);
	}
}

static void count_and_spin(void *flag)
{
	ran++;
	spin_until(flag);
}

static void *count_on_fast_paths(void *unused)
{
	struct gmp_chan *chans[] = { gmp_chan_new(1, 0), gmp_chan_new(1, 4) };
	long before;

	gmp_go(bounce, chans[0]);
	gmp_go(bounce, chans[1]);
	use_fast_paths(chans, 10);

	before = count_syscalls();
	getppid();
	EXPECT_GE(count_syscalls() - before, 2);

	before = count_syscalls();
	use_fast_paths(chans, 1000);
	/* The read itself; and the other threads, which may be finishing their last. */
	EXPECT_LE(count_syscalls() - before, 10);

	done = true;
	gmp_chan_close(chans[0]);
	gmp_chan_close(chans[1]);
	return NULL;
}

TEST(busy_ps_make_no_system_call_to_spawn_switch_or_send)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attr),
		.config = t_read_num("/sys/kernel/tracing/events/raw_syscalls/sys_enter/id"),
		.inherit = 1,
	};

	syscall_counter = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	ASSERT_GE(syscall_counter, 0);
	START(.procs = 2, .max_threads = 2, .slice_ns = LONG_SLICE);
	ASSERT_EQ(0, gmp_go(count_and_spin, &done));
	ASSERT_TRUE(t_eventually(ran == 1 && counter("threads") == 2));
	finish(spawn(count_on_fast_paths, NULL, NULL));
	EXPECT_GT(counter("completed"), 10000);
	EXPECT_EQ(0, counter("refused"));
	STOP();
}

static void yield_until_done(void *unused)
{
	while (!done)
		gmp_yield();
}

static void make_calls_that_never_sleep(int fd)
{
	static char page[4096];

	for (int i = 0; i < 300; i++) {
		getppid();
		EXPECT_EQ(sizeof(page), pwrite(fd, page, sizeof(page), 0));
		EXPECT_EQ(sizeof(page), pread(fd, page, sizeof(page), 0));
		if (i % 50 == 0)
			gmp_yield();
	}
}

GO_TEST(calls_that_never_sleep_cause_no_handoff, .procs = 1, .slice_ns = LONG_SLICE)
{
	int fd = memfd_create("cached", 0);
	long long handoffs, threads;

	gmp_go(yield_until_done, NULL);
	make_calls_that_never_sleep(fd);
	/* Until this thread has the P, and every other is made and parked. */
	do {
		gmp_yield();
		threads = counter("threads");
	} while (threads < 2 || counter("idlethreads") != threads - 1);
	handoffs = counter("handoffs");
	make_calls_that_never_sleep(fd);
	EXPECT_EQ(handoffs, counter("handoffs"));
	EXPECT_EQ(threads, counter("threads"));
	done = true;
}

GO_TEST(a_block_hands_off_only_if_work_waits, .procs = 1)
{
	for (int i = 0; i < 10; i++)
		t_sleep(T_MSEC);
	EXPECT_EQ(0, counter("handoffs"));
	wait_for_a_spare();

	gmp_go(set_flag, &done);
	EXPECT_TRUE(t_eventually(done));
	EXPECT_GE(counter("handoffs") + counter("preempts"), 1);
}

GO_TEST(each_block_with_work_waiting_is_one_handoff, .procs = 1, .slice_ns = LONG_SLICE)
{
	for (int i = 1; i <= 20; i++) {
		gmp_go(count, &ran);
		EXPECT_TRUE(t_eventually(ran == i));
		gmp_yield();
	}
	EXPECT_GE(counter("handoffs"), 20);
	EXPECT_EQ(0, counter("preempts"));
	EXPECT_LE(counter("threads"), 4);
}

GO_TEST(a_loop_is_preempted_only_if_work_waits, .procs = 1)
{
	compute(30 * T_MSEC);
	EXPECT_EQ(0, counter("preempts"));
	/* A tick that finds the thread in the kernel, if only in a softirq, hands off instead. */
	for (int round = 0; round < 5; round++) {
		done = false;
		gmp_go(set_flag, &done);
		spin_until(&done);
		gmp_yield();
	}
	EXPECT_GE(counter("preempts"), 1);
}

static void meet(void *how_many)
{
	for (ran++; ran < (long)how_many;)
		;
}

/* While threads are being made, a page fault can pass a P on with its queue: that is no steal. */
GO_TEST(idle_ps_fetch_work_from_one_that_computes, .procs = 4, .slice_ns = LONG_SLICE)
{
	for (long goal = 4; goal <= 24; goal += 4) {
		go_many(3, meet, (void *)goal);
		meet((void *)goal);
	}
	EXPECT_GE(counter("steals"), 3);
	EXPECT_EQ(0, counter("preempts"));
}

/* Sets bit n of the atomic_int if it sees n running. */
static void count_running(void *seen)
{
	static atomic_int running;

	for (int i = 0; i < 20; i++) {
		*(atomic_int *)seen |= 1 << ++running;
		for (volatile int spin = 0; spin < 5000; spin++)
			;
		running--;
		gmp_yield();
	}
	ran++;
}

/* One whose P was handed off in a page fault runs on without it, until it yields. */
TEST(no_more_goroutines_run_than_there_are_ps)
{
	static atomic_int seen;

	START(.procs = 2, .slice_ns = LONG_SLICE);
	go_many(16, count_running, &seen);
	ASSERT_TRUE(t_eventually(ran == 16));
	EXPECT_LE(31 - __builtin_clz(seen), 2 + counter("handoffs"));
	STOP();
}

#define MESSAGES 50000

GO_TEST(ping_pong_beside_an_idle_p_wakes_no_thread_per_message, .procs = 2)
{
	struct gmp_chan *chan = gmp_chan_new(1, 0);
	long sleeps = count_sleeps(RUSAGE_SELF);

	gmp_go(bounce, chan);
	gmp_go(count, &ran);
	for (int i = 0; i < MESSAGES || !ran; i++)
		gmp_chan_send(chan, "");
	EXPECT_LT(count_sleeps(RUSAGE_SELF) - sleeps, MESSAGES / 20);
	gmp_chan_close(chan);
}

static void use_cpu(void *ns)
{
	struct timespec began, now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &began);
	do {
		compute(100 * T_USEC);
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	} while ((now.tv_sec - began.tv_sec) * T_SEC + now.tv_nsec - began.tv_nsec < (long)ns);
	ran++;
}

/* Each is preempted a few times, and holds a thread from the first time until it ends. */
TEST(a_queue_of_long_goroutines_is_no_burst_of_threads)
{
	START(.procs = 1, .slice_ns = 500 * T_USEC);
	go_many(100, use_cpu, (void *)(2 * T_MSEC));
	ASSERT_TRUE(t_eventually(ran == 100));
	EXPECT_GT(counter("preempts"), 0);
	EXPECT_LE(counter("threads"), 25);
	STOP();
}

TEST_HARNESS_MAIN
