// SPDX-License-Identifier: GPL-2.0
/* Each operation gives the result that the system call or the standard does. */
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

#include <kselftest_harness.h>

#include "helpers.h"

/* More than one step of any operation, and no multiple of anything. */
#define LONG (MIB + 300 * KIB + 13)

#define MODPROBE "/proc/sys/kernel/modprobe"

static uint32_t crc32c_by_bits(const uint8_t *data, size_t len)
{
	uint32_t crc = ~0U;

	while (len--) {
		crc ^= *data++;
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0);
	}
	return ~crc;
}

static const char *hex(const uint8_t sum[32])
{
	static char text[65];

	for (size_t i = 0; i < 32; i++)
		snprintf(&text[2 * i], 3, "%02x", sum[i]);
	return text;
}

TEST(nop_returns_its_user_data)
{
	struct gmp_ring *ring = ring_new(1);
	struct gmp_cqe cqe;

	gmp_prep_nop(ring_add(ring, 0xfedcba9876543210));
	EXPECT_EQ(gmp_ring_submit(ring), 1);
	cqe = ring_next(ring);
	EXPECT_EQ(cqe.user_data, 0xfedcba9876543210);
	EXPECT_EQ(cqe.res, 0);
	EXPECT_EQ(t_stat("ring", "completed"), 1);
	gmp_ring_close(ring);
}

TEST(copy_is_memmove_and_fill_is_memset)
{
	const size_t size = 400 * KIB;
	uint8_t *ours = random_bytes(size), *model = random_bytes(size);
	struct gmp_ring *ring = ring_new(1);
	uint64_t seed = t_seed();

	for (int i = 0; i < 60; i++) {
		int64_t len = t_rand_below(&seed, i % 4 ? 3 * PAGE : size);
		size_t src = t_rand_below(&seed, size - len), dst = t_rand_below(&seed, size - len);

		if (i % 3 == 0)
			dst = src - src % 7;
		if (i % 10 == 1) {
			ASSERT_EQ(RUN(ring, fill, ours + dst, i, len), len);
			memset(model + dst, i, len);
		} else {
			ASSERT_EQ(RUN(ring, copy, ours + dst, ours + src, len), len);
			memmove(model + dst, model + src, len);
		}
		ASSERT_EQ(memcmp(ours, model, size), 0);
	}
	EXPECT_EQ(RUN(ring, copy, NULL, NULL, 0), 0);
	EXPECT_EQ(RUN(ring, fill, ours, 7, size), size);
	memset(model, 7, size);
	EXPECT_EQ(memcmp(ours, model, size), 0);
}

static void check_hashes(struct __test_metadata *_metadata)
{
	struct gmp_ring *ring = ring_new(1);
	uint8_t *data = random_bytes(1000000);
	uint8_t sum[32];
	uint32_t crc;

	EXPECT_EQ(RUN(ring, crc32c, "123456789", 9, &crc), 9);
	EXPECT_EQ(crc, 0xe3069283);
	for (int64_t len = 0; len < 300 * KIB; len = 3 * len + 1) {
		EXPECT_EQ(RUN(ring, crc32c, data + 1, len, &crc), len);
		EXPECT_EQ(crc, crc32c_by_bits(data + 1, len));
	}

	EXPECT_EQ(RUN(ring, sha256, NULL, 0, sum), 0);
	EXPECT_STREQ(hex(sum), "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
	EXPECT_EQ(RUN(ring, sha256, "abc", 3, sum), 3);
	EXPECT_STREQ(hex(sum), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
	memset(data, 'a', 1000000);
	EXPECT_EQ(RUN(ring, sha256, data, 1000000, sum), 1000000);
	EXPECT_STREQ(hex(sum), "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
	gmp_ring_close(ring);
}

TEST(hashes_match_the_standards)
{
	check_hashes(_metadata);
}

/* The second page is not yet writable, so the digest is half written when the G first faults. */
TEST(a_digest_may_replace_its_own_input)
{
	uint8_t *input = pages_then_hole(2 * PAGE) + PAGE - 16, expected[32];
	struct gmp_ring *ring = ring_new(1);

	memset(input, 'x', 16);
	ASSERT_EQ(RUN(ring, sha256, input, 32, expected), 32);
	ASSERT_EQ(RUN(ring, sha256, input, 32, input), 32);
	EXPECT_EQ(memcmp(input, expected, sizeof(expected)), 0);
}

/* Under emulation plain C is the fastest, so left to itself the module would never use these. */
TEST(so_do_the_crypto_apis_best_drivers)
{
	ASSERT_EQ(t_rmmod("gmpsched"), 0);
	EXPECT_EQ(t_insmod("gmpsched", "crc32c_driver=sha256"), -EINVAL);
	ASSERT_EQ(t_insmod("gmpsched", "crc32c_driver=crc32c sha256_driver=sha256"), 0);
	check_hashes(_metadata);
}

TEST(and_a_module_that_can_load_no_other)
{
	char modprobe[256];

	ASSERT_GE(t_read(modprobe, sizeof(modprobe), MODPROBE), 0);
	ASSERT_EQ(t_rmmod("gmpsched"), 0);
	/* Each of these may be built in, or never have been loaded. */
	t_rmmod("sha256_ssse3");
	t_rmmod("crc32c_intel");
	t_rmmod("crc32c_generic");
	ASSERT_EQ(t_write("/nonexistent", MODPROBE), 0);
	EXPECT_EQ(t_insmod("gmpsched", NULL), 0);
	ASSERT_EQ(t_write(modprobe, MODPROBE), 0);
	check_hashes(_metadata);
}

TEST(digest_hashes_a_range_of_a_file)
{
	const int64_t size = 300 * KIB + 13;
	const struct {
		int64_t offset;
		uint64_t len;
		int64_t hashed;
	} ranges[] = {
		{ 0, GMP_TO_EOF, size },     { 5, 70000, 70000 },
		{ size - 3, 100, 3 },	     { 9, 0, 0 },
		{ size + 9, GMP_TO_EOF, 0 }, { 4097, GMP_TO_EOF, size - 4097 },
	};
	struct gmp_ring *ring = ring_new(1);
	uint8_t *data = random_bytes(size);
	int fd = file_in("/tmp", data, size);
	uint8_t sum[32], expected[32];
	uint32_t crc;

	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++) {
		int64_t at = ranges[i].offset, n = ranges[i].hashed;

		EXPECT_EQ(RUN(ring, digest, fd, at, ranges[i].len, GMP_DIGEST_SHA256, sum), n);
		EXPECT_EQ(RUN(ring, sha256, data + at, n, expected), n);
		EXPECT_EQ(memcmp(sum, expected, 32), 0);
		EXPECT_EQ(RUN(ring, digest, fd, at, ranges[i].len, GMP_DIGEST_CRC32C, &crc), n);
		EXPECT_EQ(crc, crc32c_by_bits(data + at, n));
	}
}

/* Writes, syncs, reads, hashes and copies out a file in @dir. */
static void exercise(struct __test_metadata *_metadata, const char *dir, int64_t len)
{
	uint8_t *data = random_bytes(len), *seen = pages_then_hole(len + 100);
	int fd = file_in(dir, "", 0), copy = file_in("/tmp", "", 0);
	struct gmp_ring *ring = ring_new(1);
	uint32_t crc, expected;

	EXPECT_EQ(RUN(ring, write, fd, data + 10, len - 10, 10), len - 10);
	EXPECT_EQ(RUN(ring, write, fd, data, 10, 0), 10);
	EXPECT_EQ(RUN(ring, fsync, fd, 0), 0);
	EXPECT_EQ(RUN(ring, fsync, fd, GMP_FSYNC_DATA), 0);
	EXPECT_EQ(RUN(ring, fsync, open(dir, O_RDONLY), 0), 0);
	EXPECT_TRUE(file_holds(fd, data, len));

	EXPECT_EQ(RUN(ring, read, fd, seen, len + 100, 1), len - 1);
	EXPECT_EQ(memcmp(seen, data + 1, len - 1), 0);
	EXPECT_EQ(RUN(ring, read, fd, seen, 1, len), 0);
	EXPECT_EQ(RUN(ring, crc32c, data, len, &expected), len);
	EXPECT_EQ(RUN(ring, digest, fd, 0, GMP_TO_EOF, GMP_DIGEST_CRC32C, &crc), len);
	EXPECT_EQ(crc, expected);
	EXPECT_EQ(RUN(ring, copy_file, fd, 0, copy, 0, GMP_TO_EOF), len);
	EXPECT_TRUE(file_holds(copy, data, len));
	EXPECT_EQ(lseek(fd, 0, SEEK_CUR), 0);
	gmp_ring_close(ring);
}

TEST(files_on_tmpfs)
{
	exercise(_metadata, "/tmp", LONG);
}

TEST(files_on_overlayfs_and_what_lies_below)
{
	struct gmp_ring *ring = ring_new(1);
	int fd = open("/etc/passwd", O_RDONLY), program = open("/bin/true", O_RDONLY);
	char ours[16], theirs[16];
	uint32_t crc;

	EXPECT_EQ(RUN(ring, read, fd, ours, 16, 0), 16);
	EXPECT_EQ(read(fd, theirs, 16), 16);
	EXPECT_EQ(memcmp(ours, theirs, 16), 0);
	EXPECT_EQ(RUN(ring, digest, program, 0, GMP_TO_EOF, GMP_DIGEST_CRC32C, &crc),
		  lseek(program, 0, SEEK_END));
	exercise(_metadata, "/var/tmp", 10000);
}

TEST(files_on_a_disk_and_direct_io)
{
	const int64_t len = 100 * KIB + 7;
	uint8_t *data = random_bytes(len), *seen = pages_then_hole(2 * PAGE);
	struct gmp_ring *ring;
	const char *dir;
	uint32_t crc;
	int fd;

	ASSERT_EQ(system("mke2fs -qF -t ext4 -O ^has_journal -E nodiscard $GMP_SCRATCH 8M"), 0);
	dir = mount_private(getenv("GMP_SCRATCH"), "ext4", NULL);
	exercise(_metadata, dir, len);

	ring = ring_new(1);
	fd = reopen(file_in(dir, data, len), O_RDWR | O_DIRECT);
	EXPECT_EQ(RUN(ring, digest, fd, 0, GMP_TO_EOF, GMP_DIGEST_CRC32C, &crc), len);
	EXPECT_EQ(crc, crc32c_by_bits(data, len));
	EXPECT_EQ(RUN(ring, digest, fd, PAGE, 5, GMP_DIGEST_CRC32C, &crc), 5);
	EXPECT_EQ(crc, crc32c_by_bits(data + PAGE, 5));
	EXPECT_EQ(RUN(ring, write, fd, data, PAGE, PAGE), PAGE);
	EXPECT_EQ(RUN(ring, read, fd, seen, 2 * PAGE, 0), 2 * PAGE);
	EXPECT_EQ(memcmp(seen + PAGE, data, PAGE), 0);
	EXPECT_EQ(RUN(ring, read, fd, seen, PAGE, 1), -EINVAL);
	gmp_ring_close(ring);
}

TEST(files_on_fuse)
{
	struct slow_file file = slow_file_new();
	struct gmp_ring *ring = ring_new(1);
	uint8_t data[PAGE];
	uint32_t crc;

	slow_file_release(&file);
	EXPECT_EQ(RUN(ring, read, file.fd, data, PAGE, 0), PAGE);
	EXPECT_EQ(data[PAGE - 1], 'x');
	EXPECT_EQ(RUN(ring, digest, file.fd, 0, GMP_TO_EOF, GMP_DIGEST_CRC32C, &crc), PAGE);
	EXPECT_EQ(crc, crc32c_by_bits(data, PAGE));
}

TEST(offsets_beyond_4_gib)
{
	const int64_t far = 5LL << 30;
	struct gmp_ring *ring = ring_new(1);
	int fd = file_in("/tmp", "", 0);
	char seen[4] = "";

	EXPECT_EQ(RUN(ring, write, fd, "far", 3, far), 3);
	EXPECT_EQ(lseek(fd, 0, SEEK_END), far + 3);
	EXPECT_EQ(RUN(ring, read, fd, seen, 4, far), 3);
	EXPECT_STREQ(seen, "far");
}

TEST(long_appends_do_not_interleave)
{
	uint8_t *data = pages_then_hole(3 * LONG);
	int fd = file_in("/tmp", "", 0), append = reopen(fd, O_WRONLY | O_APPEND);
	struct gmp_ring *ring = ring_new(3);
	int64_t res[3];

	for (int i = 0; i < 3; i++) {
		memset(data + i * LONG, i, LONG);
		gmp_prep_write(ring_add(ring, i), append, data + i * LONG, LONG, 0);
	}
	ring_collect(ring, res, 3);
	ASSERT_EQ(pread(fd, data, 3 * LONG, 0), 3 * LONG);
	for (int i = 0; i < 3; i++) {
		EXPECT_EQ(res[i], LONG);
		EXPECT_EQ(memcmp(data + i * LONG, data + i * LONG + 1, LONG - 1), 0);
	}
}

TEST(copy_file_within_one_file)
{
	struct gmp_ring *ring = ring_new(1);
	int fd = file_in("/tmp", "abcdef", 6);

	EXPECT_EQ(RUN(ring, copy_file, fd, 1, fd, 6, 3), 3);
	EXPECT_EQ(RUN(ring, copy_file, fd, 0, fd, 2, 3), -EINVAL);
	EXPECT_EQ(RUN(ring, copy_file, fd, 0, fd, 2 * MIB, GMP_TO_EOF), -EINVAL);
	EXPECT_TRUE(file_holds(fd, "abcdefbcd", 9));
}

TEST(pipes)
{
	uint8_t *data = random_bytes(LONG), *seen = pages_then_hole(LONG);
	struct gmp_ring *ring = ring_new(2);
	int64_t res[2], got = 0;
	int fds[2];

	for (int flags = 0; flags <= O_NONBLOCK; flags += O_NONBLOCK, got = 0) {
		ASSERT_EQ(pipe2(fds, flags), 0);
		gmp_prep_read(ring_add(ring, 0), fds[0], seen, 100, -1);
		ASSERT_TRUE(ring_stays_pending(ring));
		gmp_prep_write(ring_add(ring, 1), fds[1], "hello", 5, 0);
		ring_collect(ring, res, 2);
		EXPECT_EQ(res[0], 5);
		EXPECT_EQ(res[1], 5);

		gmp_prep_write(ring_add(ring, 1), fds[1], data, LONG, -1);
		ASSERT_EQ(gmp_ring_submit(ring), 1);
		close(fds[1]);
		fds[1] = reopen(fds[0], O_RDONLY | O_NONBLOCK);
		ASSERT_EQ(fcntl(fds[1], F_SETFL, 0), 0);
		for (ssize_t n; (n = read(fds[1], seen + got, LONG - got)) > 0;)
			got += n;
		EXPECT_EQ(ring_next(ring).res, LONG);
		EXPECT_EQ(memcmp(seen, data, LONG), 0);
		EXPECT_EQ(RUN(ring, read, fds[0], seen, 1, 0), 0);
	}
	EXPECT_EQ(RUN(ring, read, fds[0], seen, 1, 7), -ESPIPE);
	ASSERT_EQ(pipe(fds), 0);
	close(fds[0]);
	EXPECT_EQ(RUN(ring, write, fds[1], data, 1, 0), -EPIPE);
}

TEST(files_that_depend_on_the_calling_thread_are_refused)
{
	int fds[] = { open("/proc/sys/kernel/hostname", O_RDWR),
		      open("/sys/fs/cgroup/cgroup.procs", O_RDWR),
		      open(PARAMETER("user_bytes"), O_RDWR),
		      open("/dev/zero", O_RDWR),
		      open(GMP_DEVICE, O_RDWR),
		      eventfd(1, 0),
		      socket(AF_UNIX, SOCK_DGRAM, 0) };
	struct gmp_ring *ring = ring_new(1);
	int plain = file_in("/tmp", "0", 1);
	uint8_t buf[32];

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		ASSERT_GE(fds[i], 0);
		EXPECT_EQ(RUN(ring, read, fds[i], buf, 8, 0), -EOPNOTSUPP);
		EXPECT_EQ(RUN(ring, write, fds[i], "0", 1, 0), -EOPNOTSUPP);
		EXPECT_EQ(RUN(ring, fsync, fds[i], 0), -EOPNOTSUPP);
		EXPECT_EQ(RUN(ring, digest, fds[i], 0, 8, GMP_DIGEST_SHA256, buf), -EOPNOTSUPP);
		EXPECT_EQ(RUN(ring, copy_file, fds[i], 0, plain, 0, 1), -EOPNOTSUPP);
		EXPECT_EQ(RUN(ring, copy_file, plain, 0, fds[i], 0, 1), -EOPNOTSUPP);
	}
	EXPECT_EQ(RUN(ring, poll, gmp_ring_fd(ring), POLLIN), -EOPNOTSUPP);
	EXPECT_EQ(RUN(ring, poll, signalfd(-1, &(sigset_t){}, 0), POLLIN), -EOPNOTSUPP);
}

TEST(sleeps_are_never_early_and_hold_no_thread)
{
	enum {
		N = 1000
	};
	struct gmp_ring *ring = ring_new(2 * N);
	int64_t start = t_now();

	for (int i = 0; i < N; i++) {
		gmp_prep_sleep(ring_add(ring, N), i ? HOUR : INT64_MAX);
		gmp_prep_sleep(ring_add(ring, i), 50 * T_USEC * i);
	}
	for (int i = 0; i < N; i++) {
		struct gmp_cqe cqe = ring_next(ring);

		ASSERT_LT(cqe.user_data, N);
		ASSERT_EQ(cqe.res, 0);
		ASSERT_GE(t_now() - start, 50 * T_USEC * (int64_t)cqe.user_data);
	}
	EXPECT_LE(t_stat("ring", "threads"), 2 * t_nr_cpus() + 2);
	gmp_ring_close(ring);
}

static int count_sleep_timers(void)
{
	static char list[MIB];
	int n = 0;

	must(t_read(list, sizeof(list), "/proc/timer_list") > 0);
	for (const char *at = list; (at = strstr(at, "sleepers_wake")); at++)
		n++;
	return n;
}

TEST(sleeps_that_end_together_share_one_timer_and_all_end)
{
	enum {
		N = 1000
	};
	struct gmp_ring *ring = ring_new(2 * N);
	int64_t res[N];

	for (int i = 0; i < N; i++)
		gmp_prep_sleep(ring_add(ring, N), HOUR);
	for (int i = 0; i < N; i++)
		gmp_prep_sleep(ring_add(ring, i), 50 * T_MSEC - i * T_USEC);
	ring_collect(ring, res, N);
	for (int i = 0; i < N; i++)
		ASSERT_EQ(res[i], 0);
	EXPECT_TRUE(t_eventually(count_sleep_timers() == 1));
	gmp_ring_close(ring);
	EXPECT_TRUE(t_eventually(count_sleep_timers() == 0));
}

TEST(poll_reports_what_poll_does)
{
	struct itimerspec soon = { .it_value.tv_nsec = T_MSEC };
	int pair[2], fds[2], event = eventfd(0, 0), timer = timerfd_create(CLOCK_MONOTONIC, 0);
	struct epoll_event in = { .events = EPOLLIN };
	struct gmp_ring *ring = ring_new(8);
	int epoll = epoll_create1(0);
	int64_t res[6];
	int both_ways;

	ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
	ASSERT_EQ(pipe(fds), 0);
	ASSERT_EQ(epoll_ctl(epoll, EPOLL_CTL_ADD, event, &in), 0);
	EXPECT_EQ(RUN(ring, poll, pair[0], POLLIN | POLLOUT), POLLOUT);
	EXPECT_EQ(RUN(ring, poll, file_in("/tmp", "", 0), POLLIN), POLLIN);

	gmp_prep_poll(ring_add(ring, 0), pair[0], POLLIN);
	gmp_prep_poll(ring_add(ring, 1), event, POLLIN);
	gmp_prep_poll(ring_add(ring, 2), epoll, POLLIN);
	gmp_prep_poll(ring_add(ring, 3), timer, POLLIN);
	both_ways = reopen(fds[0], O_RDWR);
	gmp_prep_poll(ring_add(ring, 4), both_ways, POLLIN);
	close(fds[0]);
	ASSERT_EQ(pipe(fds), 0);
	gmp_prep_poll(ring_add(ring, 5), fds[0], 0);
	ASSERT_TRUE(ring_stays_pending(ring));

	ASSERT_EQ(write(pair[1], "", 1), 1);
	ASSERT_EQ(eventfd_write(event, 1), 0);
	ASSERT_EQ(timerfd_settime(timer, 0, &soon, NULL), 0);
	ASSERT_EQ(write(both_ways, "", 1), 1);
	close(fds[1]);
	ring_collect(ring, res, 6);
	for (int i = 0; i < 5; i++)
		EXPECT_EQ(res[i], POLLIN);
	EXPECT_EQ(res[5], POLLHUP);
}

TEST(polling_an_epoll_set_that_holds_the_ring)
{
	struct epoll_event in = { .events = EPOLLIN };
	struct gmp_ring *ring = ring_new(2);
	int epoll = epoll_create1(0);
	struct gmp_cqe cqes[2];

	ASSERT_EQ(epoll_ctl(epoll, EPOLL_CTL_ADD, gmp_ring_fd(ring), &in), 0);
	gmp_prep_poll(ring_add(ring, 0), epoll, POLLIN);
	gmp_prep_sleep(ring_add(ring, 1), 5 * T_MSEC);
	ASSERT_EQ(gmp_ring_submit(ring), 2);
	ASSERT_EQ(gmp_ring_reap(ring, cqes, 2, 2, t_deadline()), 2);
	EXPECT_EQ(cqes[1].res, POLLIN);
}

TEST_HARNESS_MAIN
