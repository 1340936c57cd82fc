/* SPDX-License-Identifier: MIT */
/* The protocol and commands of examples/kv, for its peers: the same code on pthread mutexes. */
#ifndef BENCH_KV_SOURCES_H
#define BENCH_KV_SOURCES_H

#define GMP_NO_INLINE /* its macros have the names of those below */
#include <gmpuser.h>
#include <pthread.h>
#include <unistd.h>

struct peer_mutex {
	pthread_mutex_t mutex;
};

#define gmp_mutex	      peer_mutex
#define gmp_mutex_lock(mu)    pthread_mutex_lock(&(mu)->mutex)
#define gmp_mutex_trylock(mu) pthread_mutex_trylock(&(mu)->mutex)
#define gmp_mutex_unlock(mu)  pthread_mutex_unlock(&(mu)->mutex)
#define gmp_id()	      gettid()

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "../../examples/kv/resp.c"
#include "../../examples/kv/store.c"
/* NOLINTEND(bugprone-suspicious-include) */

#endif
