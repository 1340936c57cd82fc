// SPDX-License-Identifier: MIT
/* echo: round trips on loopback connections, with a goroutine at each end. */
#include "goroutines.h"

static int clients[ECHO_CONNECTIONS], servers[ECHO_CONNECTIONS];
static struct gmp_wg wg;

static void server(void *arg)
{
	char buf[ECHO_SIZE];
	int fd = *(int *)arg;
	ssize_t n;

	while ((n = gmp_read(fd, buf, sizeof(buf), GMP_FOREVER)) > 0)
		bench_check(gmp_write(fd, buf, n, GMP_FOREVER) == n);
}

static void client(void *arg)
{
	char buf[ECHO_SIZE] = {};
	int fd = *(int *)arg;

	for (int i = 0; i < ECHO_TRIPS; i++) {
		bench_check(gmp_write(fd, buf, sizeof(buf), GMP_FOREVER) == sizeof(buf));
		bench_check(gmp_read(fd, buf, sizeof(buf), GMP_FOREVER) == sizeof(buf));
	}
	gmp_wg_done(&wg);
}

static void run(void)
{
	gmp_wg_add(&wg, ECHO_CONNECTIONS);
	for (int i = 0; i < ECHO_CONNECTIONS; i++)
		go(client, &clients[i]);
	gmp_wg_wait(&wg);
}

static void start(void *arg)
{
	for (int i = 0; i < ECHO_CONNECTIONS; i++) {
		bench_tcp_pair(&clients[i], &servers[i]);
		go(server, &servers[i]);
	}
	bench_throughput(run, ECHO_CONNECTIONS * ECHO_TRIPS);
	for (int i = 0; i < ECHO_CONNECTIONS; i++)
		gmp_close(clients[i]);
}
