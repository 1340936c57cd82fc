// SPDX-License-Identifier: MIT
/*
 * gmpctl top: the difference between two readings, busiest scheduler first. A
 * frame is plain text, which goes to a pipe as it is or to the screen by ncurses.
 */
#include <curses.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>
#include <wchar.h>

#include "gmpctl.h"

#define FIRST_INTERVAL (250 * MSEC)
#define BAR_WIDTH      10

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

/* Returns the frame for the time since @last, and moves @last on. */
static char *next_frame(struct reading *last)
{
	struct reading now = { read_scheds(&selection, WITH_PS | MAY_BE_EMPTY), gmp_now() };
	char *frame = draw_frame(&now, last);

	json_decref(last->scheds);
	*last = now;
	return frame;
}

/* As many bytes of a line as fit across the screen. */
static int fitting(const char *line, const char *end)
{
	const char *at = line;
	wchar_t c;

	for (int n, width = 0; at < end && (n = mbtowc(&c, at, end - at)) > 0; at += n) {
		width += wcwidth(c) < 0 ? 1 : wcwidth(c);
		if (width > COLS)
			break;
	}
	return (int)(at - line);
}

/* The first two lines stay put. Returns @offset, brought within bounds. */
static int paint(const char *frame, int offset, bool paused)
{
	int lines = 0, y = 0;

	for (const char *c = frame; *c; c++)
		lines += *c == '\n';
	if (offset > lines - (LINES - 1))
		offset = lines - (LINES - 1);
	if (offset < 0)
		offset = 0;

	erase();
	for (int i = 0; i < lines && y < LINES - 1; i++) {
		const char *end = strchr(frame, '\n');

		if (i < 2 || i >= 2 + offset) {
			attrset(i == 1				    ? A_REVERSE :
				i && *frame != ' ' && *frame != 'P' ? A_BOLD :
								      0);
			mvaddnstr(y++, 0, frame, fitting(frame, end));
		}
		frame = end + 1;
	}
	attrset(A_DIM);
	mvprintw(LINES - 1, 0, "q quit  space %s%s", paused ? "resume" : "pause",
		 lines >= LINES ? "  arrows scroll" : "");
	refresh();
	return offset;
}

static int scroll_by(int key)
{
	switch (key) {
	case KEY_UP:
	case 'k':
		return -1;
	case KEY_DOWN:
	case 'j':
		return 1;
	case KEY_PPAGE:
		return 3 - LINES;
	case KEY_NPAGE:
		return LINES - 3;
	case KEY_HOME:
		return -INT_MAX / 2;
	case KEY_END:
		return INT_MAX / 2;
	default:
		return 0;
	}
}

/* Messages would be wiped with the screen, so they wait for it to close. */
static char *held_messages;
static size_t held_size;
static FILE *real_stderr;

static void screen_close(void)
{
	endwin();
	fclose(stderr);
	stderr = real_stderr;
	fputs(held_messages, stderr);
}

static void screen_open(void)
{
	if (!newterm(NULL, stdout, stdin))
		errx(EXIT_FAILURE, "unknown terminal type; set TERM, or use --count");
	real_stderr = stderr;
	stderr = must(open_memstream(&held_messages, &held_size));
	atexit(screen_close);
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, TRUE);
}

static bool terminal_is_gone(void)
{
	return poll(&(struct pollfd){ .fd = STDIN_FILENO }, 1, 0) > 0;
}

static void run_on_screen(struct reading *last, int64_t interval)
{
	int64_t due = last->at + (interval < FIRST_INTERVAL ? interval : FIRST_INTERVAL);
	char *frame = NULL;
	bool paused = false;
	int key = ERR, offset = 0;

	screen_open();
	while (key != 'q' && key != 'Q' && !terminal_is_gone()) {
		int64_t left = due - gmp_now();

		if (!paused && left <= 0) {
			free(frame);
			frame = next_frame(last);
			due = last->at + interval;
			left = interval;
		}
		offset = paint(frame ?: "", offset + scroll_by(key), paused);
		timeout(paused ? -1 : (int)(left / MSEC) + 1);
		key = getch();
		paused ^= key == ' ';
	}
	free(frame);
}

static int run(int argc, char **argv)
{
	int64_t interval = parse_time("--interval", interval_given ?: "1", SEC, 10 * MSEC,
				      3600 * SEC);
	long long count = count_given ? parse_number("--count", count_given, 1, INT_MAX) :
					LLONG_MAX;
	struct reading last = { read_scheds(&selection, WITH_PS), gmp_now() };

	if (!count_given && isatty(STDOUT_FILENO) && isatty(STDIN_FILENO)) {
		run_on_screen(&last, interval);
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
