// SPDX-License-Identifier: GPL-2.0
/*
 * The pages behind struct gmp_shared, each from the node of the P that it holds.
 *
 * The algorithms index the Ps, so those pages are mapped as one array. A sparse part
 * may follow, with room for far more than a client is likely to use: its pages are made
 * one at a time, when they are first asked for.
 */
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "sched.h"

#define SHARED_GFP (GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN)

/* Of the P that the middle of the page belongs to, if that P stays on one CPU. */
static int node_for(const struct gmp_sched *s, unsigned long page)
{
	size_t at = page * PAGE_SIZE + PAGE_SIZE / 2 - sizeof(*s->shared);
	size_t id = min_t(size_t, at / sizeof(s->shared->p[0]), s->nr_procs - 1);

	return s->ops->resident ? cpu_to_node(s->p[id].cpu) : NUMA_NO_NODE;
}

/* @index is below s->nr_pages. NULL if memory is short. May sleep. */
struct page *gmp_shared_page(struct gmp_sched *s, unsigned long index)
{
	/* Pairs with the exchange below: whoever finds a page finds it zeroed. */
	struct page *new, *page = smp_load_acquire(&s->pages[index]);

	if (page)
		return page;
	new = alloc_pages_node(node_for(s, index), SHARED_GFP, 0);
	page = new ? cmpxchg(&s->pages[index], NULL, new) : NULL;
	if (page)
		put_page(new);
	return page ?: new;
}

/* Zeroed memory, of which s->shared reaches the first @size bytes. */
int gmp_shared_alloc(struct gmp_sched *s, size_t size, size_t sparse)
{
	unsigned long i = 0, n = PFN_UP(size);

	s->nr_pages = PFN_UP(size + sparse);
	s->pages = kvcalloc(s->nr_pages, sizeof(*s->pages), SHARED_GFP);
	if (!s->pages)
		return -ENOMEM;
	while (i < n && gmp_shared_page(s, i))
		i++;
	if (i == n)
		s->shared = vmap(s->pages, n, VM_MAP, PAGE_KERNEL);
	if (s->shared)
		return 0;
	gmp_shared_free(s);
	return -ENOMEM;
}

void gmp_shared_free(struct gmp_sched *s)
{
	unsigned long i;

	vunmap(s->shared);
	for (i = 0; i < s->nr_pages; i++) {
		if (s->pages[i])
			put_page(s->pages[i]);
	}
	kvfree(s->pages);
}

/* Where the middle of @p's run queue really is. */
int gmp_p_memory_node(const struct gmp_p *p)
{
	return page_to_nid(vmalloc_to_page(&p->shared->runq.slot[GMP_RUNQ_SLOTS / 2]));
}
