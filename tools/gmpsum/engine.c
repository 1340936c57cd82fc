// SPDX-License-Identifier: MIT
/*
 * Where a file is hashed: by a digest G on the module's ring, without a copy to
 * user space. Whatever the ring turns down goes to the pool, so a file of /proc
 * or a missing module is no error, and every error that users see is read()'s.
 *
 * Threads of either kind cost more to start than a few small files cost to hash,
 * so the first of those are done on the spot.
 */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <gmpuser/ring.h>

#include "gmpsum.h"

/*
 * Gs take turns, so with many large files in flight the disk would seek among them
 * and none would finish. Past this cost, only two for each CPU are let in.
 */
#define MAX_BUSY_COST (16 << 20)
#define MAX_BUSY      256

/* Submit when this much work has gathered. Opening a file counts as reading FILE_COST bytes. */
#define BATCH_COST (256 << 10)
#define FILE_COST  (4 << 10)

/* How much is done on the spot. */
#define WARM_UP_COST (256 << 10)

static struct gmp_ring *ring;
static bool chosen;
static unsigned int nr_in_ring, nr_in_pool;
static uint64_t warm_up_cost, batch_cost, busy_cost;

static _Noreturn void ring_failed(const char *what, int err)
{
	complain("%s " GMP_DEVICE ": %s", what, strerror(-err));
	exit(EXIT_FAILURE);
}

void engine_init(void)
{
	const char *backend = getenv("GMP_BACKEND");
	int err;

	if (!backend || !*backend)
		return;
	chosen = true;
	if (!strcasecmp(backend, "kernel")) {
		err = gmp_ring_open(&ring, MAX_BUSY);
		if (err)
			ring_failed("GMP_BACKEND=kernel: cannot use", err);
	} else if (strcasecmp(backend, "embedded")) {
		complain("GMP_BACKEND must be kernel or embedded, not %s", quote(backend));
		exit(EXIT_FAILURE);
	}
}

unsigned int engine_busy(void)
{
	return nr_in_ring + nr_in_pool;
}

bool engine_is_full(void)
{
	return engine_busy() >= MAX_BUSY ||
	       (busy_cost >= MAX_BUSY_COST && engine_busy() >= 2 * nr_cpus());
}

static void finish(struct job *job)
{
	close(job->fd);
	busy_cost -= job->cost;
	job->done = true;
	progress_add(!job->err, job->bytes);
}

static void hash_here(struct job *job)
{
	hash_fd(job, read);
	finish(job);
}

static void start_in_pool(struct job *job)
{
	if (pool_start(job))
		nr_in_pool++;
	else
		hash_here(job);
}

/* Also what an earlier call left queued, when the kernel was short of memory. */
static void submit(void)
{
	int ret = nr_in_ring ? gmp_ring_submit(ring) : 0;

	if (ret < 0)
		ring_failed("cannot submit to", ret);
	batch_cost = 0;
}

static void start_in_ring(struct job *job)
{
	struct gmp_sqe *sqe = gmp_ring_sqe(ring);

	gmp_prep_digest(sqe, job->fd, 0, GMP_TO_EOF, GMP_DIGEST_SHA256, job->digest);
	sqe->user_data = (uintptr_t)job;
	nr_in_ring++;
	batch_cost += job->cost;
	if (batch_cost >= BATCH_COST)
		submit();
}

/* The engine is not full. It closes the job's file and marks it done, perhaps at once. */
void engine_start(struct job *job, const struct stat *st)
{
	bool regular = S_ISREG(st->st_mode);

	job->cost = FILE_COST + st->st_size;
	busy_cost += job->cost;
	if (!chosen && regular) {
		warm_up_cost += job->cost;
		if (warm_up_cost <= WARM_UP_COST) {
			hash_here(job);
			return;
		}
		chosen = true;
		if (gmp_ring_open(&ring, MAX_BUSY))
			ring = NULL;
	}
	if (ring && regular)
		start_in_ring(job);
	else
		start_in_pool(job);
}

static void reap_ring(unsigned int min, int64_t deadline)
{
	struct gmp_cqe cqes[MAX_BUSY];
	int n = gmp_ring_reap(ring, cqes, MAX_BUSY, min, deadline);

	if (n < 0 && n != -ETIMEDOUT)
		ring_failed("cannot wait for", n);
	for (int i = 0; i < n; i++) {
		struct job *job = (struct job *)(uintptr_t)cqes[i].user_data;

		nr_in_ring--;
		if (cqes[i].res < 0) {
			start_in_pool(job);
		} else {
			job->bytes = cqes[i].res;
			finish(job);
		}
	}
}

/* Waits up to a tick for jobs to finish, or for @fd unless it is -1. True if @fd is readable. */
bool engine_wait(int fd)
{
	struct pollfd fds[] = {
		{ .fd = fd, .events = POLLIN },
		{ .fd = nr_in_ring ? gmp_ring_fd(ring) : -1, .events = POLLIN },
		{ .fd = nr_in_pool ? pool_fd() : -1, .events = POLLIN },
	};

	submit();
	if (fd < 0 && !nr_in_pool) {
		/* Waking for each would take a CPU from the hashing; half will keep it busy. */
		reap_ring((nr_in_ring + 1) / 2, now() + TICK);
		return false;
	}
	poll(fds, sizeof(fds) / sizeof(*fds), TICK / MSEC);
	if (fds[1].revents)
		reap_ring(0, 0);
	for (struct job *job = fds[2].revents ? pool_reap() : NULL; job; job = job->next) {
		nr_in_pool--;
		finish(job);
	}
	return fds[0].revents;
}
