/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the ring tests share. The harness runs each test in a process of its own,
 * so most leave their ring and files for the exit to clean up. A helper that
 * cannot do its job aborts, which fails the test.
 */
#ifndef RING_HELPERS_H
#define RING_HELPERS_H

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <gmpuser/ring.h>

#include "testlib.h"

#define KIB  1024L
#define MIB  (1024 * KIB)
#define PAGE (4 * KIB)
#define HOUR (3600 * T_SEC)

#define must(cond) ((cond) ? (void)0 : give_up(__FILE__, __LINE__, #cond))
[[noreturn]] void give_up(const char *file, int line, const char *what);

struct gmp_ring *ring_new(unsigned int entries);

/* The next entry, with this user_data. */
struct gmp_sqe *ring_add(struct gmp_ring *ring, uint64_t user_data);

/* Submits what is queued and reaps @n completions, into @res by their user_data. */
void ring_collect(struct gmp_ring *ring, int64_t *res, unsigned int n);

/* Submits what is queued and returns the next completion. */
struct gmp_cqe ring_next(struct gmp_ring *ring);

/* The result of one operation: RUN(ring, copy, dst, src, len). */
#define RUN(ring, op, ...) (gmp_prep_##op(ring_add(ring, 0), ##__VA_ARGS__), ring_next(ring).res)

/* Submits what is queued and stays sure, by running a sleep, that none of it has completed. */
bool ring_stays_pending(struct gmp_ring *ring);

/* The Ms of @pid's newest ring. Returns how many there are. */
int ring_ms(pid_t pid, pid_t *ms, int max);

/* Seeded random bytes; and zeroed pages followed by one that faults. */
uint8_t *random_bytes(size_t len);
uint8_t *pages_then_hole(size_t len);

/* A nameless file in @dir with these contents, open for reading and writing. */
int file_in(const char *dir, const void *data, size_t len);
bool file_holds(int fd, const void *data, size_t len);

/* The same file, opened afresh. */
int reopen(int fd, int flags);

/* Mounts over a new directory, in a mount namespace that ends with the test. */
const char *mount_private(const char *source, const char *type, const char *options);

/* A page whose faults block until trap_release(). */
struct trap {
	int fd;
	uint8_t *page;
};

struct trap trap_new(void);
/* Returns the thread that has faulted. */
pid_t trap_await_victim(const struct trap *trap);
void trap_release(const struct trap *trap);

/*
 * A FUSE file, full of 'x', whose server takes each read and then sits on it.
 * Nothing can interrupt the reader, not even SIGKILL.
 */
struct slow_file {
	int fd;
	int control;
};

struct slow_file slow_file_new(void);
void slow_file_await_reader(const struct slow_file *file);
/* Answers the reads that it has, and all later ones. */
void slow_file_release(const struct slow_file *file);

/* Runs fn(arg) in a child, and returns once that has called child_ready(). */
pid_t child_start(void (*fn)(void *arg), void *arg);
void child_ready(void);
/* Waits for it to end, and returns what a shell's $? would. */
int child_finish(pid_t pid);

#endif
