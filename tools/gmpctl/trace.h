/* SPDX-License-Identifier: MIT */
/*
 * gmpctl trace works in two phases, so as to disturb what it watches as little as
 * it can. While recording, record.c only copies pages out of a tracefs instance.
 * Afterwards decode.c puts their events in order, and timeline.c draws them.
 */
#ifndef GMPCTL_TRACE_H
#define GMPCTL_TRACE_H

#include <gmpsched/trace.h>

#include "target.h"

/* The tracepoints that are recorded; the comments name the fields beside sched, p and m. */
enum kind {
	EV_P_STATUS, /* from, to */
	EV_M_STATE,  /* from, to; no p */
	EV_HANDOFF,
	EV_PREEMPT,
	EV_BLOCK, /* cause, nr */
	EV_UNBLOCK,
	EV_STEAL,  /* count; no m */
	EV_PSTATE, /* cpu, to, error; none of the three */
	EV_BATCH,  /* record: it is decoded as an event for each */
	NR_KINDS
};

extern const char *const kind_names[NR_KINDS];

struct event {
	enum kind kind;
	int64_t ns; /* CLOCK_MONOTONIC */
	uint64_t sched, p, m, from, to, cause, nr, count, cpu, error;
	struct gmp_trace_record record;
};

struct pages {
	char *data;
	size_t len, size;
	int fd;
};

struct recording {
	struct tracefs_instance *instance;
	char *formats[NR_KINDS];
	struct pages *cpus;
	int nr_cpus;
	size_t page_size;
	size_t room; /* bytes that may yet be kept */
	int64_t start, end;
	uint64_t lost;
};

/* What is known of a scheduler, beside its events. */
struct subject {
	json_int_t id;
	json_t *sched; /* with "ps" and "ms" as they were at the start, if it is that old */
	struct symbols *symbols; /* or NULL */
	struct lanes *lanes;
};

/* record.c */
void record_start(struct recording *r, size_t buffer, size_t limit);
void record_collect(struct recording *r);
void record_stop(struct recording *r);
/* The instance of a gmpctl that is gone, or NULL. */
char *record_find_stale(void);

/* decode.c */
struct decoder *decode_open(const struct recording *r);
void decode_each(const struct decoder *d, void (*visit)(const struct event *e));

/* subjects.c */
void subjects_add(json_t *sched);
void subjects_name_stayers(void);
struct subject *subject_find(json_int_t id);
void subjects_each(void (*visit)(struct subject *s));

/* timeline.c: returns how many events it used. */
size_t timeline_write(FILE *out, const struct recording *r, const json_t *ladders);

#endif
