/* SPDX-License-Identifier: MIT */
/*
 * Sockets, pipes and terminals. Include <gmpuser.h>; docs/api/sockets.md is the manual.
 *
 * Each call is its namesake with a deadline, and parks the goroutine where that
 * would block. A wait ends early with -ETIMEDOUT, -ECANCELED, or -EBADF after
 * gmp_close(); signals do not end it. What can be done without waiting is done,
 * even past the deadline.
 *
 * Descriptors need no preparation, and their flags are never left changed. Regular
 * files simply block, under handoff. Sockets raise no SIGPIPE.
 */
#ifndef GMPUSER_IO_H
#define GMPUSER_IO_H

#include <poll.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/uio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* These return once there is anything, unless given MSG_WAITALL. 0 is the end of the stream. */
ssize_t gmp_read(int fd, void *buf, size_t len, int64_t deadline);
ssize_t gmp_readv(int fd, const struct iovec *iov, int count, int64_t deadline);
ssize_t gmp_recv(int fd, void *buf, size_t len, int flags, int64_t deadline);
ssize_t gmp_recvfrom(int fd, void *buf, size_t len, int flags, struct sockaddr *from,
		     socklen_t *from_len, int64_t deadline);
ssize_t gmp_recvmsg(int fd, struct msghdr *msg, int flags, int64_t deadline);

/* These write it all. Cut short, they return how much went, or the error if nothing did. */
ssize_t gmp_write(int fd, const void *buf, size_t len, int64_t deadline);
ssize_t gmp_writev(int fd, const struct iovec *iov, int count, int64_t deadline);
ssize_t gmp_send(int fd, const void *buf, size_t len, int flags, int64_t deadline);
ssize_t gmp_sendto(int fd, const void *buf, size_t len, int flags, const struct sockaddr *to,
		   socklen_t to_len, int64_t deadline);
ssize_t gmp_sendmsg(int fd, const struct msghdr *msg, int flags, int64_t deadline);

/* gmp_accept() is gmp_accept4() with SOCK_CLOEXEC. */
int gmp_accept(int fd, struct sockaddr *peer, socklen_t *peer_len, int64_t deadline);
int gmp_accept4(int fd, struct sockaddr *peer, socklen_t *peer_len, int flags, int64_t deadline);

/* After -ETIMEDOUT or -ECANCELED the attempt goes on: call again, or close the socket. */
int gmp_connect(int fd, const struct sockaddr *to, socklen_t to_len, int64_t deadline);

/* Waits for POLLIN, POLLOUT and so on, and returns what poll() would put in revents. */
int gmp_wait_fd(int fd, int events, int64_t deadline);

/* Calls in progress on @fd get -EBADF, and never touch the next file to have its number. */
int gmp_close(int fd);

#ifdef __cplusplus
}
#endif

#endif
