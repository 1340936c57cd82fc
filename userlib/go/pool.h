/* SPDX-License-Identifier: MIT */
/* Memory for Gs and stacks: each P's caches, in front of the central pools of pool.c. */
#ifndef GMP_POOL_H
#define GMP_POOL_H

#include "go/runtime.h"

#pragma GCC visibility push(hidden)

/* A cache that reaches twice its batch gives one batch back. */
#define GMP_STACK_BATCH 16UL
#define GMP_IDLE_STACKS 2UL

/* A free G was probably last used on another CPU, so fetch it this many allocations early. */
#define GMP_G_LEAD 8

unsigned int gmp_pool_get_gs(unsigned int order, struct gmp_g **to, unsigned int n);
void gmp_pool_put_gs(unsigned int order, struct gmp_g *const *from, unsigned int n);
void gmp_pool_get_stacks(unsigned int order, struct gmp_list *to, unsigned long n);
void gmp_pool_put_stacks(unsigned int order, struct gmp_list *from, unsigned long n);

/* For the keeper: gives unused stacks back to the system. Returns when to call again. */
int64_t gmp_pools_trim(void);
void gmp_pools_each_g(void (*visit)(const struct gmp_g *g, void *arg), void *arg);
void gmp_pools_free(void);

/* The order that holds @size bytes, or -EINVAL. */
int gmp_stack_order(size_t size);
size_t gmp_slot_size(unsigned int order);

static inline bool gmp_p_caches(const struct gmp_p *p, unsigned int order)
{
	return likely(p && order == gmp_rt.stack_order);
}

/* An idle G, with a stack's worth of address space set aside for it; or NULL. */
static inline struct gmp_g *gmp_g_alloc(struct gmp_p *p, unsigned int order)
{
	struct gmp_g *one;

	if (!gmp_p_caches(p, order))
		return gmp_pool_get_gs(order, &one, 1) ? one : NULL;
	if (unlikely(p->nr_gfree <= GMP_G_LEAD)) {
		if (!p->nr_gfree)
			p->nr_gfree = gmp_pool_get_gs(order, p->gfree, GMP_G_BATCH);
		return p->nr_gfree ? p->gfree[--p->nr_gfree] : NULL;
	}
	gmp_prefetch(p->gfree[p->nr_gfree - 1 - GMP_G_LEAD]);
	return p->gfree[--p->nr_gfree];
}

static inline void gmp_g_free(struct gmp_p *p, struct gmp_g *g)
{
	if (!gmp_p_caches(p, g->order)) {
		gmp_pool_put_gs(g->order, (struct gmp_g *[]){ g }, 1);
		return;
	}
	p->gfree[p->nr_gfree++] = g;
	if (unlikely(p->nr_gfree == 2 * GMP_G_BATCH)) {
		p->nr_gfree = GMP_G_BATCH;
		gmp_pool_put_gs(g->order, &p->gfree[GMP_G_BATCH], GMP_G_BATCH);
	}
}

static inline struct gmp_stack *gmp_stack_alloc(struct gmp_p *p, unsigned int order)
{
	struct gmp_list one = {};
	struct gmp_list *from = gmp_p_caches(p, order) ? &p->stacks : &one;

	if (unlikely(!from->len))
		gmp_pool_get_stacks(order, from, from == &one ? 1 : GMP_STACK_BATCH);
	return (struct gmp_stack *)gmp_list_pop(from);
}

static inline void gmp_stack_free(struct gmp_p *p, struct gmp_stack *stack)
{
	struct gmp_list one = {};
	struct gmp_list *to = gmp_p_caches(p, stack->order) ? &p->stacks : &one;

	gmp_list_push(to, &stack->link);
	if (unlikely(to == &one || to->len >= 2 * GMP_STACK_BATCH))
		gmp_pool_put_stacks(stack->order, to, GMP_STACK_BATCH);
}

/* The keeper trims only the pool, so a P that goes idle keeps no more than a few. */
static inline void gmp_stacks_shed(struct gmp_p *p)
{
	if (p && p->stacks.len > GMP_IDLE_STACKS)
		gmp_pool_put_stacks(gmp_rt.stack_order, &p->stacks,
				    p->stacks.len - GMP_IDLE_STACKS);
}

#pragma GCC visibility pop

#endif
