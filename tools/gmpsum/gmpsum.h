/* SPDX-License-Identifier: MIT */
/*
 * gmpsum: sha256sum on every CPU.
 *
 *	arguments, walk.c, check.c -> queue.c -> a report for each job, in order
 *	                                 |
 *	                             engine.c -> the module's ring, or pool.c
 *
 * One thread opens files and prints. Only the hashing happens elsewhere.
 */
#ifndef GMPSUM_H
#define GMPSUM_H

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>

#include <nettle/sha2.h>

#define MSEC 1000000LL

/* The longest that the main thread waits before it shows what there is. */
#define TICK (100 * MSEC)

/* A file to hash, or just a place in the output. */
struct job {
	void (*report)(const struct job *job); /* called in order, once it is done */
	char *name;
	int fd; /* open until it is done */
	int err;
	bool done;
	uint64_t cost;	/* as the engine reckons it from the size */
	uint64_t bytes; /* that were hashed */
	uint8_t digest[SHA256_DIGEST_SIZE];
	struct job *next; /* on one of the pool's lists */

	/* For check.c. */
	struct checklist *list;
	uintmax_t line;
	uint8_t expected[SHA256_DIGEST_SIZE];
};

enum verbosity {
	SAY_NOTHING,
	SAY_FAILURES,
	SAY_RESULTS,
	SAY_BAD_LINES
};

struct options {
	bool binary, tag, zero, check, recursive, ignore_missing, strict, no_progress;
	enum verbosity verbosity;
};

extern struct options options;
extern int exit_status;

/* queue.c. Each call copies @job and @name. */
void queue_path(const struct job *job, const char *name);
void queue_fd(const struct job *job, const char *name, int fd, const struct stat *st);
void queue_note(const struct job *job, const char *name, int err);
ssize_t queue_read(int fd, void *buf, size_t len);
bool queue_release_fds(void);
void queue_finish(void);

/* Repeats a call that failed for lack of descriptors, while jobs have some to give back. */
#define WITH_FDS(call)                                                        \
	({                                                                    \
		int ret_;                                                     \
		do {                                                          \
			ret_ = (call);                                        \
		} while (ret_ < 0 && errno == EMFILE && queue_release_fds()); \
		ret_;                                                         \
	})

/* engine.c */
void engine_init(void);
void engine_start(struct job *job, const struct stat *st);
unsigned int engine_busy(void);
bool engine_is_full(void);
bool engine_wait(int fd);

/* pool.c */
unsigned int nr_cpus(void);
void hash_fd(struct job *job, ssize_t (*reader)(int fd, void *buf, size_t len));
bool pool_start(struct job *job);
int pool_fd(void);
struct job *pool_reap(void);

/* walk.c */
bool walk(const struct job *job, const char *root);

/* check.c */
void check(const char *name);

/* format.c */
struct line_style {
	bool known, one_space;
};

char *parse_line(char *line, size_t len, struct line_style *style, uint8_t *digest);
void print_sum(const char *name, const uint8_t *digest);
void print_verdict(const char *name, const char *verdict);

/* quote.c */
bool is_printable(const char *name);
const char *quote(const char *name);

/* output.c */
void output_init(void);
bool output_is_terminal(void);
bool output_is(const struct stat *st);
void output_line_done(void);
void output_flush(void);
void output_close(void);
__attribute__((format(printf, 1, 2))) void complain(const char *fmt, ...);
void fail_on(const char *name, int err);
void *must(void *allocation);

/* progress.c */
int64_t now(void);
void progress_init(void);
void progress_stop(void);
void progress_add(unsigned int files, uint64_t bytes);
void progress_show(const char *name);
void progress_hide(void);

#endif
