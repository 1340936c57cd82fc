// SPDX-License-Identifier: MIT
/*
 * Counts the files and bytes under a directory, with a goroutine for each directory.
 * They call readdir() and fstatat() as any C program would: when one waits for the
 * disk, others run. Symbolic links are not followed.
 *
 *	treewalk [DIRECTORY]
 */
#include <dirent.h>
#include <fcntl.h>
#include <gmpuser.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Directories open at once: enough to keep a disk busy, and far below the descriptor limit. */
#define MAX_OPEN 64

struct totals {
	long long directories, files, bytes, errors;
};

static struct gmp_sem may_open;
static struct gmp_mutex lock;
static struct totals totals; /* under lock */

static void walk(void *path);

static void complain(struct totals *sum, const char *path, int err)
{
	char *shown = strdupa(path);

	/* A file's name must not steer the terminal. */
	for (char *c = shown; *c; c++)
		if (*c < ' ' || *c > '~')
			*c = '?';
	fprintf(stderr, "treewalk: %s: %s\n", shown, strerror(err));
	sum->errors++;
}

/* Returns 0 or an errno. */
static int visit(struct totals *sum, int dir, const char *path, const char *name)
{
	struct stat st;
	char *child;
	int err;

	if (!strcmp(name, ".") || !strcmp(name, ".."))
		return 0;
	if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW))
		return errno;
	if (!S_ISDIR(st.st_mode)) {
		sum->files++;
		sum->bytes += st.st_size;
		return 0;
	}
	if (asprintf(&child, "%s/%s", path, name) < 0)
		return ENOMEM;
	err = -gmp_go(walk, child);
	if (err)
		free(child);
	return err;
}

static void list(struct totals *sum, const char *path)
{
	DIR *dir = opendir(path);
	int fd = dir ? dirfd(dir) : -1;
	struct dirent *entry;

	if (fd < 0) {
		complain(sum, path, errno);
		return;
	}
	do {
		int err;

		errno = 0;
		entry = readdir(dir);
		err = entry ? visit(sum, fd, path, entry->d_name) : errno;
		if (err)
			complain(sum, path, err);
	} while (entry);
	closedir(dir);
}

/* Frees @path. */
static void walk(void *path)
{
	struct totals sum = {};

	gmp_sem_acquire(&may_open);
	list(&sum, path);
	gmp_sem_release(&may_open, 1);
	free(path);

	gmp_mutex_lock(&lock);
	totals.directories++;
	totals.files += sum.files;
	totals.bytes += sum.bytes;
	totals.errors += sum.errors;
	gmp_mutex_unlock(&lock);
}

int main(int argc, char **argv)
{
	char *root;
	int err;

	if (argc > 2) {
		fputs("usage: treewalk [DIRECTORY]\n", stderr);
		return 2;
	}
	root = strdup(argc > 1 ? argv[1] : ".");
	gmp_sem_release(&may_open, MAX_OPEN);
	/* It returns when the last goroutine has ended, whoever started that one. */
	err = root ? gmp_run(walk, root, NULL) : -ENOMEM;
	if (err) {
		fprintf(stderr, "treewalk: %s\n", strerror(-err));
		free(root);
		return 1;
	}
	printf("%lld directories, %lld files, %lld bytes\n", totals.directories, totals.files,
	       totals.bytes);
	return totals.errors != 0;
}
