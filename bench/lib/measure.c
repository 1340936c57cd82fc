// SPDX-License-Identifier: MIT
/* Warming up, timing and reporting. */
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "bench.h"

#define MIN_SAMPLES 100
#define MAX_SAMPLES 65536

struct span {
	int64_t start, end;
	double cpu;
};

void bench_fail(const char *file, int line, const char *what)
{
	errx(1, "%s:%d: failed: %s", file, line, what);
}

static int64_t clock_ns(clockid_t clock)
{
	struct timespec ts;

	clock_gettime(clock, &ts);
	return ts.tv_sec * 1000 * MS + ts.tv_nsec;
}

int64_t bench_now(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

int bench_cpus(void)
{
	cpu_set_t set;

	bench_check(!sched_getaffinity(0, sizeof(set), &set));
	return CPU_COUNT(&set);
}

/* A process's clock leaves out the kthreads that work for it, so a guest counts everything. */
static double cpu_ns(void)
{
	double idle;
	FILE *file;

	if (!getenv("GMP_ACCEL"))
		return clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	file = fopen("/proc/uptime", "r");
	bench_check(file && fscanf(file, "%*f %lf", &idle) == 1);
	fclose(file);
	return (double)bench_now() * bench_cpus() - idle * 1e9;
}

/* Start a span that lasts for a share of $BENCH_SECONDS. */
static struct span span_begin(double share)
{
	const char *seconds = getenv("BENCH_SECONDS");
	struct span span = { .cpu = cpu_ns() };

	span.start = bench_now();
	span.end = span.start + share * 1e9 * (seconds ? atof(seconds) : 1);
	return span;
}

static double span_load(const struct span *span)
{
	return (cpu_ns() - span->cpu) / (bench_now() - span->start);
}

static double repeat(void (*round)(void), const struct span *span)
{
	long rounds = 0;
	int64_t now;

	do {
		round();
		rounds++;
		now = bench_now();
	} while (now < span->end);
	return (double)(now - span->start) / rounds;
}

void bench_throughput(void (*round)(void), long ops)
{
	struct span span = span_begin(0.25);
	double ns;

	repeat(round, &span);
	span = span_begin(1);
	ns = repeat(round, &span);
	printf("%f %f\n", ns / ops, span_load(&span));
}

static int compare(const void *a, const void *b)
{
	int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;

	return (x > y) - (x < y);
}

void bench_latency(int64_t (*sample)(void), int percentile)
{
	static int64_t samples[MAX_SAMPLES];
	struct span span = span_begin(0.25);
	size_t n = 0;
	double load;

	while (bench_now() < span.end)
		sample();
	span = span_begin(1);
	while (n < MIN_SAMPLES || (n < MAX_SAMPLES && bench_now() < span.end))
		samples[n++] = sample();
	load = span_load(&span);
	qsort(samples, n, sizeof(*samples), compare);
	printf("%ld %f\n", samples[(n * percentile + 99) / 100 - 1], load);
}

void bench_report(double value)
{
	printf("%f\n", value);
}
