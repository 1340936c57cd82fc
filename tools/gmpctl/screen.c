// SPDX-License-Identifier: MIT
/* Frames of plain text on a terminal, by ncurses: scrolling, pausing and resizing. */
#include <curses.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>
#include <wchar.h>

#include "gmpctl.h"

#define FIRST_INTERVAL (250 * MSEC)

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

/* Shows a new frame at each @interval until the user quits, and frees it. */
void screen_run(char *(*next_frame)(void *arg), void *arg, int64_t interval)
{
	int64_t due = gmp_now() + (interval < FIRST_INTERVAL ? interval : FIRST_INTERVAL);
	char *frame = NULL;
	bool paused = false;
	int key = ERR, offset = 0;

	screen_open();
	while (key != 'q' && key != 'Q' && !terminal_is_gone()) {
		int64_t left = due - gmp_now();

		if (!paused && left <= 0) {
			free(frame);
			frame = next_frame(arg);
			due = gmp_now() + interval;
			left = interval;
		}
		offset = paint(frame ?: "", offset + scroll_by(key), paused);
		timeout(paused ? -1 : (int)(left / MSEC) + 1);
		key = getch();
		paused ^= key == ' ';
	}
	free(frame);
}
