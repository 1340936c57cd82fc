/* SPDX-License-Identifier: MIT */
/*
 * The inside of a channel, for chan.c, select.c and timer.c.
 *
 * One lock guards a ring of elements and two queues of waiters. Whoever can complete
 * a waiter's operation does so on its behalf, so a waiter never wakes only to try
 * again, and is served in its turn. Hence live receivers wait only while the ring is
 * empty, and live senders only while it is full.
 *
 * An operation has two halves: gmp_chan_try() under the lock, and gmp_chan_finish()
 * after it, which does not touch the channel.
 */
#ifndef GMP_CHAN_H
#define GMP_CHAN_H

#include <string.h>

#include "sync/sync.h"

struct gmp_chan {
	struct gmp_lock lock;
	bool closed;
	bool of_timer;	       /* constant: users only receive from it */
	uint16_t puts;	       /* wraps; shows how busy it is */
	size_t elem_size, cap; /* constant */
	size_t head, len;
	struct gmp_waitq receivers, senders;
	char ring[];
};

/* What a channel claims a waiter with. Not an error, as it has left the queue. */
enum {
	GMP_CHAN_MOVED,
	GMP_CHAN_CLOSED,
};

/* A waiter's place in a channel's queue. */
struct gmp_chan_place {
	struct gmp_waiting place;
	void *elem;
	bool chosen; /* tells a select which of its cases it was */
};

/* What is left to do once the lock is dropped. */
struct gmp_chan_rest {
	struct gmp_waiter *wake; /* or NULL for nothing */
	void *to;		 /* or NULL for no copy */
	const void *from;
	size_t size;
};

/* To TSan, which sees the copies, each operation on a channel follows the one before. */
static __always_inline void gmp_chan_lock(struct gmp_chan *c)
{
	gmp_lock(&c->lock);
	gmp_hb_acquire(c);
}

static __always_inline void gmp_chan_unlock(struct gmp_chan *c)
{
	gmp_hb_release(c);
	gmp_unlock(&c->lock);
}

/* Either may be NULL only if @size is 0. */
static __always_inline void gmp_elem_copy(void *to, const void *from, size_t size)
{
	if (size && (!to || !from))
		unreachable();
	if (likely(size == sizeof(uint64_t)))
		memcpy(to, from, sizeof(uint64_t));
	else if (size == sizeof(uint32_t))
		memcpy(to, from, sizeof(uint32_t));
	else if (size)
		memmove(to, from, size);
}

/* @size is c->elem_size, which a caller may know as a constant. */
static __always_inline void gmp_chan_put(struct gmp_chan *c, const void *elem, size_t size)
{
	size_t len = c->len, tail = c->head + len;

	gmp_store(&c->len, len + 1);
	gmp_store(&c->puts, c->puts + 1);
	tail -= tail >= c->cap ? c->cap : 0;
	gmp_elem_copy(c->ring + tail * size, elem, size);
}

static __always_inline void gmp_chan_take(struct gmp_chan *c, void *elem, size_t size)
{
	size_t head = c->head;

	gmp_store(&c->len, c->len - 1);
	c->head = head + 1 == c->cap ? 0 : head + 1;
	if (likely(elem))
		gmp_elem_copy(elem, c->ring + head * size, size);
}

static __always_inline struct gmp_chan_place *gmp_chan_claim(struct gmp_waitq *q, int result)
{
	struct gmp_waiting *place = gmp_waitq_claim(q, result);
	struct gmp_chan_place *peer;

	if (!place)
		return NULL;
	peer = container_of(place, struct gmp_chan_place, place);
	peer->chosen = true;
	return peer;
}

static __always_inline int gmp_chan_try_send(struct gmp_chan *c, const void *elem,
					     struct gmp_chan_rest *rest)
{
	struct gmp_chan_place *peer;

	if (unlikely(c->closed))
		return -EPIPE;
	peer = gmp_chan_claim(&c->receivers, GMP_CHAN_MOVED);
	if (peer)
		*rest = (struct gmp_chan_rest){ peer->place.waiter, peer->elem, elem,
						c->elem_size };
	else if (c->len < c->cap)
		gmp_chan_put(c, elem, c->elem_size);
	else
		return -EAGAIN;
	return 0;
}

static __always_inline int gmp_chan_try_recv(struct gmp_chan *c, void *elem,
					     struct gmp_chan_rest *rest)
{
	struct gmp_chan_place *peer = gmp_chan_claim(&c->senders, GMP_CHAN_MOVED);

	if (c->len) {
		gmp_chan_take(c, elem, c->elem_size);
		if (peer) {
			gmp_chan_put(c, peer->elem, c->elem_size);
			rest->wake = peer->place.waiter;
		}
	} else if (peer) {
		*rest = (struct gmp_chan_rest){ peer->place.waiter, elem, peer->elem,
						c->elem_size };
	} else {
		return c->closed ? -EPIPE : -EAGAIN;
	}
	return 0;
}

/* Returns 0, -EPIPE, or -EAGAIN if it would have to wait. *@rest starts as zeroes. */
static __always_inline int gmp_chan_try(struct gmp_chan *c, bool send, void *elem,
					struct gmp_chan_rest *rest)
{
	return send ? gmp_chan_try_send(c, elem, rest) : gmp_chan_try_recv(c, elem, rest);
}

static __always_inline void gmp_chan_finish(struct gmp_m *m, const struct gmp_chan_rest *rest)
{
	if (!rest->wake)
		return;
	gmp_chaos();
	if (rest->to)
		gmp_elem_copy(rest->to, rest->from, rest->size);
	gmp_wake(m, rest->wake);
}

static inline struct gmp_waitq *gmp_chan_queue(struct gmp_chan *c, bool send)
{
	return send ? &c->senders : &c->receivers;
}

static inline bool gmp_chan_may_send(const struct gmp_chan *c, const void *elem)
{
	return !c->of_timer && (elem || !c->elem_size);
}

#endif
