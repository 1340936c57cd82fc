/* SPDX-License-Identifier: MIT */
/* Seeing what the runtime is doing. Nothing here stops it. Include <gmpuser.h>. */
#ifndef GMPUSER_DEBUG_H
#define GMPUSER_DEBUG_H

#include <gmpuser/go.h>

#ifdef __cplusplus
extern "C" {
#endif

struct gmp_info {
	uint64_t id;
	const char *state; /* "runnable", "running", or what it waits for */
	void (*fn)(void *arg);
	const void *creator; /* where the call that started it returns to, or NULL */
	uint64_t age_s;
	char name[GMP_NAME_MAX];
};

/* Calls @visit, unless it is NULL, for each goroutine. Returns how many there were. */
long gmp_each(void (*visit)(const struct gmp_info *info, void *arg), void *arg);

/* Prints the same, with a backtrace of the caller and of each that is not on a thread. */
long gmp_dump(FILE *out);

#define GMP_STATS_BUCKETS 32

struct gmp_stats {
	unsigned int procs, idle_procs, threads, spinning;
	uint64_t runqueue; /* the global one */
	uint64_t goroutines;
	/*
	 * From runnable to running, for one in 61. Bucket i counts waits of less than
	 * 2^(i + 1) ns that fit no earlier one; the last has no bound.
	 */
	uint64_t latency[GMP_STATS_BUCKETS];
	uint64_t latency_sum_ns;
	uint64_t reserved[8];
};

struct gmp_p_stats {
	const char *status;
	unsigned int runq;
	uint64_t completed, steals, handoffs, preempts;
	int64_t busy_ns, idle_ns;
	uint64_t reserved[4];
};

/* Fills in *@stats, and @procs for up to @max_procs Ps. Either may be NULL. */
int gmp_read_stats(struct gmp_stats *stats, struct gmp_p_stats *procs, unsigned int max_procs);

#ifdef __cplusplus
}
#endif

#endif
