// SPDX-License-Identifier: MIT
/*
 * Linked into a benchmark with the counted library, this takes the place of the
 * sanitizer and of bench_throughput(). For the library and then the module it prints
 *
 *	SIDE WRITERS ATOMICS LOCKS MOVES [WRITES ATOMICS MOVES WRITERS ADDRESS PC]...
 *
 * with counts for one operation, and last the lines that moved, most written first.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../modules/count.h"
#include "bench.h"
#include "go/runtime.h"

#define ROUNDS 2
#define RARE   0.01 /* writes to a line, for each operation */

static thread_local unsigned int id;
static unsigned int threads;

/* Threads that hold no P are one writer between them. */
static __always_inline void count_access(enum count_kind kind, const void *at, void *pc)
{
	const struct gmp_m *m = gmp_this_m;
	const uint32_t p = m && m->shared ? gmp_load(&m->shared->p) : 0;

	if (!id)
		id = count_add(&threads) + 1;
	count(&counts, kind, p, id, at, pc);
}

#define ATOMIC_RMW(bits, name, builtin, kind)                                             \
	__u##bits __tsan_atomic##bits##_##name(__u##bits *at, __u##bits value, int order) \
	{                                                                                 \
		note(kind, at);                                                           \
		return builtin(at, value, __ATOMIC_SEQ_CST);                              \
	}

/* Only the runtime's locks exchange with acquire order. */
#define ATOMICS(bits)                                                                             \
	__u##bits __tsan_atomic##bits##_load(__u##bits *at, int order)                            \
	{                                                                                         \
		return __atomic_load_n(at, __ATOMIC_ACQUIRE);                                     \
	}                                                                                         \
	void __tsan_atomic##bits##_store(__u##bits *at, __u##bits value, int order)               \
	{                                                                                         \
		note(COUNT_WRITE, at);                                                            \
		__atomic_store_n(at, value, __ATOMIC_RELEASE);                                    \
	}                                                                                         \
	int __tsan_atomic##bits##_compare_exchange_strong(__u##bits *at, __u##bits *old,          \
							  __u##bits value, int order, int failed) \
	{                                                                                         \
		note(COUNT_ATOMIC, at);                                                           \
		return __atomic_compare_exchange_n(at, old, value, false, __ATOMIC_SEQ_CST,       \
						   __ATOMIC_SEQ_CST);                             \
	}                                                                                         \
	ATOMIC_RMW(bits, exchange, __atomic_exchange_n,                                           \
		   order == __ATOMIC_ACQUIRE ? COUNT_LOCK : COUNT_ATOMIC)                         \
	ATOMIC_RMW(bits, fetch_add, __atomic_fetch_add, COUNT_ATOMIC)                             \
	ATOMIC_RMW(bits, fetch_or, __atomic_fetch_or, COUNT_ATOMIC)                               \
	ATOMIC_RMW(bits, fetch_and, __atomic_fetch_and, COUNT_ATOMIC)

ATOMICS(8)
ATOMICS(16)
ATOMICS(32)
ATOMICS(64)

/* A full fence costs what an atomic on the thread's own line does. */
void __tsan_atomic_thread_fence(int order)
{
	static thread_local char own __attribute__((aligned(64)));

	if (order == __ATOMIC_SEQ_CST)
		note(COUNT_ATOMIC, &own);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
}

void __tsan_atomic_signal_fence(int order)
{
}

static int hotter(const void *a, const void *b)
{
	const struct count_line *x = a, *y = b;

	return (x->writes < y->writes) - (x->writes > y->writes);
}

static void report(const char *side, const struct counts *c, double ops)
{
	double totals[COUNT_KINDS] = {}, moves = 0;
	static struct count_line hot[COUNT_LINES];
	int writers = 0, nr_hot = 0;

	bench_check(!c->lost);
	for (int i = 0; i < COUNT_WRITERS; i++) {
		for (int kind = 0; kind < COUNT_KINDS; kind++)
			totals[kind] += c->by_writer[i][kind];
	}
	/* Those with a hundredth of the writes or more. */
	for (int i = 0; i < COUNT_WRITERS; i++)
		writers += c->by_writer[i][COUNT_WRITE] > totals[COUNT_WRITE] / 100;
	for (const struct count_line *line = c->lines; line < c->lines + COUNT_LINES; line++) {
		moves += line->moves;
		if (line->moves && line->writes >= RARE * ops)
			hot[nr_hot++] = *line;
	}
	qsort(hot, nr_hot, sizeof(*hot), hotter);
	printf("%s %d %f %f %f", side, writers, totals[COUNT_ATOMIC] / ops,
	       totals[COUNT_LOCK] / ops, moves / ops);
	for (const struct count_line *line = hot; line < hot + nr_hot; line++)
		printf(" %f %f %f %d %llx %llx", line->writes / ops, line->atomics / ops,
		       line->moves / ops, __builtin_popcountll(line->writers), line->address,
		       line->pc);
	putchar('\n');
}

void __wrap_bench_throughput(void (*round)(void), long ops)
{
	const int module_fd = open("/proc/gmp_count", O_RDWR);
	static struct counts module;

	bench_check(module_fd >= 0);
	round();
	bench_check(write(module_fd, "", 1) == 1);
	__atomic_store_n(&counts.on, 1, __ATOMIC_RELAXED);
	for (int i = 0; i < ROUNDS; i++)
		round();
	__atomic_store_n(&counts.on, 0, __ATOMIC_RELAXED);
	bench_check(read(module_fd, &module, sizeof(module)) == sizeof(module));
	report("library", &counts, ROUNDS * ops);
	report("module", &module, ROUNDS * ops);
}
