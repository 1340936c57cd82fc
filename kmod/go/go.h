/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GMP_GO_H
#define GMP_GO_H

#include "sched.h"

static inline int gmp_go_init(void)
{
	return 0;
}

static inline void gmp_go_exit(void)
{
}

static inline struct gmp_sched *gmp_go_create(void __user *arg, size_t size)
{
	return ERR_PTR(-ENOTTY);
}

#endif
