// SPDX-License-Identifier: MIT
/* gmpctl: a client to look at. It prints its process id, and waits to be killed. */
#include <stdio.h>
#include <unistd.h>

#include "goroutines.h"

#define WAITERS 25

static void wait_for_ever(void *unused)
{
	gmp_park(GMP_FOREVER);
}

static void start(void *arg)
{
	for (int i = 0; i < WAITERS; i++)
		go(wait_for_ever, NULL);
	printf("%d\n", getpid());
	fflush(stdout);
}
