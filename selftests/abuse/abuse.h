/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of abuse share. `make soak` runs them for longer, through these variables. */
#ifndef ABUSE_H
#define ABUSE_H

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <gmpuser.h>
#include <gmpuser/ring.h>

#include "testlib.h"

/* No test's own limit should come before the runner's. */
#define NO_LIMIT 86400

static inline long size_of_run(const char *variable, long fallback)
{
	return getenv(variable) ? atol(getenv(variable)) : fallback;
}

/* Zeroed, and shared with children. */
static inline void *shared_memory(size_t size)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static inline int count_clients(void)
{
	return t_count_scheds("go") + t_count_scheds("ring");
}

/* Does a new client of each kind get its work done? */
bool module_works(void);

#endif
