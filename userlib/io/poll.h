/* SPDX-License-Identifier: MIT */
/*
 * Waiting for a descriptor, alone or as one case of a select. A wake-up says only
 * that the descriptor is worth another look.
 */
#ifndef GMP_IO_POLL_H
#define GMP_IO_POLL_H

#include "go/wait.h"

#pragma GCC visibility push(hidden)

/* One call's interest in a descriptor. */
struct gmp_watch {
	struct gmp_waiting place;
	struct gmp_fd *slot;
	int fd;
	uint32_t generation; /* of the slot, when the call began */
	uint32_t events;
	int err;       /* why the wait cannot go on */
	uint8_t queue; /* enum gmp_fd_queue */
	bool baton;    /* woken on behalf of a whole queue */
};

/* Outside the runtime. Returns poll()'s revents, which may be 0, or -errno. Holds nothing. */
int gmp_watch_begin(struct gmp_watch *watch, int fd, unsigned int events);

/*
 * In the runtime. Every gmp_watch_queue(), even one that returns false and queues
 * nothing, is followed by gmp_watch_end(), which returns 0 or -errno.
 */
bool gmp_watch_queue(struct gmp_m *m, struct gmp_watch *watch, struct gmp_waiter *w);
int gmp_watch_end(struct gmp_m *m, struct gmp_watch *watch);

#pragma GCC visibility pop

#endif
