// SPDX-License-Identifier: GPL-2.0
/*
 * Finding Gs in flight, to cancel them.
 *
 * Every G that a ring has ever used is on one list, and only holders of the ring's
 * lock move it; an M that ends a G just clears in_flight. Until the ring's first
 * cancel that list is "unindexed", so programs that never cancel pay nothing.
 * From then on a G is hashed by its user_data when it is submitted.
 *
 * A cancel is hashed by its target's user_data instead. Buckets run from newest to
 * oldest, so what follows it is exactly what was submitted before it, and however
 * late it runs it cannot hit a newer G that reuses the value.
 */
#include <linux/hash.h>
#include <linux/slab.h>

#include "ring/internal.h"

static unsigned int index_bits(const struct gmp_ring *ring)
{
	return max(ilog2(ring->entries), 1);
}

static bool is_cancel(const struct gmp_ring_g *g)
{
	return g->op == GMP_OP_CANCEL && !g->error;
}

static void move_to(struct hlist_head *list, struct gmp_ring_g *g)
{
	hlist_del_init(&g->node);
	hlist_add_head(&g->node, list);
}

/* Puts a G that is being submitted where it belongs. */
void gmp_index_move(struct gmp_ring *ring, struct gmp_ring_g *g)
{
	u64 key = is_cancel(g) ? g->args.src : g->user_data;

	lockdep_assert_held(&ring->lock);
	move_to(ring->index ? &ring->index[hash_64(key, index_bits(ring))] : &ring->unindexed, g);
}

static void list_apply(struct hlist_head *list, void (*fn)(struct gmp_ring_g *g))
{
	struct hlist_node *tmp;
	struct gmp_ring_g *g;

	hlist_for_each_entry_safe(g, tmp, list, node) {
		fn(g);
		cond_resched();
	}
}

/* Calls @fn for every G, in flight or not. */
void gmp_index_for_each(struct gmp_ring *ring, void (*fn)(struct gmp_ring_g *g))
{
	unsigned int i;

	lockdep_assert_held(&ring->lock);
	list_apply(&ring->unindexed, fn);
	for (i = 0; ring->index && i < 1U << index_bits(ring); i++)
		list_apply(&ring->index[i], fn);
}

/* @g may end meanwhile, but the ring's lock keeps it from being used again. */
void gmp_cancel(struct gmp_ring_g *g)
{
	if (!READ_ONCE(g->in_flight))
		return;
	WRITE_ONCE(g->cancelled, true);
	gmp_g_interrupt(&g->caller->ring->ks, &g->g);
}

static void index_if_in_flight(struct gmp_ring_g *g)
{
	if (READ_ONCE(g->in_flight))
		gmp_index_move(g->caller->ring, g);
}

int gmp_cancel_check(struct gmp_ring_g *g)
{
	struct gmp_ring *ring = g->caller->ring;

	if (ring->index)
		return 0;
	ring->index = kvcalloc(1U << index_bits(ring), sizeof(*ring->index),
			       GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!ring->index)
		return -ENOMEM;
	list_apply(&ring->unindexed, index_if_in_flight);
	return 0;
}

s64 gmp_cancel_step(struct gmp_ring_m *m, struct gmp_ring_g *cancel)
{
	struct gmp_ring *ring = cancel->caller->ring;
	struct hlist_node *node;
	s64 res = -ENOENT;

	if (mutex_lock_killable(&ring->lock))
		return -EINTR;
	for (node = cancel->node.next; node; cond_resched()) {
		struct gmp_ring_g *g = hlist_entry(node, struct gmp_ring_g, node);

		node = node->next;
		if (READ_ONCE(g->in_flight)) {
			if (is_cancel(g) || g->user_data != cancel->args.src)
				continue;
			gmp_cancel(g);
			res = 0;
		}
		/* No later cancel need walk past it. */
		move_to(&ring->unindexed, g);
	}
	mutex_unlock(&ring->lock);
	return res;
}
