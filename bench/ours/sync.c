// SPDX-License-Identifier: MIT
/* sync: locks and wait groups, between goroutines or, with $PLAIN, between plain threads. */
#include <stdlib.h>

#include "goroutines.h"

static struct gmp_mutex mutex;
static struct gmp_rwlock rwlock;
static struct gmp_cond cond;
static struct gmp_sem sems[2];
static struct gmp_once once;
static bool plain;

static void nothing(void *arg)
{
}

#define together       (plain ? bench_threads : together)
#define lock	       gmp_mutex_lock
#define trylock	       gmp_mutex_trylock
#define unlock	       gmp_mutex_unlock
#define rdlock	       gmp_rwlock_rdlock
#define wrlock	       gmp_rwlock_wrlock
#define rwunlock       gmp_rwlock_unlock
#define cond_wait      gmp_cond_wait
#define cond_signal    gmp_cond_signal
#define cond_broadcast gmp_cond_broadcast
#define acquire	       gmp_sem_acquire
#define release(sem)   gmp_sem_release(sem, 1)
#define do_once()      gmp_once_do(&once, nothing, NULL)
#include "sync_cases.h"

static void wait_group(long n)
{
	struct gmp_wg wg = {};

	while (n--)
		bench_check(!gmp_wg_add(&wg, 1) && !gmp_wg_done(&wg) && !gmp_wg_wait(&wg));
}

static void on_plain_thread(long id, long n)
{
	bench_cases(sync_cases);
}

static void start(void *arg)
{
	plain = getenv("PLAIN");
	if (plain) {
		bench_threads(on_plain_thread, 1, 0);
		return;
	}
	bench_cases(sync_cases);
	bench_case(&(struct bench_case){ "wait group", wait_group });
}
