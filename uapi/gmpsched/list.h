/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * Counted, singly linked lists of Gs: the global queue, batches on their way to
 * it, and free lists. A G is on at most one, and the caller does the locking.
 */
#ifndef GMPSCHED_LIST_H
#define GMPSCHED_LIST_H

#include <gmpsched/atomic.h>

/* The first member of a G, of either kind. */
struct gmp_link {
	struct gmp_link *next;
};

/* All zeroes is empty. @last and its link mean nothing beyond @len. */
struct gmp_list {
	struct gmp_link *first;
	struct gmp_link *last;
	unsigned long len;
};

static inline void gmp_list_push(struct gmp_list *list, struct gmp_link *g)
{
	g->next = list->first;
	list->first = g;
	if (!list->len++)
		list->last = g;
}

/* Moves all of @from to the end of @list. */
static inline void gmp_list_splice(struct gmp_list *list, struct gmp_list *from)
{
	if (!from->len)
		return;
	if (list->len)
		list->last->next = from->first;
	else
		list->first = from->first;
	list->last = from->last;
	list->len += from->len;
	from->len = 0;
}

static inline void gmp_list_append(struct gmp_list *list, struct gmp_link *g)
{
	struct gmp_list one = { g, g, 1 };

	gmp_list_splice(list, &one);
}

static inline struct gmp_link *gmp_list_pop(struct gmp_list *list)
{
	struct gmp_link *g = list->first;

	if (!list->len)
		return NULL;
	list->first = g->next;
	list->len--;
	return g;
}

/* Moves the first @n of @from, or as many as it has, to the end of @list. */
static inline void gmp_list_take(struct gmp_list *list, struct gmp_list *from, unsigned long n)
{
	struct gmp_list cut = { from->first, from->first, n };

	if (n >= from->len) {
		gmp_list_splice(list, from);
	} else if (n) {
		from->len -= n;
		while (--n)
			cut.last = cut.last->next;
		from->first = cut.last->next;
		gmp_list_splice(list, &cut);
	}
}

/*
 * A queue that another CPU filled. Following one chain of links would wait for a cache
 * miss at each G, so Gs are dealt in turn to several, whose misses overlap.
 */
#define GMP_LANES 16

/* All zeroes is empty. With fewer Gs than lanes, some lanes hold stale pointers. */
struct gmp_fifo {
	unsigned long len, taken;
	struct gmp_link *first[GMP_LANES], *last[GMP_LANES];
};

static inline void gmp_fifo_put(struct gmp_fifo *q, struct gmp_link *g)
{
	unsigned long lane = (q->taken + q->len) % GMP_LANES;

	if (q->len++ < GMP_LANES)
		q->first[lane] = g;
	else
		q->last[lane]->next = g;
	q->last[lane] = g;
}

/* @q is not empty. */
static inline struct gmp_link *gmp_fifo_get(struct gmp_fifo *q)
{
	struct gmp_link **first = &q->first[q->taken++ % GMP_LANES], *g = *first;

	if (q->len-- > GMP_LANES) {
		*first = g->next;
		__builtin_prefetch(*first, 1);
	}
	return g;
}

#endif
