/* SPDX-License-Identifier: MIT */
/* From one attempt that never waits to a call that does. All of it is outside the runtime. */
#ifndef GMP_IO_CALL_H
#define GMP_IO_CALL_H

#include <sys/stat.h>

#include "io/fd.h"

#pragma GCC visibility push(hidden)

/* Returns -EAGAIN where the system call would block. */
typedef ssize_t gmp_attempt_fn(struct gmp_watch *watch, void *arg);

/* call.c */
ssize_t gmp_call_once(struct gmp_watch *watch, gmp_attempt_fn *attempt, void *arg);

/* Repeats @attempt until it has another answer, or the wait ends. */
ssize_t gmp_call(struct gmp_watch *watch, gmp_attempt_fn *attempt, void *arg, int64_t deadline);

/* gmp_call() for a read, which may know better than to begin with an attempt. */
ssize_t gmp_call_read(struct gmp_watch *watch, gmp_attempt_fn *attempt, void *arg,
		      int64_t deadline);

/* nowait.c. Attempts at what has no MSG_DONTWAIT. */
ssize_t gmp_nowait_rw(struct gmp_watch *watch, const struct stat *st, const struct iovec *iov,
		      size_t count);
int gmp_nowait_accept(struct gmp_watch *watch, struct sockaddr *peer, socklen_t *len, int flags);
int gmp_nowait_connect(int fd, const struct sockaddr *to, socklen_t len);

static inline int gmp_fstat(int fd, struct stat *st)
{
	return (int)gmp_sys(SYS_fstat, fd, st);
}

#pragma GCC visibility pop

#endif
