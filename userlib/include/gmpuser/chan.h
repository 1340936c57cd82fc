/* SPDX-License-Identifier: MIT */
/* Channels, select and timers. Include <gmpuser.h>; docs/api/channels.md is the manual. */
#ifndef GMPUSER_CHAN_H
#define GMPUSER_CHAN_H

#include <poll.h>

#include <gmpuser/go.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A deadline that has always passed, and costs no look at the clock: the call is a try. */
#define GMP_NOWAIT INT64_C(0)

struct gmp_chan;

/* Elements are copied bytewise. A @capacity of 0 is unbuffered. NULL on failure. */
struct gmp_chan *gmp_chan_new(size_t elem_size, size_t capacity);

/* Once no other call on it is waiting or yet to start. It need not be closed. */
void gmp_chan_free(struct gmp_chan *chan);

/*
 * -EPIPE once the channel is closed, and for a receive also drained; -ETIMEDOUT;
 * -ECANCELED. A call that fails has moved nothing. A receive into NULL discards.
 */
int gmp_chan_send(struct gmp_chan *chan, const void *elem);
int gmp_chan_recv(struct gmp_chan *chan, void *elem);
int gmp_chan_send_until(struct gmp_chan *chan, const void *elem, int64_t deadline);
int gmp_chan_recv_until(struct gmp_chan *chan, void *elem, int64_t deadline);

/* Those waiting get -EPIPE, as does a second close. */
int gmp_chan_close(struct gmp_chan *chan);

/* How many elements the buffer holds, and can hold. 0 for NULL. */
size_t gmp_chan_len(const struct gmp_chan *chan);
size_t gmp_chan_cap(const struct gmp_chan *chan);

enum gmp_case_kind {
	GMP_CASE_NONE,
	GMP_CASE_SEND,
	GMP_CASE_RECV,
	GMP_CASE_FD,
};

/* A case with a NULL channel or a negative descriptor is never ready, like GMP_CASE_NONE. */
struct gmp_case {
	enum gmp_case_kind kind;
	int result; /* out, if chosen: 0 or -EPIPE; for a descriptor, poll()'s revents or -errno */
	struct gmp_chan *chan;
	void *elem;
	int fd;
	unsigned int events; /* POLLIN, POLLOUT or both */
};

static inline struct gmp_case gmp_case_send(struct gmp_chan *chan, const void *elem)
{
	struct gmp_case c = { GMP_CASE_SEND, 0, chan, (void *)(uintptr_t)elem, -1, 0 };

	return c;
}

static inline struct gmp_case gmp_case_recv(struct gmp_chan *chan, void *elem)
{
	struct gmp_case c = { GMP_CASE_RECV, 0, chan, elem, -1, 0 };

	return c;
}

static inline struct gmp_case gmp_case_fd(int fd, unsigned int events)
{
	struct gmp_case c = { GMP_CASE_FD, 0, NULL, NULL, fd, events };

	return c;
}

#define GMP_SELECT_MAX 65536

/*
 * Carries out one case, chosen at random among those that are ready, and returns
 * its index. With none by the deadline, -ETIMEDOUT: so GMP_NOWAIT is Go's default
 * clause. -ECANCELED; -E2BIG above GMP_SELECT_MAX cases; -ENOMEM, only above eight.
 */
int gmp_select(struct gmp_case *cases, size_t n, int64_t deadline);

/* A timer delivers on its channel an int64_t: the time at which it was due. */
struct gmp_timer;

/* A timer that is stopped, or NULL. */
struct gmp_timer *gmp_timer_new(void);
/* Stops it first. Its channel goes with it. */
void gmp_timer_free(struct gmp_timer *timer);
/* For receiving only. */
struct gmp_chan *gmp_timer_chan(struct gmp_timer *timer);

/*
 * Makes it due at @deadline, and then every @period nanoseconds unless that is 0.
 * A slow receiver misses ticks. Once either call returns, nothing from the earlier
 * setting can be received. Both return 1 if something still would have been, else
 * 0. Setting gives -ESRCH if the runtime is not running.
 */
int gmp_timer_set(struct gmp_timer *timer, int64_t deadline, int64_t period);
int gmp_timer_stop(struct gmp_timer *timer);

#ifdef __cplusplus
}
#endif

#endif
