/* SPDX-License-Identifier: MIT */
/* What select needs of the poller. Until there is one, descriptor cases give -EOPNOTSUPP. */
#ifndef GMP_SELECT_H
#define GMP_SELECT_H

#include "go/wait.h"

struct gmp_watch {
	struct gmp_waiting place;
};

/* Outside the runtime. Returns revents, 0 if it is not ready, or -errno. Holds nothing. */
static inline int gmp_watch_begin(struct gmp_watch *watch, int fd, unsigned int events)
{
	return -EOPNOTSUPP;
}

/* No lock is held. Returns false if the descriptor has stirred since gmp_watch_begin(). */
static inline bool gmp_watch_queue(struct gmp_m *m, struct gmp_watch *watch, struct gmp_waiter *w)
{
	return false;
}

/* After each gmp_watch_queue(). Returns -EBADF if the descriptor was closed, else 0. */
static inline int gmp_watch_end(struct gmp_m *m, struct gmp_watch *watch)
{
	return 0;
}

#endif
