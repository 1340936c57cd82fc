// SPDX-License-Identifier: MIT
/* What a goroutine can ask and set about itself without entering the runtime. */
#include "go/observe.h"

void gmp_lock_thread(void)
{
	if (gmp_this_m)
		gmp_this_m->locked++;
}

void gmp_unlock_thread(void)
{
	if (gmp_this_m && gmp_this_m->locked)
		gmp_this_m->locked--;
}

int gmp_set_priority(enum gmp_priority priority)
{
	struct gmp_m *m = gmp_this_m;

	if (!m)
		return gmp_forked(m) ? -ECHILD : -EPERM;
	if ((unsigned int)priority >= GMP_NR_PRIORITIES)
		return -EINVAL;
	gmp_observe_priorities();
	m->curg->priority = priority;
	gmp_store(&m->shared->priority, priority);
	return 0;
}

enum gmp_priority gmp_get_priority(void)
{
	struct gmp_g *g = gmp_current();

	return g ? g->priority : GMP_PRIORITY_NORMAL;
}

uint64_t gmp_id(void)
{
	struct gmp_g *g = gmp_current();

	return g ? g->id : 0;
}
