/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A busy client for things to happen to. It has a ring, and goroutines that sleep, block,
 * compute, and use timers and sockets. It checks for itself that every G completes once.
 */
#ifndef ABUSE_CLIENT_H
#define ABUSE_CLIENT_H

#include "abuse.h"

/* What it can be asked to do, with kernel Gs in flight. */
enum wish {
	NOTHING,
	FORK,
	EXEC,
	PASS_RING,
	UNMAP_BUFFER,
	UNMAP_RING,
	EAT_MEMORY,
	FINISH
};

/* In shared memory. */
struct client {
	const char *cgroup;
	pid_t pid;
	int passage[2]; /* for PASS_RING */
	atomic_long kernel_gs, goroutines;
	atomic_int wish;
	atomic_int wrong; /* the line of a check that failed */
};

/* With a new cgroup of that name; or NULL. */
struct client *client_new(const char *cgroup);
void client_free(struct client *c);

bool client_start(struct client *c);
/* Does it finish more work of both kinds, with nothing wrong so far? */
bool client_goes_on(const struct client *c);
/* Returns once it has heard. */
bool client_wish(struct client *c, enum wish wish);
/* Does it stop in good order when asked? */
bool client_finish(struct client *c);

#endif
