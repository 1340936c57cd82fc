/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * How goroutines, which the module never sees, get into its tracepoints.
 *
 * While GMP_OBSERVE_TRACE is set, the M that holds a P adds a record to that P's
 * buffer at each switch. The module empties it at each tick, when the M lets go
 * of the P, and on GMP_GO_FLUSH; always on that M's CPU, and at a tick only if the
 * M is in a G, so the two need no atomics.
 */
#ifndef GMPSCHED_TRACE_H
#define GMPSCHED_TRACE_H

#include <gmpsched/shared.h>

/* Why a goroutine is not running. Append only. */
enum gmp_reason {
	GMP_WHY_NONE,
	GMP_WHY_SLEEP,
	GMP_WHY_PARK,
	GMP_WHY_JOIN,
	GMP_WHY_CHAN_SEND,
	GMP_WHY_CHAN_RECV,
	GMP_WHY_SELECT,
	GMP_WHY_WAIT_GROUP,
	GMP_WHY_MUTEX,
	GMP_WHY_RWLOCK,
	GMP_WHY_COND,
	GMP_WHY_SEMAPHORE,
	GMP_WHY_ONCE,
	GMP_WHY_IO,
	GMP_WHY_YIELD,
	GMP_WHY_EXIT,
	GMP_NR_REASONS
};

static const char gmp_reason_names[GMP_NR_REASONS][16] = {
	[GMP_WHY_NONE] = "running",	   [GMP_WHY_SLEEP] = "sleep",
	[GMP_WHY_PARK] = "park",	   [GMP_WHY_JOIN] = "join",
	[GMP_WHY_CHAN_SEND] = "chan send", [GMP_WHY_CHAN_RECV] = "chan receive",
	[GMP_WHY_SELECT] = "select",	   [GMP_WHY_WAIT_GROUP] = "wait group",
	[GMP_WHY_MUTEX] = "mutex",	   [GMP_WHY_RWLOCK] = "read-write lock",
	[GMP_WHY_COND] = "condition",	   [GMP_WHY_SEMAPHORE] = "semaphore",
	[GMP_WHY_ONCE] = "once",	   [GMP_WHY_IO] = "descriptor",
	[GMP_WHY_YIELD] = "yield",	   [GMP_WHY_EXIT] = "exit",
};

static inline const char *gmp_reason_name(unsigned int reason)
{
	return reason < GMP_NR_REASONS ? gmp_reason_names[reason] : "?";
}

enum gmp_trace_what {
	GMP_TRACE_SWITCH,
	GMP_TRACE_STEAL,
	/* The module's own, for a step of a kernel G. */
	GMP_TRACE_RUN,	/* id is its tag */
	GMP_TRACE_STOP, /* left is what it returned, as in the tracepoint gmp_g_stop */
};

#define GMP_TRACE_NAME 48

struct gmp_trace_record {
	__s64 at; /* CLOCK_MONOTONIC */
	__u64 id; /* the goroutine that now runs, or 0; for a steal, how many were taken */
	__u64 fn;
	__u32 what; /* enum gmp_trace_what */
	__u32 left; /* enum gmp_reason: why the one before it stopped; NONE if there was none */
	char name[GMP_TRACE_NAME];
};

/* The gmp_batch tracepoint has records end to end, each cut off after its name. */
#define GMP_BATCH_BYTES 984 /* four such events fill a page */

static inline unsigned int gmp_trace_record_size(const struct gmp_trace_record *record)
{
	unsigned int len = 0;

	while (record->name[len])
		len++;
	return sizeof(*record) - GMP_TRACE_NAME + (len / 8 + 1) * 8;
}

#define GMP_TRACE_RECORDS 128

struct gmp_trace {
	__u64 len;
	struct gmp_trace_record record[GMP_TRACE_RECORDS];
} __aligned(GMP_CACHE_LINE);

#endif
