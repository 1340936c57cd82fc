/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GMP_GO_H
#define GMP_GO_H

#include "sched.h"

void gmp_tick_init(void);
void gmp_tick_exit(void);
int gmp_world_init(void);
void gmp_world_exit(void);
struct gmp_sched *gmp_go_create(void __user *arg, size_t size);

#endif
