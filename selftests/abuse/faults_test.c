// SPDX-License-Identifier: GPL-2.0
/*
 * Each allocation and user copy of a job fails in turn, and each thread that it makes.
 * The job works or gives an error; the debug kernel's leak scan does the rest.
 */
#include <kselftest_harness.h>

#include "abuse.h"

#define DEBUGFS		"/sys/kernel/debug/"
#define PARAMETER(name) "/sys/module/gmpsched/parameters/" name

static int fail_nth;
static bool armed, injected;

static void arm(long nth)
{
	armed = nth;
	dprintf(fail_nth, "%ld", nth);
}

/* Notes whether the fault was injected. */
static void disarm(void)
{
	char left[24] = "";

	if (!armed)
		return;
	(void)!pread(fail_nth, left, sizeof(left) - 1, 0);
	arm(0);
	injected = !atol(left);
}

FIXTURE(faults){};

FIXTURE_SETUP(faults)
{
	ASSERT_EQ(0, t_write("N", DEBUGFS "failslab/ignore-gfp-wait"));
	ASSERT_EQ(0, t_write("N", DEBUGFS "fail_page_alloc/ignore-gfp-wait"));
	ASSERT_EQ(0, t_write("N", DEBUGFS "fail_page_alloc/ignore-gfp-highmem"));
	ASSERT_EQ(0, t_write("0", DEBUGFS "fail_page_alloc/min-order"));
	ASSERT_EQ(0, t_write("0", DEBUGFS "failslab/verbose"));
	ASSERT_EQ(0, t_write("0", DEBUGFS "fail_page_alloc/verbose"));
	ASSERT_EQ(0, t_write("0", DEBUGFS "fail_usercopy/verbose"));
}

FIXTURE_TEARDOWN(faults)
{
}

/* @job calls arm(), and returns 0 or -errno; @undo follows a success. Returns how many failed. */
static long fail_each(struct __test_metadata *_metadata, int (*job)(long nth), void (*undo)(void),
		      long stride)
{
	long failures = 0;

	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
	injected = true;
	for (long nth = 1 + (long)(t_seed() % stride); injected; nth += stride) {
		int err = job(nth);

		disarm();
		failures += !!err;
		EXPECT_TRUE(!err ||
			    (injected && (err == -ENOMEM || err == -EFAULT || err == -EAGAIN)))
		TH_LOG("fault %ld gave %d", nth, err);
		if (!err)
			undo();
	}
	return failures;
}

static struct gmp_ring *ring;

static int open_ring(long nth)
{
	arm(nth);
	return gmp_ring_open(&ring, 8);
}

static void close_ring(void)
{
	gmp_ring_close(ring);
}

TEST_F_TIMEOUT(faults, opening_a_ring, NO_LIMIT)
{
	EXPECT_GT(fail_each(_metadata, open_ring, close_ring, 1), 5);
	EXPECT_TRUE(t_eventually(!count_clients()));
}

/* Whatever was accepted must complete. Returns the first error of any kind. */
static int submit(long nth)
{
	int accepted, err = gmp_ring_open(&ring, 8);
	struct gmp_sqe sqes[4] = { 0 };
	struct gmp_cqe cqes[4];
	uint8_t digest[32];

	gmp_prep_sha256(&sqes[0], "abc", 3, digest);
	gmp_sqe_link(&sqes[0]);
	gmp_prep_sleep(&sqes[1], T_USEC);
	gmp_prep_cancel(&sqes[2], 99);
	gmp_prep_nop(&sqes[3]);
	arm(nth);
	accepted = err ?: gmp_ring_submit_direct(ring, sqes, 4);
	disarm();
	if (accepted > 0 && gmp_ring_reap(ring, cqes, 4, accepted, t_deadline()) != accepted)
		return -EIO;
	if (accepted < 4)
		close_ring();
	return accepted < 0 ? accepted : accepted < 4 ? -ENOMEM : 0;
}

TEST_F_TIMEOUT(faults, submitting, NO_LIMIT)
{
	EXPECT_GT(fail_each(_metadata, submit, close_ring, 1), 3);
}

static void nothing(void *unused)
{
}

static int start_and_spawn(long nth)
{
	int err;

	arm(nth);
	err = gmp_start(&(struct gmp_opts){ .procs = 1, .max_threads = 4 });
	if (err)
		return err;
	err = gmp_go(nothing, NULL);
	disarm();
	return err ? gmp_stop(t_deadline(), stderr) ?: err : 0;
}

static void stop(void)
{
	if (gmp_stop(t_deadline(), stderr))
		abort();
}

TEST_F_TIMEOUT(faults, starting_and_spawning, NO_LIMIT)
{
	EXPECT_GT(fail_each(_metadata, start_and_spawn, stop, 1), 10);
	EXPECT_TRUE(t_eventually(!count_clients()));
}

/* The module's own part of insmod: the loader's comes first, and is long. */
#define FAIL_IN_INIT "/sys/module/gmp_test_fault/parameters/nth"

static int load(long nth)
{
	char text[24];

	snprintf(text, sizeof(text), "%ld", nth);
	t_write(text, FAIL_IN_INIT);
	armed = true;
	return t_insmod("gmpsched", "sha256_driver=sha256-generic crc32c_driver=crc32c-generic");
}

static void unload(void)
{
	if (!t_eventually(!t_rmmod("gmpsched")))
		abort();
}

TEST_F_TIMEOUT(faults, loading_the_module, NO_LIMIT)
{
	unload();
	ASSERT_EQ(0, t_insmod("gmp_test_fault", NULL));
	EXPECT_GT(fail_each(_metadata, load, unload, size_of_run("GMP_FAULT_STRIDE", 37)), 0);
	ASSERT_EQ(0, t_rmmod("gmp_test_fault"));
	ASSERT_EQ(0, t_insmod("gmpsched", NULL));
	EXPECT_TRUE(module_works());
}

TEST_F_TIMEOUT(faults, making_each_kthread, NO_LIMIT)
{
	char text[24];

	for (int cap = 0; cap < t_nr_cpus(); cap++) {
		snprintf(text, sizeof(text), "%d", cap);
		ASSERT_EQ(0, t_write(text, PARAMETER("user_kthreads")));
		EXPECT_EQ(-EAGAIN, gmp_ring_open(&ring, 1));
	}
	ASSERT_EQ(0, t_write("4096", PARAMETER("user_kthreads")));
	EXPECT_TRUE(module_works());
}

TEST_HARNESS_MAIN
