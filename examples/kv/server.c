// SPDX-License-Identifier: MIT
/*
 * Usage: kv FILE [PORT]
 *
 * Each connection is a goroutine that reads, runs and writes, as it would on a
 * thread of its own. While it waits for its client it holds no thread. While it
 * waits for the disk inside SQLite it does, and the others carry on without it.
 */
#include <err.h>
#include <gmpuser.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/resource.h>

#include "kv.h"

#define SECOND 1000000000LL

static bool receive(int fd, struct buffer *in)
{
	ssize_t n = gmp_read(fd, in->data + in->len, in->size - in->len, GMP_FOREVER);

	if (n > 0)
		in->len += (size_t)n;
	return n > 0;
}

/* Gives up on a client that takes nothing for a minute. */
static bool send_replies(int fd, struct buffer *out)
{
	for (size_t sent = 0; sent < out->len;) {
		ssize_t n = gmp_write(fd, out->data + sent, out->len - sent,
				      gmp_now() + 60 * SECOND);

		if (n < 0)
			return false;
		sent += (size_t)n;
	}
	buffer_clear(out);
	return true;
}

/* To close with input unread would reset the connection, and lose our last reply. */
static void hang_up(int fd, struct buffer *in)
{
	int64_t deadline = gmp_now() + SECOND;

	shutdown(fd, SHUT_WR);
	while (gmp_read(fd, in->data, in->size, deadline) > 0 && gmp_now() < deadline)
		;
}

static void serve(void *arg)
{
	struct session session = {};
	int fd = (int)(intptr_t)arg;
	enum next_step step;
	bool alive;

	do {
		step = session_run(&session);
		alive = step == RECEIVE ? receive(fd, &session.in) : send_replies(fd, &session.out);
	} while (alive && step != SEND_AND_CLOSE);
	if (alive)
		hang_up(fd, &session.in);
	gmp_close(fd);
	session_free(&session);
}

static void accept_clients(void *listener)
{
	for (;;) {
		intptr_t fd = gmp_accept(*(int *)listener, NULL, NULL, GMP_FOREVER);

		if (fd < 0) {
			/* Out of descriptors, most likely. The client stays in the backlog. */
			warnx("accept: %s", strerror((int)-fd));
			gmp_sleep(SECOND / 4);
		} else if (gmp_go(serve, (void *)fd)) {
			gmp_close((int)fd);
		}
	}
}

/* There are no passwords, so it is loopback only. Port 0 takes any that is free. */
static int listen_on(uint16_t port)
{
	struct sockaddr_in addr = { .sin_family = AF_INET, .sin_port = htons(port) };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), on = 1;
	socklen_t len = sizeof(addr);

	addr.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) ||
	    bind(fd, (struct sockaddr *)&addr, len) || listen(fd, SOMAXCONN) ||
	    getsockname(fd, (struct sockaddr *)&addr, &len))
		err(1, "port %d", port);
	printf("listening on 127.0.0.1:%d\n", ntohs(addr.sin_port));
	(void)fflush(stdout);
	return fd;
}

int main(int argc, char **argv)
{
	const char *digits = argc > 2 ? argv[2] : "6379";
	struct rlimit files;
	int listener, ret;
	long long port;

	if (argc < 2 || argc > 3 || argv[1][0] == '-' ||
	    !word_to_number((struct word){ digits, strlen(digits) }, &port) || port < 0 ||
	    port > UINT16_MAX)
		errx(2, "usage: kv FILE [PORT]");
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);

	store_open(argv[1]);
	listener = listen_on((uint16_t)port);
	ret = gmp_run(accept_clients, &listener, NULL);
	errx(1, "cannot start: %s", strerror(-ret));
}
