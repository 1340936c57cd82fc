/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The ioctls of the test modules. A module does as it is told and reports what
 * happened; the programs judge.
 */
#ifndef PROBE_H
#define PROBE_H

#include <linux/ioctl.h>

#include "race.h"

/* /proc/gmp_test_graph */

enum probe_graph {
	PROBE_P_GRAPH,
	PROBE_G_GRAPH,
	PROBE_LADDER
};

struct probe_move {
	__u32 graph, nr_rungs, how, from, to;
	__u32 word;    /* in and out */
	__u64 refused; /* in and out */
	__s64 result;  /* out */
};

static inline void probe_move(struct probe_move *m)
{
	struct gmp_graph graphs[] = { GMP_P_GRAPH, GMP_G_GRAPH, GMP_LADDER(m->nr_rungs) };

	m->result = gmp_state_move(graphs[m->graph % 3], &m->word, m->from, m->to, m->how,
				   &m->refused);
}

struct probe_race {
	__u32 id, rounds;
	struct race_tally tally; /* in and out */
	struct race race;	 /* out: the words, which are zero when the module is loaded */
};

#define PROBE_MOVE _IOWR('t', 0, struct probe_move)
#define PROBE_RACE _IOWR('t', 1, struct probe_race)

/* /proc/gmp_test_root */

/* Who submits the Gs. */
enum probe_source {
	PROBE_PROCESS,
	PROBE_SOFTIRQ,
	PROBE_HARDIRQ,
	PROBE_EVERY_CPU, /* all at once, with interrupts off */
	PROBE_FIRST_G,	 /* the first submits the rest */
	PROBE_TREE,	 /* each submits two */
};

/* What each of them does. */
enum probe_task {
	PROBE_RETURN,
	PROBE_NAP,
	PROBE_MEET_ASLEEP, /* sleeps until all have started */
	PROBE_MEET_BUSY,   /* holds its P until all have started */
	PROBE_CHAIN,	   /* is followed through runnext by others until all have started */
	PROBE_FORK_JOIN,   /* waits for a group of its own */
};

struct probe_run {
	__u32 source, task, nr_gs;
	/* out, counted in Gs */
	__u32 once;	 /* ran exactly once */
	__u32 failed;	 /* could not be submitted, or gave up waiting for the others */
	__u32 misplaced; /* not in process context on one of the root's kthreads */
	__u32 unpinned;
	__u32 pad;
	__u64 cpus; /* out: a bit for each CPU that ran one */
};

#define PROBE_RUN _IOWR('t', 2, struct probe_run)

#ifndef __KERNEL__
/* Loads the test module @name afresh and opens its file. Returns the descriptor, or -errno. */
int probe_open(const char *name);
int probe_close(const char *name, int fd);
/* Runs Gs and waits for them. If the ioctl fails, none is counted as having run. */
struct probe_run probe_run(int fd, enum probe_source source, enum probe_task task, __u32 nr_gs);
#endif

#endif
