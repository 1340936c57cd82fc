/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tracepoints. Each names its scheduler by the id in the stat file; none carries
 * a kernel address. docs/operations.md lists them.
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM gmpsched

#if !defined(GMP_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define GMP_TRACE_H

#include <linux/tracepoint.h>

#include <gmpsched/trace.h>

#include "pstate/notifier.h"
#include "sched.h"

void gmp_trace_init(void);
u32 gmp_trace_id(const void *object);

/* clang-format off */

#define gmp_show_p_status(status) \
	__print_symbolic(status, { 0, "dead" }, { 1, "idle" }, { 2, "running" }, \
			 { 3, "syscall" }, { 4, "stopped" })

#define gmp_show_m_state(state) \
	__print_symbolic(state, { 0, "new" }, { 1, "busy" }, { 2, "spare" }, { 3, "ready" })

#define gmp_show_g_status(status) \
	__print_symbolic(status, { 0, "idle" }, { 1, "runnable" }, { 2, "running" }, \
			 { 3, "waiting" }, { 4, "syscall" }, { 5, "dead" })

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
		  __print_symbolic(__entry->cause, { 0, "syscall" }, { 1, "fault" },
				   { 2, "kernel" }),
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

/* Kernel Gs. @g is a keyed hash of a G's address, so a later G may have the same. */
TRACE_EVENT(gmp_g_status,
	TP_PROTO(const struct gmp_sched *s, const void *g, u32 from, u32 to),
	TP_ARGS(s, g, from, to),
	TP_STRUCT__entry(
		__field(u64, sched)
		__field(u32, g)
		__field(u8, from)
		__field(u8, to)
	),
	TP_fast_assign(
		__entry->sched = s->id;
		__entry->g = gmp_trace_id(g);
		__entry->from = from;
		__entry->to = to;
	),
	TP_printk("sched=%llu g=%08x from=%s to=%s", __entry->sched, __entry->g,
		  gmp_show_g_status(__entry->from), gmp_show_g_status(__entry->to))
);

/* A step begins. @name is the operation or the function, and @tag a ring's user_data. */
TRACE_EVENT(gmp_g_run,
	TP_PROTO(const struct gmp_m *m, const void *g, const char *name, u64 tag),
	TP_ARGS(m, g, name, tag),
	TP_STRUCT__entry(
		__field(u64, sched)
		__field(u64, tag)
		__field(u32, p)
		__field(u32, m)
		__field(u32, g)
		__array(char, name, GMP_TRACE_NAME)
	),
	TP_fast_assign(
		__entry->sched = m->sched->id;
		__entry->tag = tag;
		__entry->p = m->p->id;
		__entry->m = m->id;
		__entry->g = gmp_trace_id(g);
		strscpy_pad(__entry->name, name, GMP_TRACE_NAME);
	),
	TP_printk("sched=%llu p=%u m=%u g=%08x tag=%#llx name=%s", __entry->sched, __entry->p,
		  __entry->m, __entry->g, __entry->tag, __entry->name)
);

/* The step has returned an enum gmp_step. */
TRACE_EVENT(gmp_g_stop,
	TP_PROTO(const struct gmp_m *m, u32 step),
	TP_ARGS(m, step),
	TP_STRUCT__entry(
		__field(u64, sched)
		__field(u32, m)
		__field(u32, step)
	),
	TP_fast_assign(
		__entry->sched = m->sched->id;
		__entry->m = m->id;
		__entry->step = step;
	),
	TP_printk("sched=%llu m=%u step=%s", __entry->sched, __entry->m,
		  __print_symbolic(__entry->step, { 0, "exit" }, { 1, "yield" }, { 2, "wait" }))
);

/* What gmp_goroutine, gmp_g_run and gmp_g_stop say, for less: see batch.h. */
TRACE_EVENT(gmp_batch,
	TP_PROTO(const struct gmp_m *m, const void *records, unsigned int len),
	TP_ARGS(m, records, len),
	TP_STRUCT__entry(
		__field(u64, sched)
		__field(u32, p)
		__field(u32, m)
		__dynamic_array(u8, records, len)
	),
	TP_fast_assign(
		__entry->sched = m->sched->id;
		__entry->p = m->p->id;
		__entry->m = m->id;
		memcpy(__get_dynamic_array(records), records, len);
	),
	TP_printk("sched=%llu p=%u m=%u bytes=%u", __entry->sched, __entry->p, __entry->m,
		  __get_dynamic_array_len(records))
);

/* A step or jump, once the driver has answered. @cpu is the policy's first that is online. */
TRACE_EVENT(gmp_pstate,
	TP_PROTO(const struct gmp_pstate_step *step),
	TP_ARGS(step),
	TP_STRUCT__entry(
		__field(u32, cpu)
		__field(u32, khz)
		__field(int, error)
		__field(u8, from)
		__field(u8, to)
		__field(u8, reason)
	),
	TP_fast_assign(
		__entry->cpu = cpumask_first(step->cpus);
		__entry->khz = step->to_khz;
		__entry->error = step->err;
		__entry->from = step->from;
		__entry->to = step->to;
		__entry->reason = step->reason;
	),
	TP_printk("cpu=%u from=P%u to=P%u khz=%u reason=%s error=%d", __entry->cpu, __entry->from,
		  __entry->to, __entry->khz,
		  __print_symbolic(__entry->reason, { 0, "rest" }, { 1, "load" }, { 2, "backlog" },
				   { 3, "request" }, { 4, "heat" }, { 5, "limit" },
				   { 6, "plugin" }),
		  __entry->error)
);

/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
