// SPDX-License-Identifier: MIT
/* io: pipes, datagrams, and making connections. */
#include <netinet/in.h>
#include <unistd.h>

#include "goroutines.h"

#define CHUNK 65536

/* Each of two tasks reads its own descriptor, and writes to the other's. */
static struct ends {
	int in[2], out[2];
} pipes, udp, tcp, *ends;

static char buffers[2][CHUNK];
static struct sockaddr_in address;
static int listener;

static void put(long id, ssize_t len)
{
	bench_check(gmp_write(ends->out[id], buffers[id], len, GMP_FOREVER) == len);
}

static void get(long id, ssize_t len)
{
	for (ssize_t got; len; len -= got) {
		got = gmp_read(ends->in[id], buffers[id], len, GMP_FOREVER);
		bench_check(got > 0);
	}
}

static void trip_task(long id, long n)
{
	while (n--) {
		(id ? get : put)(id, ECHO_SIZE);
		(id ? put : get)(id, ECHO_SIZE);
	}
}

/* A header and a body, gathered and scattered. */
static void vector_task(long id, long n)
{
	const struct iovec iov[] = { { buffers[id], 8 }, { buffers[id] + 8, ECHO_SIZE - 8 } };

	for (long turn = id; turn < 2 * n + id; turn++)
		bench_check((turn % 2 ? gmp_readv : gmp_writev)(tcp.in[id], iov, 2, GMP_FOREVER) ==
			    ECHO_SIZE);
}

static void message_task(long id, long n)
{
	struct iovec iov = { buffers[id], ECHO_SIZE };
	struct msghdr msg = { .msg_iov = &iov, .msg_iovlen = 1 };

	for (long turn = id; turn < 2 * n + id; turn++)
		bench_check((turn % 2 ?
				     gmp_recvmsg(udp.in[id], &msg, 0, GMP_FOREVER) :
				     gmp_sendmsg(udp.in[id], &msg, 0, GMP_FOREVER)) == ECHO_SIZE);
}

static void vector_trip(long n)
{
	together(vector_task, 2, n);
}

static void message_trip(long n)
{
	together(message_task, 2, n);
}

static void stream_task(long id, long n)
{
	while (n--)
		(id ? get : put)(id, CHUNK);
}

static void trip(long n)
{
	ends = (struct ends *)bench_arg;
	together(trip_task, 2, n);
}

static void stream(long n)
{
	ends = (struct ends *)bench_arg;
	together(stream_task, 2, n);
}

static void ready(long n)
{
	ends = (struct ends *)bench_arg;
	while (n--) {
		put(0, ECHO_SIZE);
		get(1, ECHO_SIZE);
	}
}

/* The server resets the connection, so that no port is left in TIME_WAIT. */
static void connect_task(long id, long n)
{
	const struct linger reset = { .l_onoff = 1 };

	for (int fd; n--; gmp_close(fd)) {
		if (id) {
			fd = gmp_accept(listener, NULL, NULL, GMP_FOREVER);
			bench_check(gmp_read(fd, buffers[id], 1, GMP_FOREVER) == 1);
			bench_check(!setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset)));
		} else {
			fd = socket(AF_INET, SOCK_STREAM, 0);
			bench_check(!gmp_connect(fd, (struct sockaddr *)&address, sizeof(address),
						 GMP_FOREVER));
			bench_check(gmp_write(fd, buffers[id], 1, GMP_FOREVER) == 1);
			bench_check(gmp_read(fd, buffers[id], 1, GMP_FOREVER) == -ECONNRESET);
		}
	}
}

static void connect_accept(long n)
{
	together(connect_task, 2, n);
}

static const struct bench_case cases[] = {
	{ "pipe, no wait", ready, (long)&pipes },
	{ "pipe, round trip", trip, (long)&pipes },
	{ "pipe, 64 KiB writes", stream, (long)&pipes },
	{ "UDP, round trip", trip, (long)&udp },
	{ "UDP, round trip of messages", message_trip },
	{ "TCP, round trip", trip, (long)&tcp },
	{ "TCP, round trip of vectors", vector_trip },
	{ "TCP, 64 KiB writes", stream, (long)&tcp },
	{ "connect and accept", connect_accept },
};

static void start(void *arg)
{
	struct sockaddr_in bound[2];

	bench_tcp_pair(&tcp.in[0], &tcp.in[1]);
	for (int i = 0, fds[2]; i < 2; i++) {
		bench_check(!pipe(fds));
		pipes.in[i] = fds[0];
		pipes.out[!i] = fds[1];
		udp.in[i] = bench_loopback(SOCK_DGRAM, &bound[i]);
		udp.out[i] = udp.in[i];
		tcp.out[i] = tcp.in[i];
	}
	for (int i = 0; i < 2; i++)
		bench_check(!connect(udp.in[i], &bound[!i], sizeof(*bound)));
	listener = bench_loopback(SOCK_STREAM, &address);
	bench_check(!listen(listener, SOMAXCONN));
	bench_cases(cases);
}
