/* SPDX-License-Identifier: MIT */
/*
 * Watching the scheduler without slowing it. Tracing, sanitizers, backtraces and
 * priorities all hang on one word that a switch tests; latency is measured for one G in
 * GMP_PROBE_EVERY.
 */
#ifndef GMP_OBSERVE_H
#define GMP_OBSERVE_H

#include "go/runtime.h"

#pragma GCC visibility push(hidden)

/* The library's own bits of gmp_shared.observe. */
#define GMP_OBSERVE_SANITIZE (1U << 8)
#define GMP_OBSERVE_INSPECT  (1U << 9)
#define GMP_OBSERVE_PRIORITY (1U << 10)

/* The benchmarks build a library without any of this, to find what it costs. */
#ifdef GMP_UNOBSERVED
#define GMP_OBSERVABLE false
#else
#define GMP_OBSERVABLE true
#endif

static inline uint32_t gmp_observed(void)
{
	return GMP_OBSERVABLE ? gmp_load(&gmp_rt.work.shared->observe) : 0;
}

/* From now on each switch tells the backend its G's priority. Until then that costs nothing. */
static inline void gmp_observe_priorities(void)
{
	if (!(gmp_observed() & GMP_OBSERVE_PRIORITY))
		gmp_or32(&gmp_rt.work.shared->observe, GMP_OBSERVE_PRIORITY);
}

/* @m is done with its G, as m->left says, and runs @next or nothing. */
void gmp_observe_switch(struct gmp_m *m, struct gmp_p *p, struct gmp_g *next);
void gmp_observe_steal(struct gmp_p *p);
void gmp_probe_start(struct gmp_p *p, struct gmp_g *g);

/* Before @g, which is runnable, is queued. */
static inline void gmp_observe_ready(struct gmp_p *p, struct gmp_g *g)
{
	if (GMP_OBSERVABLE && unlikely(!p || !p->until_probe--))
		gmp_probe_start(p, g);
}

/* Stack walks. Between begin and end, from outside the runtime, one caller at a time. */
bool gmp_inspect_begin(void);
int gmp_inspect(const struct gmp_g *g, uint64_t id, void **frames, int max);
void gmp_inspect_end(void);

#pragma GCC visibility pop

#endif
