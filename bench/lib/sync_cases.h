/* SPDX-License-Identifier: MIT */
/*
 * The work on locks, written once for gmpsched and for pthreads. The includer supplies
 * together(), the objects and the calls on them, each of which returns 0 for success.
 */
#ifndef BENCH_SYNC_CASES_H
#define BENCH_SYNC_CASES_H

#include "bench.h"

static long guarded;

static void mutex_alone(long n)
{
	while (n--) {
		lock(&mutex);
		guarded++;
		unlock(&mutex);
	}
}

static void mutex_try(long n)
{
	while (n--)
		bench_check(!trylock(&mutex) && !unlock(&mutex));
}

static void mutex_task(long id, long n)
{
	mutex_alone(n);
}

static void mutex_contended(long n)
{
	guarded = 0;
	together(mutex_task, CROWD, n);
	bench_check(guarded == CROWD * n);
}

static void rwlock_read(long n)
{
	while (n--)
		bench_check(!rdlock(&rwlock) && !rwunlock(&rwlock));
}

static void rwlock_write(long n)
{
	while (n--)
		bench_check(!wrlock(&rwlock) && !rwunlock(&rwlock));
}

static void rwlock_task(long id, long n)
{
	while (n--) {
		rwlock_read(16 - bench_arg);
		rwlock_write(bench_arg);
	}
}

static void rwlock_contended(long n)
{
	together(rwlock_task, CROWD, n);
}

static void cond_task(long id, long n)
{
	lock(&mutex);
	while (n--) {
		while (guarded != id)
			cond_wait(&cond, &mutex);
		guarded = !id;
		cond_signal(&cond);
	}
	unlock(&mutex);
}

static void cond_trip(long n)
{
	guarded = 0;
	together(cond_task, 2, n);
}

/* A barrier: the last to arrive wakes the rest. */
static void broadcast_task(long id, long n)
{
	lock(&mutex);
	for (long turn = 1; turn <= n; turn++) {
		if (++guarded == turn * CROWD)
			cond_broadcast(&cond);
		while (guarded < turn * CROWD)
			cond_wait(&cond, &mutex);
	}
	unlock(&mutex);
}

static void cond_barrier(long n)
{
	guarded = 0;
	together(broadcast_task, CROWD, n);
}

static void sem_alone(long n)
{
	while (n--)
		bench_check(!release(&sems[0]) && !acquire(&sems[0]));
}

static void sem_task(long id, long n)
{
	while (n--)
		bench_check(!acquire(&sems[id]) && !release(&sems[!id]));
}

static void sem_trip(long n)
{
	release(&sems[0]);
	together(sem_task, 2, n);
	acquire(&sems[0]);
}

static void once_done(long n)
{
	while (n--)
		bench_check(!do_once());
}

static const struct bench_case sync_cases[] = {
	{ "mutex", mutex_alone },
	{ "mutex, try", mutex_try },
	{ "mutex, 8 tasks", mutex_contended, 0, CROWD },
	{ "rwlock, read", rwlock_read },
	{ "rwlock, write", rwlock_write },
	{ "rwlock, 8 readers", rwlock_contended, 0, 16 * CROWD },
	{ "rwlock, 1 write in 16", rwlock_contended, 1, 16 * CROWD },
	{ "cond, round trip", cond_trip },
	{ "cond, broadcast", cond_barrier, 0, CROWD },
	{ "semaphore", sem_alone },
	{ "semaphore, round trip", sem_trip },
	{ "once", once_done },
};

#endif
