/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * Three state graphs and the one guard that moves a word along them.
 *
 * A state word holds its state in the low byte. The rest names an owner, where
 * the graph has one, so that a compare-and-swap from "syscall, owned by M 7"
 * cannot succeed on a P that has since passed through other hands.
 */
#ifndef GMPSCHED_STATE_H
#define GMPSCHED_STATE_H

#include <gmpsched/atomic.h>

#define GMP_STATE_BITS		8
#define GMP_STATE(word)		((word) & ((1U << GMP_STATE_BITS) - 1))
#define GMP_OWNED(state, owner) ((state) | (__u32)(owner) << GMP_STATE_BITS)

struct gmp_graph {
	unsigned int nr_states;
	/* Bit t of edges[f] allows f -> t. NULL is a ladder: stay, or move one rung. */
	const __u8 *edges;
};

/*
 *	dead <-> idle <-> running <-> syscall
 *	          ^ ^                    |
 *	stopped <-' '----- retaken ------'
 *
 * An M owns a running P. A P in syscall is lent: its M is blocked, and gets it
 * back on waking unless it was retaken.
 */
enum gmp_p_status {
	GMP_P_DEAD,
	GMP_P_IDLE,
	GMP_P_RUNNING,
	GMP_P_SYSCALL,
	GMP_P_STOPPED,
	GMP_P_NR_STATES
};

static const __u8 gmp_p_edges[GMP_P_NR_STATES] = {
	[GMP_P_DEAD] = 1 << GMP_P_IDLE,
	[GMP_P_IDLE] = 1 << GMP_P_DEAD | 1 << GMP_P_RUNNING | 1 << GMP_P_STOPPED,
	[GMP_P_RUNNING] = 1 << GMP_P_IDLE | 1 << GMP_P_SYSCALL,
	[GMP_P_SYSCALL] = 1 << GMP_P_RUNNING | 1 << GMP_P_IDLE,
	[GMP_P_STOPPED] = 1 << GMP_P_IDLE,
};

/*
 *	            .---- syscall <--.
 *	            v                v
 *	idle -> runnable <------> running -> dead -> idle
 *	            ^                |
 *	            '---- waiting <--'
 *
 * A free list owns an idle G, a run queue a runnable one, an M one that is
 * running or in syscall, and whatever it waits for a waiting one.
 */
enum gmp_g_status {
	GMP_G_IDLE,
	GMP_G_RUNNABLE,
	GMP_G_RUNNING,
	GMP_G_WAITING,
	GMP_G_SYSCALL,
	GMP_G_DEAD,
	GMP_G_NR_STATES
};

static const __u8 gmp_g_edges[GMP_G_NR_STATES] = {
	[GMP_G_IDLE] = 1 << GMP_G_RUNNABLE,
	[GMP_G_RUNNABLE] = 1 << GMP_G_RUNNING,
	[GMP_G_RUNNING] = 1 << GMP_G_RUNNABLE | 1 << GMP_G_WAITING | 1 << GMP_G_SYSCALL |
			  1 << GMP_G_DEAD,
	[GMP_G_WAITING] = 1 << GMP_G_RUNNABLE,
	[GMP_G_SYSCALL] = 1 << GMP_G_RUNNING | 1 << GMP_G_RUNNABLE,
	[GMP_G_DEAD] = 1 << GMP_G_IDLE,
};

#define GMP_P_GRAPH ((struct gmp_graph){ GMP_P_NR_STATES, gmp_p_edges })
#define GMP_G_GRAPH ((struct gmp_graph){ GMP_G_NR_STATES, gmp_g_edges })

/*	P0 <-> P1 <-> ... <-> Pn	P0 is the fastest; Pk -> Pk is a keep-alive. */
#define GMP_LADDER(nr_rungs) ((struct gmp_graph){ nr_rungs, NULL })

static inline bool gmp_graph_allows(struct gmp_graph graph, __u32 from, __u32 to)
{
	if (from >= graph.nr_states || to >= graph.nr_states)
		return false;
	if (graph.edges)
		return graph.edges[from] >> to & 1;
	return from <= to + 1 && to <= from + 1;
}

enum gmp_move {
	GMP_MOVE_CONTENDED, /* others may move the word too: compare and swap */
	GMP_MOVE_OWNED,	    /* @from gives the word to the caller alone: compare and store */
};

/*
 * Moves *@word from @from to @to. Nothing else writes a state word.
 *
 * Returns 0; -EAGAIN if the word does not hold @from; or -EINVAL if the graph
 * has no such edge, which is counted in *@refused.
 */
static inline int gmp_state_move(struct gmp_graph graph, __u32 *word, __u32 from, __u32 to,
				 enum gmp_move how, __u64 *refused)
{
	if (!gmp_graph_allows(graph, GMP_STATE(from), GMP_STATE(to))) {
		gmp_add64(refused, 1);
		return -EINVAL;
	}
	if (how == GMP_MOVE_CONTENDED)
		return gmp_cas(word, from, to) ? 0 : -EAGAIN;
	/* The two pair up across moves: the word hands its object to the next owner. */
	if (gmp_load_acquire(word) != from)
		return -EAGAIN;
	gmp_store_release(word, to);
	return 0;
}

static inline const char *gmp_p_status_name(__u32 word)
{
	static const char *const names[] = { "dead", "idle", "running", "syscall", "stopped" };

	return GMP_STATE(word) < GMP_P_NR_STATES ? names[GMP_STATE(word)] : "?";
}

#endif
