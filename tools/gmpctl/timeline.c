// SPDX-License-Identifier: MIT
/*
 * Events to Chrome trace JSON. Each scheduler is a "process", with a track for each
 * P and for each M that blocks. A slice is written when it ends.
 *
 * An event says which G an M now runs, or which M holds a P; a P's track shows the
 * G of whoever holds it. So a G that is preempted or blocks carries on later, on
 * whichever P its M is given, without an event of its own.
 *
 * Jansson quotes the names. The rest is printed, as there may be millions of slices.
 */
#include <gmpsched/state.h>

#include "trace.h"

#define M_SPARE 2 /* as in the tracepoint gmp_m_state */

/* Above any P's or M's number. */
#define MAX_LANES (1U << 22)

#define NOBODY UINT32_MAX

/* A P or an M. */
struct lane {
	int track;     /* 0 until it has a slice */
	int64_t since; /* when the open slice began, or 0 */
	uint32_t peer; /* the M that owns the P, or the P that the M owns */

	bool lent; /* a P whose M is blocked */

	bool switched; /* an M that is in some event about Gs */
	char *name;    /* of the M's G, quoted; or NULL */
	const char *id_key;
	uint64_t id;
	char cause[48]; /* why the M last blocked */
};

struct lanes {
	int process; /* 0 until it has a track */
	struct lane *p, *m;
	size_t nr_ps, nr_ms;
};

static struct {
	FILE *out;
	int64_t start, now;
	int last_number;
	int pstate_process;
	const json_t *ladders;
	size_t used;
} tl;

static struct lane *lane_at(struct lane **lanes, size_t *len, uint64_t i)
{
	i %= MAX_LANES;
	if (i >= *len) {
		*lanes = must(reallocarray(*lanes, 2 * i + 1, sizeof(**lanes)));
		while (*len <= 2 * i)
			(*lanes)[(*len)++] = (struct lane){ .peer = NOBODY };
	}
	return &(*lanes)[i];
}

/* Good until a higher one is asked for. */
static struct lane *p_lane(struct subject *s, uint64_t p)
{
	return lane_at(&s->lanes->p, &s->lanes->nr_ps, p);
}

static struct lane *m_lane(struct subject *s, uint64_t m)
{
	return lane_at(&s->lanes->m, &s->lanes->nr_ms, m);
}

static void write_metadata(const char *what, int process, int track, const char *key, json_t *value)
{
	json_t *event = json_pack("{ss ss si si s{so}}", "ph", "M", "name", what, "pid", process,
				  "tid", track, "args", key, value);

	fputs(",\n", tl.out);
	json_dumpf(event, tl.out, JSON_COMPACT | JSON_ENSURE_ASCII);
	json_decref(event);
}

static int process_new(const char *name)
{
	write_metadata("process_name", ++tl.last_number, 0, "name", json_string(name));
	return tl.last_number;
}

static int process_of(struct subject *s)
{
	if (!s->lanes->process) {
		char *heading;
		size_t size;
		FILE *text = must(open_memstream(&heading, &size));

		print_heading(text, s->sched);
		fclose(text);
		s->lanes->process = process_new(must(heading));
		free(heading);
	}
	return s->lanes->process;
}

static int track_of(struct subject *s, char letter, uint32_t number)
{
	struct lane *lane = letter == 'P' ? p_lane(s, number) : m_lane(s, number);
	int process = process_of(s);

	if (!lane->track) {
		lane->track = ++tl.last_number;
		write_metadata("thread_name", process, lane->track, "name",
			       json_sprintf("%c%u", letter, number));
		write_metadata("thread_sort_index", process, lane->track, "sort_index",
			       json_integer(number + (letter == 'M' ? MAX_LANES : 0)));
	}
	return lane->track;
}

static void write_time(const char *key, int64_t ns)
{
	fprintf(tl.out, ",\"%s\":%" PRId64 ".%03d", key, ns / 1000, (int)(ns % 1000));
}

/* Leaves the event open. */
static void write_head(char phase, const char *category, int process, int track, int64_t at)
{
	fprintf(tl.out, ",\n{\"ph\":\"%c\",\"cat\":\"%s\",\"pid\":%d,\"tid\":%d", phase, category,
		process, track);
	write_time("ts", at - tl.start);
}

/* Ends the open slice of a P or M. It is of the G on M @m_id, or of its block. */
static void slice_end(struct subject *s, char letter, uint32_t number, uint32_t m_id,
		      const char *left)
{
	struct lane *m = m_lane(s, m_id), *lane = letter == 'P' ? p_lane(s, number) : m;
	bool blocked = letter == 'M' || lane->lent;
	int64_t since = lane->since;
	int track;

	lane->since = 0;
	if (!since || (!blocked && !m->name))
		return;
	track = track_of(s, letter, number);
	write_head('X',
		   blocked	       ? "block" :
		   m->id_key[0] == 'g' ? "goroutine" :
					 "kernel G",
		   process_of(s), track, since);
	write_time("dur", tl.now - since);
	if (blocked)
		fprintf(tl.out, ",\"name\":\"%s\"", *m->cause ? m->cause : "blocked");
	else
		fprintf(tl.out, ",\"name\":%s", m->name);
	fprintf(tl.out, ",\"args\":{\"m\":%u", m_id);
	if (m->name && m->id)
		fprintf(tl.out, ",\"%s\":%" PRIu64, m->id_key, m->id);
	if (m->name && blocked)
		fprintf(tl.out, ",\"in\":%s", m->name);
	if (left)
		fprintf(tl.out, ",\"then\":\"%s\"", left);
	fputs("}}", tl.out);
}

static void instant(struct subject *s, const struct event *e, const char *name, const char *key,
		    uint64_t value)
{
	int track = track_of(s, 'P', e->p);

	write_head('i', "scheduler", process_of(s), track, tl.now);
	fprintf(tl.out, ",\"s\":\"t\",\"name\":\"%s\",\"args\":{\"%s\":%" PRIu64 "}}", name, key,
		value);
}

static void p_release(struct subject *s, uint32_t p_id, const char *left)
{
	uint32_t m_id = p_lane(s, p_id)->peer;

	if (m_id == NOBODY)
		return;
	slice_end(s, 'P', p_id, m_id, left);
	p_lane(s, p_id)->peer = m_lane(s, m_id)->peer = NOBODY;
}

/* Ends whatever either was part of. With events lost, that may be anything. */
static void p_give(struct subject *s, uint32_t p_id, uint32_t m_id, bool lent, const char *left)
{
	struct lane *p;

	if (m_lane(s, m_id)->peer != NOBODY)
		p_release(s, m_lane(s, m_id)->peer, left);
	p_release(s, p_id, NULL);
	p = p_lane(s, p_id);
	p->peer = m_id;
	p->lent = lent;
	p->since = tl.now;
	m_lane(s, m_id)->peer = p_id;
}

/* @name is NULL for no G. */
static void m_set_g(struct lane *m, const char *name, const char *id_key, uint64_t id)
{
	json_t *text = name ? text_json(name, SIZE_MAX) : NULL;

	free(m->name);
	m->name = text ? must(json_dumps(text, JSON_ENCODE_ANY | JSON_ENSURE_ASCII)) : NULL;
	m->id_key = id_key;
	m->id = id;
	json_decref(text);
}

static void m_set_goroutine(struct subject *s, struct lane *m, uint64_t id, uint64_t fn,
			    const char *name)
{
	char address[24];

	if (id && !*name && s->symbols) {
		name = place_name(symbols_find(s->symbols, fn));
	} else if (id && !*name) {
		snprintf(address, sizeof(address), "%#" PRIx64, fn);
		name = address;
	}
	m_set_g(m, id ? name : NULL, "goroutine", id);
}

static void on_block(struct subject *s, const struct event *e)
{
	struct lane *m = m_lane(s, e->m);

	if (e->cause == 0)
		snprintf(m->cause, sizeof(m->cause), "syscall %s", syscall_name((int)e->nr));
	else
		strcpy(m->cause, e->cause == 1 ? "page fault" : "blocked in the kernel");
	m->since = tl.now;
}

static void on_record(struct subject *s, const struct event *e)
{
	static const char *const steps[] = { "exit", "yield", "wait" };
	const struct gmp_trace_record *r = &e->record;
	struct lane *m = m_lane(s, e->m);

	switch (r->what) {
	case GMP_TRACE_SWITCH:
		p_give(s, e->p, e->m, false, gmp_reason_name(r->left));
		m_set_goroutine(s, m, r->id, r->fn, r->name);
		break;
	case GMP_TRACE_RUN:
		p_give(s, e->p, e->m, false, NULL);
		m_set_g(m, r->name, "user_data", r->id);
		break;
	default: /* GMP_TRACE_STOP, perhaps without a P */
		if (m->peer != NOBODY)
			p_give(s, m->peer, e->m, false, steps[r->left % ARRAY_SIZE(steps)]);
		m_set_g(m, NULL, NULL, 0);
	}
}

static void on_sched_event(struct subject *s, const struct event *e)
{
	struct lane *m = m_lane(s, e->m);

	switch (e->kind) {
	case EV_P_STATUS:
		if (e->to == GMP_P_RUNNING || e->to == GMP_P_SYSCALL)
			p_give(s, e->p, e->m, e->to == GMP_P_SYSCALL, NULL);
		else
			p_release(s, e->p, NULL);
		break;
	case EV_M_STATE:
		/* It may have ended its G without a P, and so without a record. */
		if (e->from == M_SPARE)
			m_set_g(m, NULL, NULL, 0);
		break;
	case EV_HANDOFF:
		instant(s, e, "handoff", "m", e->m);
		break;
	case EV_PREEMPT:
		instant(s, e, "preempt", "m", e->m);
		break;
	case EV_STEAL:
		instant(s, e, "steal", "count", e->count);
		break;
	case EV_BLOCK:
		on_block(s, e);
		break;
	case EV_UNBLOCK:
		slice_end(s, 'M', e->m, e->m, NULL);
		*m->cause = '\0';
		break;
	default:
		on_record(s, e);
	}
}

static void write_rung(json_int_t cpu, json_int_t rung)
{
	const json_t *ladder = find_by(tl.ladders, "cpu", cpu);

	tl.pstate_process = tl.pstate_process ?: process_new("P-states");
	write_head('C', "pstate", tl.pstate_process, 0, tl.now);
	if (ladder)
		fprintf(tl.out, ",\"name\":\"CPU %s\"", str(ladder, "cpus"));
	else
		fprintf(tl.out, ",\"name\":\"CPU %lld\"", cpu);
	fprintf(tl.out, ",\"args\":{\"rung\":%lld}}", rung);
}

static void on_event(const struct event *e)
{
	struct subject *s = subject_find((json_int_t)e->sched);

	tl.now = e->ns;
	if (e->kind == EV_PSTATE && !e->error)
		write_rung((json_int_t)e->cpu, (json_int_t)e->to);
	else if (e->kind != EV_PSTATE && s)
		on_sched_event(s, e);
	else
		return;
	tl.used++;
}

static void note_switch(const struct event *e)
{
	struct subject *s = e->kind == EV_BATCH ? subject_find((json_int_t)e->sched) : NULL;

	if (s)
		m_lane(s, e->m)->switched = true;
}

static void subject_prepare(struct subject *s)
{
	s->lanes = must(calloc(1, sizeof(*s->lanes)));
}

/* How things stood before the first event. */
static void subject_begin(struct subject *s)
{
	bool goroutines = !strcmp(str(s->sched, "kind"), "go");
	const json_t *item;

	for_each_item(item, json_object_get(s->sched, "ms")) {
		const json_t *stayer = json_object_get(item, "stayer");
		struct lane *m = m_lane(s, num(item, "m"));
		const char *state = str(item, "state");

		if (stayer && !m->switched)
			m_set_goroutine(s, m, num(stayer, "id"), num(stayer, "fn"),
					str(stayer, "name"));
		else if (goroutines && strcmp(state, "spare") && strcmp(state, "new"))
			m_set_g(m, "(from before the trace)", "goroutine", 0);
		if (!strcmp(state, "blocked"))
			m->since = tl.now;
	}
	for_each_item(item, json_object_get(s->sched, "ps")) {
		if (s->id)
			track_of(s, 'P', num(item, "p"));
		if (json_object_get(item, "m"))
			p_give(s, num(item, "p"), num(item, "m"),
			       !strcmp(str(item, "status"), "syscall"), NULL);
	}
}

static void subject_end(struct subject *s)
{
	for (uint32_t p = 0; p < s->lanes->nr_ps; p++)
		p_release(s, p, NULL);
	for (uint32_t m = 0; m < s->lanes->nr_ms; m++)
		slice_end(s, 'M', m, m, NULL);
}

size_t timeline_write(FILE *out, const struct recording *r, const json_t *ladders)
{
	struct decoder *events = decode_open(r);
	const json_t *ladder;

	tl = (typeof(tl)){ .out = out, .start = r->start, .now = r->start, .ladders = ladders };
	fprintf(out, "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"lost_events\":%" PRIu64 "},\n",
		r->lost);
	fputs("\"traceEvents\":[\n{\"ph\":\"i\",\"s\":\"g\",\"pid\":0,\"tid\":0,\"ts\":0,", out);
	fprintf(out, "\"name\":\"start; %" PRIu64 " events lost\"}", r->lost);

	subjects_each(subject_prepare);
	decode_each(events, note_switch);
	subjects_each(subject_begin);
	for_each_item(ladder, ladders)
		write_rung(num(ladder, "cpu"), num(ladder, "rung"));
	decode_each(events, on_event);
	/* After a loss, what was last seen may have ended long ago. */
	if (!r->lost && tl.now < r->end)
		tl.now = r->end;
	subjects_each(subject_end);
	fputs("\n]}\n", out);
	return tl.used;
}
