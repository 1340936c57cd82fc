// SPDX-License-Identifier: MIT
/*
 * System calls that must not block, on descriptors that do.
 *
 * O_NONBLOCK belongs to everyone who shares the open file. Set even for a moment
 * it gives some other process EAGAIN, and stays set if ours is killed. So, in
 * order of preference:
 *
 *  - RWF_NOWAIT, which anonymous pipes lack on Linux 6.1, and FIFOs and terminals always.
 *  - A twin: the pipe or terminal opened again through /proc, for one call.
 *  - poll(), and then the blocking call. Our own callers take turns at that, so
 *    only a stranger can get in between, and then the call blocks under handoff.
 */
#include <fcntl.h>
#include <limits.h>
#include <linux/major.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <termios.h>

#include "io/call.h"

/* What a terminal that polls as writable has room for. */
#define TTY_ROOM 256

/* The right to go from poll() to a blocking call, on one side of one file. */
struct turn {
	struct turn *next;
	dev_t dev;
	ino_t ino;
	int fd; /* for files that share an inode with unrelated ones; else -1 */
	uint32_t events;
};

static struct turn *turns;
static struct gmp_lock turns_lock;

/* Keeps twins from a child, which could not know to close one and would hold the pipe open. */
static pthread_rwlock_t fork_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static void before_fork(void)
{
	pthread_rwlock_wrlock(&fork_lock);
}

static void in_parent(void)
{
	pthread_rwlock_unlock(&fork_lock);
}

static void in_child(void)
{
	fork_lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
	turns = NULL;
	gmp_unlock(&turns_lock);
}

static void watch_forks(void)
{
	pthread_atfork(before_fork, in_parent, in_child);
}

/* Returns F_GETFL's flags, or -errno. */
static int get_flags(int fd)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, watch_forks);
	return (int)gmp_sys(SYS_fcntl, fd, F_GETFL);
}

static void turn_end(struct turn *turn)
{
	struct gmp_m *m = gmp_reenter();
	struct turn **at = &turns;

	gmp_lock(&turns_lock);
	while (*at != turn)
		at = &(*at)->next;
	*at = turn->next;
	gmp_unlock(&turns_lock);
	gmp_leave(m);
}

/* False if it is somebody else's. */
static bool turn_begin(struct turn *turn, const struct gmp_watch *watch, const struct stat *st)
{
	struct gmp_m *m = gmp_reenter();
	struct turn *other;

	turn->dev = st->st_dev;
	turn->ino = st->st_ino;
	turn->fd = S_ISFIFO(st->st_mode) || S_ISSOCK(st->st_mode) ? -1 : watch->fd;
	turn->events = watch->events;
	gmp_lock(&turns_lock);
	for (other = turns; other; other = other->next)
		if (other->dev == turn->dev && other->ino == turn->ino && other->fd == turn->fd &&
		    other->events == turn->events)
			break;
	if (!other) {
		turn->next = turns;
		turns = turn;
	}
	gmp_unlock(&turns_lock);
	gmp_leave(m);
	return !other;
}

static ssize_t rw(int fd, bool writing, const struct iovec *iov, size_t count, int flags)
{
	if (!flags)
		return gmp_sys(writing ? SYS_writev : SYS_readv, fd, iov, count);
	return gmp_sys(writing ? SYS_pwritev2 : SYS_preadv2, fd, iov, count, -1L, -1L, flags);
}

/* To open anything else again could make a new device, or reset this one. */
static bool has_twin(const struct stat *st)
{
	return S_ISFIFO(st->st_mode) ||
	       (S_ISCHR(st->st_mode) && major(st->st_rdev) == UNIX98_PTY_SLAVE_MAJOR);
}

/* -EOPNOTSUPP if there is no twin to be had. */
static ssize_t rw_twin(int fd, int flags, bool writing, const struct iovec *iov, size_t count)
{
	ssize_t ret = -EOPNOTSUPP;
	char path[48];
	int twin;

	(void)snprintf(path, sizeof(path), "/proc/thread-self/fd/%d", fd);
	pthread_rwlock_rdlock(&fork_lock);
	twin = (int)gmp_sys(SYS_openat, AT_FDCWD, path,
			    (flags & O_ACCMODE) | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (twin >= 0) {
		if (flags & O_DIRECT) /* a pipe of packets */
			gmp_sys(SYS_fcntl, twin, F_SETFL, O_NONBLOCK | O_DIRECT);
		ret = rw(twin, writing, iov, count, 0);
		gmp_sys(SYS_close, twin);
	}
	pthread_rwlock_unlock(&fork_lock);
	return ret;
}

/* Writes no more than a file that polls as writable is sure to take. */
static ssize_t write_what_fits(int fd, const struct stat *st, const struct iovec *iov, size_t count)
{
	struct termios unused;
	size_t room = SIZE_MAX, n = 0;

	if (S_ISFIFO(st->st_mode))
		room = PIPE_BUF;
	else if (S_ISCHR(st->st_mode) && !gmp_sys(SYS_ioctl, fd, TCGETS, &unused))
		room = TTY_ROOM;
	while (n < count && !iov[n].iov_len)
		n++;
	if (n < count && iov[n].iov_len > room)
		return gmp_sys(SYS_write, fd, iov[n].iov_base, room);
	for (; n < count && iov[n].iov_len <= room; n++)
		room -= iov[n].iov_len;
	return rw(fd, true, iov, n, 0);
}

ssize_t gmp_nowait_rw(struct gmp_watch *watch, const struct stat *st, const struct iovec *iov,
		      size_t count)
{
	bool writing = watch->queue == GMP_FD_WRITERS;
	int fd = watch->fd, flags;
	struct turn turn;
	ssize_t ret;

	if (S_ISREG(st->st_mode) || S_ISBLK(st->st_mode) || S_ISDIR(st->st_mode))
		return rw(fd, writing, iov, count, 0);
	/* To /dev/zero and its like, RWF_NOWAIT also means "stop when the CPU is wanted". */
	if (S_ISCHR(st->st_mode) && major(st->st_rdev) == MEM_MAJOR && minor(st->st_rdev) < 10)
		return rw(fd, writing, iov, count, 0);
	ret = rw(fd, writing, iov, count, RWF_NOWAIT);
	if (ret != -EOPNOTSUPP)
		return ret;

	flags = get_flags(fd);
	if (flags < 0 || flags & O_NONBLOCK)
		return rw(fd, writing, iov, count, 0);
	if (has_twin(st))
		ret = rw_twin(fd, flags, writing, iov, count);
	if (ret != -EOPNOTSUPP)
		return ret;

	if (!turn_begin(&turn, watch, st))
		return -EAGAIN;
	ret = gmp_poll_now(fd, watch->events) ?: -EAGAIN;
	if (ret > 0)
		ret = writing ? write_what_fits(fd, st, iov, count) : rw(fd, false, iov, count, 0);
	turn_end(&turn);
	return ret;
}

/* Processes that share a listener take turns too, by a record lock, which dies with its holder. */
static int lock_listener(int fd, short type)
{
	struct flock lock = { .l_type = type, .l_len = 1 };

	return (int)gmp_sys(SYS_fcntl, fd, F_SETLK, &lock);
}

int gmp_nowait_accept(struct gmp_watch *watch, struct sockaddr *peer, socklen_t *len, int flags)
{
	int fd = watch->fd, ret = get_flags(fd), listening = 0;
	socklen_t size = sizeof(listening);
	struct turn turn;
	struct stat st;

	/* What is not listening has its error at once, but may never poll as ready. */
	if (ret >= 0 && !(ret & O_NONBLOCK))
		gmp_sys(SYS_getsockopt, fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size);
	if (!listening || gmp_fstat(fd, &st))
		return (int)gmp_sys(SYS_accept4, fd, peer, len, flags);

	if (!turn_begin(&turn, watch, &st))
		return -EAGAIN;
	ret = lock_listener(fd, F_WRLCK);
	if (ret != -EAGAIN) {
		ret = gmp_poll_now(fd, POLLIN) ?: -EAGAIN;
		gmp_chaos();
		if (ret > 0)
			ret = (int)gmp_sys(SYS_accept4, fd, peer, len, flags);
		lock_listener(fd, F_UNLCK);
	}
	turn_end(&turn);
	return ret;
}

/* The one place that does set O_NONBLOCK: a socket has no other user until it is connected. */
int gmp_nowait_connect(int fd, const struct sockaddr *to, socklen_t len)
{
	int flags = (int)gmp_sys(SYS_fcntl, fd, F_GETFL), ret;

	if (flags < 0 || flags & O_NONBLOCK)
		return (int)gmp_sys(SYS_connect, fd, to, len);
	gmp_sys(SYS_fcntl, fd, F_SETFL, flags | O_NONBLOCK);
	ret = (int)gmp_sys(SYS_connect, fd, to, len);
	gmp_sys(SYS_fcntl, fd, F_SETFL, flags);
	return ret;
}
