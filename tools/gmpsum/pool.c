// SPDX-License-Identifier: MIT
/* Hashing in this process: read() and Nettle, on up to a thread per CPU, made as needed. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "gmpsum.h"

#define CHUNK (64 << 10)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_waits = PTHREAD_COND_INITIALIZER;
static struct job *todo, **todo_end = &todo, *done; /* lock */
static unsigned int nr_threads;
static int event_fd = -1;

/* Hashes from the file's offset to its end. */
void hash_fd(struct job *job, ssize_t (*reader)(int fd, void *buf, size_t len))
{
	struct sha256_ctx ctx;
	uint8_t buf[CHUNK];
	ssize_t n;

	sha256_init(&ctx);
	while ((n = reader(job->fd, buf, sizeof(buf))) > 0) {
		if (!job->bytes && n == CHUNK)
			posix_fadvise(job->fd, 0, 0, POSIX_FADV_SEQUENTIAL);
		sha256_update(&ctx, n, buf);
		job->bytes += n;
	}
	job->err = n ? errno : 0;
	sha256_digest(&ctx, sizeof(job->digest), job->digest);
}

static struct job *take(void)
{
	struct job *job;

	pthread_mutex_lock(&lock);
	while (!todo)
		pthread_cond_wait(&work_waits, &lock);
	job = todo;
	todo = job->next;
	if (!todo)
		todo_end = &todo;
	pthread_mutex_unlock(&lock);
	return job;
}

static void give_back(struct job *job)
{
	bool first;

	pthread_mutex_lock(&lock);
	first = !done;
	job->next = done;
	done = job;
	pthread_mutex_unlock(&lock);
	if (first)
		eventfd_write(event_fd, 1);
}

static void *worker(void *unused)
{
	for (;;) {
		struct job *job = take();

		hash_fd(job, read);
		give_back(job);
	}
	return unused;
}

unsigned int nr_cpus(void)
{
	static unsigned int count;
	cpu_set_t cpus;

	if (!count)
		count = sched_getaffinity(0, sizeof(cpus), &cpus) ? CPU_SETSIZE : CPU_COUNT(&cpus);
	return count;
}

static void grow(void)
{
	pthread_t thread;

	if (event_fd < 0)
		event_fd = eventfd(0, 0);
	if (event_fd >= 0 && nr_threads < nr_cpus())
		nr_threads += !pthread_create(&thread, NULL, worker, NULL);
}

/* False if limits leave the pool without a single thread. */
bool pool_start(struct job *job)
{
	grow();
	if (!nr_threads)
		return false;
	job->next = NULL;
	pthread_mutex_lock(&lock);
	*todo_end = job;
	todo_end = &job->next;
	pthread_mutex_unlock(&lock);
	pthread_cond_signal(&work_waits);
	return true;
}

/* Readable when it is time for pool_reap(). */
int pool_fd(void)
{
	return event_fd;
}

/* The jobs that have been hashed since the last call, as a list. */
struct job *pool_reap(void)
{
	struct job *jobs;
	eventfd_t count;

	eventfd_read(event_fd, &count);
	pthread_mutex_lock(&lock);
	jobs = done;
	done = NULL;
	pthread_mutex_unlock(&lock);
	return jobs;
}
