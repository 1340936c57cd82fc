// SPDX-License-Identifier: MIT
/* What each netlink attribute is called in JSON, in text and in the metrics. */
#include <gmpsched/pstate.h>
#include <gmpsched/shared.h>

#include "gmpctl.h"

/* A metric whose name ends in _total is a counter, and one in _seconds is scaled from ns. */
const struct field fields[GMP_NR_ATTRS] = {
	[GMP_A_TIME_NS] = { "time_ns", FIELD_U64, NULL, NULL },
	[GMP_A_SCHED] = { "id", FIELD_U64, NULL, NULL },
	[GMP_A_KIND] = { "kind", FIELD_STRING, NULL, NULL },
	[GMP_A_PID] = { "pid", FIELD_U32, NULL, NULL },
	[GMP_A_UID] = { "uid", FIELD_U32, NULL, NULL },
	[GMP_A_COMM] = { "comm", FIELD_STRING, NULL, NULL },
	[GMP_A_AGE_NS] = { "age_ns", FIELD_U64, "age_seconds", "Time since it was made." },
	[GMP_A_PROCS] = { "procs", FIELD_U32, "procs", "Ps in use." },
	[GMP_A_MAX_PROCS] = { "maxprocs", FIELD_U32, "max_procs", "Ps that it has room for." },
	[GMP_A_IDLE_PROCS] = { "idleprocs", FIELD_U32, "idle_procs", "Ps with no M." },
	[GMP_A_THREADS] = { "threads", FIELD_U32, "threads", "Ms." },
	[GMP_A_MAX_THREADS] = { "maxthreads", FIELD_U32, "max_threads", "The cap on Ms." },
	[GMP_A_IDLE_THREADS] = { "idlethreads", FIELD_U32, "idle_threads", "Ms with no G." },
	[GMP_A_READY_THREADS] = { "readythreads", FIELD_U32, "ready_threads",
				  "Ms that have a G and wait for a P." },
	[GMP_A_SPINNING] = { "spinning", FIELD_U32, "spinning_threads", "Ms looking for work." },
	[GMP_A_RUNQUEUE] = { "runqueue", FIELD_U64, "global_queue_length",
			     "Gs on the global queue." },
	[GMP_A_REFUSED] = { "refused", FIELD_U64, "refused_transitions_total",
			    "State changes that no graph allows." },
	[GMP_A_CAPPED] = { "capped", FIELD_U64, "capped_total",
			   "Times that work had a P and no M could be made." },
	[GMP_A_SNAPSHOT] = { "snapshot", FIELD_U64, "policy_snapshot", "Its policy's number." },
	[GMP_A_LATENCY] = { "latency", FIELD_HISTOGRAM, "latency_seconds",
			    "Wait from runnable to running, for one G in 61." },
	[GMP_A_LATENCY_SUM_NS] = { "latency_sum_ns", FIELD_U64, NULL, NULL },

	[GMP_A_P] = { "p", FIELD_U32, NULL, NULL },
	[GMP_A_CPU] = { "cpu", FIELD_U32, NULL, NULL },
	[GMP_A_P_STATUS] = { "status", FIELD_STRING, NULL, NULL },
	[GMP_A_RUNG] = { "rung", FIELD_U32, NULL, NULL },
	[GMP_A_RUNQ] = { "runq", FIELD_U32, "p_queue_length", "Gs on the P's own queue." },
	[GMP_A_SWITCHES] = { "switches", FIELD_U64, "p_switches_total", "Gs started or resumed." },
	[GMP_A_COMPLETED] = { "completed", FIELD_U64, "p_completed_total", "Gs that have ended." },
	[GMP_A_STEALS] = { "steals", FIELD_U64, "p_steals_total", "Steals from other Ps." },
	[GMP_A_HANDOFFS] = { "handoffs", FIELD_U64, "p_handoffs_total",
			     "Times that the P was taken from a blocked M." },
	[GMP_A_PREEMPTS] = { "preempts", FIELD_U64, "p_preemptions_total",
			     "Goroutines stopped at the end of a slice." },
	[GMP_A_BUSY_NS] = { "busy_ns", FIELD_U64, "p_busy_seconds_total", "Time spent running." },
	[GMP_A_IDLE_NS] = { "idle_ns", FIELD_U64, "p_idle_seconds_total",
			    "Time spent idle, or lent by a blocked M." },

	[GMP_A_M] = { "m", FIELD_U32, NULL, NULL },
	[GMP_A_TID] = { "tid", FIELD_U32, NULL, NULL },
	[GMP_A_M_STATE] = { "state", FIELD_STRING, NULL, NULL },

	[GMP_A_CPUS] = { "cpus", FIELD_STRING, NULL, NULL },
	[GMP_A_LADDER] = { "ladder", FIELD_LADDER, NULL, NULL },
	[GMP_A_REQUEST] = { "request", FIELD_U32, NULL, NULL },
	[GMP_A_SLOWEST] = { "slowest", FIELD_U32, NULL, NULL },
	[GMP_A_FROM_RUNG] = { "from", FIELD_U32, NULL, NULL },
	[GMP_A_KHZ] = { "khz", FIELD_U32, NULL, NULL },
	[GMP_A_REASON] = { "reason", FIELD_STRING, NULL, NULL },
	[GMP_A_ERROR] = { "errno", FIELD_U32, NULL, NULL },

	[GMP_A_FLOOR] = { "floor", FIELD_U32, NULL, NULL },
	[GMP_A_THERMAL_ZONE] = { "thermal_zone", FIELD_STRING, NULL, NULL },

	[GMP_A_POLICY] = { "policy", FIELD_POLICY, NULL, NULL },
	[GMP_A_PROCS_RECORD] = { "inputs", FIELD_PROCS_RECORD, NULL, NULL },
	[GMP_A_PSTATE_RECORD] = { "inputs", FIELD_PSTATE_RECORD, NULL, NULL },
};

/* A program can put anything in its counters, and JSON's integers are signed. */
static json_t *counter(uint64_t value)
{
	return json_integer(value > INT64_MAX ? INT64_MAX : (json_int_t)value);
}

static json_t *histogram_value(const uint64_t *buckets)
{
	json_t *array = json_array();

	for (int i = 0; i < GMP_LATENCY_BUCKETS; i++)
		json_array_append_new(array, counter(buckets[i]));
	return array;
}

static json_t *ladder_value(const struct gmp_pstate_info *l)
{
	const struct gmp_pstate_counts *c = &l->counts;
	json_t *rungs = json_array();

	for (size_t i = 0; i < l->nr_rungs && i < ARRAY_SIZE(l->rungs); i++)
		json_array_append_new(rungs, json_pack("{si so so}", "khz", l->rungs[i].khz,
						       "time_ns", counter(l->rungs[i].time_ns),
						       "entries", counter(l->rungs[i].entries)));
	/* clang-format off */
	return json_pack("{si ss si si ss s[ii] s[ii] si si si so* s{so so so so so so} so}",
		"cpu", l->first_cpu,
		"hook", l->hook == GMP_PSTATE_GOVERNOR ? "governor" : "floor",
		"rung", l->rung,
		"target", l->target,
		"reason", gmp_pstate_reason_name(l->reason),
		"limits", l->limits.fastest, l->limits.slowest,
		"request", l->request.fastest, l->request.slowest,
		"heatcap", l->heat_cap,
		"util", l->util,
		"backlog", l->backlog,
		"temp", l->temp == GMP_PSTATE_NO_TEMP ? NULL : json_integer(l->temp),
		"steps",
			"up", counter(c->up),
			"down", counter(c->down),
			"kept", counter(c->kept),
			"forced", counter(c->forced),
			"refused", counter(c->refused),
			"failed", counter(c->failed),
		"rungs", rungs);
	/* clang-format on */
}

json_t *field_value(const struct field *field, const void *data, size_t len)
{
	/* Attributes need not be aligned, and a structure may have grown. */
	union {
		struct gmp_pstate_info ladder;
		struct gmp_policy policy;
		struct gmp_procs_record procs;
		struct gmp_pstate_record pstate;
		uint64_t buckets[GMP_LATENCY_BUCKETS];
		uint64_t u64;
		uint32_t u32;
	} copy = {};

	memcpy(&copy, data, len < sizeof(copy) ? len : sizeof(copy));
	switch (field->type) {
	case FIELD_U32:
		return counter(copy.u32);
	case FIELD_U64:
		return counter(copy.u64);
	case FIELD_HISTOGRAM:
		return histogram_value(copy.buckets);
	case FIELD_LADDER:
		return ladder_value(&copy.ladder);
	case FIELD_POLICY:
		return policy_json(&copy.policy);
	case FIELD_PROCS_RECORD:
		return procs_record_json(&copy.procs);
	case FIELD_PSTATE_RECORD:
		return pstate_record_json(&copy.pstate);
	default:
		return text_json(data, len);
	}
}
