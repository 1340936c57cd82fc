// SPDX-License-Identifier: MIT
/* The schedulers in a trace, and what must be learnt of them while their processes live. */
#include <search.h>

#include "trace.h"

/* Each holds a descriptor, and more once its names are read. The rest get addresses. */
#define MAX_WITH_SYMBOLS 256

static void *subjects;

static int by_id(const void *a, const void *b)
{
	const struct subject *x = a, *y = b;

	return (x->id > y->id) - (x->id < y->id);
}

struct subject *subject_find(json_int_t id)
{
	struct subject **found = tfind(&(struct subject){ .id = id }, &subjects, by_id);

	return found ? *found : NULL;
}

void subjects_add(json_t *sched)
{
	static unsigned int with_symbols;
	struct subject *s;

	if (subject_find(num(sched, "id")))
		return;
	s = must(calloc(1, sizeof(*s)));
	s->id = num(sched, "id");
	s->sched = json_incref(sched);
	if (!strcmp(str(sched, "kind"), "go") && with_symbols < MAX_WITH_SYMBOLS)
		s->symbols = symbols_open((pid_t)num(sched, "pid"));
	with_symbols += !!s->symbols;
	must(tsearch(s, &subjects, by_id));
}

static void visit_once(const void *node, VISIT which, void *visit)
{
	if (which == postorder || which == leaf)
		((void (*)(struct subject *))visit)(*(struct subject *const *)node);
}

void subjects_each(void (*visit)(struct subject *s))
{
	twalk_r(subjects, visit_once, visit);
}

static void name_stayers(struct subject *s)
{
	json_t *by_tid = json_object(), *m;
	struct goroutine g;
	struct target t;
	char key[24];

	if (s->symbols && json_object_get(s->sched, "ms") && !target_open(&t, s->symbols)) {
		target_find_hosts(&t);
		for (const struct host *h = t.hosts; h < t.hosts + t.nr_hosts; h++) {
			snprintf(key, sizeof(key), "%d", h->tid);
			if (target_read_g(&t, h->g, &g))
				json_object_set_new(by_tid, key,
						    json_pack("{sI sI so}", "id", (json_int_t)g.id,
							      "fn", (json_int_t)g.fn, "name",
							      text_json(g.name, sizeof(g.name))));
		}
		free(t.hosts);
	}
	for_each_item(m, json_object_get(s->sched, "ms")) {
		snprintf(key, sizeof(key), "%lld", num(m, "tid"));
		if (json_object_get(by_tid, key))
			json_object_set(m, "stayer", json_object_get(by_tid, key));
	}
	json_decref(by_tid);
}

/*
 * A goroutine that computes or blocks throughout a trace is in no switch, and is
 * just the one that people are looking for. Give each M its goroutine as "stayer".
 */
void subjects_name_stayers(void)
{
	subjects_each(name_stayers);
}
