// SPDX-License-Identifier: MIT
/* Warming up, timing and reporting. */
#include <err.h>
#include <pthread.h>
#include <regex.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>

#include "bench.h"

#define MIN_SAMPLES 100
#define MAX_SAMPLES 65536
#define CASE_SHARE  0.05

long bench_arg;
static int64_t untimed; /* of the current run of a case */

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
	struct rusage children;
	struct timeval theirs;
	double idle;
	FILE *file;

	if (!getenv("GMP_ACCEL")) {
		getrusage(RUSAGE_CHILDREN, &children);
		timeradd(&children.ru_utime, &children.ru_stime, &theirs);
		return clock_ns(CLOCK_PROCESS_CPUTIME_ID) + theirs.tv_sec * 1e9 +
		       theirs.tv_usec * 1e3;
	}
	file = fopen("/proc/uptime", "r");
	bench_check(file && fscanf(file, "%*f %lf", &idle) == 1);
	fclose(file);
	return (double)bench_now() * bench_cpus() - idle * 1e9;
}

/* A share of $BENCH_SECONDS, in nanoseconds. */
static double window(double share)
{
	const char *seconds = getenv("BENCH_SECONDS");

	return share * 1e9 * (seconds ? atof(seconds) : 1);
}

static struct span span_begin(double share)
{
	struct span span = { .cpu = cpu_ns() };

	span.start = bench_now();
	span.end = span.start + window(share);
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

static bool wanted(const char *name)
{
	regex_t pattern;
	bool match;

	bench_check(!regcomp(&pattern, getenv("BENCH_CASES") ?: "", REG_EXTENDED | REG_NOSUB));
	match = !regexec(&pattern, name, 0, NULL, 0);
	regfree(&pattern);
	return match;
}

struct thread {
	pthread_t handle;
	pthread_barrier_t *all_there;
	void (*task)(long id, long n);
	long id, n;
	int64_t start, end;
};

static void *thread_main(void *arg)
{
	struct thread *t = arg;

	pthread_barrier_wait(t->all_there);
	t->start = bench_now();
	t->task(t->id, t->n);
	t->end = bench_now();
	return NULL;
}

void bench_threads(void (*task)(long id, long n), int tasks, long n)
{
	int64_t called = bench_now(), first = INT64_MAX, last = 0;
	struct thread threads[tasks];
	pthread_barrier_t all_there;

	pthread_barrier_init(&all_there, NULL, tasks);
	for (int i = 0; i < tasks; i++) {
		threads[i] =
			(struct thread){ .all_there = &all_there, .task = task, .id = i, .n = n };
		bench_check(!pthread_create(&threads[i].handle, NULL, thread_main, &threads[i]));
	}
	for (int i = 0; i < tasks; i++) {
		pthread_join(threads[i].handle, NULL);
		first = MIN(first, threads[i].start);
		last = MAX(last, threads[i].end);
	}
	pthread_barrier_destroy(&all_there);
	untimed += bench_now() - called - (last - first);
}

static double time_case(const struct bench_case *c, long n)
{
	int64_t start = bench_now();

	untimed = 0;
	c->run(n);
	return bench_now() - start - untimed;
}

/*
 * Runs grow until two in a row each fill half the window, so that one stall cannot end
 * the growth; the shorter counts. A very long run is not worth repeating.
 */
void bench_case(const struct bench_case *c)
{
	const double goal = window(CASE_SHARE) / 2;
	double ns, again;
	long n = 1;

	if (!wanted(c->name))
		return;
	bench_arg = c->arg;
	ns = time_case(c, n);
	for (bool settled = false; !settled && ns < 40 * goal;) {
		if (ns < goal) {
			n = ns < goal / 8 ? n * 4 : (long)(n * 1.3 * goal / ns) + 1;
			ns = time_case(c, n);
		} else {
			again = time_case(c, n);
			ns = MIN(ns, again);
			settled = ns >= goal;
		}
	}
	printf("%s: %f\n", c->name, ns / n / (c->ops ?: 1));
}

static int compare(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

double bench_percentile(double *values, size_t n, int percentile)
{
	qsort(values, n, sizeof(*values), compare);
	return values[(n * percentile + 99) / 100 - 1];
}

void bench_latency(int64_t (*sample)(void), int percentile)
{
	static double samples[MAX_SAMPLES];
	struct span span = span_begin(0.25);
	size_t n = 0;
	double load;

	while (bench_now() < span.end)
		sample();
	span = span_begin(1);
	while (n < MIN_SAMPLES || (n < MAX_SAMPLES && bench_now() < span.end))
		samples[n++] = sample();
	load = span_load(&span);
	printf("%f %f\n", bench_percentile(samples, n, percentile), load);
}

void bench_report(double value)
{
	printf("%f\n", value);
}
