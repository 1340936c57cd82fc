/* SPDX-License-Identifier: GPL-2.0 */
/* Descriptors for tests, and calls on them that run in the background. */
#ifndef IOTEST_H
#define IOTEST_H

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>

#include "gotest.h"

#define SOON() (t_now() + 2 * T_MSEC)

/* Lets the helpers be used before START(), or without it. */
static inline void expect_in(struct __test_metadata *test)
{
	_metadata = test;
}

/* What is written to @out can be read from @in. */
struct link {
	int in, out;
};

/* Binds a new socket to a free loopback port, which it stores in @addr. */
static inline int bound_socket(int type, struct sockaddr_in *addr)
{
	int fd = socket(AF_INET, type, 0);
	socklen_t len = sizeof(*addr);

	*addr = (struct sockaddr_in){ .sin_family = AF_INET,
				      .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	EXPECT_EQ(0, bind(fd, (struct sockaddr *)addr, len));
	EXPECT_EQ(0, getsockname(fd, (struct sockaddr *)addr, &len));
	return fd;
}

static inline int tcp_listener(struct sockaddr_in *addr, int backlog)
{
	int fd = bound_socket(SOCK_STREAM, addr);

	EXPECT_EQ(0, listen(fd, backlog));
	return fd;
}

static inline int dial(const struct sockaddr_in *addr)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	EXPECT_EQ(0, gmp_connect(fd, (const struct sockaddr *)addr, sizeof(*addr), t_deadline()));
	return fd;
}

static inline struct link tcp_link(void)
{
	struct sockaddr_in addr;
	int listener = tcp_listener(&addr, 1), size = 32 * KIB, on = 1;
	struct link link = { .out = dial(&addr) };

	link.in = gmp_accept(listener, NULL, NULL, t_deadline());
	EXPECT_LE(0, link.in);
	setsockopt(link.out, SOL_SOCKET, SO_SNDBUF, &size, sizeof(size));
	setsockopt(link.out, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	gmp_close(listener);
	return link;
}

static inline struct link unix_link(void)
{
	int fds[2] = { -1, -1 };

	EXPECT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
	return (struct link){ fds[0], fds[1] };
}

static inline struct link pipe_link(void)
{
	int fds[2] = { -1, -1 };

	EXPECT_EQ(0, pipe(fds));
	return (struct link){ fds[0], fds[1] };
}

static inline void link_close(struct link link)
{
	EXPECT_EQ(0, gmp_close(link.in));
	EXPECT_EQ(0, gmp_close(link.out));
}

/* A goroutine or thread whose result is the byte that it read, or else what gmp_read() returned. */
static inline void *read_byte(void *fd)
{
	unsigned char byte;
	long n = gmp_read((int)(long)fd, &byte, 1, GMP_FOREVER);

	return (void *)(n == 1 ? byte : n);
}

/* Usable from a goroutine too: it sleeps without its thread. */
static inline void await_state(const char *state, long n)
{
	int64_t deadline = t_deadline();
	long seen;

	while ((seen = count_in_state(state)) != n && t_now() < deadline)
		gmp_sleep(200 * T_USEC);
	EXPECT_EQ(n, seen);
}

/* Starts @fn on @fd, and returns when it has parked. */
static inline struct gmp_task *parked(void *(*fn)(void *), int fd, struct gmp_scope *scope)
{
	long before = count_in_state("descriptor");
	struct gmp_task *task = spawn(fn, (void *)(long)fd, ATTR(.scope = scope));

	await_state("descriptor", before + 1);
	return task;
}

static inline void put(int fd, char byte)
{
	EXPECT_EQ(1, gmp_write(fd, &byte, 1, t_deadline()));
}

#endif
