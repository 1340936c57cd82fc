// SPDX-License-Identifier: GPL-2.0
/* From a program's trace records to our tracepoints. <gmpsched/trace.h> has the protocol. */
#include <linux/nospec.h>

#include "batch.h"
#include "go/client.h"
#include "trace.h"

static DEFINE_PER_CPU(struct gmp_batch, batches);

/* The name goes to terminals as it is, so it keeps no control character, C0 or C1. */
static void tame_name(char *name)
{
	u8 *c;

	name[GMP_TRACE_NAME - 1] = '\0';
	for (c = name; *c; c++) {
		if (*c == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0)
			memset(c, '?', 2);
		else if (*c < ' ' || *c == 0x7f)
			*c = '?';
	}
}

/* Empties the buffer of the P that @m holds. On @m's CPU, with interrupts off. */
void gmp_records_flush(struct gmp_m *m)
{
	bool batched = trace_gmp_batch_enabled();
	bool wanted = batched || trace_gmp_goroutine_enabled() || trace_gmp_steal_enabled();
	struct gmp_batch *batch = this_cpu_ptr(&batches);
	struct gmp_sched *s = m->sched;
	struct gmp_p *p = gmp_m_holds(m);
	struct gmp_trace *trace;
	unsigned int i, len;

	if (!p)
		return;
	if (wanted && !(READ_ONCE(s->shared->observe) & GMP_OBSERVE_TRACE))
		gmp_or32(&s->shared->observe, GMP_OBSERVE_TRACE);
	else if (!wanted && READ_ONCE(s->shared->observe) & GMP_OBSERVE_TRACE)
		gmp_and32(&s->shared->observe, ~GMP_OBSERVE_TRACE);

	trace = gmp_go_traces(s->shared, s->nr_procs) + p->id;
	len = min_t(u64, READ_ONCE(trace->len), GMP_TRACE_RECORDS);
	for (i = 0; wanted && i < len; i++) {
		struct gmp_trace_record record = trace->record[i];

		barrier(); /* from here on, only our copy */
		if (record.what == GMP_TRACE_STEAL) {
			trace_gmp_steal(p, record.at, record.id);
		} else if (record.what == GMP_TRACE_SWITCH && record.left < GMP_NR_REASONS) {
			record.left = array_index_nospec(record.left, GMP_NR_REASONS);
			tame_name(record.name);
			trace_gmp_goroutine(m, &record);
			if (batched)
				gmp_batch_add(batch, m, &record);
		}
	}
	if (len) {
		gmp_batch_flush(batch, m);
		WRITE_ONCE(trace->len, 0);
	}
}
