// SPDX-License-Identifier: MIT
/*
 * gmpctl top: the difference between two readings, busiest scheduler first. A
 * frame is plain text, which goes to a pipe as it is or to screen.c.
 */
#include <limits.h>
#include <unistd.h>

#include "gmpctl.h"

#define BAR_WIDTH 10

#define ROW "%4s %3s %-7s %-17s %4s %4s %6s %6s %5s %7s %7s\n"

static struct selection selection;
static const char *interval_given, *count_given;

struct reading {
	json_t *scheds;
	int64_t at;
};

/* A scheduler over one interval. */
struct change {
	const json_t *now, *before; /* @before is NULL if it is new */
	double ns;
	double load;
};

static const json_t *p_before(const struct change *c, const json_t *p)
{
	return find_by(json_object_get(c->before, "ps"), "p", num(p, "p"));
}

/* Growth for each nanosecond. A P that has just come back has no past to compare with. */
static double rate(const struct change *c, const json_t *p, const char *key)
{
	const json_t *before = p_before(c, p);
	json_int_t growth = c->before && !before ? 0 : num(p, key) - num(before, key);

	return growth > 0 && c->ns > 0 ? (double)growth / c->ns : 0;
}

/* From the P's own two clocks, which were read together. */
static double load_of(const struct change *c, const json_t *p)
{
	double busy = rate(c, p, "busy_ns");

	return busy ? busy / (busy + rate(c, p, "idle_ns")) : 0;
}

static void draw_p(FILE *out, const struct change *c, const json_t *p)
{
	static const char *const counters[] = { "switches", "completed", "steals", "handoffs",
						"preempts" };
	char id[24], cpu[24], load[48], rung[24] = "-", runq[16], n[ARRAY_SIZE(counters)][16];
	double busy = load_of(c, p);

	snprintf(id, sizeof(id), "P%lld", num(p, "p"));
	snprintf(cpu, sizeof(cpu), "%lld", num(p, "cpu"));
	snprintf(load, sizeof(load), "[%-*.*s] %3.0f%%", BAR_WIDTH, (int)(busy * BAR_WIDTH + 0.5),
		 "||||||||||", 100 * busy);
	if (json_object_get(p, "rung"))
		snprintf(rung, sizeof(rung), "P%lld", num(p, "rung"));
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		show_count(n[i], rate(c, p, counters[i]) * SEC);
	fprintf(out, ROW, id, cpu, str(p, "status"), load, show_count(runq, num(p, "runq")), rung,
		n[0], n[1], n[2], n[3], n[4]);
}

static void draw_sched(FILE *out, const struct change *c)
{
	const json_t *latency = json_object_get(c->now, "latency"), *p;
	const json_t *earlier = json_object_get(c->before, "latency");
	int64_t median = histogram_quantile(latency, earlier, 0.5);
	char a[16], b[16];

	print_heading(out, c->now);
	fprintf(out, "  threads %lld  global %s", num(c->now, "threads"),
		show_count(a, num(c->now, "runqueue")));
	if (median)
		fprintf(out, "  wait p50 %s p99 %s", show_time(a, median),
			show_time(b, histogram_quantile(latency, earlier, 0.99)));
	if (num(c->now, "capped") > num(c->before, "capped"))
		fputs("  OUT OF THREADS", out);
	fputc('\n', out);
	for_each_item(p, json_object_get(c->now, "ps"))
		draw_p(out, c, p);
}

/* In tenths of a P, so that idle schedulers do not keep trading places. */
static int busiest_first(const void *a, const void *b)
{
	const struct change *x = a, *y = b;
	long by_load = (long)(10 * y->load) - (long)(10 * x->load);

	return by_load ? (by_load > 0) - (by_load < 0) :
			 (num(x->now, "id") > num(y->now, "id")) * 2 - 1;
}

static char *draw_frame(const struct reading *now, const struct reading *before)
{
	size_t size, n = json_array_size(now->scheds);
	struct change *changes = must(calloc(n + 1, sizeof(*changes)));
	char *frame, span[16];
	FILE *out = must(open_memstream(&frame, &size));
	double load = 0;
	const json_t *p;

	for (struct change *c = changes; c < changes + n; c++) {
		c->now = json_array_get(now->scheds, c - changes);
		c->before = find_by(before->scheds, "id", num(c->now, "id"));
		c->ns = (double)(num(c->now, "age_ns") - num(c->before, "age_ns"));
		for_each_item(p, json_object_get(c->now, "ps"))
			c->load += load_of(c, p);
		load += c->load;
	}
	qsort(changes, n, sizeof(*changes), busiest_first);

	fprintf(out, "gmpsched: %zu scheduler%s, %.1f Ps busy; counts are per second, over %s\n", n,
		n == 1 ? "" : "s", load, show_time(span, now->at - before->at));
	fprintf(out, ROW, "P", "CPU", "STATUS", "LOAD", "RUNQ", "RUNG", "SWITCH", "DONE", "STEAL",
		"HANDOFF", "PREEMPT");
	for (size_t i = 0; i < n; i++)
		draw_sched(out, &changes[i]);
	fclose(out);
	free(changes);
	return must(frame);
}

/* Returns the frame for the time since the reading at @arg, and moves that on. */
static char *next_frame(void *arg)
{
	struct reading *last = arg;
	struct reading now = { read_scheds(&selection, WITH_PS | MAY_BE_EMPTY), gmp_now() };
	char *frame = draw_frame(&now, last);

	json_decref(last->scheds);
	*last = now;
	return frame;
}

static int run(int argc, char **argv)
{
	int64_t interval = parse_time("--interval", interval_given ?: "1", SEC, 10 * MSEC,
				      3600 * SEC);
	long long count = count_given ? parse_number("--count", count_given, 1, INT_MAX) :
					LLONG_MAX;
	struct reading last = { read_scheds(&selection, WITH_PS), gmp_now() };

	if (!count_given && isatty(STDOUT_FILENO) && isatty(STDIN_FILENO)) {
		screen_run(next_frame, &last, interval);
		return EXIT_SUCCESS;
	}
	while (count-- && !fflush(stdout)) {
		char *frame;

		gmp_sleep_until(last.at + interval);
		frame = next_frame(&last);
		printf("%s%s", frame, count ? "\n" : "");
		free(frame);
	}
	return EXIT_SUCCESS;
}

const struct command top_command = {
	.name = "top",
	.summary = "show the load on each P, live",
	.details = "LOAD is the share of the time that an M ran on the P. The waits are from\n"
		   "runnable to running, rounded up to a power of two nanoseconds.\n",
	.flags = {
		{ "interval", 'i', "SECONDS", "between frames (1)", &interval_given },
		{ "count", 'n', "N", "print N frames as plain text, as to a pipe", &count_given },
		SELECTION_FLAGS(selection),
	},
	.run = run,
};
