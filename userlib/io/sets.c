// SPDX-License-Identifier: MIT
/*
 * The epoll sets, each made when it is first needed.
 *
 * A P's set is watched by the backend, and drained by whichever M sees the event.
 * Plain threads share one more, with a thread of its own. They could poll() for
 * themselves, but then neither gmp_close() nor a channel in the same select could
 * wake them without a further descriptor for each.
 */
#include <pthread.h>
#include <sys/epoll.h>

#include "io/fd.h"

#define BATCH 128

/* A P with goroutines to run drains its set at most this often, so events come in batches. */
#define DRAIN_GAP_NS (100 * NSEC_PER_USEC)

/* When each P last drained its own set. For the M that holds the P. */
static struct {
	int64_t at;
} __aligned(GMP_CACHE_LINE) drained[GMP_MAX_PROCS];

/* One more than each set's descriptor. */
static int sets[GMP_P_SET(GMP_MAX_PROCS)];

/* For making a P's set. Plain threads may take their time over theirs, so they have a mutex. */
static struct gmp_lock p_sets_lock;
static pthread_mutex_t thread_set_lock = PTHREAD_MUTEX_INITIALIZER;

int gmp_set_fd(unsigned int set)
{
	return gmp_load_acquire(&sets[set]) - 1;
}

static int set_create(void)
{
	return gmp_fd_aside((int)gmp_sys(SYS_epoll_create1, EPOLL_CLOEXEC));
}

static void set_close(unsigned int set)
{
	int fd = gmp_set_fd(set);

	gmp_store(&sets[set], 0);
	if (fd >= 0)
		gmp_sys(SYS_close, fd);
}

/* Readies the waiters of one batch of events, and returns its size. */
static long dispatch(struct gmp_m *m, int epoll_fd, int timeout)
{
	struct epoll_event events[BATCH];
	struct gmp_list wake = {};
	long n = gmp_sys(SYS_epoll_pwait, epoll_fd, events, BATCH, timeout);

	for (long i = 0; i < n; i++)
		gmp_fd_event(events[i].data.u64, events[i].events, &wake);
	if (m)
		m->after_io = true;
	gmp_wake_all(m, &wake);
	if (m)
		m->after_io = false;
	return n;
}

void gmp_poller_run(struct gmp_m *m, struct gmp_p *p)
{
	int epoll_fd = gmp_set_fd(GMP_P_SET(p->id));

	if (p == gmp_p_of(m) && epoll_fd >= 0) {
		int64_t now = gmp_now();

		/* This needs no wake-up: while the queue has Gs, no P stays idle. */
		if (now - drained[p->id].at < DRAIN_GAP_NS && gmp_runq_len(&p->shared->runq)) {
			gmp_or32(&p->shared->events, GMP_EV_POLL);
			return;
		}
		drained[p->id].at = now;
	}
	while (epoll_fd >= 0 && dispatch(m, epoll_fd, 0) == BATCH)
		;
}

void gmp_poller_stop(void)
{
	for (unsigned int i = 0; i < gmp_rt.opts.procs; i++)
		set_close(GMP_P_SET(i));
}

static noinline int p_set_open(struct gmp_p *p)
{
	unsigned int set = GMP_P_SET(p->id);
	int err = 0;

	gmp_lock(&p_sets_lock);
	if (gmp_set_fd(set) < 0) {
		int fd = set_create();

		err = fd < 0 ? fd : gmp_rt.backend->watch(p, fd);
		if (!err)
			gmp_store_release(&sets[set], fd + 1);
		else if (fd >= 0)
			gmp_sys(SYS_close, fd);
	}
	gmp_unlock(&p_sets_lock);
	return err;
}

/* Any P's set, or 0. */
static unsigned int any_p_set(void)
{
	for (unsigned int i = 0; i < gmp_rt.opts.procs; i++)
		if (gmp_set_fd(GMP_P_SET(i)) >= 0)
			return GMP_P_SET(i);
	return 0;
}

int gmp_set_near(struct gmp_m *m)
{
	struct gmp_p *p = gmp_p_near(m);
	int err = gmp_set_fd(GMP_P_SET(p->id)) < 0 ? p_set_open(p) : 0;

	/* A server that has run out of descriptors must go on serving those that it has. */
	return err ? (int)any_p_set() ?: err : (int)GMP_P_SET(p->id);
}

/* One set only: a second could take the descriptor that the caller is about to need. */
void gmp_set_reserve(void)
{
	struct gmp_m *m = gmp_enter();

	if (m && !any_p_set())
		gmp_set_near(m);
	gmp_leave(m);
}

static void *serve_threads(void *arg)
{
	int epoll_fd = (int)(intptr_t)arg;
	long n;

	pthread_setname_np(pthread_self(), "gmp-poller");
	do {
		n = dispatch(NULL, epoll_fd, -1);
	} while (n >= 0 || n == -EINTR);
	gmp_warn("the program has closed the poller's descriptor, %d", epoll_fd);
	return NULL;
}

/* The child has the parent's set, and no thread to serve it. */
static void after_fork(void)
{
	set_close(GMP_THREAD_SET);
	pthread_mutex_init(&thread_set_lock, NULL);
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, after_fork);
}

static int thread_set_start(void)
{
	int fd = set_create(), err;
	pthread_t thread;

	if (fd < 0)
		return fd;
	err = gmp_thread_create(&thread, NULL, serve_threads, (void *)(intptr_t)fd);
	if (err) {
		gmp_sys(SYS_close, fd);
		return -ENOMEM; /* its EAGAIN would mean something else to our callers */
	}
	pthread_detach(thread);
	gmp_store_release(&sets[GMP_THREAD_SET], fd + 1);
	return 0;
}

int gmp_thread_set_open(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int err = 0, saved = errno;

	if (gmp_set_fd(GMP_THREAD_SET) >= 0)
		return 0;
	pthread_once(&once, watch_forks);
	pthread_mutex_lock(&thread_set_lock);
	if (gmp_set_fd(GMP_THREAD_SET) < 0)
		err = thread_set_start();
	pthread_mutex_unlock(&thread_set_lock);
	errno = saved;
	return err;
}
