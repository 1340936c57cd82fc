/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GMP_RING_H
#define GMP_RING_H

#include "sched.h"

int gmp_ring_init(void);
void gmp_ring_exit(void);
struct gmp_sched *gmp_ring_create(void __user *arg, size_t size);

#endif
