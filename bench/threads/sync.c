// SPDX-License-Identifier: MIT
/* sync, on pthreads. */
#include <pthread.h>
#include <semaphore.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static sem_t sems[2];

static void nothing(void)
{
}

#define together       bench_threads
#define lock	       pthread_mutex_lock
#define trylock	       pthread_mutex_trylock
#define unlock	       pthread_mutex_unlock
#define rdlock	       pthread_rwlock_rdlock
#define wrlock	       pthread_rwlock_wrlock
#define rwunlock       pthread_rwlock_unlock
#define cond_wait      pthread_cond_wait
#define cond_signal    pthread_cond_signal
#define cond_broadcast pthread_cond_broadcast
#define acquire	       sem_wait
#define release	       sem_post
#define do_once()      pthread_once(&once, nothing)
#include "sync_cases.h"

static void run(long id, long n)
{
	bench_cases(sync_cases);
}

/* On a second thread, since glibc's mutex does without atomics until there is one. */
int main(void)
{
	bench_check(!sem_init(&sems[0], 0, 0) && !sem_init(&sems[1], 0, 0));
	bench_threads(run, 1, 0);
}
