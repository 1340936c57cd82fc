// SPDX-License-Identifier: MIT
/* The pieces of work, and of setting up, that must be the same for every contender. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"

char bench_buffers[OFFLOAD_DEPTH][READ_SIZE] __attribute__((aligned(READ_SIZE)));

/*
 * Each xorshift step needs the one before, which leaves compilers nothing to differ on.
 * Aligned, as an emulator runs a loop that crosses a page ten times slower.
 */
__attribute__((aligned(128), noinline)) void bench_compute(void)
{
	uint64_t x = 1;

	for (int i = 0; i < 100000; i++) {
		x ^= x << 13;
		x ^= x >> 7;
		x ^= x << 17;
	}
	bench_check(x);
}

void bench_block(int64_t ns)
{
	struct timespec left = { .tv_sec = ns / (1000 * MS), .tv_nsec = ns % (1000 * MS) };

	while (nanosleep(&left, &left))
		bench_check(errno == EINTR);
}

void bench_blockmix_task(void)
{
	for (int i = 0; i < BLOCKMIX_STEPS; i++) {
		bench_compute();
		bench_block(MS);
	}
}

void bench_crunch_task(void)
{
	for (int i = 0; i < CRUNCH_STEPS; i++)
		bench_compute();
}

int bench_read_file(int argc, char **argv)
{
	int fd;

	if (argc < 2 || strcmp(argv[1], "read"))
		return -1;
	fd = open(".", O_TMPFILE | O_RDWR | O_NOATIME, 0600);
	bench_check(fd >= 0);
	memset(bench_buffers, 'x', sizeof(bench_buffers));
	for (int i = 0; i < READ_BLOCKS; i++)
		bench_check(write(fd, bench_buffers[0], READ_SIZE) == READ_SIZE);
	bench_check(!fsync(fd));
	return fd;
}

int64_t bench_read_offset(long n)
{
	return n * 257 % READ_BLOCKS * READ_SIZE;
}

int bench_loopback(int type, struct sockaddr_in *in)
{
	int fd = socket(AF_INET, type, 0);
	socklen_t len = sizeof(*in);

	*in = (struct sockaddr_in){ .sin_family = AF_INET,
				    .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	bench_check(!bind(fd, in, len) && !getsockname(fd, in, &len));
	return fd;
}

void bench_tcp_pair(int *client, int *server)
{
	struct sockaddr_in in;
	int listener = bench_loopback(SOCK_STREAM, &in), on = 1;

	bench_check(!listen(listener, 1));
	*client = socket(AF_INET, SOCK_STREAM, 0);
	bench_check(!connect(*client, &in, sizeof(in)));
	*server = accept(listener, NULL, NULL);
	bench_check(!setsockopt(*client, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
	bench_check(!setsockopt(*server, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
	close(listener);
}
