// SPDX-License-Identifier: MIT
/* plain, as it is usually written: queues of a mutex and two conditions, and a pool on one. */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

#include "bench.h"

static struct queue {
	pthread_mutex_t lock;
	pthread_cond_t room, items;
	unsigned long head, tail;
	long slots[QUEUE_CAPACITY];
} there, back, jobs;

static pthread_t pool[CPU_SETSIZE];
static int workers;
static long pending;
static sem_t done;

static void put(struct queue *q, long item)
{
	pthread_mutex_lock(&q->lock);
	while (q->tail - q->head == QUEUE_CAPACITY)
		pthread_cond_wait(&q->room, &q->lock);
	q->slots[q->tail++ % QUEUE_CAPACITY] = item;
	pthread_mutex_unlock(&q->lock);
	pthread_cond_signal(&q->items);
}

static long get(struct queue *q)
{
	long item;

	pthread_mutex_lock(&q->lock);
	while (q->tail == q->head)
		pthread_cond_wait(&q->items, &q->lock);
	item = q->slots[q->head++ % QUEUE_CAPACITY];
	pthread_mutex_unlock(&q->lock);
	pthread_cond_signal(&q->room);
	return item;
}

static void *worker(void *arg)
{
	while (get(&jobs)) {
		if (!__atomic_sub_fetch(&pending, 1, __ATOMIC_ACQ_REL))
			sem_post(&done);
	}
	return NULL;
}

static void pool_start(void)
{
	for (int i = 0; i < workers; i++)
		bench_check(!pthread_create(&pool[i], NULL, worker, NULL));
}

static void pool_stop(void)
{
	for (int i = 0; i < workers; i++)
		put(&jobs, 0);
	for (int i = 0; i < workers; i++)
		pthread_join(pool[i], NULL);
}

static void submit(long n)
{
	while (n--) {
		pending = bench_arg;
		for (int i = 0; i < bench_arg; i++)
			put(&jobs, 1);
		bench_check(!sem_wait(&done));
	}
}

static void trip_task(long id, long n)
{
	while (n--) {
		if (id) {
			put(&back, get(&there));
		} else {
			put(&there, n);
			get(&back);
		}
	}
}

static void trip(long n)
{
	bench_threads(trip_task, 2, n);
}

static void stream_task(long id, long n)
{
	while (n--) {
		if (id)
			get(&there);
		else
			put(&there, n);
	}
}

static void stream(long n)
{
	bench_threads(stream_task, 2, n);
}

static void start_stop(long n)
{
	while (n--) {
		pool_start();
		submit(1);
		pool_stop();
	}
}

static const struct bench_case cases[] = {
	{ "go and wait", submit, 1 },	 { "go 1,000 and wait", submit, 1000, 1000 },
	{ "channel, round trip", trip }, { "channel, round trip to a task", trip },
	{ "channel, stream", stream },
};

int main(void)
{
	workers = bench_cpus();
	bench_check(!sem_init(&done, 0, 0));
	pool_start();
	bench_cases(cases);
	pool_stop();
	bench_case(&(struct bench_case){ "start and stop", start_stop, 1 });
}
