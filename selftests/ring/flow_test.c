// SPDX-License-Identifier: GPL-2.0
/* Gs in flight: push-back, waiting, chains, cancelling, handoff and closing. */
#include <netinet/in.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <kselftest_harness.h>

#include "helpers.h"

TEST(a_full_ring_pushes_back_and_loses_nothing)
{
	struct gmp_ring *ring = ring_new(100);
	int space = gmp_ring_space(ring), taken = 0;
	int64_t *res = calloc(space, sizeof(*res));
	struct gmp_sqe *sqe, extra;

	ASSERT_GE(space, 100);
	gmp_prep_nop(&extra);
	for (int i = 0; i < 10 * space; i++) {
		sqe = gmp_ring_sqe(ring);
		if (sqe)
			sqe->user_data = taken++;
		ASSERT_EQ(gmp_ring_submit(ring), sqe ? 1 : 0);
	}
	EXPECT_EQ(taken, space);
	ASSERT_TRUE(t_eventually(t_stat("ring", "completed") == space));
	EXPECT_EQ(gmp_ring_submit_direct(ring, &extra, 1), -EAGAIN);
	ring_collect(ring, res, space);
	EXPECT_EQ(gmp_ring_space(ring), space);
	free(res);
}

TEST(direct_submission_takes_whole_chains_that_fit)
{
	struct gmp_ring *ring = ring_new(4);
	struct gmp_sqe sqes[5];
	int64_t res[4];

	for (int i = 0; i < 5; i++) {
		gmp_prep_nop(&sqes[i]);
		sqes[i].user_data = i;
	}
	gmp_sqe_link(&sqes[2]);
	gmp_sqe_link(&sqes[3]);
	EXPECT_EQ(gmp_ring_submit_direct(ring, sqes, 0), 0);
	ASSERT_EQ(gmp_ring_submit_direct(ring, sqes, 5), 2);
	EXPECT_EQ(gmp_ring_submit_direct(ring, sqes + 2, 3), -EAGAIN);
	ring_collect(ring, res, 2);

	/* Entries that are taken but not yet submitted keep their room. */
	ring_add(ring, 2);
	ring_add(ring, 3);
	ASSERT_EQ(gmp_ring_submit_direct(ring, sqes, 5), 2);
	ring_collect(ring, res, 4);
	ASSERT_EQ(gmp_ring_submit_direct(ring, sqes + 2, 3), 3);
	for (uint64_t i = 2; i < 5; i++)
		EXPECT_EQ(ring_next(ring).user_data, i);
}

static atomic_int alarms;

static void on_alarm(int signal)
{
	alarms += signal == SIGPROF;
}

TEST(reap_keeps_to_its_deadline_through_signals)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF };
	struct itimerspec often = { { 0, 10 * T_MSEC }, { 0, T_MSEC } };
	struct sigaction action = { .sa_handler = on_alarm };
	struct gmp_ring *ring = ring_new(4);
	struct pollfd fd = { .fd = gmp_ring_fd(ring), .events = POLLIN };
	struct gmp_cqe cqes[4];
	int64_t deadline;
	timer_t timer;

	EXPECT_EQ(gmp_ring_reap(ring, cqes, 4, 0, GMP_FOREVER), 0);
	EXPECT_EQ(gmp_ring_reap(ring, cqes, 4, 1, GMP_FOREVER), -EDEADLK);
	EXPECT_EQ(gmp_ring_reap(ring, cqes, 4, 1, INT64_MIN), -ETIMEDOUT);

	ASSERT_EQ(sigaction(SIGPROF, &action, NULL), 0);
	ASSERT_EQ(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
	ASSERT_EQ(timer_settime(timer, 0, &often, NULL), 0);
	deadline = t_now() + 50 * T_MSEC;
	EXPECT_EQ(gmp_ring_reap(ring, cqes, 4, 1, deadline), -ETIMEDOUT);
	EXPECT_GE(t_now(), deadline);
	EXPECT_TRUE(t_eventually(alarms));

	for (int i = 0; i < 3; i++)
		gmp_prep_sleep(ring_add(ring, i), 10 * T_MSEC * i);
	ASSERT_EQ(gmp_ring_submit(ring), 3);
	EXPECT_EQ(gmp_ring_reap(ring, cqes, 4, 4, GMP_FOREVER), 3);

	gmp_prep_nop(ring_add(ring, 0));
	gmp_prep_sleep(ring_add(ring, 1), HOUR);
	ASSERT_EQ(gmp_ring_submit(ring), 2);
	/* Not the stat file, which counts a G before its completion is there. */
	ASSERT_TRUE(t_eventually(poll(&fd, 1, 0) == 1));
	EXPECT_EQ(gmp_ring_reap(ring, cqes, 4, 2, t_now() + 20 * T_MSEC), 1);
}

TEST(the_descriptor_is_readable_while_completions_wait)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	struct gmp_ring *ring = ring_new(2);
	struct pollfd fd = { .fd = gmp_ring_fd(ring), .events = POLLIN };
	int epoll = epoll_create1(0), patience = T_PATIENCE / T_MSEC;

	EXPECT_EQ(fcntl(fd.fd, F_GETFD), FD_CLOEXEC);
	ASSERT_EQ(epoll_ctl(epoll, EPOLL_CTL_ADD, fd.fd, &event), 0);
	for (int i = 0; i < 200; i++) {
		ASSERT_EQ(poll(&fd, 1, 0), 0);
		gmp_prep_sleep(ring_add(ring, 0), i % 3 * 100 * T_USEC);
		ASSERT_EQ(gmp_ring_submit(ring), 1);
		ASSERT_EQ(i % 2 ? poll(&fd, 1, patience) : epoll_wait(epoll, &event, 1, patience),
			  1);
		ASSERT_EQ(poll(&fd, 1, 0), 1);
		ASSERT_EQ(gmp_ring_reap(ring, &(struct gmp_cqe){}, 1, 0, 0), 1);
	}
}

TEST(a_chain_runs_in_order)
{
	enum {
		N = 1000
	};
	struct gmp_ring *ring = ring_new(N);
	uint8_t bytes[N + 1] = { 42 };

	for (int i = 0; i < N; i++) {
		struct gmp_sqe *sqe = ring_add(ring, i);

		gmp_prep_copy(sqe, &bytes[i + 1], &bytes[i], 1);
		if (i < N - 1)
			gmp_sqe_link(sqe);
	}
	for (uint64_t i = 0; i < N; i++)
		ASSERT_EQ(ring_next(ring).user_data, i);
	EXPECT_EQ(bytes[N], 42);
}

TEST(a_failure_cancels_the_rest_of_its_chain_and_nothing_else)
{
	const int64_t expected[] = { 3,	     0,		 3, -ECANCELED, -ECANCELED,
				     -EBADF, -ECANCELED, 3, 0,		-EINVAL };
	struct gmp_ring *ring = ring_new(16);
	int fd = file_in("/tmp", "", 0);
	struct gmp_sqe *sqe[10];
	int64_t res[10];
	char buf[8];
	uint32_t crc;

	for (int i = 0; i < 10; i++)
		sqe[i] = ring_add(ring, i);
	gmp_prep_write(sqe[0], fd, "abc", 3, 0);
	gmp_prep_fsync(sqe[1], fd, 0);
	gmp_prep_read(sqe[2], fd, buf, 8, 0); /* short */
	gmp_prep_write(sqe[3], fd, "no", 2, 0);
	gmp_prep_sleep(sqe[4], HOUR);

	gmp_prep_write(sqe[5], -1, "no", 2, 0);
	gmp_prep_write(sqe[6], fd, "no", 2, 0);

	gmp_prep_digest(sqe[7], file_in("/tmp", "xyz", 3), 0, GMP_TO_EOF, GMP_DIGEST_CRC32C, &crc);
	gmp_prep_nop(sqe[8]);
	gmp_prep_write(sqe[9], fd, "no", 2, 0); /* linked to nothing */
	for (int i = 0; i < 10; i++)
		if (i != 4 && i != 6)
			gmp_sqe_link(sqe[i]);

	ring_collect(ring, res, 10);
	for (int i = 0; i < 10; i++)
		EXPECT_EQ(res[i], expected[i]);
	EXPECT_TRUE(file_holds(fd, "abc", 3));
}

TEST(cancel_reaches_a_g_whatever_it_is_doing)
{
	const size_t huge = 1024 * MIB * 1024;
	void *zeroes = mmap(NULL, huge, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct gmp_ring *ring = ring_new(16);
	struct trap trap = trap_new();
	int cancelled = 0, fds[2];
	uint8_t sum[32];

	ASSERT_NE(zeroes, MAP_FAILED);
	ASSERT_EQ(pipe(fds), 0);
	gmp_prep_sleep(ring_add(ring, 7), HOUR);
	gmp_prep_poll(ring_add(ring, 7), eventfd(0, 0), POLLIN);
	gmp_prep_read(ring_add(ring, 7), fds[0], sum, 1, 0);
	gmp_prep_fill(ring_add(ring, 7), trap.page, 1, 1);
	gmp_prep_sha256(ring_add(ring, 7), zeroes, huge, sum);
	gmp_prep_sleep(ring_add(ring, 8), HOUR);
	ASSERT_TRUE(ring_stays_pending(ring));
	trap_await_victim(&trap);

	gmp_prep_cancel(ring_add(ring, 0), 7);
	for (int i = 0; i < 6; i++) {
		struct gmp_cqe cqe = ring_next(ring);

		EXPECT_EQ(cqe.res, cqe.user_data ? -ECANCELED : 0);
		cancelled += cqe.user_data == 7;
	}
	EXPECT_EQ(cancelled, 5);
	EXPECT_EQ(RUN(ring, cancel, 7), -ENOENT);
	EXPECT_TRUE(ring_stays_pending(ring));
}

TEST(a_cancelled_write_says_how_much_it_wrote)
{
	struct gmp_ring *ring = ring_new(2);
	struct pollfd reader = { .events = POLLIN };
	uint8_t *data = pages_then_hole(MIB);
	int64_t res[2];
	int fds[2];

	ASSERT_EQ(pipe(fds), 0);
	gmp_prep_write(ring_add(ring, 0), fds[1], data, MIB, 0);
	ASSERT_EQ(gmp_ring_submit(ring), 1);
	reader.fd = fds[0];
	ASSERT_EQ(poll(&reader, 1, -1), 1);
	gmp_prep_cancel(ring_add(ring, 1), 0);
	ring_collect(ring, res, 2);
	EXPECT_EQ(res[0], read(fds[0], data, MIB));
}

TEST(a_linked_cancel_is_a_timeout_and_spares_newer_gs)
{
	struct gmp_ring *ring = ring_new(8);
	int gate = eventfd(0, 0);
	struct gmp_sqe *sqe;
	int64_t res[3];

	gmp_prep_sleep(ring_add(ring, 0), HOUR);
	sqe = ring_add(ring, 1);
	gmp_prep_poll(sqe, gate, POLLIN);
	gmp_sqe_link(sqe);
	gmp_prep_cancel(ring_add(ring, 2), 0);
	gmp_prep_sleep(ring_add(ring, 0), HOUR);
	ASSERT_TRUE(ring_stays_pending(ring));
	ASSERT_EQ(eventfd_write(gate, 1), 0);
	ring_collect(ring, res, 3);
	EXPECT_EQ(res[0], -ECANCELED);
	EXPECT_EQ(res[2], 0);
	EXPECT_TRUE(ring_stays_pending(ring));
}

/* A slot's buffer is poisoned when its G is reaped, and must be so still when it is next used. */
TEST(cancel_racing_completion_gives_one_completion_and_leaves_the_buffer_alone)
{
	enum {
		SLOTS = 32,
		ROUNDS = 150,
		SIZE = 2048,
		CANCEL = SLOTS
	};
	uint8_t (*bufs)[SIZE] = (void *)pages_then_hole((size_t)SLOTS * SIZE);
	static const uint8_t poison[SIZE];
	int fd = file_in("/tmp", random_bytes(SIZE), SIZE);
	struct gmp_ring *ring = ring_new(2 * SLOTS);
	uint64_t seed = t_seed();

	for (int round = 0; round < ROUNDS; round++) {
		int64_t success[SLOTS];
		uint32_t seen = 0;

		for (int i = 0; i < SLOTS; i++) {
			struct gmp_sqe *sqe = ring_add(ring, i);
			uint32_t kind = t_rand_below(&seed, 3);

			ASSERT_EQ(memcmp(bufs[i], poison, SIZE), 0);
			success[i] = kind ? SIZE : 0;
			if (kind == 0)
				gmp_prep_sleep(sqe, t_rand_below(&seed, 300 * T_USEC));
			else if (kind == 1)
				gmp_prep_read(sqe, fd, bufs[i], SIZE, 0);
			else
				gmp_prep_fill(sqe, bufs[i], 1, SIZE);
			gmp_prep_cancel(ring_add(ring, CANCEL), t_rand_below(&seed, i + 1));
			if (t_rand_below(&seed, 4) == 0)
				ASSERT_GT(gmp_ring_submit(ring), 0);
		}
		for (int i = 0; i < 2 * SLOTS; i++) {
			struct gmp_cqe cqe = ring_next(ring);

			if (cqe.user_data == CANCEL) {
				ASSERT_TRUE(cqe.res == 0 || cqe.res == -ENOENT);
				continue;
			}
			ASSERT_FALSE(seen >> cqe.user_data & 1);
			seen |= 1U << cqe.user_data;
			ASSERT_TRUE(cqe.res == success[cqe.user_data] || cqe.res == -ECANCELED);
			memset(bufs[cqe.user_data], 0, SIZE);
		}
	}
	EXPECT_EQ(t_stat("ring", "completed"), 2 * SLOTS * ROUNDS);
	EXPECT_EQ(t_stat("ring", "refused"), 0);
}

TEST(a_g_keeps_its_file_when_the_descriptor_is_reused)
{
	int fd = file_in("/tmp", "old", 3), gate = eventfd(0, 0);
	struct gmp_ring *ring = ring_new(2);
	struct gmp_sqe *sqe = ring_add(ring, 0);
	char seen[4] = "";
	int64_t res[2];

	gmp_prep_poll(sqe, gate, POLLIN);
	gmp_sqe_link(sqe);
	gmp_prep_read(ring_add(ring, 1), fd, seen, 3, 0);
	ASSERT_EQ(gmp_ring_submit(ring), 2);
	ASSERT_EQ(dup2(file_in("/tmp", "new", 3), fd), fd);
	ASSERT_EQ(eventfd_write(gate, 1), 0);
	ring_collect(ring, res, 2);
	EXPECT_STREQ(seen, "old");
}

/* A socket whose release blocks until @peer, which has not read what it was sent, is closed. */
static int lingering_socket(int *peer)
{
	struct sockaddr_in at = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0), fd = socket(AF_INET, SOCK_STREAM, 0);
	struct linger linger = { .l_onoff = 1, .l_linger = 3600 };
	int small = PAGE, large = 128 * KIB;
	socklen_t size = sizeof(at);

	must(!setsockopt(listener, SOL_SOCKET, SO_RCVBUF, &small, sizeof(small)));
	must(!setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &large, sizeof(large)));
	must(!setsockopt(fd, SOL_SOCKET, SO_LINGER, &linger, sizeof(linger)));
	must(!bind(listener, (struct sockaddr *)&at, size) && !listen(listener, 1));
	must(!getsockname(listener, (struct sockaddr *)&at, &size));
	must(!connect(fd, (struct sockaddr *)&at, size));
	*peer = accept(listener, NULL, NULL);
	must(*peer >= 0 && send(fd, pages_then_hole(large), large, MSG_DONTWAIT) > 8 * PAGE);
	return fd;
}

/* A new ring, whose one G waits for input on @fd and has the last reference to it. */
static struct gmp_ring *ring_left_holding(int fd)
{
	struct gmp_ring *ring = ring_new(2);

	gmp_prep_poll(ring_add(ring, 0), fd, POLLIN);
	must(gmp_ring_submit(ring) == 1 && !close(fd));
	return ring;
}

TEST(a_slow_release_holds_up_only_its_own_g)
{
	struct gmp_ring *slow, *other;
	int peer, fds[2];

	slow = ring_left_holding(lingering_socket(&peer));
	ASSERT_EQ(shutdown(peer, SHUT_WR), 0);
	ASSERT_TRUE(ring_stays_pending(slow));

	ASSERT_EQ(pipe(fds), 0);
	other = ring_left_holding(fds[0]);
	ASSERT_EQ(write(fds[1], "", 1), 1);
	ASSERT_EQ(ring_next(other).res, POLLIN);
	EXPECT_EQ(poll(&(struct pollfd){ .fd = fds[1] }, 1, 0), 1); /* it has no reader */

	ASSERT_TRUE(ring_stays_pending(slow));
	close(peer);
	EXPECT_GT(ring_next(slow).res, 0);
}

/* On one P, an M goes straight from each nop to the G that blocks. */
TEST(brief_gs_are_heard_of_before_the_next_one_blocks)
{
	static const uint8_t zeroes[64];
	struct trap traps[] = { trap_new(), trap_new() };
	uint8_t copy[sizeof(zeroes)] = { 1 };
	uint32_t expected, crc = 0;
	struct gmp_ring *ring;
	int64_t res[2];

	ASSERT_EQ(t_pin(0), 0);
	ring = ring_new(8);
	ASSERT_EQ(RUN(ring, crc32c, zeroes, sizeof(zeroes), &expected), sizeof(zeroes));
	gmp_prep_nop(ring_add(ring, 2));
	gmp_prep_copy(ring_add(ring, 0), copy, traps[0].page, sizeof(zeroes));
	ASSERT_EQ(ring_next(ring).user_data, 2);
	trap_await_victim(&traps[0]);

	ASSERT_EQ(RUN(ring, copy, copy + 1, zeroes, 1), 1);
	gmp_prep_nop(ring_add(ring, 3));
	gmp_prep_crc32c(ring_add(ring, 1), traps[1].page, sizeof(zeroes), &crc);
	ASSERT_EQ(ring_next(ring).user_data, 3);
	trap_await_victim(&traps[1]);

	trap_release(&traps[0]);
	trap_release(&traps[1]);
	ring_collect(ring, res, 2);
	EXPECT_TRUE(res[0] == sizeof(zeroes) && !memcmp(copy, zeroes, sizeof(zeroes)));
	EXPECT_TRUE(res[1] == sizeof(zeroes) && crc == expected);
}

TEST(gs_stuck_in_slow_reads_delay_no_other_and_their_threads_retire)
{
	enum {
		MAX_STUCK = 64
	};
	int stuck = 2 * t_nr_cpus() + 3 < MAX_STUCK ? 2 * t_nr_cpus() + 3 : MAX_STUCK;
	struct slow_file file = slow_file_new();
	struct gmp_ring *ring = ring_new(2 * MAX_STUCK);
	int64_t res[MAX_STUCK];
	char bytes[MAX_STUCK];

	/* In one batch, so that others are queued behind each read when it blocks. */
	for (int i = 0; i < stuck; i++) {
		gmp_prep_read(ring_add(ring, i), file.fd, &bytes[i], 1, 0);
		gmp_prep_nop(ring_add(ring, MAX_STUCK));
	}
	for (int i = 0; i < stuck; i++) {
		ASSERT_EQ(ring_next(ring).user_data, MAX_STUCK);
		slow_file_await_reader(&file);
	}
	for (int i = 0; i < 100; i++)
		ASSERT_EQ(RUN(ring, nop), 0);
	EXPECT_GT(t_stat("ring", "handoffs"), 0);
	EXPECT_GT(t_stat("ring", "threads"), stuck);

	slow_file_release(&file);
	ring_collect(ring, res, stuck);
	for (int i = 0; i < stuck; i++)
		EXPECT_TRUE(res[i] == 1 && bytes[i] == 'x');
	EXPECT_TRUE(t_eventually(ring_ms(getpid(), NULL, 0) == t_nr_cpus()));
	EXPECT_EQ(RUN(ring, nop), 0);
}

TEST(work_spreads_over_every_p_and_long_gs_take_turns)
{
	const size_t huge = 1024 * MIB * 1024;
	void *zeroes = mmap(NULL, huge, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct gmp_ring *ring = ring_new(1024);
	uint32_t crc;

	for (int i = 0; i < 2 * t_nr_cpus(); i++)
		gmp_prep_crc32c(ring_add(ring, 1), zeroes, huge, &crc);
	ASSERT_GT(gmp_ring_submit(ring), 0);
	EXPECT_TRUE(t_eventually(t_stat("ring", "idleprocs") == 0));
	for (int i = 0; i < 5; i++)
		EXPECT_EQ(RUN(ring, nop), 0);
	gmp_ring_close(ring);
}

TEST(close_cancels_everything_and_lets_go_of_files)
{
	struct gmp_ring *ring = ring_new(4096);
	struct trap trap = trap_new();
	char byte;
	int fds[2];
	pid_t m;

	ASSERT_GT(ring_ms(getpid(), &m, 1), 0);
	ASSERT_EQ(pipe2(fds, O_NONBLOCK), 0);
	gmp_prep_fill(ring_add(ring, 0), trap.page, 1, 1);
	gmp_prep_poll(ring_add(ring, 0), fds[1], 0);
	while (gmp_ring_space(ring) > 2) {
		struct gmp_sqe *sqe = ring_add(ring, 0);

		gmp_prep_sleep(sqe, HOUR);
		gmp_sqe_link(sqe);
		gmp_prep_write(ring_add(ring, 0), fds[1], "", 1, 0);
	}
	ASSERT_GT(gmp_ring_submit(ring), 0);
	close(fds[1]);
	trap_await_victim(&trap);

	gmp_ring_close(ring);
	EXPECT_EQ(t_stat("ring", "id"), -ESRCH);
	EXPECT_EQ(kill(m, 0), -1);
	EXPECT_TRUE(t_eventually(t_count_threads(0) == 1));
	EXPECT_TRUE(t_eventually(read(fds[0], &byte, 1) == 0));
}

static void release_late(void *file)
{
	child_ready();
	t_sleep(600 * T_MSEC); /* longer than the keeper waits */
	slow_file_release(file);
}

TEST(close_waits_for_a_read_that_cannot_be_interrupted)
{
	struct slow_file file = slow_file_new();
	struct gmp_ring *ring = ring_new(1);
	/* Shared, or the fork below could leave direct I/O writing to the child's copy. */
	char *byte = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	gmp_prep_read(ring_add(ring, 0), file.fd, byte, 1, 0);
	ASSERT_EQ(gmp_ring_submit(ring), 1);
	slow_file_await_reader(&file);
	child_start(release_late, &file);
	gmp_ring_close(ring);
	EXPECT_EQ(*byte, 'x');
}

TEST_HARNESS_MAIN
