/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tracepoints. Each names its scheduler by the id in the stat file; none carries
 * a kernel address. docs/observability.md lists them.
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM gmpsched

#if !defined(GMP_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define GMP_TRACE_H

#include <linux/tracepoint.h>

#include <gmpsched/trace.h>

#include "sched.h"

/* clang-format off */

#define gmp_show_p_status(status) \
	__print_symbolic(status, { 0, "dead" }, { 1, "idle" }, { 2, "running" }, \
			 { 3, "syscall" }, { 4, "stopped" })

#define gmp_show_m_state(state) \
	__print_symbolic(state, { 0, "new" }, { 1, "busy" }, { 2, "spare" }, { 3, "ready" })

TRACE_EVENT(gmp_p_status,
	TP_PROTO(const struct gmp_p *p, u32 from, u32 to),
	TP_ARGS(p, from, to),
	TP_STRUCT__entry(
		__field(u64, sched)
		__field(u32, p)
		__field(u32, m)
		__field(u8, from)
		__field(u8, to)
	),
	TP_fast_assign(
		__entry->sched = p->sched->id;
		__entry->p = p->id;
		__entry->m = (to | from) >> GMP_STATE_BITS;
		__entry->from = GMP_STATE(from);
		__entry->to = GMP_STATE(to);
	),
	TP_printk("sched=%llu p=%u m=%u from=%s to=%s", __entry->sched, __entry->p, __entry->m,
		  gmp_show_p_status(__entry->from), gmp_show_p_status(__entry->to))
);

TRACE_EVENT(gmp_m_state,
	TP_PROTO(const struct gmp_m *m, u32 from, u32 to),
	TP_ARGS(m, from, to),
	TP_STRUCT__entry(
		__field(u64, sched)
		__field(u32, m)
		__field(pid_t, tid)
		__field(u8, from)
		__field(u8, to)
	),
	TP_fast_assign(
		__entry->sched = m->sched->id;
		__entry->m = m->id;
		__entry->tid = m->task->pid;
		__entry->from = from;
		__entry->to = to;
	),
	TP_printk("sched=%llu m=%u tid=%d from=%s to=%s", __entry->sched, __entry->m, __entry->tid,
		  gmp_show_m_state(__entry->from), gmp_show_m_state(__entry->to))
);

DECLARE_EVENT_CLASS(gmp_p_and_m,
	TP_PROTO(const struct gmp_p *p, u32 m),
	TP_ARGS(p, m),
	TP_STRUCT__entry(
		__field(u64, sched)
		__field(u32, p)
		__field(u32, m)
	),
	TP_fast_assign(
		__entry->sched = p->sched->id;
		__entry->p = p->id;
		__entry->m = m;
	),
	TP_printk("sched=%llu p=%u m=%u", __entry->sched, __entry->p, __entry->m)
);

/* The P is retaken from the blocked M. */
DEFINE_EVENT(gmp_p_and_m, gmp_handoff, TP_PROTO(const struct gmp_p *p, u32 m), TP_ARGS(p, m));

/* The M parks with a goroutine that has used up its slice. */
DEFINE_EVENT(gmp_p_and_m, gmp_preempt, TP_PROTO(const struct gmp_p *p, u32 m), TP_ARGS(p, m));

/* The M has gone to sleep in a G. @nr is the system call, or -1. */
TRACE_EVENT(gmp_block,
	TP_PROTO(const struct gmp_m *m, bool kernel, int nr),
	TP_ARGS(m, kernel, nr),
	TP_STRUCT__entry(
		__field(u64, sched)
		__field(u32, p)
		__field(u32, m)
		__field(int, nr)
		__field(u8, cause)
	),
	TP_fast_assign(
		__entry->sched = m->sched->id;
		__entry->p = m->p->id;
		__entry->m = m->id;
		__entry->nr = nr;
		__entry->cause = kernel ? 2 : nr < 0;
	),
	TP_printk("sched=%llu p=%u m=%u cause=%s nr=%d", __entry->sched, __entry->p, __entry->m,
		  __print_symbolic(__entry->cause, { 0, "syscall" }, { 1, "fault" }, { 2, "kernel" }),
		  __entry->nr)
);

/* The M that had blocked runs again, with or without the P. */
DEFINE_EVENT(gmp_p_and_m, gmp_unblock, TP_PROTO(const struct gmp_p *p, u32 m), TP_ARGS(p, m));

/* @at is CLOCK_MONOTONIC: a program's steals are reported late. */
TRACE_EVENT(gmp_steal,
	TP_PROTO(const struct gmp_p *p, s64 at, u32 count),
	TP_ARGS(p, at, count),
	TP_STRUCT__entry(
		__field(u64, sched)
		__field(s64, at)
		__field(u32, p)
		__field(u32, count)
	),
	TP_fast_assign(
		__entry->sched = p->sched->id;
		__entry->at = at;
		__entry->p = p->id;
		__entry->count = count;
	),
	TP_printk("sched=%llu p=%u at=%lld count=%u", __entry->sched, __entry->p, __entry->at,
		  __entry->count)
);

/* A switch of goroutine, in the program's own words: see struct gmp_trace_record. */
TRACE_EVENT(gmp_goroutine,
	TP_PROTO(const struct gmp_m *m, const struct gmp_trace_record *record),
	TP_ARGS(m, record),
	TP_STRUCT__entry(
		__field(u64, sched)
		__field(s64, at)
		__field(u64, id)
		__field(u64, fn)
		__field(u32, p)
		__field(u32, m)
		__array(char, left, sizeof(gmp_reason_names[0]))
		__array(char, name, GMP_TRACE_NAME)
	),
	TP_fast_assign(
		__entry->sched = m->sched->id;
		__entry->at = record->at;
		__entry->id = record->id;
		__entry->fn = record->fn;
		__entry->p = m->p->id;
		__entry->m = m->id;
		memcpy(__entry->left, gmp_reason_names[record->left], sizeof(__entry->left));
		memcpy(__entry->name, record->name, GMP_TRACE_NAME);
	),
	TP_printk("sched=%llu p=%u m=%u at=%lld left=%s id=%llu fn=%#llx name=%s", __entry->sched,
		  __entry->p, __entry->m, __entry->at, __entry->left, __entry->id, __entry->fn,
		  __entry->name)
);

/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
