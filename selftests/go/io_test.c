// SPDX-License-Identifier: GPL-2.0
/* Reading and writing streams. Each kind of descriptor has its own way not to block. */
#include <limits.h>
#include <pty.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "iotest.h"

static struct link fifo_link(void)
{
	char path[] = "/tmp/fifo-XXXXXX";
	struct link link;

	close(mkstemp(path));
	unlink(path);
	EXPECT_EQ(0, mkfifo(path, 0600));
	link.in = open(path, O_RDONLY | O_NONBLOCK);
	link.out = open(path, O_WRONLY);
	fcntl(link.in, F_SETFL, 0);
	unlink(path);
	return link;
}

/* One that the process may not open again. It stops being root for this, so it comes last. */
static struct link forbidden_fifo_link(void)
{
	struct link link;

	if (!getuid())
		EXPECT_EQ(0, t_become_user());
	link = fifo_link();
	EXPECT_EQ(0, fchmod(link.in, 0));
	return link;
}

static struct link to_terminal_link(void)
{
	struct termios raw = {};
	struct link link;

	cfmakeraw(&raw);
	EXPECT_EQ(0, openpty(&link.out, &link.in, NULL, &raw, NULL));
	return link;
}

static struct link from_terminal_link(void)
{
	struct link link = to_terminal_link();

	return (struct link){ link.out, link.in };
}

static struct link nonblocking_link(void)
{
	struct link link = fifo_link();

	fcntl(link.in, F_SETFL, O_NONBLOCK);
	fcntl(link.out, F_SETFL, O_NONBLOCK);
	return link;
}

static const struct kind {
	const char *name;
	struct link (*make)(void);
} kinds[] = {
	{ "TCP", tcp_link },
	{ "Unix socket", unix_link },
	{ "pipe", pipe_link },
	{ "FIFO", fifo_link },
	{ "non-blocking FIFO", nonblocking_link },
	{ "to a terminal", to_terminal_link },
	{ "from a terminal", from_terminal_link },
	{ "forbidden FIFO", forbidden_fifo_link },
};

/* A test whose body runs once for each kind of link, as a goroutine on the only P. */
#define LINK_TEST(test)                                                                   \
	static void test##_on(struct link link);                                          \
	GO_TEST(test, .procs = 1)                                                         \
	{                                                                                 \
		for (const struct kind *k = kinds; k < kinds + ARRAY_SIZE(kinds); k++) {  \
			test##_on(k->make());                                             \
			EXPECT_EQ(KSFT_PASS, _metadata->exit_code) TH_LOG("%s", k->name); \
		}                                                                         \
	}                                                                                 \
	static void test##_on(struct link link)

static uint8_t sent[MIB], received[MIB];

static void read_fully(int fd, size_t len)
{
	size_t done = 0;
	ssize_t n = 1;

	while (done < len && (n = gmp_read(fd, received + done, len - done, t_deadline())) > 0)
		done += n;
	EXPECT_EQ(len, done);
	EXPECT_EQ(0, memcmp(sent, received, len));
}

static void fill_sent(size_t len)
{
	uint64_t seed = t_seed();

	t_rand_fill(&seed, sent, len);
}

LINK_TEST(a_read_parks_until_there_is_data_and_leaves_flags_and_errno_alone)
{
	int in_flags = fcntl(link.in, F_GETFL), out_flags = fcntl(link.out, F_GETFL);
	struct gmp_task *reader = parked(read_byte, link.in, NULL);
	int64_t deadline;
	char byte;

	errno = EDOM;
	EXPECT_EQ(in_flags, fcntl(link.in, F_GETFL));
	put(link.out, 'a');
	EXPECT_EQ('a', finish(reader));

	deadline = SOON();
	EXPECT_EQ(-ETIMEDOUT, gmp_read(link.in, &byte, 1, deadline));
	EXPECT_LE(deadline, t_now());
	EXPECT_EQ(-ETIMEDOUT, gmp_read(link.in, &byte, 1, -1));
	EXPECT_EQ(0, gmp_read(link.in, &byte, 0, GMP_FOREVER));

	put(link.out, 'b');
	EXPECT_EQ(POLLIN, gmp_wait_fd(link.in, POLLIN, t_deadline()));
	EXPECT_EQ(1, gmp_read(link.in, &byte, 1, GMP_NOWAIT));
	EXPECT_EQ(EDOM, errno);
	EXPECT_EQ(in_flags, fcntl(link.in, F_GETFL));
	EXPECT_EQ(out_flags, fcntl(link.out, F_GETFL));
	link_close(link);
}

LINK_TEST(a_write_that_times_out_says_how_much_went)
{
	ssize_t n, total = 0;

	fill_sent(sizeof(sent));
	while ((n = gmp_write(link.out, sent + total, sizeof(sent) - total, SOON())) > 0)
		total += n;
	EXPECT_EQ(-ETIMEDOUT, n);
	read_fully(link.in, total);
	EXPECT_EQ(-ETIMEDOUT, gmp_read(link.in, received, 1, SOON()));
	link_close(link);
}

#define STREAM_SIZE (260 * KIB)

static void *write_ragged_vector(void *fd)
{
	struct iovec iov[64], before[64];
	uint64_t seed = t_seed();
	size_t at = 0;

	for (size_t i = 0; i < ARRAY_SIZE(iov); i++) {
		size_t len = i % 5 ? t_rand_below(&seed, 2 << i % 14) : 0;

		iov[i] = (struct iovec){ sent + at, i == 62 ? STREAM_SIZE - at :
						    i == 63 ? 0 :
							      len };
		at += iov[i].iov_len;
	}
	memcpy(before, iov, sizeof(iov));
	EXPECT_EQ(STREAM_SIZE, gmp_writev((int)(long)fd, iov, ARRAY_SIZE(iov), t_deadline()));
	EXPECT_EQ(0, memcmp(before, iov, sizeof(iov)));
	return NULL;
}

LINK_TEST(a_vector_larger_than_the_buffers_arrives_whole)
{
	struct gmp_task *writer;

	fill_sent(STREAM_SIZE);
	writer = spawn(write_ragged_vector, (void *)(long)link.out, NULL);
	read_fully(link.in, STREAM_SIZE);
	finish(writer);
	link_close(link);
}

static void *write_until_error(void *fd)
{
	long n;

	while ((n = gmp_write((int)(long)fd, sent, sizeof(sent), GMP_FOREVER)) == sizeof(sent))
		;
	return (void *)n;
}

LINK_TEST(cancelling_and_closing_end_waits)
{
	struct gmp_scope *scope = gmp_scope_new();
	struct gmp_task *cancelled = parked(read_byte, link.in, scope);
	struct gmp_task *kept = parked(read_byte, link.in, NULL), *writer;

	gmp_scope_cancel(scope);
	EXPECT_EQ(-ECANCELED, finish(cancelled));
	put(link.out, 'k');
	EXPECT_EQ('k', finish(kept));

	writer = parked(write_until_error, link.out, NULL);
	EXPECT_EQ(0, gmp_close(link.out));
	EXPECT_LT(0, finish(writer));
	EXPECT_EQ(-EBADF, gmp_write(link.out, "x", 1, GMP_FOREVER));
	EXPECT_EQ(0, gmp_close(link.in));
	gmp_scope_free(scope);
}

#define RACE_BYTES 50

static void *dribble(void *fd)
{
	uint64_t seed = t_seed();

	for (int i = 0; i < RACE_BYTES; i++) {
		gmp_sleep(t_rand_below(&seed, 100) * T_USEC);
		put((int)(long)fd, (char)i);
	}
	return NULL;
}

LINK_TEST(deadlines_that_race_with_data_lose_no_byte)
{
	struct gmp_task *writer = spawn(dribble, (void *)(long)link.out, NULL);
	uint64_t seed = ~t_seed();
	char buf[8];

	for (int next = 0; next < RACE_BYTES;) {
		int64_t deadline = t_now() + t_rand_below(&seed, 200) * T_USEC;
		ssize_t n = gmp_read(link.in, buf, sizeof(buf), deadline);

		EXPECT_TRUE(n > 0 || n == -ETIMEDOUT);
		for (ssize_t i = 0; i < n; i++)
			EXPECT_EQ(next++, buf[i]);
		if (n < 0)
			gmp_yield();
	}
	finish(writer);
	link_close(link);
}

GO_TEST(the_end_of_a_stream_wakes_every_reader)
{
	for (const struct kind *k = kinds; k->make != to_terminal_link; k++) {
		struct link link = k->make();
		struct gmp_task *readers[5];

		for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
			readers[i] = parked(read_byte, link.in, NULL);
		gmp_close(link.out);
		for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
			EXPECT_EQ(0, finish(readers[i])) TH_LOG("%s", k->name);
		gmp_close(link.in);
	}
}

/* Whoever loses the race for a byte must not be left in a blocking read(). */
TEST(a_pipe_shared_with_a_blocking_reader_keeps_deadlines)
{
	struct link link;
	pid_t rival;
	char byte;

	expect_in(_metadata);
	link = pipe_link();
	rival = fork();
	if (!rival) {
		close(link.out);
		while (read(link.in, &byte, 1) > 0)
			;
		_exit(0);
	}
	for (int i = 0; i < 200; i++) {
		ssize_t n;

		put(link.out, 'x');
		n = gmp_read(link.in, &byte, 1, t_now() + 100 * T_USEC);
		ASSERT_TRUE(n == 1 || n == -ETIMEDOUT);
	}
	link_close(link);
	EXPECT_EQ(rival, waitpid(rival, NULL, 0));
}

GO_TEST(packets_in_a_pipe_stay_apart)
{
	char buf[8];
	int fds[2];

	EXPECT_EQ(0, pipe2(fds, O_DIRECT));
	EXPECT_EQ(2, gmp_write(fds[1], "ab", 2, GMP_FOREVER));
	EXPECT_EQ(3, gmp_write(fds[1], "cde", 3, GMP_FOREVER));
	EXPECT_EQ(2, gmp_read(fds[0], buf, sizeof(buf), GMP_FOREVER));
	EXPECT_EQ(3, gmp_read(fds[0], buf, sizeof(buf), GMP_FOREVER));
}

static void *read_counter(void *fd)
{
	uint64_t value = 0;

	EXPECT_EQ(sizeof(value), gmp_read((int)(long)fd, &value, sizeof(value), t_deadline()));
	return (void *)value;
}

GO_TEST(files_devices_and_counters_work_too)
{
	int file = fileno(tmpfile()), zero = open("/dev/zero", O_RDWR), counter = eventfd(0, 0);
	struct gmp_task *reader = parked(read_counter, counter, NULL);
	struct iovec halves[] = { { received, 100 }, { received + 100, MIB - 100 } };

	fill_sent(MIB);
	EXPECT_EQ(MIB, gmp_write(file, sent, MIB, GMP_NOWAIT));
	lseek(file, 0, SEEK_SET);
	EXPECT_EQ(MIB, gmp_readv(file, halves, 2, GMP_NOWAIT));
	EXPECT_EQ(0, memcmp(sent, received, MIB));
	EXPECT_EQ(0, gmp_read(file, received, 1, GMP_FOREVER));
	EXPECT_EQ(POLLIN | POLLOUT, gmp_wait_fd(file, POLLIN | POLLOUT, GMP_FOREVER));

	EXPECT_EQ(MIB, gmp_read(zero, received, MIB, GMP_FOREVER));
	EXPECT_EQ(MIB, gmp_write(zero, sent, MIB, GMP_FOREVER));
	EXPECT_EQ(8, gmp_write(counter, &(uint64_t){ 7 }, 8, GMP_FOREVER));
	EXPECT_EQ(7, finish(reader));
}

GO_TEST(bad_arguments_get_the_system_calls_errors)
{
	struct link pipe = fifo_link(), sockets = unix_link();
	struct iovec huge[] = { { sent, SSIZE_MAX }, { sent, 1 } };
	int bad[] = { -1, 999, INT_MAX };
	char byte;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		EXPECT_EQ(-EBADF, gmp_read(bad[i], &byte, 1, GMP_FOREVER));
		EXPECT_EQ(-EBADF, gmp_write(bad[i], &byte, 1, GMP_FOREVER));
		EXPECT_EQ(-EBADF, gmp_accept(bad[i], NULL, NULL, GMP_FOREVER));
		EXPECT_EQ(-EBADF, gmp_wait_fd(bad[i], POLLIN, GMP_FOREVER));
		EXPECT_EQ(-EBADF, gmp_close(bad[i]));
	}
	EXPECT_EQ(-EBADF, gmp_read(pipe.out, &byte, 1, GMP_FOREVER));
	EXPECT_EQ(-EBADF, gmp_write(pipe.in, &byte, 1, GMP_FOREVER));
	EXPECT_EQ(-EISDIR, gmp_read(open("/", O_RDONLY), &byte, 1, GMP_FOREVER));
	EXPECT_EQ(-ENOTSOCK, gmp_recv(pipe.in, &byte, 1, 0, GMP_FOREVER));
	EXPECT_EQ(-ENOTSOCK, gmp_accept(pipe.in, NULL, NULL, GMP_FOREVER));
	EXPECT_EQ(-EINVAL, gmp_accept(sockets.in, NULL, NULL, GMP_FOREVER));
	EXPECT_EQ(-EFAULT, gmp_write(sockets.out, NULL, 1, GMP_FOREVER));
	EXPECT_EQ(-EFAULT, gmp_writev(sockets.out, NULL, 1, GMP_FOREVER));
	EXPECT_EQ(-EFAULT, gmp_sendmsg(sockets.out, NULL, 0, GMP_FOREVER));
	EXPECT_EQ(-EINVAL, gmp_writev(sockets.out, huge, 2, GMP_FOREVER));
	EXPECT_EQ(-EINVAL, gmp_readv(sockets.in, huge, -1, GMP_FOREVER));
	EXPECT_EQ(-EINVAL, gmp_wait_fd(sockets.in, 1 << 30, GMP_FOREVER));

	pipe = forbidden_fifo_link();
	EXPECT_EQ(-EBADF, gmp_read(pipe.out, &byte, 1, GMP_FOREVER));
	EXPECT_EQ(-EBADF, gmp_write(pipe.in, &byte, 1, GMP_FOREVER));
}

TEST_HARNESS_MAIN
