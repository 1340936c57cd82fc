// SPDX-License-Identifier: GPL-2.0
/* Stacks: their sizes, their guards, unwinding them, and running out of room for them. */
#include <alloca.h>
#include <execinfo.h>
#include <signal.h>
#include <stdatomic.h>

#include "gotest.h"

static struct t_child child;
static atomic_long ran;

static void *fill_stack(void *unused)
{
	long size = stack_size(), room = size - 8 * KIB;
	volatile char *bytes = alloca(room);

	for (long i = 0; i < room; i += 512)
		bytes[i] = (char)(gmp_id() + i / 512);
	gmp_yield();
	for (long i = 0; i < room; i += 512)
		EXPECT_EQ((char)(gmp_id() + i / 512), bytes[i]);
	return (void *)size;
}

GO_TEST(a_stack_is_as_large_as_was_asked_for, .procs = 1)
{
	static const long asked[] = { 0, 1, 16 * KIB + 1, 64 * KIB };
	static const long given[] = { 256 * KIB, 16 * KIB, 32 * KIB, 64 * KIB };
	struct gmp_task *tasks[ARRAY_SIZE(asked)];

	for (size_t i = 0; i < ARRAY_SIZE(asked); i++)
		tasks[i] = spawn(fill_stack, NULL, ATTR(.stack_size = asked[i]));
	for (size_t i = 0; i < ARRAY_SIZE(asked); i++)
		EXPECT_EQ(given[i], finish(tasks[i]));
}

static void *expect_size(void *size)
{
	EXPECT_EQ((long)size, stack_size());
	return NULL;
}

GO_TEST(a_warm_stack_passes_only_to_a_goroutine_of_its_size, .procs = 1, .stack_size = 100 * KIB)
{
	EXPECT_EQ(128 * KIB, stack_size());
	for (int i = 0; i < 12; i++) {
		long size = i % 3 ? 128 * KIB : 1024 * MIB >> i;

		EXPECT_EQ(0, gmp_spawn(NULL, expect_size, (void *)size, ATTR(.stack_size = size)));
	}
}

/* In memory that the parent shares, so that it can look once the child is dead. */
static struct {
	long frame_size;
	bool yields;
	char *top, *deepest;
} *dive;

static __attribute__((noinline)) long recurse(long depth)
{
	volatile char *frame = alloca(dive->frame_size);

	frame[0] = 1;
	dive->deepest = (char *)frame;
	if (dive->yields)
		gmp_yield();
	return depth < 0 ? 0 : recurse(depth + 1) + frame[0];
}

static void *overflow(void *unused)
{
	dive->top = __builtin_frame_address(0);
	fprintf(stderr, "in goroutine %llu \"diver\", which has 256 KiB\n",
		(unsigned long long)gmp_id());
	return (void *)recurse(0);
}

static void be_a_neighbour(void *unused)
{
	for (ran++;;)
		gmp_yield();
}

static int overflow_above_neighbours(void *unused)
{
	gmp_start(OPTS(.procs = 1));
	for (int i = 0; i < 4; i++)
		gmp_go(be_a_neighbour, NULL);
	t_eventually(ran == 4);
	gmp_spawn(NULL, overflow, NULL, ATTR(.name = "diver"));
	return gmp_stop(GMP_FOREVER, NULL);
}

/* A frame larger than the guard relies on -fstack-clash-protection. */
TEST(overflow_names_the_goroutine_and_stays_within_its_stack)
{
	static const long frame_sizes[] = { 1, 16, 60 * KIB, 400 * KIB };

	dive = mmap(NULL, sizeof(*dive), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	for (size_t i = 0; i < ARRAY_SIZE(frame_sizes); i++) {
		char *message = child.err;
		const char *goroutine;

		dive->frame_size = frame_sizes[i];
		dive->yields = !i; /* so that it overflows in the runtime */
		dive->deepest = NULL;
		ASSERT_EQ(0, t_run_child(&child, overflow_above_neighbours, NULL));
		EXPECT_EQ(128 + SIGSEGV, child.status);
		goroutine = strsep(&message, "\n");
		ASSERT_NE(NULL, message);
		EXPECT_HAS(message, "stack overflow");
		EXPECT_HAS(message, goroutine);
		EXPECT_HAS(message, "GMP_STACKSIZE");
		if (dive->deepest)
			EXPECT_LE(dive->top - dive->deepest, 256 * KIB);
	}
}

/* Code built without probes has only the guard to stop it. */
GO_TEST(the_guard_is_64_kib_deep)
{
	const char *bottom = (char *)__builtin_frame_address(0) - stack_size();

	for (long below = 0; below < 64 * KIB; below += 4 * KIB) {
		EXPECT_EQ(-1, access(bottom - below - 1, F_OK));
		EXPECT_EQ(EFAULT, errno);
	}
}

static __attribute__((noinline)) void unwind_from_here(void *unused)
{
	void *frames[64];
	int n = backtrace(frames, ARRAY_SIZE(frames));

	EXPECT_GE(n, 3);
	EXPECT_LT(n, 8);
	EXPECT_EQ(__builtin_return_address(0), frames[1]);
}

static void unwind_after_waiting(void *unused)
{
	unwind_from_here(NULL);
	gmp_sleep(100 * T_USEC);
	unwind_from_here(NULL);
	ran++;
}

GO_TEST(backtrace_ends_at_the_bottom_of_a_goroutine)
{
	go_many(4, unwind_after_waiting, NULL);
}

static struct gmp_wg gate;

static void wait_at_gate(void *unused)
{
	ran++;
	gmp_wg_wait(&gate);
}

/* Returns once every goroutine that was accepted has a stack. */
static void *start_until_refused(void *unused)
{
	long accepted = 0;
	int err;

	ran = 0;
	gmp_wg_add(&gate, 1);
	while (!(err = gmp_go(wait_at_gate, NULL)))
		accepted++;
	EXPECT_EQ(-ENOMEM, err);
	while (ran < accepted)
		gmp_sleep(T_MSEC);
	gmp_wg_done(&gate);
	while (gmp_each(NULL, NULL) > !!gmp_id())
		gmp_sleep(T_MSEC);
	return (void *)accepted;
}

/* The later rounds find stacks and Gs scattered over the Ps' caches. */
TEST(out_of_address_space_go_fails_and_what_it_accepted_runs)
{
	struct rlimit limit = { .rlim_max = RLIM_INFINITY };

	START(.procs = 4, .max_threads = 4, .stack_size = MIB);
	limit.rlim_cur = t_task_status(0, "VmSize") * KIB + 600 * MIB;
	ASSERT_EQ(0, setrlimit(RLIMIT_AS, &limit));
	EXPECT_EQ(-ENOMEM, gmp_spawn(NULL, expect_size, NULL, ATTR(.stack_size = 1024 * MIB)));
	EXPECT_GT((long)start_until_refused(NULL), 50);
	for (int round = 0; round < 3; round++)
		start_until_refused(NULL);
	STOP();
}

static int start_without_room(void *room)
{
	struct rlimit limit = { t_task_status(0, "VmSize") * KIB + (long)room, RLIM_INFINITY };
	int descriptors = count_descriptors(), err;

	setrlimit(RLIMIT_AS, &limit);
	err = gmp_run(count, &ran, NULL);
	limit.rlim_cur = RLIM_INFINITY;
	setrlimit(RLIMIT_AS, &limit);
	if (err && err != -ENOMEM && err != -EAGAIN)
		return 1;
	if (ran != !err || count_descriptors() != descriptors)
		return 2;
	return gmp_run(count, &ran, NULL) ? 3 : 0;
}

TEST(a_start_that_runs_out_of_memory_at_any_step_can_be_tried_again)
{
	for (long room = 0; room < 2 * MIB; room += 400 * KIB) {
		ASSERT_EQ(0, t_run_child(&child, start_without_room, (void *)room));
		EXPECT_EQ(0, child.status) TH_LOG("with %ld bytes: %s", room, child.err);
	}
}

TEST_HARNESS_MAIN
