// SPDX-License-Identifier: MIT
/* The scheduler's counters: for the program, and on standard error for GMP_DEBUG=schedtrace. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "go/runtime.h"

static_assert(GMP_STATS_BUCKETS == GMP_LATENCY_BUCKETS, "the histogram is copied as it is");

#define MAX_PERIOD_MS 86400000

static struct {
	int64_t period; /* 0: off */
	int64_t next;
	bool detail;
} schedtrace;

static int64_t started_at;

static void read_p(const struct gmp_p *p, struct gmp_p_stats *out)
{
	const struct gmp_p_shared *ps = p->shared;
	int64_t now = gmp_now(), busy = (int64_t)gmp_p_busy_ns(ps, (uint64_t)now);

	*out = (struct gmp_p_stats){
		.status = gmp_p_status_name(gmp_load(&ps->status)),
		.runq = gmp_runq_len(&ps->runq) + !!gmp_load(&ps->runq.next),
		.completed = gmp_load(&ps->completed),
		.steals = gmp_load(&ps->steals),
		.handoffs = gmp_load(&ps->handoffs),
		.preempts = gmp_load(&ps->preempts),
		.busy_ns = busy,
		.idle_ns = now - started_at > busy ? now - started_at - busy : 0,
	};
}

static void read_sched(struct gmp_stats *out)
{
	const struct gmp_shared *sh = gmp_rt.work.shared;

	*out = (struct gmp_stats){
		.procs = gmp_load(&sh->nr_live),
		.threads = gmp_threads_count(),
		.spinning = gmp_load(&sh->nr_spinning),
		.runqueue = gmp_load(&sh->global_len),
		.goroutines = gmp_live_count(),
	};
	for (const struct gmp_p_shared *ps = sh->p; ps < sh->p + gmp_rt.work.nr_procs; ps++) {
		out->idle_procs += gmp_load(&ps->status) == GMP_P_IDLE;
		out->latency_sum_ns += gmp_load(&ps->latency_sum);
		for (int i = 0; i < GMP_LATENCY_BUCKETS; i++)
			out->latency[i] += gmp_load(&ps->latency[i]);
	}
}

int gmp_read_stats(struct gmp_stats *stats, struct gmp_p_stats *procs, unsigned int max_procs)
{
	int err = gmp_visit();

	if (err)
		return err;
	if (stats)
		read_sched(stats);
	for (unsigned int i = 0; procs && i < max_procs && i < gmp_rt.work.nr_procs; i++)
		read_p(&gmp_procs[i], &procs[i]);
	gmp_unvisit();
	return 0;
}

static int debug_setting(char *setting)
{
	char *key = strsep(&setting, "="), *end = NULL;
	long value = setting ? strtol(setting, &end, 10) : -1;
	bool is_period = !strcmp(key, "schedtrace");

	if (!end || end == setting || value < 0 || (*end && !(is_period && !strcmp(end, "ms"))))
		return -EINVAL;
	if (is_period && value <= MAX_PERIOD_MS)
		schedtrace.period = value * NSEC_PER_MSEC;
	else if (!strcmp(key, "scheddetail") && value <= 1)
		schedtrace.detail = value;
	else
		return -EINVAL;
	return 0;
}

int gmp_stats_start(void)
{
	char word[256], list[sizeof(word)], *rest = list, *setting;
	size_t len = 0;

	gmp_config_word("GMP_DEBUG", word, sizeof(word));
	for (const char *c = word; *c; c++)
		if (*c != ' ')
			list[len++] = *c;
	list[len] = '\0';

	started_at = gmp_now();
	schedtrace = (typeof(schedtrace)){ .next = started_at };
	while ((setting = strsep(&rest, ","))) {
		if (*setting && debug_setting(setting)) {
			gmp_warn(
				"GMP_DEBUG is \"%s\"; it takes schedtrace=MILLISECONDS,scheddetail=1",
				word);
			return -EINVAL;
		}
	}
	return 0;
}

static void print_schedtrace(int64_t now)
{
	struct gmp_p_stats p;
	struct gmp_stats s;

	read_sched(&s);
	dprintf(STDERR_FILENO,
		"SCHED %" PRId64
		"ms: backend=%s procs=%u idleprocs=%u threads=%u spinning=%u runqueue=%" PRIu64
		" goroutines=%" PRIu64 "\n",
		(int64_t)((now - started_at) / NSEC_PER_MSEC), gmp_rt.backend->name, s.procs,
		s.idle_procs, s.threads, s.spinning, s.runqueue, s.goroutines);
	for (unsigned int i = 0; schedtrace.detail && i < s.procs; i++) {
		read_p(&gmp_procs[i], &p);
		dprintf(STDERR_FILENO,
			"P%u status=%s runq=%u completed=%" PRIu64 " steals=%" PRIu64
			" handoffs=%" PRIu64 " preempts=%" PRIu64 " busy_ms=%lld\n",
			i, p.status, p.runq, p.completed, p.steals, p.handoffs, p.preempts,
			p.busy_ns / NSEC_PER_MSEC);
	}
}

/* For the keeper. Returns when to call again. */
int64_t gmp_schedtrace(void)
{
	int64_t now = gmp_now();

	if (!schedtrace.period)
		return GMP_FOREVER;
	if (now >= schedtrace.next) {
		print_schedtrace(now);
		schedtrace.next = now + schedtrace.period - (now - started_at) % schedtrace.period;
	}
	return schedtrace.next;
}
