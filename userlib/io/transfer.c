// SPDX-License-Identifier: MIT
/*
 * Reading and writing. Every form is a message, which is moved in as many pieces
 * as it takes. The caller's vector is neither changed nor copied.
 */
#include <limits.h>

#include "io/call.h"

/* Reads that never wait, as in the system calls. */
#define MSG_NO_WAITING (MSG_DONTWAIT | MSG_OOB | MSG_ERRQUEUE)

struct transfer {
	struct gmp_watch watch;
	struct msghdr msg; /* the next piece */
	int flags;
	enum {
		ANY_FILE,   /* read() or write() */
		SOCKET,	    /* with at most an address */
		SOCKET_MSG, /* with control data and msg_flags */
	} form;
};

static ssize_t socket_send(int fd, struct transfer *t)
{
	int flags = t->flags | MSG_DONTWAIT | MSG_NOSIGNAL;
	const struct msghdr *msg = &t->msg;

	if (t->form == SOCKET_MSG || msg->msg_iovlen != 1)
		return gmp_sys(SYS_sendmsg, fd, msg, flags);
	return gmp_sys(SYS_sendto, fd, msg->msg_iov->iov_base, msg->msg_iov->iov_len, flags,
		       msg->msg_name, msg->msg_namelen);
}

static ssize_t socket_receive(int fd, struct transfer *t)
{
	int flags = t->flags | MSG_DONTWAIT;
	struct msghdr *msg = &t->msg;

	if (t->form == SOCKET_MSG || msg->msg_iovlen != 1)
		return gmp_sys(SYS_recvmsg, fd, msg, flags);
	return gmp_sys(SYS_recvfrom, fd, msg->msg_iov->iov_base, msg->msg_iov->iov_len, flags,
		       msg->msg_name, &msg->msg_namelen);
}

/* The hint decides only which question the kernel is asked first. */
static ssize_t try_piece(struct gmp_watch *watch, void *arg)
{
	struct transfer *t = arg;
	struct stat st;
	ssize_t ret;

	for (bool socket = t->form != ANY_FILE || !gmp_load(&watch->slot->not_socket);;) {
		if (likely(socket)) {
			ret = watch->queue == GMP_FD_WRITERS ? socket_send(watch->fd, t) :
							       socket_receive(watch->fd, t);
			if (likely(ret != -ENOTSOCK) || t->form != ANY_FILE)
				return ret;
		}
		ret = gmp_fstat(watch->fd, &st);
		if (ret)
			return ret;
		socket = !socket && S_ISSOCK(st.st_mode);
		gmp_store(&watch->slot->not_socket, !socket);
		if (!socket)
			return gmp_nowait_rw(watch, &st, t->msg.msg_iov, t->msg.msg_iovlen);
	}
}

/* The length of a message, or -errno. */
static ssize_t measure(const struct msghdr *msg)
{
	ssize_t total = 0;

	if (msg->msg_iovlen > IOV_MAX)
		return -EINVAL;
	if (msg->msg_iovlen && !msg->msg_iov)
		return -EFAULT;
	for (size_t i = 0; i < msg->msg_iovlen; i++)
		if (ckd_add(&total, total, msg->msg_iov[i].iov_len))
			return -EINVAL;
	return total;
}

/* Moves the rest of a message of @total bytes whose first @done have been. Returns the sum. */
static noinline ssize_t finish(struct transfer *t, ssize_t done, ssize_t total, int64_t deadline)
{
	struct iovec *iov = t->msg.msg_iov, *end = iov + t->msg.msg_iovlen, rest;
	size_t offset = (size_t)done;

	t->flags &= ~MSG_FASTOPEN;
	while (done < total) {
		ssize_t n;

		for (; offset >= iov->iov_len; iov++)
			offset -= iov->iov_len;
		rest = (struct iovec){ (char *)iov->iov_base + offset, iov->iov_len - offset };
		t->msg.msg_iov = offset ? &rest : iov;
		t->msg.msg_iovlen = offset ? 1 : (size_t)(end - iov);
		n = gmp_call(&t->watch, try_piece, t, deadline);
		if (n <= 0)
			break;
		done += n;
		offset += (size_t)n;
	}
	t->msg.msg_iov = NULL;
	return done;
}

static ssize_t write_message(int fd, struct transfer *t, int64_t deadline)
{
	ssize_t total = measure(&t->msg);
	ssize_t n = gmp_watch_init(&t->watch, fd, GMP_FD_WRITERS, POLLOUT);

	if (unlikely(n || total < 0))
		return n ?: total;
	if (t->flags & MSG_DONTWAIT)
		return gmp_call_once(&t->watch, try_piece, t);
	gmp_store(&t->watch.slot->turned, true);
	n = gmp_call(&t->watch, try_piece, t, deadline);
	if (likely(n == total || n <= 0))
		return n;
	t->msg.msg_control = NULL; /* it went with the first byte */
	t->msg.msg_controllen = 0;
	return finish(t, n, total, deadline);
}

static bool is_stream(int fd)
{
	socklen_t size = sizeof(int);
	int type = 0;

	gmp_sys(SYS_getsockopt, fd, SOL_SOCKET, SO_TYPE, &type, &size);
	return type == SOCK_STREAM;
}

static ssize_t read_message(int fd, struct transfer *t, int64_t deadline)
{
	ssize_t total = measure(&t->msg);
	ssize_t n = gmp_watch_init(&t->watch, fd, GMP_FD_READERS, POLLIN);

	if (unlikely(n || total < 0))
		return n ?: total;
	if (unlikely(!total && t->form == ANY_FILE))
		return gmp_sys(SYS_readv, fd, NULL, 0); /* recv() would wait, or drop a datagram */
	if (t->flags & MSG_NO_WAITING)
		return gmp_call_once(&t->watch, try_piece, t);
	n = gmp_call_read(&t->watch, try_piece, t, deadline);
	gmp_store(&t->watch.slot->turned, n > 0 && n < total);

	/* Control data could come with any piece, and has room for one. */
	if (likely(!(t->flags & MSG_WAITALL)) || n <= 0 || n >= total || t->flags & MSG_PEEK ||
	    t->msg.msg_control || !is_stream(fd))
		return n;
	return finish(t, n, total, deadline);
}

static struct msghdr message(const struct iovec *iov, size_t count)
{
	return (struct msghdr){ .msg_iov = (struct iovec *)iov, .msg_iovlen = count };
}

ssize_t gmp_readv(int fd, const struct iovec *iov, int count, int64_t deadline)
{
	struct transfer t = { .msg = message(iov, (size_t)count), .form = ANY_FILE };

	return read_message(fd, &t, deadline);
}

ssize_t gmp_read(int fd, void *buf, size_t len, int64_t deadline)
{
	return gmp_readv(fd, &(struct iovec){ buf, len }, 1, deadline);
}

ssize_t gmp_recvfrom(int fd, void *buf, size_t len, int flags, struct sockaddr *from,
		     socklen_t *from_len, int64_t deadline)
{
	struct iovec iov = { buf, len };
	struct transfer t = { .msg = message(&iov, 1), .flags = flags, .form = SOCKET };
	ssize_t n;

	if (from && !from_len)
		return -EFAULT;
	t.msg.msg_name = from;
	t.msg.msg_namelen = from ? *from_len : 0;
	n = read_message(fd, &t, deadline);
	if (from && n >= 0)
		*from_len = t.msg.msg_namelen;
	return n;
}

ssize_t gmp_recv(int fd, void *buf, size_t len, int flags, int64_t deadline)
{
	return gmp_recvfrom(fd, buf, len, flags, NULL, NULL, deadline);
}

ssize_t gmp_recvmsg(int fd, struct msghdr *msg, int flags, int64_t deadline)
{
	struct transfer t = { .flags = flags, .form = SOCKET_MSG };
	ssize_t n;

	if (!msg)
		return -EFAULT;
	t.msg = *msg;
	n = read_message(fd, &t, deadline);
	if (n >= 0) {
		msg->msg_namelen = t.msg.msg_namelen;
		msg->msg_controllen = t.msg.msg_controllen;
		msg->msg_flags = t.msg.msg_flags;
	}
	return n;
}

ssize_t gmp_writev(int fd, const struct iovec *iov, int count, int64_t deadline)
{
	struct transfer t = { .msg = message(iov, (size_t)count), .form = ANY_FILE };

	return write_message(fd, &t, deadline);
}

ssize_t gmp_write(int fd, const void *buf, size_t len, int64_t deadline)
{
	return gmp_writev(fd, &(struct iovec){ (void *)buf, len }, 1, deadline);
}

ssize_t gmp_sendto(int fd, const void *buf, size_t len, int flags, const struct sockaddr *to,
		   socklen_t to_len, int64_t deadline)
{
	struct iovec iov = { (void *)buf, len };
	struct transfer t = { .msg = message(&iov, 1), .flags = flags, .form = SOCKET };

	t.msg.msg_name = (void *)to;
	t.msg.msg_namelen = to_len;
	return write_message(fd, &t, deadline);
}

ssize_t gmp_send(int fd, const void *buf, size_t len, int flags, int64_t deadline)
{
	return gmp_sendto(fd, buf, len, flags, NULL, 0, deadline);
}

ssize_t gmp_sendmsg(int fd, const struct msghdr *msg, int flags, int64_t deadline)
{
	struct transfer t = { .flags = flags, .form = SOCKET_MSG };

	if (!msg)
		return -EFAULT;
	t.msg = *msg;
	return write_message(fd, &t, deadline);
}
