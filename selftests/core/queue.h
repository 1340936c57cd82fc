/* SPDX-License-Identifier: GPL-2.0 */
/* <gmpsched/work.h> on its own: a scheduler's queues with no scheduler, and numbered Gs. */
#ifndef QUEUE_H
#define QUEUE_H

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "testlib.h"

struct gmp_lock {
	pthread_mutex_t mutex;
};

#define gmp_lock(l)   pthread_mutex_lock(&(l)->mutex)
#define gmp_unlock(l) pthread_mutex_unlock(&(l)->mutex)
#define gmp_relax()   __atomic_signal_fence(__ATOMIC_SEQ_CST)

#include <gmpsched/work.h>

#define NR_GS 200000
#define NONE  (-1)

struct g {
	struct gmp_link link;
	__u32 taken;
};

/* Each test is a process, and so starts with these zeroed. */
static struct g gs[NR_GS];
static struct gmp_work work = { .lock = { PTHREAD_MUTEX_INITIALIZER } };

static inline int id_of(const struct gmp_link *g)
{
	return g ? (int)((const struct g *)g - gs) : NONE;
}

static inline __u64 entry_of(int id, bool nested)
{
	return gmp_runq_entry(&gs[id].link, nested);
}

/* Returns the Ps. Their indices are about to wrap around. */
static inline struct gmp_p_shared *work_init(unsigned int nr_procs)
{
	size_t size = sizeof(*work.shared) + nr_procs * sizeof(work.shared->p[0]);

	work.shared = memset(aligned_alloc(GMP_CACHE_LINE, size), 0, size);
	work.nr_procs = nr_procs;
	work.shared->nr_live = nr_procs;
	for (unsigned int i = 0; i < nr_procs; i++) {
		work.shared->p[i].runq.head = -100ULL - i;
		work.shared->p[i].runq.tail = -100U - i;
	}
	return work.shared->p;
}

static inline void put_global(int first, int count)
{
	struct gmp_list batch = {};

	for (int id = first; id < first + count; id++)
		gmp_list_append(&batch, &gs[id].link);
	gmp_work_put_global(&work, &batch, GMP_PRIORITY_NORMAL);
}

#endif
