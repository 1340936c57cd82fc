// SPDX-License-Identifier: MIT
/*
 * Usage: kvload busy|idle SERVER
 *
 * Starts a kv server on a new database and measures it, for workloads/kv.toml and
 * connections.toml. redis-benchmark sends one command at a time, so two run at once:
 * 45 connections make nine tenths of the requests, as GETs, and 5 the rest, as SETs.
 */
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"

#define BUSY_IDLERS 5000
#define IDLERS	    10000
#define KEYS	    1000
#define BATCH	    100

struct result {
	double per_second, p50, p99;
};

static pid_t server;
static int port;

static void start_server(const char *program)
{
	int out[2];

	unlink("kv.db");
	unlink("kv.db-wal");
	unlink("kv.db-shm");
	bench_check(!pipe(out));
	server = fork();
	if (!server) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		dup2(out[1], STDOUT_FILENO);
		execl(program, program, "kv.db", "0", NULL);
		_exit(127);
	}
	close(out[1]);
	bench_check(fscanf(fdopen(out[0], "r"), "listening on 127.0.0.1:%d", &port) == 1);
}

static int dial(void)
{
	struct sockaddr_in addr = { .sin_family = AF_INET, .sin_port = htons(port) };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	addr.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	bench_check(!connect(fd, (struct sockaddr *)&addr, sizeof(addr)));
	return fd;
}

static void expect(int fd, const char *reply)
{
	char got[16];

	bench_check(recv(fd, got, strlen(reply), MSG_WAITALL) == (ssize_t)strlen(reply));
	bench_check(!memcmp(got, reply, strlen(reply)));
}

/* Every key that redis-benchmark will ask for. */
static void fill(void)
{
	FILE *out = fdopen(dial(), "w");

	fputs("MSET", out);
	for (int i = 0; i < KEYS; i++)
		fprintf(out, " key:%012d abc", i);
	bench_check(fputs("\n", out) >= 0 && !fflush(out));
	expect(fileno(out), "+OK\r\n");
}

/* Each has been served once, so it has had the memory that serving takes. */
static void add_idlers(int n)
{
	int fds[BATCH];

	for (; n > 0; n -= BATCH) {
		for (int i = 0; i < BATCH; i++) {
			fds[i] = dial();
			bench_check(write(fds[i], "GET key:000000000001\n", 21) == 21);
		}
		for (int i = 0; i < BATCH; i++)
			expect(fds[i], "$3\r\nabc\r\n");
	}
}

static long server_field(const char *file, const char *key)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", server, file);
	return bench_proc_field(path, key);
}

static long server_bytes(void)
{
	return 1024 * (server_field("smaps_rollup", "Rss:") + server_field("status", "VmPTE:"));
}

static int64_t server_cpu_ns(void)
{
	struct timespec ts;
	clockid_t clock;

	bench_check(!clock_getcpuclockid(server, &clock) && !clock_gettime(clock, &ts));
	return ts.tv_sec * 1000 * MS + ts.tv_nsec;
}

static FILE *start_clients(const char *test, int clients, long requests)
{
	char command[160];

	snprintf(command, sizeof(command),
		 "exec redis-benchmark -p %d -t %s -c %d -n %ld -r %d --csv", port, test, clients,
		 requests, KEYS);
	return popen(command, "r");
}

static struct result finish_clients(FILE *csv)
{
	struct result r;

	/* Under a heading: test, rps, then avg, min, p50, p95, p99 and max in milliseconds. */
	bench_check(fscanf(csv, "%*[^\n]\n%*[^,],\"%lf\",%*[^,],%*[^,],\"%lf\",%*[^,],\"%lf\"%*s",
			   &r.per_second, &r.p50, &r.p99) == 3);
	bench_check(!pclose(csv));
	return r;
}

static void measure_busy(void)
{
	const long writes = getenv("GMP_ACCEL") ? 500 : 5000, reads = 9 * writes;
	struct result get, set;
	FILE *setters;
	double seconds;

	add_idlers(BUSY_IDLERS);
	setters = start_clients("set", 5, writes);
	get = finish_clients(start_clients("get", 45, reads));
	set = finish_clients(setters);
	seconds = (double)reads / get.per_second;
	if (seconds < (double)writes / set.per_second)
		seconds = (double)writes / set.per_second;
	printf("%f %f %f %f %f %ld %ld\n", seconds * 1e9 / (double)(reads + writes), get.p50 * MS,
	       get.p99 * MS, set.p50 * MS, set.p99 * MS, server_field("status", "Threads:"),
	       server_bytes() / 1024);
}

static void measure_idle(void)
{
	long before = server_bytes();
	int64_t cpu;

	add_idlers(IDLERS);
	bench_block(12000 * MS); /* for spare threads to retire */
	cpu = server_cpu_ns();
	bench_block(2000 * MS);
	printf("%ld %ld %ld\n", (server_bytes() - before) / IDLERS, (server_cpu_ns() - cpu) / 2,
	       server_field("status", "Threads:"));
}

int main(int argc, char **argv)
{
	const struct rlimit files = { IDLERS + 1000, IDLERS + 1000 };

	bench_check(argc == 3 && !setrlimit(RLIMIT_NOFILE, &files));
	start_server(argv[2]);
	fill();
	if (!strcmp(argv[1], "idle"))
		measure_idle();
	else
		measure_busy();
	kill(server, SIGKILL);
	waitpid(server, NULL, 0);
}
