/* SPDX-License-Identifier: MIT */
/*
 * What the C and C++ benchmark programs share; go/main.go is its twin. A program
 * warms up, measures for about $BENCH_SECONDS, and prints one line for bench/run:
 * its figure, and how many CPUs were busy meanwhile. Or it is a table of cases,
 * each measured briefly and printed on a line of its own.
 */
#ifndef BENCH_H
#define BENCH_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define US 1000L
#define MS 1000000L

/* The size of each workload's round, the same for every program that runs it. */
enum {
	OFFLOAD_DEPTH = 256,
	OFFLOAD_OPS = 20000,
	READ_SIZE = 4096,
	READ_BLOCKS = 1024,
	SPAWN_TASKS = 100000,
	TREE_FANOUT = 10,
	TREE_DEPTH = 5,
	TREE_TASKS = 111111,
	YIELD_TASKS = 100,
	YIELD_TURNS = 1000,
	PINGPONG_TRIPS = 20000,
	QUEUE_PAIRS = 4,
	QUEUE_CAPACITY = 128,
	QUEUE_ITEMS = 25000, /* from each sender */
	BLOCKMIX_TASKS = 64,
	BLOCKMIX_STEPS = 20,
	CRUNCH_TASKS = 8,
	CRUNCH_STEPS = 200,
	BUSY_PER_CPU = 2,
	ECHO_CONNECTIONS = 64,
	ECHO_TRIPS = 50,
	ECHO_SIZE = 64,
	PARKED_TASKS = 25000,
	QUEUED_OPS = 16384,
	TIMERS = 1000000,
	CROWD = 8, /* the tasks of a contended case */
};

/* A benchmark that went wrong has no figure. */
#define bench_check(ok) ((ok) ? (void)0 : bench_fail(__FILE__, __LINE__, #ok))
[[noreturn]] void bench_fail(const char *file, int line, const char *what);

/* Repeat a round of @ops operations, and report nanoseconds for each. */
void bench_throughput(void (*round)(void), long ops);
/* Take at least 100 samples, in nanoseconds, and report a percentile. */
void bench_latency(int64_t (*sample)(void), int percentile);
/* Sorts the values. */
double bench_percentile(double *values, size_t n, int percentile);
/* Report a figure that is not a time. */
void bench_report(double value);

struct bench_case {
	const char *name;
	void (*run)(long n); /* does it n times */
	long arg;	     /* in bench_arg meanwhile */
	long ops;	     /* how many operations each time is, if more than one */
};

extern long bench_arg;

/* Report nanoseconds for an operation, unless the name fails to match $BENCH_CASES. */
void bench_case(const struct bench_case *c);
#define bench_cases(table)                                                       \
	do {                                                                     \
		for (size_t i_ = 0; i_ < sizeof(table) / sizeof(*(table)); i_++) \
			bench_case(&(table)[i_]);                                \
	} while (0)

/*
 * Run task(0, n) to task(tasks - 1, n) at once, a new thread for each, and wait for them.
 * Making and ending the threads is no part of a case's time.
 */
void bench_threads(void (*task)(long id, long n), int tasks, long n);

int64_t bench_now(void);
int bench_cpus(void);
/* A fixed amount of arithmetic, about 0.2 ms of it. */
void bench_compute(void);
/* nanosleep(), which no runtime knows about. */
void bench_block(int64_t ns);
/* All that one task of those workloads does. */
void bench_blockmix_task(void);
void bench_crunch_task(void);

/* With "read" as its argument, a cached file of READ_BLOCKS blocks; else -1. */
int bench_read_file(int argc, char **argv);
/* Where the nth read comes from, and where each of OFFLOAD_DEPTH slots puts it. */
int64_t bench_read_offset(long n);
extern char bench_buffers[OFFLOAD_DEPTH][READ_SIZE];

/* The nth timer is due between one and two hours from now, in no order. */
static inline int64_t bench_timer_delay(long n)
{
	return (3600000 + n * 1000003 % 3600000) * MS;
}

/* A socket of this type, bound to a free loopback port, which it stores. */
struct sockaddr_in;
int bench_loopback(int type, struct sockaddr_in *in);
/* The two ends of a loopback TCP connection, without Nagle's delay. */
void bench_tcp_pair(int *client, int *server);

/* This process's resident memory, with its page tables. */
long bench_resident_bytes(void);
/* The machine's free memory, once it has stopped changing. Needs root. */
long bench_free_bytes(void);
/* The number after @key in a file of /proc, or -1. */
long bench_proc_field(const char *path, const char *key);

#ifdef __cplusplus
}
#endif
#endif
