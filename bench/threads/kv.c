// SPDX-License-Identifier: MIT
/* kv, connections: the example server, with a thread and blocking calls for each goroutine. */
#include <netinet/in.h>

#include "kv_sources.h"

static int start_thread(void (*fn)(void *), void *arg)
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 256 << 10);
	pthread_attr_setdetachstate(&attr, PTHREAD_CREATE_DETACHED);
	return pthread_create(&thread, &attr, (void *(*)(void *))(void (*)(void))fn, arg);
}

#define socket(domain, type, protocol) socket(domain, (type) & ~SOCK_NONBLOCK, protocol)
#define gmp_accept(fd, at, len, ...)   accept(fd, at, len)
#define gmp_read(fd, buf, len, ...)    read(fd, buf, len)
#define gmp_write(fd, buf, len, ...)   send(fd, buf, len, MSG_NOSIGNAL)
#define gmp_close(fd)		       close(fd)
#define gmp_go(fn, arg)		       start_thread(fn, arg)
#define gmp_run(fn, arg, ...)	       ((fn)(arg), 0)

#include "../../examples/kv/server.c" /* NOLINT(bugprone-suspicious-include) */
