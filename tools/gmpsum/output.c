// SPDX-License-Identifier: MIT
/*
 * Standard output and error. Output goes in batches of whole lines that a pipe
 * takes in one piece, so several of us can share one, and always before a message.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gmpsum.h"

static struct stat output;
static bool terminal;

void output_init(void)
{
	static char out_buffer[4 * PIPE_BUF], err_buffer[PIPE_BUF];

	/* A closed one must go on failing, not become the next file that we open. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0)
			open("/", O_PATH);
	}
	fstat(STDOUT_FILENO, &output);
	terminal = S_ISCHR(output.st_mode) && isatty(STDOUT_FILENO);
	setvbuf(stdout, out_buffer, terminal ? _IOLBF : _IOFBF, sizeof(out_buffer));
	setvbuf(stderr, err_buffer, _IOLBF, sizeof(err_buffer));
}

bool output_is_terminal(void)
{
	return terminal;
}

bool output_is(const struct stat *st)
{
	return st->st_dev == output.st_dev && st->st_ino == output.st_ino;
}

static _Noreturn void write_failed(void)
{
	int err = errno;

	progress_hide();
	fprintf(stderr, "gmpsum: write error: %s\n", strerror(err));
	_exit(EXIT_FAILURE);
}

void output_flush(void)
{
	if (fflush_unlocked(stdout) || ferror_unlocked(stdout))
		write_failed();
}

void output_line_done(void)
{
	if (__fpending(stdout) > PIPE_BUF * 3 / 4)
		output_flush();
}

void output_close(void)
{
	progress_hide();
	output_flush();
	if (close(STDOUT_FILENO))
		write_failed();
}

void complain(const char *fmt, ...)
{
	va_list ap;

	progress_hide();
	output_flush();
	fputs("gmpsum: ", stderr);
	va_start(ap, fmt);
	vfprintf(stderr, fmt, ap);
	va_end(ap);
	fputc('\n', stderr);
}

void fail_on(const char *name, int err)
{
	complain("%s: %s", quote(name), strerror(err));
	exit_status = EXIT_FAILURE;
}

void *must(void *allocation)
{
	if (!allocation) {
		complain("memory exhausted");
		exit(EXIT_FAILURE);
	}
	return allocation;
}
