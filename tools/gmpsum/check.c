// SPDX-License-Identifier: MIT
/*
 * -c: verifying the files that a list names. Warnings and the summary are jobs
 * too, so they keep their place, and the next list starts before this one ends.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gmpsum.h"

#define UTF8_BOM "\xef\xbb\xbf"

struct checklist {
	int fd;
	bool utf16;
	struct line_style style;
	uintmax_t listed, malformed;		   /* counted as lines are read */
	uintmax_t matched, mismatched, unreadable; /* counted as jobs are reported */
};

static void report_file(const struct job *job)
{
	enum verbosity needed = SAY_FAILURES;
	struct checklist *list = job->list;
	const char *verdict;

	if (job->err == ENOENT && options.ignore_missing)
		return;
	if (job->err) {
		fail_on(job->name, job->err);
		list->unreadable++;
		verdict = ": FAILED open or read";
	} else if (memcmp(job->digest, job->expected, sizeof(job->digest))) {
		list->mismatched++;
		verdict = ": FAILED";
	} else {
		list->matched++;
		verdict = ": OK";
		needed = SAY_RESULTS;
	}
	if (options.verbosity >= needed)
		print_verdict(job->name, verdict);
}

static void report_malformed(const struct job *job)
{
	complain("%s: %ju: improperly formatted SHA256 checksum line", quote(job->name), job->line);
}

static void warn_of(uintmax_t count, const char *one, const char *many, const char *what)
{
	if (count)
		complain("WARNING: %ju %s %s", count, count == 1 ? one : many, what);
}

static void report_list(const struct job *job)
{
	struct checklist *list = job->list;

	if (list->fd < 0) {
		fail_on(job->name, job->err);
	} else if (job->err) {
		complain("%s: read error", quote(job->name));
	} else if (!list->listed) {
		complain("%s: no properly formatted checksum lines found%s", quote(job->name),
			 list->utf16 ? ": it is UTF-16; convert it with iconv -f UTF-16" : "");
	} else if (options.verbosity != SAY_NOTHING) {
		warn_of(list->malformed, "line is", "lines are", "improperly formatted");
		warn_of(list->unreadable, "listed file", "listed files", "could not be read");
		warn_of(list->mismatched, "computed checksum", "computed checksums",
			"did NOT match");
		if (options.ignore_missing && !list->matched)
			complain("%s: no file was verified", quote(job->name));
	}
	if (job->err || !list->matched || list->mismatched || (options.strict && list->malformed))
		exit_status = EXIT_FAILURE;
	free(list);
}

static void check_line(struct job job, const char *list_name, char *line, size_t len)
{
	struct checklist *list = job.list;
	const char *name;

	if (job.line == 1)
		list->utf16 = !strncmp(line, "\xff\xfe", 2) || !strncmp(line, "\xfe\xff", 2);
	/* On any line, since lists get concatenated. */
	if (!strncmp(line, UTF8_BOM, strlen(UTF8_BOM))) {
		line += strlen(UTF8_BOM);
		len -= strlen(UTF8_BOM);
	}
	len -= len && line[len - 1] == '\n';
	len -= len && line[len - 1] == '\r';
	if (!len || line[0] == '#')
		return;
	line[len] = '\0';

	name = parse_line(line, len, &list->style, job.expected);
	if (name && (list->fd != STDIN_FILENO || strcmp(name, "-"))) {
		list->listed++;
		job.report = report_file;
		queue_path(&job, name);
		return;
	}
	list->malformed++;
	job.report = report_malformed;
	if (options.verbosity == SAY_BAD_LINES)
		queue_note(&job, list_name, 0);
}

static ssize_t read_list(void *list, char *buf, size_t len)
{
	return queue_read(((struct checklist *)list)->fd, buf, len);
}

static int check_lines(struct checklist *list, const char *name)
{
	FILE *file = must(fopencookie(list, "r", (cookie_io_functions_t){ .read = read_list }));
	struct job job = { .list = list };
	char *line = NULL;
	size_t size = 0;
	ssize_t len;
	int err;

	if (isatty(list->fd))
		progress_stop();
	for (job.line = 1; (len = getline(&line, &size, file)) > 0; job.line++)
		check_line(job, name, line, len);
	err = ferror(file) || !feof(file) ? EIO : 0;
	free(line);
	fclose(file);
	return err;
}

void check(const char *name)
{
	struct checklist *list = must(calloc(1, sizeof(*list)));
	const struct job summary = { .report = report_list, .list = list };
	int err;

	if (strcmp(name, "-"))
		list->fd = WITH_FDS(open(name, O_RDONLY | O_NOCTTY));
	else
		name = "standard input";
	err = list->fd < 0 ? errno : check_lines(list, name);
	if (list->fd > STDIN_FILENO)
		close(list->fd);
	queue_note(&summary, name, err);
}
