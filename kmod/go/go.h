/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GMP_GO_H
#define GMP_GO_H

#include "sched.h"

void gmp_tick_init(void);
void gmp_tick_exit(void);
u64 gmp_go_slice(struct gmp_sched *s);
int gmp_go_set_slice(struct gmp_sched *s, u64 ns);
struct gmp_sched *gmp_go_create(void __user *arg, size_t size);

#endif
