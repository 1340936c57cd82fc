/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * A P's run queue: 256 slots and runnext, without locks.
 *
 * Only the owner, the M that holds the P, adds to it. Anyone takes from the
 * head, by reading slots and then claiming them with a compare-and-swap. Thieves
 * take half, since one G would bring them straight back for more.
 *
 * Unlike Go's, this queue also lets the owner take back its newest entry. Nested
 * fork-join then runs depth first on a few warm stacks; oldest first, every
 * inner node of the tree would hold a stack at once.
 */
#ifndef GMPSCHED_RUNQ_H
#define GMPSCHED_RUNQ_H

#include <gmpsched/list.h>

#define GMP_RUNQ_SLOTS 256U

/* An entry is a G's address, with this bit set if it may be taken newest first. */
#define GMP_RUNQ_NESTED 1UL

/* Added to head to fail the claims of thieves who may have read a longer queue. */
#define GMP_RUNQ_EPOCH (1ULL << 32)

struct gmp_runq {
	__u64 head; /* low half: index of the oldest entry; high half: epoch */
	__u64 next; /* runnext. Only the owner makes it nonzero */
	__u32 tail; /* written by the owner alone */
	__u32 pad;
	__u64 slot[GMP_RUNQ_SLOTS];
};

static inline __u64 gmp_runq_entry(struct gmp_link *g, bool nested)
{
	return (unsigned long)g | (nested ? GMP_RUNQ_NESTED : 0);
}

static inline struct gmp_link *gmp_runq_g(__u64 entry)
{
	return (struct gmp_link *)(unsigned long)(entry & ~GMP_RUNQ_NESTED);
}

/* Entries in the slots: exact for the owner of a quiet queue, else an estimate. */
static inline __u32 gmp_runq_len(const struct gmp_runq *q)
{
	__u32 head = (__u32)gmp_load_acquire(&q->head);
	__s32 len = (__s32)(gmp_load(&q->tail) - head);

	if (len < 0)
		return 0;
	return (__u32)len < GMP_RUNQ_SLOTS ? (__u32)len : GMP_RUNQ_SLOTS;
}

/* Owner. How many more entries fit. Meanwhile only thieves change that, and they make room. */
static inline __u32 gmp_runq_room(const struct gmp_runq *q)
{
	/* Pairs with the claim in gmp_runq_grab(): the thief has read the slots we reuse. */
	return GMP_RUNQ_SLOTS - (q->tail - (__u32)gmp_load_acquire(&q->head));
}

/* Owner of a queue that has room. */
static inline void gmp_runq_put(struct gmp_runq *q, __u64 entry)
{
	__u32 tail = q->tail;

	gmp_store(&q->slot[tail % GMP_RUNQ_SLOTS], entry);
	/* Pairs with the load of tail in gmp_runq_grab(): a thief sees the slot and the G. */
	gmp_store_release(&q->tail, tail + 1);
}

/* Owner. Makes @entry runnext, and returns the entry that it displaced, or 0. */
static inline __u64 gmp_runq_swap_next(struct gmp_runq *q, __u64 entry)
{
	if (gmp_load(&q->next))
		return gmp_xchg(&q->next, entry);
	/* Pairs with the exchange in gmp_runq_get_next(): a thief sees the G. */
	gmp_store_release(&q->next, entry);
	return 0;
}

/* Anyone. */
static inline struct gmp_link *gmp_runq_get_next(struct gmp_runq *q)
{
	return gmp_load(&q->next) ? gmp_runq_g(gmp_xchg(&q->next, 0)) : NULL;
}

/* Anyone. Takes the oldest entry. */
static inline struct gmp_link *gmp_runq_get(struct gmp_runq *q)
{
	for (;;) {
		__u64 head = gmp_load_acquire(&q->head), entry;

		if ((__s32)(gmp_load_acquire(&q->tail) - (__u32)head) <= 0)
			return NULL;
		entry = gmp_load(&q->slot[head % GMP_RUNQ_SLOTS]);
		if (gmp_cas(&q->head, head, head + 1))
			return gmp_runq_g(entry);
	}
}

/* Owner. Takes the newest entry if it is marked GMP_RUNQ_NESTED. */
static inline struct gmp_link *gmp_runq_get_nested(struct gmp_runq *q)
{
	__u32 tail = q->tail;
	__u64 entry = q->slot[(tail - 1) % GMP_RUNQ_SLOTS];

	if (!(entry & GMP_RUNQ_NESTED) || (__u32)gmp_load(&q->head) == tail)
		return NULL;
	gmp_store(&q->tail, tail - 1);
	/* A thief has claimed by now, or will fail and then see the shorter queue. */
	if ((__u32)gmp_add64(&q->head, GMP_RUNQ_EPOCH) != tail)
		return gmp_runq_g(entry);
	gmp_store_release(&q->tail, tail);
	return NULL;
}

/* Anyone. Moves the older half of @q to the ring of slots @to, from index @at. */
static inline __u32 gmp_runq_grab(struct gmp_runq *q, __u64 *to, __u32 at)
{
	for (;;) {
		__u64 head = gmp_load_acquire(&q->head);
		__s32 len = (__s32)(gmp_load_acquire(&q->tail) - (__u32)head);
		__u32 i, n = (__u32)(len - len / 2);

		if (len <= 0)
			return 0;
		if (n > GMP_RUNQ_SLOTS / 2)
			continue; /* head moved on before we read tail */
		for (i = 0; i < n; i++)
			gmp_store(&to[(at + i) % GMP_RUNQ_SLOTS],
				  gmp_load(&q->slot[(head + i) % GMP_RUNQ_SLOTS]));
		if (gmp_cas(&q->head, head, head + n))
			return n;
	}
}

/* Owner of @q, which is empty. Steals half of @victim, and returns one G of it. */
static inline struct gmp_link *gmp_runq_steal(struct gmp_runq *q, struct gmp_runq *victim)
{
	__u32 tail = q->tail;
	__u32 i, n = gmp_runq_grab(victim, q->slot, tail);

	if (!n)
		return NULL;
	for (i = 0; i < n; i++)
		__builtin_prefetch(gmp_runq_g(q->slot[(tail + i) % GMP_RUNQ_SLOTS]), 1);
	gmp_store_release(&q->tail, tail + n - 1);
	return gmp_runq_g(q->slot[(tail + n - 1) % GMP_RUNQ_SLOTS]);
}

/* Owner. Moves the older half of a full queue to @to; nothing if it is no longer full. */
static inline void gmp_runq_spill(struct gmp_runq *q, struct gmp_fifo *to)
{
	__u64 head = gmp_load(&q->head);
	__u32 i;

	if (q->tail - (__u32)head < GMP_RUNQ_SLOTS ||
	    !gmp_cas(&q->head, head, head + GMP_RUNQ_SLOTS / 2))
		return;
	for (i = 0; i < GMP_RUNQ_SLOTS / 2; i++)
		gmp_fifo_put(to, gmp_runq_g(q->slot[(head + i) % GMP_RUNQ_SLOTS]));
}

#endif
