/* SPDX-License-Identifier: GPL-2.0 */
/* The moves of handoff.c that m.c and procs.c build on. Under the scheduler's lock. */
#ifndef GMP_HANDOFF_H
#define GMP_HANDOFF_H

#include "sched.h"

bool gmp_p_move(struct gmp_p *p, u32 from, u32 to);
void gmp_p_put_away(struct gmp_p *p);
void gmp_m_count_new(struct gmp_m *m, int change);
void gmp_m_set_state(struct gmp_m *m, enum gmp_m_state state);
void gmp_m_release(struct gmp_m *m);
void gmp_dispatch(struct gmp_sched *s, struct gmp_p *near, bool leaving);

/* Without the lock, a hint. */
struct gmp_p *gmp_p_without_spare(struct gmp_sched *s);

#endif
