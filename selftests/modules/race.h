/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Races on one state word of each graph, compiled into both a program and a
 * module since the guard is built on different atomics in each. Every racer keeps
 * its own tally, and the tallies add up only if no two ever won the same move.
 */
#ifndef RACE_H
#define RACE_H

#include <gmpsched/state.h>

#define RACE_RUNGS 9

struct race {
	__u32 p, g, rung;
	__u32 pad;
	__u64 refused;
	__u64 guarded; /* a plain counter, for whoever has the P running */
};

struct race_tally {
	__u64 acquired, released, retaken; /* the P */
	__u64 g_moves;
	__s64 climbed;
	__u64 illegal; /* moves refused as they should be */
	__u64 wrong;   /* answers that cannot be */
};

static inline int race_move(struct race *r, struct gmp_graph graph, __u32 *word, __u32 from,
			    __u32 to)
{
	return gmp_state_move(graph, word, from, to, GMP_MOVE_CONTENDED, &r->refused);
}

/* Takes the P, lends it and tries to get it back; or retakes it from whoever has lent it. */
static inline void race_p(struct race *r, __u32 id, struct race_tally *t)
{
	__u32 running = GMP_OWNED(GMP_P_RUNNING, id), lent = GMP_OWNED(GMP_P_SYSCALL, id);
	__u32 seen = gmp_load(&r->p);

	if (seen == GMP_P_DEAD)
		race_move(r, GMP_P_GRAPH, &r->p, seen, GMP_P_IDLE);
	if (GMP_STATE(seen) == GMP_P_SYSCALL)
		t->retaken += !race_move(r, GMP_P_GRAPH, &r->p, seen, GMP_P_IDLE);
	if (race_move(r, GMP_P_GRAPH, &r->p, GMP_P_IDLE, running))
		return;
	t->acquired++;
	gmp_count(&r->guarded, 1);
	t->wrong += !!race_move(r, GMP_P_GRAPH, &r->p, running, lent);
	if (race_move(r, GMP_P_GRAPH, &r->p, lent, running))
		return;
	t->wrong += !!race_move(r, GMP_P_GRAPH, &r->p, running, GMP_P_IDLE);
	t->released++;
}

/* Pushes the G one step round its life, and the ladder one rung up or down. */
static inline void race_round(struct race *r, __u32 id, __u32 round, struct race_tally *t)
{
	static const __u32 next[GMP_G_NR_STATES] = {
		[GMP_G_IDLE] = GMP_G_RUNNABLE,
		[GMP_G_RUNNABLE] = GMP_G_RUNNING,
		[GMP_G_RUNNING] = GMP_G_DEAD,
		[GMP_G_DEAD] = GMP_G_IDLE,
	};
	__u32 g = gmp_load(&r->g), rung = gmp_load(&r->rung);
	int step = !rung || (rung < RACE_RUNGS - 1 && (round + id) / 5 % 2) ? 1 : -1;

	t->g_moves += !race_move(r, GMP_G_GRAPH, &r->g, g, next[g]);
	if (!race_move(r, GMP_LADDER(RACE_RUNGS), &r->rung, rung, rung + step))
		t->climbed += step;
	if (race_move(r, GMP_LADDER(RACE_RUNGS), &r->rung, rung, rung + 2) == -EINVAL)
		t->illegal++;
	else
		t->wrong++;
	race_p(r, id, t);
}

#endif
