// SPDX-License-Identifier: GPL-2.0
/*
 * Bad input, through the library and past it: each case breaks one thing and gets
 * its errno. The runner fails the program if any of it makes the kernel complain.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include <kselftest_harness.h>

#include "helpers.h"

#define ENTRIES 64

static int call(int fd, unsigned long cmd, void *arg)
{
	int ret = ioctl(fd, cmd, arg);

	return ret < 0 ? -errno : ret;
}

/* A ring driven by hand. */
struct raw {
	int fd;
	size_t size;
	struct gmp_ring_indices *indices;
	struct gmp_sqe *sqes;
	struct gmp_cqe *cqes;
};

static struct raw raw_new(void)
{
	struct gmp_ring_setup setup = { .version = GMP_ABI_VERSION, .entries = ENTRIES };
	int fd = open(GMP_DEVICE, O_RDWR);
	char *map;

	must(call(fd, GMP_IOC_RING_SETUP, &setup) == 0 && setup.entries == ENTRIES);
	map = mmap(NULL, setup.map_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	must(map != MAP_FAILED);
	return (struct raw){ fd, setup.map_size, (void *)map, (void *)(map + setup.sq_offset),
			     (void *)(map + setup.cq_offset) };
}

static void *keep(void *raw)
{
	must(call(((struct raw *)raw)->fd, GMP_IOC_RING_KEEP, NULL) == 0);
	return NULL;
}

static pthread_t raw_keep(struct raw *raw)
{
	pthread_t keeper;

	must(!pthread_create(&keeper, NULL, keep, raw));
	must(call(raw->fd, GMP_IOC_RING_READY, NULL) == 0);
	return keeper;
}

static int raw_wait(const struct raw *raw, uint32_t min, int64_t timeout)
{
	return call(raw->fd, GMP_IOC_RING_WAIT, &(struct gmp_ring_wait){ timeout, min, 0 });
}

/* Where the kernel's log ends: reading on from here gives what is logged later. */
static int log_mark(void)
{
	int fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);

	must(fd >= 0 && lseek(fd, 0, SEEK_END) == 0);
	return fd;
}

static bool log_mentions_us(int mark)
{
	char line[1024];

	for (ssize_t n; (n = read(mark, line, sizeof(line) - 1)) > 0;) {
		line[n] = '\0';
		if (strstr(line, "gmp"))
			return true;
	}
	return false;
}

TEST(bad_entries_complete_with_their_errno_and_the_rest_run)
{
	uint8_t *good = pages_then_hole(PAGE), *hole = good + PAGE;
	int fd = file_in("/tmp", good, PAGE), dir = open("/tmp", O_RDONLY), log = log_mark();
	int rd = reopen(fd, O_RDONLY), wr = reopen(fd, O_WRONLY), path = reopen(fd, O_PATH);
	void *kernel = (void *)0xffffffff81000000;
	struct gmp_ring *ring = ring_new(128);
	int64_t expected[128], res[128];
	struct gmp_sqe *sqe;
	unsigned int n = 0;

#define CASE(result, op, ...)                      \
	({                                         \
		expected[n] = (result);            \
		sqe = ring_add(ring, n++);         \
		gmp_prep_##op(sqe, ##__VA_ARGS__); \
		sqe;                               \
	})
	CASE(-EINVAL, nop)->op = GMP_NR_OPS;
	CASE(-EINVAL, nop)->op = 255;
	CASE(-EINVAL, nop)->flags = 2;
	CASE(-EINVAL, nop)->pad = 1;
	CASE(-EINVAL, nop)->priority = GMP_NR_PRIORITIES;
	CASE(-EINVAL, nop)->arg = 1;
	CASE(-EINVAL, nop)->fd = 1;
	CASE(-EINVAL, nop)->fd_out = 1;
	CASE(-EINVAL, nop)->src = 1;
	CASE(-EINVAL, nop)->dst = 1;
	CASE(-EINVAL, nop)->len = 1;
	CASE(-EINVAL, nop)->reserved[0] = 1;
	CASE(-EINVAL, nop)->reserved[1] = 1;
	CASE(0, nop);
	CASE(-EFAULT, copy, NULL, good, 1);
	CASE(-EFAULT, copy, good, hole - 1, 2);
	CASE(-EFAULT, copy, good, kernel, 1);
	CASE(-EFAULT, copy, kernel, good, 1);
	CASE(-EFAULT, copy, good, good, SIZE_MAX);
	CASE(-EFAULT, copy, (void *)"constant", good, 1);
	CASE(-EFAULT, fill, hole - 1, 0, 2);
	CASE(-EFAULT, fill, kernel, 0, 1);
	CASE(-EINVAL, fill, good, 0, 1)->arg = 256;
	CASE(-EFAULT, crc32c, good, PAGE + 1, (void *)good);
	CASE(-EFAULT, crc32c, good, 1, NULL);
	CASE(-EFAULT, sha256, kernel, 1, good);
	CASE(-EFAULT, sha256, good, 1, kernel);
	CASE(-EFAULT, sha256, good, SIZE_MAX, good);
	CASE(-EBADF, read, -1, good, 1, 0);
	CASE(-EBADF, read, 999, good, 1, 0);
	CASE(-EBADF, read, wr, good, 1, 0);
	CASE(-EBADF, read, path, good, 1, 0);
	CASE(-EISDIR, read, dir, good, 1, 0);
	CASE(-EINVAL, read, fd, good, 1, -1);
	CASE(-EINVAL, read, fd, good, 2, INT64_MAX);
	CASE(-EFAULT, read, fd, hole, 1, 0);
	CASE(-EFAULT, read, fd, kernel, 1, 0);
	CASE(-EFAULT, read, fd, good, SIZE_MAX, 0);
	CASE(1, read, rd, good, 1, 0);
	CASE(-EBADF, write, rd, good, 1, 0);
	CASE(-EINVAL, write, fd, good, 1, INT64_MIN);
	CASE(-EFAULT, write, fd, hole, 1, 0);
	CASE(-EFAULT, write, fd, kernel, 1, 0);
	CASE(-EBADF, fsync, -1, 0);
	CASE(-EINVAL, fsync, fd, 2);
	CASE(-EBADF, copy_file, fd, 0, -1, 0, 1);
	CASE(-EBADF, copy_file, wr, 0, fd, 1, 1);
	CASE(-EBADF, copy_file, fd, 0, rd, 1, 1);
	CASE(-EINVAL, copy_file, fd, -1, fd, 1, 1);
	CASE(-EBADF, digest, wr, 0, 1, GMP_DIGEST_SHA256, good);
	CASE(-EISDIR, digest, dir, 0, 1, GMP_DIGEST_SHA256, good);
	CASE(-EINVAL, digest, fd, 0, 1, GMP_NR_DIGESTS, good);
	CASE(-EINVAL, digest, fd, -1, 1, GMP_DIGEST_SHA256, good);
	CASE(-EFAULT, digest, fd, 0, 1, GMP_DIGEST_SHA256, hole - 31);
	CASE(-EINVAL, sleep, -1);
	CASE(0, sleep, 0);
	CASE(-EBADF, poll, -1, POLLIN);
	CASE(-EINVAL, poll, fd, 1U << 31);
	CASE(-ENOENT, cancel, 999);
#undef CASE

	EXPECT_EQ(gmp_ring_submit(ring), (int)n);
	ring_collect(ring, res, n);
	for (unsigned int i = 0; i < n; i++) {
		EXPECT_EQ(res[i], expected[i])
		TH_LOG("case %u", i);
	}
	EXPECT_FALSE(log_mentions_us(log));
}

TEST(setup_is_checked_and_extensible)
{
	const struct gmp_ring_setup good = { .version = GMP_ABI_VERSION, .entries = 3 };
	int fd = open(GMP_DEVICE, O_RDWR);
	struct {
		struct gmp_ring_setup setup;
		uint64_t future;
	} arg = { good, 1 };
	struct gmp_ring *ring;

	EXPECT_EQ(gmp_ring_open(&ring, 0), -EINVAL);
	EXPECT_EQ(gmp_ring_open(&ring, GMP_RING_MAX_ENTRIES + 1), -EINVAL);
	EXPECT_EQ(gmp_ring_open(&ring, ~0U), -EINVAL);
	EXPECT_EQ(call(fd, GMP_IOC_RING_SUBMIT, NULL), -ENXIO);
	EXPECT_EQ(call(fd, GMP_IOC_RING_SETUP, NULL), -EFAULT);
	EXPECT_EQ(call(fd, _IOWR(GMP_IOC_TYPE, GMP_NR_RING, uint32_t), &arg), -EINVAL);
	EXPECT_EQ(call(fd, _IOWR(GMP_IOC_TYPE, GMP_NR_RING, arg), &arg), -E2BIG);
	arg.setup.version++;
	EXPECT_EQ(call(fd, GMP_IOC_RING_SETUP, &arg), -EPROTO);
	arg.setup = good;
	arg.setup.flags = 1;
	EXPECT_EQ(call(fd, GMP_IOC_RING_SETUP, &arg), -EINVAL);

	arg.setup = good;
	arg.future = 0;
	ASSERT_EQ(call(fd, _IOWR(GMP_IOC_TYPE, GMP_NR_RING, arg), &arg), 0);
	EXPECT_EQ(arg.setup.entries, 4);
	EXPECT_EQ(arg.setup.nr_ops, GMP_NR_OPS);
	EXPECT_EQ(call(fd, GMP_IOC_RING_SETUP, &arg), -EBUSY);
	EXPECT_EQ(call(fd, _IO(GMP_IOC_TYPE, GMP_NR_RING + 15), NULL), -ENOTTY);
	EXPECT_EQ(call(fd, GMP_IOC_RING_SUBMIT, NULL), -ENXIO); /* not mapped */

	EXPECT_EQ(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, 0), MAP_FAILED);
	EXPECT_EQ(mmap(NULL, 2 * PAGE, PROT_READ, MAP_SHARED, fd, 0), MAP_FAILED);
	EXPECT_EQ(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, PAGE), MAP_FAILED);
	EXPECT_NE(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0), MAP_FAILED);
}

TEST(impossible_indices_and_arguments_are_refused)
{
	struct raw raw = raw_new();
	struct gmp_ring_batch batch = { .sqes = (uintptr_t)raw.sqes, .count = 1, .flags = 1 };

	raw_keep(&raw);
	EXPECT_EQ(call(raw.fd, GMP_IOC_RING_KEEP, NULL), -EBUSY);
	raw.indices->sq_tail = ENTRIES + 1;
	EXPECT_EQ(call(raw.fd, GMP_IOC_RING_SUBMIT, NULL), -EINVAL);
	raw.indices->sq_tail = ENTRIES;
	raw.indices->cq_head = 1;
	EXPECT_EQ(call(raw.fd, GMP_IOC_RING_SUBMIT, NULL), -EINVAL);
	EXPECT_EQ(raw_wait(&raw, 1, 0), -EINVAL);
	raw.indices->cq_head = 0;

	EXPECT_EQ(call(raw.fd, GMP_IOC_RING_SUBMIT_DIRECT, &batch), -EINVAL);
	EXPECT_EQ(call(raw.fd, GMP_IOC_RING_SUBMIT_DIRECT, NULL), -EFAULT);
	EXPECT_EQ(call(raw.fd, GMP_IOC_RING_WAIT, NULL), -EFAULT);
	EXPECT_EQ(call(raw.fd, GMP_IOC_RING_WAIT, &(struct gmp_ring_wait){ .flags = 1 }), -EINVAL);
	EXPECT_EQ(raw_wait(&raw, ENTRIES + 1, 0), -EINVAL);
	EXPECT_EQ(raw_wait(&raw, 1, -1), -EINVAL);
	EXPECT_EQ(raw_wait(&raw, 1, 0), -ETIMEDOUT);

	/* None the worse for it; and the module pushes back by itself. */
	ASSERT_EQ(call(raw.fd, GMP_IOC_RING_SUBMIT, NULL), ENTRIES);
	ASSERT_EQ(raw_wait(&raw, ENTRIES, T_PATIENCE), 0);
	raw.indices->sq_tail += ENTRIES;
	EXPECT_EQ(call(raw.fd, GMP_IOC_RING_SUBMIT, NULL), -EAGAIN);
	raw.indices->cq_head = 5;
	EXPECT_EQ(call(raw.fd, GMP_IOC_RING_SUBMIT, NULL), 5);
	EXPECT_EQ(raw.indices->sq_head, ENTRIES + 5);
}

TEST(a_direct_array_is_read_as_far_as_it_goes)
{
	const int per_page = PAGE / sizeof(struct gmp_sqe);
	struct gmp_sqe *sqes = (void *)pages_then_hole(2 * PAGE);
	struct gmp_ring *ring = ring_new(4 * per_page);

	EXPECT_EQ(gmp_ring_submit_direct(ring, NULL, 1), -EFAULT);
	EXPECT_EQ(gmp_ring_submit_direct(ring, sqes + 2L * per_page, 1), -EFAULT);
	/* One chain runs into a page that is not there yet, and one into the hole. */
	gmp_sqe_link(&sqes[per_page - 1]);
	EXPECT_EQ(gmp_ring_submit_direct(ring, sqes, 2 * per_page), 2 * per_page);
	gmp_sqe_link(&sqes[2 * per_page - 1]);
	EXPECT_EQ(gmp_ring_submit_direct(ring, sqes, 3 * per_page), 2 * per_page - 1);
	for (int i = 0; i < 4 * per_page - 1; i++)
		ASSERT_EQ(ring_next(ring).res, 0);
	EXPECT_TRUE(ring_stays_pending(ring));
}

TEST(gs_wait_for_a_keeper_and_close_completes_them_without_one)
{
	for (int keeper = 0; keeper < 2; keeper++) {
		struct raw raw = raw_new();

		gmp_prep_sleep(&raw.sqes[1], HOUR);
		raw.sqes[1].user_data = 1;
		raw.indices->sq_tail = 2;
		ASSERT_EQ(call(raw.fd, GMP_IOC_RING_SUBMIT, NULL), 2);
		EXPECT_EQ(raw_wait(&raw, 1, 10 * T_MSEC), -ETIMEDOUT);
		if (keeper) {
			raw_keep(&raw);
			EXPECT_EQ(raw_wait(&raw, 1, T_PATIENCE), 0);
		}
		ASSERT_EQ(call(raw.fd, GMP_IOC_RING_CLOSE, NULL), 0);
		ASSERT_EQ(raw.indices->cq_tail, 2);
		for (int i = 0; i < 2; i++)
			EXPECT_EQ(raw.cqes[i].res,
				  keeper && !raw.cqes[i].user_data ? 0 : -ECANCELED);
		EXPECT_EQ(call(raw.fd, GMP_IOC_RING_SUBMIT, NULL), -ESHUTDOWN);
		EXPECT_EQ(call(raw.fd, GMP_IOC_RING_READY, NULL), -ESHUTDOWN);
		EXPECT_EQ(call(raw.fd, GMP_IOC_RING_KEEP, NULL), 0);
	}
}

TEST(unmapping_the_last_page_closes_the_ring)
{
	struct raw raw = raw_new();
	pthread_t keeper = raw_keep(&raw);

	ASSERT_GT(raw.size, PAGE);
	ASSERT_EQ(munmap((char *)raw.indices + PAGE, raw.size - PAGE), 0);
	gmp_prep_sleep(&raw.sqes[0], HOUR);
	raw.indices->sq_tail = 1;
	ASSERT_EQ(call(raw.fd, GMP_IOC_RING_SUBMIT, NULL), 1);
	ASSERT_EQ(munmap(raw.indices, PAGE), 0);
	ASSERT_EQ(pthread_join(keeper, NULL), 0);
	EXPECT_EQ(call(raw.fd, GMP_IOC_RING_SUBMIT, NULL), -ESHUTDOWN);
}

static atomic_bool enough;

/* A poll of the test's own output, for no event, would rightly never end. */
static bool names_our_output(const struct raw *raw, size_t word, uint64_t value)
{
	size_t at = (uintptr_t)raw->indices + word * sizeof(uint64_t) - (uintptr_t)raw->sqes;

	return at % sizeof(struct gmp_sqe) == offsetof(struct gmp_sqe, fd) &&
	       (value == STDOUT_FILENO || value == STDERR_FILENO);
}

/* Small values only, so that no address it makes up is one of the test's own. */
static void *scribble(void *arg)
{
	const struct raw *raw = arg;
	uint64_t seed = t_seed() + 1;

	while (!enough) {
		size_t word = t_rand_below(&seed, raw->size / sizeof(uint64_t));
		uint64_t value = t_rand_below(&seed, 2 * GMP_NR_OPS);

		if (!names_our_output(raw, word, value))
			__atomic_store_n((uint64_t *)raw->indices + word, value, __ATOMIC_RELAXED);
	}
	return NULL;
}

TEST(random_entries_and_scribbling_cost_no_completion)
{
	struct raw raw = raw_new();
	uint64_t seed = t_seed();
	int log = log_mark();
	uint32_t accepted = 0;
	pthread_t scribbler;

	close(STDIN_FILENO); /* or a poll of descriptor 0 might never end */
	raw_keep(&raw);
	ASSERT_EQ(pthread_create(&scribbler, NULL, scribble, &raw), 0);
	for (int64_t end = t_now() + 300 * T_MSEC; t_now() < end || !accepted;) {
		int n;

		for (int i = 0; i < ENTRIES; i++)
			raw.sqes[i] = (struct gmp_sqe){ .op = t_rand_below(&seed, GMP_NR_OPS),
							.flags = t_rand_below(&seed, 2) };
		raw.indices->cq_head = raw.indices->cq_tail;
		raw.indices->sq_tail = accepted + t_rand_below(&seed, ENTRIES + 2);
		n = call(raw.fd, GMP_IOC_RING_SUBMIT, NULL);
		ASSERT_TRUE(n >= 0 || n == -EAGAIN || n == -EINVAL);
		accepted += n > 0 ? n : 0;
		if (!accepted)
			raw.indices->cq_tail = 0;
	}
	enough = true;
	ASSERT_EQ(pthread_join(scribbler, NULL), 0);
	EXPECT_TRUE(t_eventually(t_stat("ring", "completed") == accepted));
	EXPECT_EQ(t_stat("ring", "refused"), 0);
	EXPECT_FALSE(log_mentions_us(log));
}

TEST_HARNESS_MAIN
