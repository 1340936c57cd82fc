// SPDX-License-Identifier: MIT
/* Making connections, from either end. */
#include "io/call.h"

struct accept_args {
	struct sockaddr *peer;
	socklen_t *peer_len;
	int flags;
};

struct connect_args {
	const struct sockaddr *to;
	socklen_t to_len;
	bool begun;
};

static ssize_t try_accept(struct gmp_watch *watch, void *arg)
{
	const struct accept_args *args = arg;
	int fd = gmp_nowait_accept(watch, args->peer, args->peer_len, args->flags);

	return fd == -ECONNABORTED ? -EINTR : fd; /* that client has gone; try the next */
}

int gmp_accept4(int fd, struct sockaddr *peer, socklen_t *peer_len, int flags, int64_t deadline)
{
	struct accept_args args = { peer, peer_len, flags };
	struct gmp_watch watch;
	int ret = gmp_watch_init(&watch, fd, GMP_FD_READERS, POLLIN);

	if (ret)
		return ret;
	if (flags & ~(SOCK_CLOEXEC | SOCK_NONBLOCK))
		return -EINVAL;
	gmp_set_reserve(); /* or a burst of connections could leave no descriptor for one */
	ret = (int)gmp_call(&watch, try_accept, &args, deadline);
	if (ret >= 0)
		gmp_fd_renew(ret);
	return ret;
}

int gmp_accept(int fd, struct sockaddr *peer, socklen_t *peer_len, int64_t deadline)
{
	return gmp_accept4(fd, peer, peer_len, SOCK_CLOEXEC, deadline);
}

/* Calling connect() again is how Linux reports the outcome. */
static ssize_t try_connect(struct gmp_watch *watch, void *arg)
{
	struct connect_args *args = arg;
	int err = gmp_nowait_connect(watch->fd, args->to, args->to_len);

	if (err == -EINPROGRESS || err == -EALREADY) {
		args->begun = true;
		return -EAGAIN;
	}
	return err == -EISCONN && args->begun ? 0 : err;
}

int gmp_connect(int fd, const struct sockaddr *to, socklen_t to_len, int64_t deadline)
{
	struct connect_args args = { to, to_len, false };
	struct gmp_watch watch;
	int err = gmp_watch_init(&watch, fd, GMP_FD_WRITERS, POLLOUT);

	return err ?: (int)gmp_call(&watch, try_connect, &args, deadline);
}
