// SPDX-License-Identifier: MIT
/* echo, with a lasting thread at each end of each connection. */
#include <pthread.h>
#include <unistd.h>

#include "bench.h"

static pthread_barrier_t barrier;

static void *server(void *arg)
{
	char buf[ECHO_SIZE];
	int fd = *(int *)arg;
	ssize_t n;

	while ((n = read(fd, buf, sizeof(buf))) > 0)
		bench_check(write(fd, buf, n) == n);
	return NULL;
}

static void *client(void *arg)
{
	char buf[ECHO_SIZE] = {};
	int fd = *(int *)arg;

	for (;;) {
		pthread_barrier_wait(&barrier);
		for (int i = 0; i < ECHO_TRIPS; i++) {
			bench_check(write(fd, buf, sizeof(buf)) == sizeof(buf));
			bench_check(read(fd, buf, sizeof(buf)) == sizeof(buf));
		}
		pthread_barrier_wait(&barrier);
	}
	return NULL;
}

static void run(void)
{
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
}

int main(void)
{
	static int clients[ECHO_CONNECTIONS], servers[ECHO_CONNECTIONS];
	pthread_t thread;

	pthread_barrier_init(&barrier, NULL, ECHO_CONNECTIONS + 1);
	for (int i = 0; i < ECHO_CONNECTIONS; i++) {
		bench_tcp_pair(&clients[i], &servers[i]);
		bench_check(!pthread_create(&thread, NULL, server, &servers[i]));
		bench_check(!pthread_create(&thread, NULL, client, &clients[i]));
	}
	bench_throughput(run, ECHO_CONNECTIONS * ECHO_TRIPS);
}
