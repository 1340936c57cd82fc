// SPDX-License-Identifier: MIT
/*
 * One line on standard error, if that is a terminal and the job takes a while:
 * what is done, and the file that the output waits for. No terminal mode outlasts
 * a single write, so there is nothing to restore after a signal.
 */
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "gmpsum.h"

#define SEC   (1000 * MSEC)
#define DELAY (500 * MSEC)

/* Without wrapping, the terminal cuts the line to its width, wide characters and all. */
#define ERASE	 "\r\033[K"
#define NO_WRAP	 "\033[?7l"
#define WRAP	 "\033[?7h"
#define MAX_NAME 512

static bool enabled, shown;
static int64_t began, due;
static uintmax_t nr_files;
static uint64_t nr_bytes;

int64_t now(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * SEC + ts.tv_nsec;
}

void progress_init(void)
{
	enabled = isatty(STDERR_FILENO) && strcmp(getenv("TERM") ?: "dumb", "dumb");
	if (enabled) {
		began = now();
		due = began + DELAY;
	}
}

/* For good: somebody is typing there. */
void progress_stop(void)
{
	progress_hide();
	enabled = false;
}

void progress_add(unsigned int files, uint64_t bytes)
{
	nr_files += files;
	nr_bytes += bytes;
}

static void print_size(double bytes)
{
	const char *prefix = "KMGTPE";
	double size = bytes / 1024;

	while (size >= 1024) {
		size /= 1024;
		prefix++;
	}
	fprintf(stderr, "%.1f %ciB", size, *prefix);
}

void progress_show(const char *name)
{
	int64_t time = enabled ? now() : 0;
	int seconds = (int)((time - began) / SEC);

	if (!enabled || time < due)
		return;
	due = time + TICK;
	if (tcgetpgrp(STDERR_FILENO) != getpgrp()) {
		shown = false; /* in the background, the line is the shell's */
		return;
	}
	fprintf(stderr, NO_WRAP ERASE "%d:%02d  %ju file%s, ", seconds / 60, seconds % 60, nr_files,
		nr_files == 1 ? "" : "s");
	print_size((double)nr_bytes);
	fputs(", ", stderr);
	print_size((double)nr_bytes * SEC / (double)(time - began));
	fprintf(stderr, "/s  %.*s" WRAP, MAX_NAME, quote(name));
	fflush(stderr);
	shown = true;
}

void progress_hide(void)
{
	if (shown) {
		fputs(ERASE, stderr);
		fflush(stderr);
	}
	shown = false;
}
