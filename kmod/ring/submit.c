// SPDX-License-Identifier: GPL-2.0
/*
 * Turning entries into Gs, in the submitter's context, where its descriptors and
 * rights can be had. Nothing runs here.
 *
 * Each entry is copied once and only the copy is looked at. A chain is accepted
 * when its last entry has been read, and taken apart again if that never happens;
 * only its first G is queued, and each of the others by the one before.
 */
#include <linux/pagemap.h>
#include <linux/uaccess.h>

#include "ring/internal.h"

/* Gs are queued this many at a time, so that Ms work while a long batch is still being read. */
#define QUEUE_BATCH 64

struct submission {
	const struct gmp_sqe __user *array; /* or NULL for the mapped ring */
	u32 count;
	u32 accepted;
	u32 read;			 /* the accepted entries, and those of the open chain */
	struct gmp_ring_g *first, *last; /* the open chain */
	struct gmp_runnable ready;
};

static int read_entry(struct gmp_ring *ring, const struct submission *sub, struct gmp_sqe *sqe)
{
	if (sub->array)
		return copy_from_user_nofault(sqe, &sub->array[sub->read], sizeof(*sqe));
	*sqe = ring->sqes[(ring->sq_head + sub->read) & (ring->entries - 1)];
	barrier(); /* or the compiler could go back to the original */
	return 0;
}

static struct gmp_ring_g *g_create(struct gmp_ring *ring, const struct gmp_sqe *sqe, bool last)
{
	struct gmp_g *base = gmp_g_alloc(&ring->ks, &ring->gfree, GFP_KERNEL | __GFP_NOWARN);
	struct gmp_ring_g *g;

	if (!base)
		return NULL;
	g = gmp_ring_g_of(base);
	if (g->caller != ring->caller) {
		gmp_caller_put(g->caller);
		g->caller = ring->caller;
		g->caller->refs++;
	}
	g->g.priority = sqe->priority % GMP_NR_PRIORITIES; /* a bad one fails below */
	g->next = NULL;
	g->user_data = sqe->user_data;
	g->brief = true;
	g->armed = false;
	g->cancelled = false;
	if (last && sqe->flags & GMP_SQE_LINK) {
		g->op = GMP_OP_NOP;
		g->error = EINVAL;
	} else {
		g->error = -gmp_op_prepare(g, sqe);
	}
	g->in_flight = true;
	if (ring->index || hlist_unhashed(&g->node))
		gmp_index_move(ring, g);
	return g;
}

static void chain_abandon(struct gmp_ring *ring, struct submission *sub)
{
	while (sub->first) {
		struct gmp_ring_g *g = sub->first;

		sub->first = g->next;
		g->in_flight = false;
		gmp_op_release(g, false);
		gmp_g_free(&ring->ks, &ring->gfree, &g->g);
		cond_resched();
	}
}

static int take_entry(struct gmp_ring *ring, struct submission *sub)
{
	struct gmp_ring_g *g;
	struct gmp_sqe sqe;
	bool last;

	if (read_entry(ring, sub, &sqe))
		return -EFAULT;
	last = sub->read + 1 == sub->count;
	g = g_create(ring, &sqe, last);
	if (!g)
		return -ENOMEM;
	sub->read++;
	if (sub->first)
		sub->last->next = g;
	else
		sub->first = g;
	sub->last = g;

	if (last || !(sqe.flags & GMP_SQE_LINK)) {
		gmp_g_move(&ring->ks, &sub->first->g, GMP_G_IDLE, GMP_G_RUNNABLE);
		gmp_list_append(&sub->ready.at[sub->first->g.priority], &sub->first->g.link);
		sub->first = NULL;
		sub->accepted = sub->read;
	}
	return 0;
}

/* Carries on from sub->accepted. On an error, sub->read is the entry that met it. */
static int submit(struct gmp_ring *ring, struct submission *sub)
{
	u32 start = sub->accepted;
	int room, err;

	lockdep_assert_held(&ring->lock);
	if (ring->closed)
		return -ESHUTDOWN;
	if (!ring->mappings)
		return -ENXIO;
	room = gmp_cq_room(ring);
	if (room < 0)
		return room;
	err = gmp_caller_update(ring);

	for (sub->read = start; !err && sub->read < sub->count;) {
		err = room-- ? take_entry(ring, sub) : -EAGAIN;
		if (!(sub->read % QUEUE_BATCH)) {
			gmp_g_submit(&ring->ks, &sub->ready);
			cond_resched();
		}
	}
	chain_abandon(ring, sub);
	ring->accepted += sub->accepted - start;
	gmp_g_submit(&ring->ks, &sub->ready);
	return err;
}

long gmp_submit_mapped(struct gmp_ring *ring)
{
	struct submission sub = {};
	int err;

	mutex_lock(&ring->lock);
	/* Pairs with the program's store of sq_tail, after it has filled the entries. */
	sub.count = smp_load_acquire(&ring->indices->sq_tail) - ring->sq_head;
	err = sub.count > ring->entries ? -EINVAL : submit(ring, &sub);
	ring->sq_head += sub.accepted;
	/* Pairs with the program's load of sq_head, before it reuses the entries. */
	smp_store_release(&ring->indices->sq_head, ring->sq_head);
	mutex_unlock(&ring->lock);
	return sub.accepted ?: (long)err;
}

/* With no lock held, makes the rest of the array readable, or at least its next entry. */
static bool fault_in_rest(const struct gmp_ring *ring, const struct submission *sub)
{
	size_t size = min(sub->count - sub->read, ring->entries) * sizeof(*sub->array);
	const char __user *next = (const char __user *)&sub->array[sub->read];

	return size - fault_in_readable(next, size) >= sizeof(*sub->array);
}

long gmp_submit_direct(struct gmp_ring *ring, const struct gmp_ring_batch *batch)
{
	struct submission sub = { .array = u64_to_user_ptr(batch->sqes), .count = batch->count };
	int err;

	if (batch->flags || batch->count > INT_MAX)
		return -EINVAL;
	if (!sub.array)
		return sub.count ? -EFAULT : 0;
	for (;;) {
		mutex_lock(&ring->lock);
		err = submit(ring, &sub);
		mutex_unlock(&ring->lock);
		if (err != -EFAULT || !fault_in_rest(ring, &sub))
			break;
		if (signal_pending(current)) {
			err = -ERESTARTNOINTR;
			break;
		}
	}
	return sub.accepted ?: (long)err;
}
