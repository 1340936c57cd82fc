// SPDX-License-Identifier: MIT
/*
 * gmpctl goroutines: each one's state, age, creator and backtrace. The process
 * runs on, so a backtrace is kept only if its goroutine has not moved meanwhile.
 */
#include <limits.h>

#include <gmpsched/state.h>
#include <gmpsched/trace.h>

#include "target.h"

#define ATTEMPTS 4

static const char *as_json, *grouped;

struct entry {
	struct goroutine g;
	char state[32];
	pid_t tid;
	bool complete;
	unsigned int depth;
	uint64_t *pc;
	size_t count;	     /* with --group: how many it stands for */
	uint32_t youngest_s; /* and g.age_s is the oldest */
};

struct listing {
	struct target target;
	struct entry *entries;
	size_t len, size;
};

static void name_state(struct entry *e, const struct backtrace *trace)
{
	const char *state = gmp_reason_name(e->g.reason);

	if (e->g.status == GMP_G_RUNNABLE)
		state = "runnable";
	else if (trace->preempted)
		state = "preempted";
	/* One that is locked to its thread waits in a system call, but has a reason. */
	if (e->g.reason == GMP_WHY_NONE && trace->syscall >= 0 && !trace->preempted)
		snprintf(e->state, sizeof(e->state), "syscall %s", syscall_name(trace->syscall));
	else
		snprintf(e->state, sizeof(e->state), "%s", state);
}

/* Returns false if the goroutine has moved, and @trace may be nonsense. */
static bool try_backtrace(struct target *t, struct entry *e, struct backtrace *trace)
{
	struct goroutine after;

	if (e->g.status == GMP_G_RUNNING) {
		e->tid = target_host_of(t, e->g.address);
		if (!e->tid)
			return false;
		unwind_thread(t, e->tid, trace);
	} else if (e->g.sp) {
		unwind_context(t, e->g.sp, trace);
	}
	if (!target_read_g(t, e->g.address, &after) || after.id != e->g.id ||
	    after.status != e->g.status || after.sp != e->g.sp)
		return false;
	/* A thread that is not asleep may have gone on to another goroutine and come back. */
	if (e->tid && trace->syscall < 0)
		target_find_hosts(t);
	return !e->tid || target_host_of(t, e->g.address) == e->tid;
}

static void add_goroutine(uint64_t address, void *arg)
{
	struct listing *l = arg;
	struct backtrace trace;
	struct entry e;

	for (int attempt = 1;; attempt++) {
		e = (struct entry){ .count = 1 };
		trace.len = 0;
		trace.complete = false;
		trace.preempted = false;
		trace.syscall = -1;
		if (!target_read_g(&l->target, address, &e.g))
			return;
		if (attempt > ATTEMPTS || try_backtrace(&l->target, &e, &trace))
			break;
		if (e.g.status == GMP_G_RUNNING)
			target_find_hosts(&l->target);
	}
	name_state(&e, &trace);
	e.youngest_s = e.g.age_s;
	e.complete = trace.complete || (e.g.status == GMP_G_RUNNABLE && !e.g.sp);
	e.depth = trace.len;
	e.pc = must(calloc(e.depth + 1, sizeof(*e.pc)));
	memcpy(e.pc, trace.pc, e.depth * sizeof(*e.pc));

	if (l->len == l->size) {
		l->size = 2 * l->size + 64;
		l->entries = must(reallocarray(l->entries, l->size, sizeof(e)));
	}
	l->entries[l->len++] = e;
}

static int compare(uint64_t x, uint64_t y)
{
	return (x > y) - (x < y);
}

static int by_likeness(const struct entry *x, const struct entry *y)
{
	/* Off a thread, the innermost frame says only which of its exits the switch took. */
	unsigned int skip = x->depth && !x->tid;
	int order = compare(x->g.fn, y->g.fn) ?: compare(!x->tid, !y->tid);

	order = order ?: compare(x->g.creator, y->g.creator);
	order = order ?: compare(x->depth, y->depth);
	order = order ?: strcmp(x->state, y->state);
	return order ?: memcmp(x->pc + skip, y->pc + skip, (x->depth - skip) * sizeof(*x->pc));
}

static int by_count_and_id(const void *a, const void *b)
{
	const struct entry *x = a, *y = b;

	return compare(y->count, x->count) ?: compare(x->g.id, y->g.id);
}

static int by_likeness_and_id(const void *a, const void *b)
{
	return by_likeness(a, b) ?: by_count_and_id(a, b);
}

/* Lets the first of each kind stand for the rest. */
static void group(struct listing *l)
{
	struct entry *first = l->entries;

	qsort(l->entries, l->len, sizeof(*first), by_likeness_and_id);
	for (const struct entry *e = first + 1; e < l->entries + l->len; e++) {
		if (by_likeness(first, e)) {
			*++first = *e;
			continue;
		}
		first->count++;
		if (e->g.age_s > first->g.age_s)
			first->g.age_s = e->g.age_s;
		if (e->g.age_s < first->youngest_s)
			first->youngest_s = e->g.age_s;
		if (strcmp(e->g.name, first->g.name))
			*first->g.name = '\0';
	}
	l->len = first + 1 - l->entries;
}

static json_t *creator_of(struct symbols *symbols, const struct entry *e)
{
	return e->g.creator ? symbols_find(symbols, e->g.creator - 1) : NULL;
}

static void print_as_json(struct symbols *symbols, const struct entry *e)
{
	json_t *frames = json_array(), *object;

	for (unsigned int i = 0; i < e->depth; i++)
		json_array_append(frames, symbols_find(symbols, e->pc[i]));
	/* clang-format off */
	object = json_pack("{sI so ss sI so* so* sO sO? so sb}",
		"id", (json_int_t)e->g.id,
		"name", text_json(e->g.name, sizeof(e->g.name)),
		"state", e->state,
		"age_s", (json_int_t)e->g.age_s,
		"count", grouped ? json_integer((json_int_t)e->count) : NULL,
		"tid", e->tid ? json_integer(e->tid) : NULL,
		"entry", symbols_find(symbols, e->g.fn),
		"creator", creator_of(symbols, e),
		"frames", frames,
		"complete", e->complete);
	/* clang-format on */
	json_dumpf(object, stdout, JSON_ENSURE_ASCII);
	json_decref(object);
}

static void print_place(const char *lead, const json_t *place)
{
	fputs(lead, stdout);
	print_tame(stdout, place_name(place));
	if (num(place, "line")) {
		putchar(' ');
		print_tame(stdout, str(place, "file"));
		printf(":%lld", num(place, "line"));
	} else if (*str(place, "function")) {
		putchar(' ');
		print_tame(stdout, str(place, "object"));
	}
	putchar('\n');
}

static void print_as_text(struct symbols *symbols, const struct entry *e)
{
	if (e->count > 1)
		printf("%zu goroutines", e->count);
	else
		printf("goroutine %" PRIu64, e->g.id);
	if (*e->g.name) {
		fputs(" \"", stdout);
		print_tame(stdout, e->g.name);
		putchar('"');
	}
	printf(" [%s], ", e->state);
	if (e->youngest_s != e->g.age_s)
		printf("%u to ", e->youngest_s);
	printf("%u s old", e->g.age_s);
	if (e->tid && e->count == 1)
		printf(", on thread %d", e->tid);
	fputs(": ", stdout);
	print_tame(stdout, place_name(symbols_find(symbols, e->g.fn)));
	putchar('\n');
	for (unsigned int i = 0; i < e->depth; i++)
		print_place("\t", symbols_find(symbols, e->pc[i]));
	if (!e->complete)
		puts("\t...");
	if (e->g.creator)
		print_place("\tcreated by ", creator_of(symbols, e));
	putchar('\n');
}

static int run(int argc, char **argv)
{
	static struct listing l;
	const char *why;
	size_t total;
	pid_t pid;

	if (argc != 1)
		usage_error("goroutines takes one PID");
	pid = (pid_t)parse_number("PID", argv[0], 1, INT_MAX);
	why = target_open(&l.target, symbols_open(pid));
	if (why)
		errx(EXIT_FAILURE, "cannot read process %d: %s", pid, why);
	target_find_hosts(&l.target);
	target_each_g(&l.target, add_goroutine, &l);
	if (!target_read(&l.target, (uintptr_t)l.target.at.ms, &total, sizeof(total)))
		errx(EXIT_FAILURE, "process %d exited while it was being read", pid);

	total = l.len;
	if (grouped && l.len)
		group(&l);
	if (l.len)
		qsort(l.entries, l.len, sizeof(*l.entries), by_count_and_id);
	for (size_t i = 0; i < l.len; i++) {
		if (as_json)
			fputs(i ? ",\n" : "[\n", stdout);
		(as_json ? print_as_json : print_as_text)(l.target.symbols, &l.entries[i]);
	}
	if (as_json)
		puts(l.len ? "\n]" : "[]");
	else
		printf("%zu goroutine%s\n", total, total == 1 ? "" : "s");
	return EXIT_SUCCESS;
}

const struct command goroutines_command = {
	.name = "goroutines",
	.operands = "PID",
	.summary = "list a process's goroutines, with backtraces",
	.details = "This works on both backends, and needs the same rights as 'gdb -p'.\n",
	.flags = {
		{ "group", 'g', NULL, "count those that are alike, most first", &grouped },
		{ "json", 'j', NULL, "as JSON", &as_json },
	},
	.run = run,
};
