/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GMP_RING_H
#define GMP_RING_H

#include "sched.h"

static inline int gmp_ring_init(void)
{
	return 0;
}

static inline void gmp_ring_exit(void)
{
}

static inline struct gmp_sched *gmp_ring_create(void __user *arg, size_t size)
{
	return ERR_PTR(-ENOTTY);
}

#endif
