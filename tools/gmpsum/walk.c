// SPDX-License-Identifier: MIT
/*
 * -r: the regular files under a directory, in the order of
 * `find DIR -type f | LC_ALL=C sort`. Symbolic links below it are not followed.
 *
 * Everything is opened relative to its directory, and only the innermost few of
 * those stay open, so neither PATH_MAX nor the descriptor limit bounds the depth.
 * fts(3) would stat every file, and stops at paths of 64 KiB.
 */
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gmpsum.h"

/* At least 2: the way back is by "..", which needs a directory that we could search. */
#define OPEN_DIRS 4

struct dir {
	struct dir *parent;
	int fd; /* -1 while the walk is far below */
	dev_t dev;
	ino_t ino;
	size_t path_len;
	struct dirent **entries;
	int nr_entries, next;
};

struct walk {
	const struct job *job;
	struct dir *dir;
	char *path; /* of the entry at hand */
	size_t path_size;
};

static void set_path(struct walk *w, size_t len, const char *name)
{
	size_t need = len + strlen(name) + 2;

	if (need > w->path_size) {
		w->path_size = 2 * need;
		w->path = must(realloc(w->path, w->path_size));
	}
	if (len && w->path[len - 1] != '/')
		w->path[len++] = '/';
	strcpy(w->path + len, name);
}

static int is_child(const struct dirent *entry)
{
	return strcmp(entry->d_name, ".") && strcmp(entry->d_name, "..");
}

static int byte_at(const struct dirent *entry, size_t i)
{
	return (unsigned char)entry->d_name[i] ?: entry->d_type == DT_DIR ? '/' : 0;
}

static int by_path(const void *left, const void *right)
{
	const struct dirent *a = *(struct dirent *const *)left, *b = *(struct dirent *const *)right;
	size_t i = 0;

	while (a->d_name[i] && a->d_name[i] == b->d_name[i])
		i++;
	return byte_at(a, i) - byte_at(b, i);
}

static int list(struct dir *dir)
{
	struct stat st;

	if (fstat(dir->fd, &st))
		return errno;
	dir->dev = st.st_dev;
	dir->ino = st.st_ino;
	for (const struct dir *up = dir->parent; up; up = up->parent) {
		if (up->dev == dir->dev && up->ino == dir->ino)
			return ELOOP; /* through a mount */
	}
	dir->nr_entries = WITH_FDS(scandirat(dir->fd, ".", &dir->entries, is_child, NULL));
	if (dir->nr_entries <= 0)
		return dir->nr_entries ? errno : 0;
	for (int i = 0; i < dir->nr_entries; i++) {
		struct dirent *entry = dir->entries[i];

		if (entry->d_type == DT_UNKNOWN &&
		    !fstatat(dir->fd, entry->d_name, &st, AT_SYMLINK_NOFOLLOW))
			entry->d_type = IFTODT(st.st_mode);
	}
	qsort(dir->entries, dir->nr_entries, sizeof(*dir->entries), by_path);
	return 0;
}

static void enter(struct walk *w, int fd)
{
	struct dir *far, *dir = must(malloc(sizeof(*dir)));
	int err;

	*dir = (struct dir){ .parent = w->dir, .fd = fd, .path_len = strlen(w->path) };
	w->dir = dir;
	err = list(dir);
	if (err)
		queue_note(w->job, w->path, err);

	far = dir;
	for (int i = 0; far && i < OPEN_DIRS; i++)
		far = far->parent;
	if (far && far->fd >= 0) {
		close(far->fd);
		far->fd = -1;
	}
}

/* Finds @dir again from its child, unless that was moved in the meantime. */
static int reopen(struct dir *dir, int child_fd)
{
	struct stat st;
	int fd;

	if (child_fd < 0)
		return ESTALE;
	fd = WITH_FDS(openat(child_fd, "..", O_PATH));
	if (fd < 0)
		return errno;
	if (fstat(fd, &st) || st.st_dev != dir->dev || st.st_ino != dir->ino) {
		close(fd);
		return ESTALE;
	}
	dir->fd = fd;
	return 0;
}

static void leave(struct walk *w)
{
	struct dir *dir = w->dir, *up = dir->parent;
	int err = up && up->fd < 0 ? reopen(up, dir->fd) : 0;

	if (err && up->next < up->nr_entries) {
		w->path[up->path_len] = '\0';
		queue_note(w->job, w->path, err);
		up->next = up->nr_entries;
	}
	if (dir->fd >= 0)
		close(dir->fd);
	for (int i = 0; i < dir->nr_entries; i++)
		free(dir->entries[i]);
	free(dir->entries);
	free(dir);
	w->dir = up;
}

static void visit(struct walk *w, const struct dirent *entry)
{
	/* It may have become a link or a FIFO since it was listed. */
	int flags = O_NOFOLLOW | (entry->d_type == DT_DIR ? O_DIRECTORY : O_NONBLOCK | O_NOCTTY);
	struct stat st;
	int fd;

	if (entry->d_type != DT_DIR && entry->d_type != DT_REG && entry->d_type != DT_UNKNOWN)
		return;
	set_path(w, w->dir->path_len, entry->d_name);
	fd = WITH_FDS(openat(w->dir->fd, entry->d_name, O_RDONLY | flags));
	if (fd < 0 && errno == EWOULDBLOCK) /* a file server's lease: wait for it */
		fd = openat(w->dir->fd, entry->d_name, O_RDONLY | (flags & ~O_NONBLOCK));

	if (fd < 0) {
		queue_note(w->job, w->path, errno);
	} else if (entry->d_type == DT_DIR) {
		enter(w, fd);
	} else if (fstat(fd, &st)) {
		queue_note(w->job, w->path, errno);
		close(fd);
	} else if (S_ISREG(st.st_mode) && !output_is(&st)) {
		queue_fd(w->job, w->path, fd, &st);
	} else {
		close(fd);
	}
}

/* Queues a copy of @job for each file. False if @root cannot be opened as a directory. */
bool walk(const struct job *job, const char *root)
{
	int fd = WITH_FDS(open(root, O_RDONLY | O_DIRECTORY));
	struct walk w = { .job = job };

	if (fd < 0)
		return false;
	w.path = must(strdup(root));
	enter(&w, fd);
	while (w.dir) {
		if (w.dir->next < w.dir->nr_entries)
			visit(&w, w.dir->entries[w.dir->next++]);
		else
			leave(&w);
	}
	free(w.path);
	return true;
}
