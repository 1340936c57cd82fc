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

/* In this order, a thread that is made between the two readings cannot hide a busy one. */
static bool all_others_are_spares(void)
{
	long long spares = counter("idlethreads");

	return spares > 0 && counter("threads") == spares + 1;
}

static int syscall_counter;

/* The calling thread's only: the keeper makes calls of its own, at any time. */
static void start_counting_syscalls(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attr),
		.config = t_read_num("/sys/kernel/tracing/events/raw_syscalls/sys_enter/id"),
	};

	syscall_counter = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	EXPECT_GE(syscall_counter, 0);
}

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
		struct gmp_wg wg = {};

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

	start_counting_syscalls();
	gmp_go(bounce, chans[0]);
	gmp_go(bounce, chans[1]);
	use_fast_paths(chans, 10);

	before = count_syscalls();
	getppid();
	EXPECT_GE(count_syscalls() - before, 2);

	before = count_syscalls();
	use_fast_paths(chans, 1000);
	/* The read itself, and perhaps a cache that fills or empties. */
	EXPECT_LE(count_syscalls() - before, 10);

	done = true;
	gmp_chan_close(chans[0]);
	gmp_chan_close(chans[1]);
	return NULL;
}

/* One thread only spins, so all else runs on the other. */
TEST(busy_ps_make_no_system_call_to_spawn_switch_or_send)
{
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
	} while (!all_others_are_spares());
	threads = counter("threads");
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
		/* A thread that is slow to park cannot be used again, and another would be made. */
		EXPECT_TRUE(t_eventually(all_others_are_spares()));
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

/* A queue can also be handed off in a page fault, or adopted: a round may have no steal. */
GO_TEST(idle_ps_fetch_work_from_one_that_computes, .procs = 4, .slice_ns = LONG_SLICE)
{
	int64_t end = t_deadline();

	for (long goal = 4; counter("steals") < 3 && t_now() < end; goal += 4) {
		gmp_yield(); /* for a P, without which they would go to the global queue */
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

#define BATCHES	 50
#define MESSAGES 1000

/* A thread naps over and over while it waits for a stalled one, but that spoils only one batch. */
GO_TEST(ping_pong_beside_an_idle_p_wakes_no_thread_per_message, .procs = 2)
{
	struct gmp_chan *chan = gmp_chan_new(1, 0);
	int batches, quiet = 0;

	gmp_go(bounce, chan);
	gmp_go(count, &ran);
	for (batches = 0; batches < BATCHES || !ran; batches++) {
		long sleeps = count_sleeps(RUSAGE_SELF);

		for (int i = 0; i < MESSAGES; i++)
			gmp_chan_send(chan, "");
		quiet += count_sleeps(RUSAGE_SELF) - sleeps < MESSAGES / 10;
	}
	EXPECT_GT(quiet, batches / 2);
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

static void *have_a_spare_made(void *unused)
{
	wait_for_a_spare();
	return NULL;
}

/* Each is preempted a few times, and holds a thread from the first time until it ends. */
TEST(a_queue_of_long_goroutines_is_no_burst_of_threads)
{
	START(.procs = 1, .slice_ns = 500 * T_USEC);
	/* Without one, nothing is preempted. */
	finish(spawn(have_a_spare_made, NULL, NULL));
	go_many(100, use_cpu, (void *)(2 * T_MSEC));
	ASSERT_TRUE(t_eventually(ran == 100));
	EXPECT_GT(counter("preempts"), 0);
	/* One that is handed off instead holds a thread too, but is not in the line. */
	EXPECT_LE(counter("threads"), 25 + counter("handoffs"));
	STOP();
}

TEST_HARNESS_MAIN
