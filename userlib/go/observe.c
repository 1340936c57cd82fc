// SPDX-License-Identifier: MIT
#include <execinfo.h>
#include <linux/membarrier.h>

#include "arch/context.h"
#include "go/observe.h"

/* When each G that is being timed became runnable; gmp_g.probe is an index. */
static int64_t probes[UINT8_MAX + 1];

/* The G whose stack is being walked. It must not be resumed meanwhile. */
static const struct gmp_g *inspected;

void gmp_probe_start(struct gmp_p *p, struct gmp_g *g)
{
	static uint32_t without_p;
	uint8_t probe;

	if (p)
		p->until_probe = GMP_PROBE_EVERY - 1;
	else if (gmp_add32(&without_p, 1) % GMP_PROBE_EVERY)
		return;
	/* Skip it if the slot is taken: evicting would lose just the slow ones. */
	probe = (uint8_t)((uintptr_t)g / sizeof(*g) % UINT8_MAX + 1);
	if (!gmp_load(&probes[probe]) && gmp_cas(&probes[probe], 0, gmp_now()))
		g->probe = probe;
}

static void probe_end(struct gmp_p *p, struct gmp_g *g)
{
	if (p)
		gmp_latency_add(p->shared, gmp_now() - probes[g->probe]);
	gmp_store(&probes[g->probe], 0);
	g->probe = 0;
}

static struct gmp_trace_record *trace_reserve(struct gmp_p *p, uint8_t what)
{
	struct gmp_trace *trace = gmp_go_traces(gmp_rt.work.shared, gmp_rt.opts.procs) + p->id;
	struct gmp_trace_record *record;

	if (trace->len == GMP_TRACE_RECORDS)
		gmp_rt.backend->flush();
	record = &trace->record[trace->len++];
	*record = (struct gmp_trace_record){ .at = gmp_now(), .what = what };
	return record;
}

static void trace_switch(struct gmp_m *m, struct gmp_p *p, struct gmp_g *next)
{
	struct gmp_trace_record *record = trace_reserve(p, GMP_TRACE_SWITCH);

	if (m->left == GMP_LEFT_WAITING)
		record->left = m->left_g->reason;
	else if (m->left != GMP_LEFT_NOTHING)
		record->left = m->left == GMP_LEFT_DEAD ? GMP_WHY_EXIT : GMP_WHY_YIELD;
	if (next) {
		const char *name = gmp_task_name(next);

		record->id = next->id;
		record->fn = (uintptr_t)gmp_task_fn(next);
		for (size_t i = 0; i < sizeof(record->name) && name[i]; i++)
			record->name[i] = name[i];
	}
}

void gmp_observe_steal(struct gmp_p *p)
{
	if (gmp_observed() & GMP_OBSERVE_TRACE)
		trace_reserve(p, GMP_TRACE_STEAL)->id = gmp_runq_len(&p->shared->runq) + 1;
}

void gmp_observe_switch(struct gmp_m *m, struct gmp_p *p, struct gmp_g *next)
{
	uint32_t observe = gmp_observed();

	if (next && next->probe)
		probe_end(p, next);
	if (next && observe & GMP_OBSERVE_INSPECT) {
		/* Pairs with gmp_inspect(): it sees that @next runs, or we see it looking. */
		gmp_fence();
		for (unsigned int round = 0; gmp_load_acquire(&inspected) == next;)
			gmp_backoff(&round);
	}
	if (observe & GMP_OBSERVE_PRIORITY)
		gmp_store(&m->shared->priority, next ? next->priority : GMP_PRIORITY_NORMAL);
	if (p && observe & GMP_OBSERVE_TRACE)
		trace_switch(m, p, next);
	if (observe & GMP_OBSERVE_SANITIZE)
		gmp_sanitize_switch(m, next);
}

bool gmp_inspect_begin(void)
{
	void *unused;

	backtrace(&unused, 1); /* its first call loads the unwinder */
	gmp_or32(&gmp_rt.work.shared->observe, GMP_OBSERVE_INSPECT);
	/* An M marks a G running and then tests the word, with no fence but this between. */
	return !gmp_sys(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) &&
	       !gmp_sys(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}

void gmp_inspect_end(void)
{
	gmp_and32(&gmp_rt.work.shared->observe, ~GMP_OBSERVE_INSPECT);
}

/* The return addresses on the stack of goroutine @id; none unless it is switched out. */
int gmp_inspect(const struct gmp_g *g, uint64_t id, void **frames, int max)
{
	struct gmp_m *m = gmp_enter();
	uint32_t status;
	int n = 0;

	gmp_store(&inspected, g);
	gmp_fence();
	status = gmp_load_acquire(&g->status);
	if ((status == GMP_G_WAITING || status == GMP_G_RUNNABLE) && g->started && g->id == id)
		n = gmp_ctx_backtrace(frames, max, g->sp, backtrace);
	gmp_store_release(&inspected, NULL);
	gmp_leave(m);
	return n;
}
