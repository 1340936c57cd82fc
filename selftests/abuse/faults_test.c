// SPDX-License-Identifier: GPL-2.0
/*
 * Each allocation and user copy of a job fails in turn: in the caller, in the keeper or M
 * that works for it, and in kthreadd, which makes its kthreads.
 * The job works or gives an error; the debug kernel's leak scan does the rest.
 */
#include <dirent.h>
#include <sys/eventfd.h>

#include <kselftest_harness.h>

#include "abuse.h"

#define DEBUGFS "/sys/kernel/debug/"

#define KTHREADD 2

static int fail_nth = -1;
static bool armed, injected;

/* Chooses the thread that arm() is about. */
static void aim_at(pid_t tid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/fail-nth", tid);
	close(fail_nth);
	fail_nth = open(path, O_RDWR);
}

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
	aim_at(gettid());
	ASSERT_EQ(0, t_write("N", DEBUGFS "failslab/ignore-gfp-wait"));
	ASSERT_EQ(0, t_write("N", DEBUGFS "fail_page_alloc/ignore-gfp-wait"));
	ASSERT_EQ(0, t_write("N", DEBUGFS "fail_page_alloc/ignore-gfp-highmem"));
	ASSERT_EQ(0, t_write("0", DEBUGFS "fail_page_alloc/min-order"));
	ASSERT_EQ(0, t_write("N", DEBUGFS "failslab/cache-filter"));
	ASSERT_EQ(0, t_write("0", DEBUGFS "failslab/verbose"));
	ASSERT_EQ(0, t_write("0", DEBUGFS "fail_page_alloc/verbose"));
	ASSERT_EQ(0, t_write("0", DEBUGFS "fail_usercopy/verbose"));
}

FIXTURE_TEARDOWN(faults)
{
}

/* For long jobs, the short form tries only every so many faults. */
static long stride(long usual)
{
	return size_of_run("GMP_FAULT_STRIDE", usual);
}

/*
 * @job calls arm(), and returns 0 or -errno; @undo follows a success. Returns how many failed.
 * The allocators' own refills are numbered too, and differ from round to round, so one sweep
 * meets some of a job's allocations twice and others not at all.
 */
static long fail_each(struct __test_metadata *_metadata, int (*job)(long nth), void (*undo)(void),
		      long step)
{
	long failures = 0, nr_injected = 0;

	injected = true;
	for (long nth = 1 + (long)(t_seed() % step); injected; nth += step) {
		int err = job(nth);

		disarm();
		failures += !!err;
		nr_injected += injected;
		EXPECT_TRUE(!err ||
			    (injected && (err == -ENOMEM || err == -EFAULT || err == -EAGAIN)))
		TH_LOG("fault %ld gave %d", nth, err);
		if (!err)
			undo();
	}
	TH_LOG("%ld faults, of which %ld gave an error", nr_injected, failures);
	EXPECT_GT(nr_injected, 0);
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

TEST_F_TIMEOUT(faults, making_a_rings_kthreads, NO_LIMIT)
{
	aim_at(KTHREADD);
	fail_each(_metadata, open_ring, close_ring, stride(7));
	EXPECT_TRUE(t_eventually(!count_clients()));
}

static int device;

static void *keep(void *nth)
{
	aim_at(gettid());
	arm((long)nth);
	ioctl(device, GMP_IOC_RING_KEEP);
	disarm();
	return NULL;
}

static int staff_a_ring(long nth)
{
	struct gmp_ring_setup setup = { .version = GMP_ABI_VERSION, .entries = 1 };
	pthread_t keeper;
	int err;

	device = open(GMP_DEVICE, O_RDWR);
	if (ioctl(device, GMP_IOC_RING_SETUP, &setup) ||
	    pthread_create(&keeper, NULL, keep, (void *)nth))
		return -EIO;
	err = ioctl(device, GMP_IOC_RING_READY) ? -errno : 0;
	ioctl(device, GMP_IOC_RING_CLOSE);
	pthread_join(keeper, NULL);
	close(device);
	return err;
}

static void nothing_to_undo(void)
{
}

TEST_F_TIMEOUT(faults, keeping_a_ring, NO_LIMIT)
{
	fail_each(_metadata, staff_a_ring, nothing_to_undo, 1);
	EXPECT_TRUE(t_eventually(!count_clients()));
}

/* Each kind of operation that allocates or copies as it runs, on a ring with one M. */
static int run_operations(long nth)
{
	int from = memfd_create("from", 0), to = memfd_create("to", 0), event = eventfd(0, 0);
	struct gmp_cqe cqes[6];
	uint8_t digest[32];
	char name[32];
	int err = 0;
	pid_t m;

	if (ftruncate(from, 1) || gmp_ring_open(&ring, ARRAY_SIZE(cqes)))
		return -EIO;
	snprintf(name, sizeof(name), "gmp%lld/", t_stat("ring", "id"));
	if (t_find_kthreads(name, &m, 1) != 1)
		return -EIO;
	aim_at(m);
	gmp_prep_poll(gmp_ring_sqe(ring), event, POLLIN);
	gmp_prep_sha256(gmp_ring_sqe(ring), "abc", 3, digest);
	gmp_prep_digest(gmp_ring_sqe(ring), from, 0, 1, GMP_DIGEST_CRC32C, digest);
	gmp_prep_read(gmp_ring_sqe(ring), from, digest, 1, 0);
	gmp_prep_write(gmp_ring_sqe(ring), to, "a", 1, 0);
	gmp_prep_copy_file(gmp_ring_sqe(ring), from, 0, to, 4096, 1);
	arm(nth);
	if (gmp_ring_submit(ring) != 6 || gmp_ring_reap(ring, cqes, 5, 5, t_deadline()) != 5 ||
	    eventfd_write(event, 1) || gmp_ring_reap(ring, cqes + 5, 1, 1, t_deadline()) != 1)
		return -EIO;
	disarm();
	for (size_t i = 0; i < ARRAY_SIZE(cqes); i++)
		err = cqes[i].res < 0 ? (int)cqes[i].res : err;
	close_ring();
	close(from);
	close(to);
	close(event);
	return err;
}

TEST_F_TIMEOUT(faults, running_operations, NO_LIMIT)
{
	ASSERT_EQ(0, t_pin(0));
	ASSERT_EQ(0, t_write("1", PARAMETER("user_kthreads")));
	EXPECT_GT(fail_each(_metadata, run_operations, nothing_to_undo, 1), 3);
	ASSERT_EQ(0, t_write("4096", PARAMETER("user_kthreads")));
}

/* Whatever was accepted must complete. Returns the first error of any kind. */
static int submit(long nth)
{
	int accepted, err = gmp_ring_open(&ring, 8);
	struct gmp_sqe sqes[4] = {};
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
	fail_each(_metadata, submit, close_ring, 1);
}

/* With only the cache of Gs at fault the count is exact: the ioctl's argument, and four Gs. */
TEST_F_TIMEOUT(faults, making_each_g, NO_LIMIT)
{
	ASSERT_EQ(0, t_write("99", DEBUGFS "fail_page_alloc/min-order"));
	ASSERT_EQ(0, t_write("Y", DEBUGFS "failslab/cache-filter"));
	ASSERT_EQ(0, t_write("1", "/sys/kernel/slab/gmp_ring_g/failslab"));
	EXPECT_EQ(1 + 4, fail_each(_metadata, submit, close_ring, 1));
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

static pthread_barrier_t meeting;

static void meet(void *unused)
{
	pthread_barrier_wait(&meeting);
}

/* Threads are listed by age: the main one, the first M, the keeper. */
static pid_t find_keeper(void)
{
	DIR *tasks = opendir("/proc/self/task");
	pid_t tid = 0;

	for (int left = 3; left; left -= !!tid)
		tid = atoi(readdir(tasks)->d_name);
	closedir(tasks);
	return tid;
}

/* It takes three threads to get through. The keeper tries again, so no caller sees an error. */
static int need_threads(long nth)
{
	int err;

	/* The last round's threads stay listed for a moment after they are joined. */
	if (!t_eventually(t_count_threads(0) == 1))
		abort();
	err = gmp_start(&(struct gmp_opts){ .procs = 1, .max_threads = 4 });
	aim_at(find_keeper());
	pthread_barrier_init(&meeting, NULL, 4);
	arm(nth);
	for (int i = 0; i < 3; i++)
		err = err ?: gmp_go(meet, NULL);
	if (!err)
		meet(NULL);
	disarm();
	return err;
}

TEST_F_TIMEOUT(faults, making_threads_for_goroutines, NO_LIMIT)
{
	EXPECT_EQ(0, fail_each(_metadata, need_threads, stop, 1));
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
	EXPECT_GT(fail_each(_metadata, load, unload, stride(37)), 0);
	ASSERT_EQ(0, t_rmmod("gmp_test_fault"));
	ASSERT_EQ(0, t_insmod("gmpsched", NULL));
	EXPECT_TRUE(module_works());
}

static int load_plainly(long nth)
{
	arm(nth);
	return t_insmod("gmpsched", NULL);
}

TEST_F_TIMEOUT(faults, making_the_modules_kthreads, NO_LIMIT)
{
	unload();
	aim_at(KTHREADD);
	fail_each(_metadata, load_plainly, unload, stride(13));
	ASSERT_EQ(0, t_insmod("gmpsched", NULL));
	EXPECT_TRUE(module_works());
}

TEST_F_TIMEOUT(faults, each_kthread_meets_the_cap, NO_LIMIT)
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
