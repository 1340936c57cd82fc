// SPDX-License-Identifier: GPL-2.0
/* Where a P is: what its CPU shares with others, and the node that its memory is on. */
#include <linux/slab.h>
#include <linux/topology.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "sched.h"

/* Any context. */
void gmp_p_set_cpu(struct gmp_p *p, int cpu)
{
	u16 *place = p->shared->place;
	u16 core = cpumask_first(topology_sibling_cpumask(cpu));
	u16 cluster = gmp_cpu_cluster_id(cpu);

	WRITE_ONCE(p->cpu, cpu);
	WRITE_ONCE(place[GMP_LEVEL_CORE], core);
	WRITE_ONCE(place[GMP_LEVEL_CLUSTER], cluster == U16_MAX ? core : cluster);
	WRITE_ONCE(place[GMP_LEVEL_CACHE], gmp_cpu_cache_id(cpu));
	WRITE_ONCE(place[GMP_LEVEL_NODE], cpu_to_node(cpu));
}

/* Of the P that the middle of the page belongs to, if that P stays on one CPU. */
static int node_for(const struct gmp_sched *s, unsigned long page)
{
	size_t at = page * PAGE_SIZE + PAGE_SIZE / 2 - sizeof(*s->shared);
	size_t id = min_t(size_t, at / sizeof(s->shared->p[0]), s->nr_procs - 1);

	return s->ops->resident ? cpu_to_node(s->p[id].cpu) : NUMA_NO_NODE;
}

/* One zeroed array, as the algorithms index it, out of pages from each P's node. */
int gmp_shared_alloc(struct gmp_sched *s, size_t size)
{
	const gfp_t gfp = GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN;
	unsigned long i, n = PFN_UP(size);

	s->pages = kvcalloc(n + 1, sizeof(*s->pages), gfp);
	if (!s->pages)
		return -ENOMEM;
	for (i = 0; i < n; i++) {
		s->pages[i] = alloc_pages_node(node_for(s, i), gfp, 0);
		if (!s->pages[i])
			break;
	}
	if (i == n)
		s->shared = vmap(s->pages, n, VM_MAP, PAGE_KERNEL);
	if (s->shared)
		return 0;
	gmp_shared_free(s);
	return -ENOMEM;
}

void gmp_shared_free(struct gmp_sched *s)
{
	struct page **page;

	vunmap(s->shared);
	for (page = s->pages; *page; page++)
		put_page(*page);
	kvfree(s->pages);
}

/* Where the middle of @p's run queue really is. */
int gmp_p_memory_node(const struct gmp_p *p)
{
	return page_to_nid(vmalloc_to_page(&p->shared->runq.slot[GMP_RUNQ_SLOTS / 2]));
}
