// SPDX-License-Identifier: MIT
/*
 * Jobs in the order of the output. They finish in any order and are reported
 * from the front. The window is far longer than the engine's, so that the other
 * CPUs go on past a large file; a job that is done holds no descriptor.
 *
 * A stream is read here and now, as two names may share one.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gmpsum.h"

#define MAX_WINDOW_BYTES (32 << 20)

struct slot {
	struct slot *next;
	size_t size;
	struct job job;
	char name[];
};

static struct slot *front, **back = &front;
static size_t window_bytes;

static void report_done(void)
{
	while (front && front->job.done) {
		struct slot *slot = front;

		front = slot->next;
		if (!front)
			back = &front;
		slot->job.report(&slot->job);
		window_bytes -= slot->size;
		free(slot);
	}
	if (front)
		progress_show(front->name);
}

/* Waits a little, for jobs or for @fd unless it is -1. Returns true if @fd is readable. */
static bool step(int fd)
{
	bool readable;

	output_flush();
	readable = engine_wait(fd);
	report_done();
	return readable;
}

static struct job *add(const struct job *job, const char *name)
{
	size_t len = strlen(name) + 1;
	struct slot *slot;

	while (engine_is_full() || window_bytes > MAX_WINDOW_BYTES)
		step(-1);
	slot = must(malloc(sizeof(*slot) + len));
	*slot = (struct slot){ .size = sizeof(*slot) + len, .job = *job };
	slot->job.name = memcpy(slot->name, name, len);
	window_bytes += slot->size;
	*back = slot;
	back = &slot->next;
	return &slot->job;
}

/* Queues a job with nothing to hash. */
void queue_note(const struct job *job, const char *name, int err)
{
	struct job *added = add(job, name);

	added->err = err;
	added->done = true;
	report_done();
}

/* As read(), but jobs are reported in the meantime. */
ssize_t queue_read(int fd, void *buf, size_t len)
{
	while (engine_busy() && !step(fd))
		;
	output_flush();
	return read(fd, buf, len);
}

static ssize_t read_stream(int fd, void *buf, size_t len)
{
	ssize_t n = queue_read(fd, buf, len);

	if (n > 0) {
		progress_add(0, n);
		report_done();
	}
	return n;
}

static void hash_stream(struct job *job, int fd)
{
	if (isatty(fd))
		progress_stop();
	job->fd = fd;
	hash_fd(job, read_stream);
	job->done = true;
	progress_add(!job->err, 0);
}

/* Takes over @fd, which is newly opened and described by @st. */
void queue_fd(const struct job *job, const char *name, int fd, const struct stat *st)
{
	struct job *added = add(job, name);

	if (S_ISREG(st->st_mode) || S_ISBLK(st->st_mode)) {
		added->fd = fd;
		engine_start(added, st);
	} else {
		hash_stream(added, fd);
		close(fd);
	}
	report_done();
}

/* Takes a path in pieces if it is too long for the kernel, as those from -r can be. */
static int open_path(const char *path)
{
	size_t len = strlen(path);
	int dir = AT_FDCWD, fd, err;

	for (;;) {
		const char *slash = len < PATH_MAX ? NULL : memrchr(path, '/', PATH_MAX - 1);
		char piece[PATH_MAX];

		if (slash)
			*(char *)mempcpy(piece, path, slash + 1 - path) = '\0';
		fd = WITH_FDS(slash ? openat(dir, piece, O_PATH) :
				      openat(dir, len || dir < 0 ? path : ".",
					     O_RDONLY | O_NOCTTY));
		err = errno;
		if (dir >= 0)
			close(dir);
		if (fd < 0 || !slash)
			return fd < 0 ? -err : fd;
		dir = fd;
		slash += strspn(slash, "/");
		len -= slash - path;
		path = slash;
	}
}

void queue_path(const struct job *job, const char *name)
{
	struct stat st;
	int fd;

	if (!strcmp(name, "-")) {
		hash_stream(add(job, name), STDIN_FILENO);
		report_done();
		return;
	}
	fd = open_path(name);
	if (fd < 0) {
		queue_note(job, name, -fd);
		return;
	}
	if (fstat(fd, &st))
		st.st_mode = 0; /* read() has the last word */
	queue_fd(job, name, fd, &st);
}

/* Waits until a job has closed its file. False, with errno intact, if none has one. */
bool queue_release_fds(void)
{
	unsigned int busy = engine_busy();

	while (busy && engine_busy() == busy)
		step(-1);
	return busy;
}

void queue_finish(void)
{
	while (front)
		step(-1);
}
