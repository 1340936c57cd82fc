// SPDX-License-Identifier: MIT
/* Channels: the calls on a single one. chan.h has the design. */
#include "sync/chan.h"

/*
 * For give_way(): a channel is busy if it passes an element every BUSY_PAUSES. The first
 * pause must outlast the trip of a cache line between distant cores.
 */
#define MIN_PAUSES  16
#define MAX_PAUSES  1024
#define BUSY_PAUSES 4

struct gmp_chan *gmp_chan_new(size_t elem_size, size_t capacity)
{
	struct gmp_chan *c;
	size_t size;

	/* The second limit keeps head + len from wrapping, also for empty elements. */
	if (ckd_mul(&size, elem_size, capacity) || capacity > PTRDIFF_MAX ||
	    size > PTRDIFF_MAX - sizeof(*c))
		return NULL;
	c = gmp_alloc(sizeof(*c) + size);
	if (c)
		*c = (struct gmp_chan){ .elem_size = elem_size, .cap = capacity };
	return c;
}

void gmp_chan_free(struct gmp_chan *c)
{
	if (gmp_sync_check(c))
		return;
	if (c->of_timer)
		gmp_warn("gmp_chan_free: the channel belongs to a timer, and was not freed");
	else if (gmp_load(&c->receivers.first) || gmp_load(&c->senders.first))
		gmp_warn("gmp_chan_free: the channel is being waited on, and was not freed");
	else
		gmp_free(c);
}

/* Enters with the lock held. */
static __always_inline int wait_for_peer(struct gmp_m *m, struct gmp_chan *c, bool send, void *elem,
					 int64_t deadline)
{
	struct gmp_chan_place self;
	struct gmp_waiter w;

	self.elem = elem;
	gmp_waiter_init(&w, m, deadline, GMP_WAIT_CANCELLABLE);
	gmp_waitq_add(gmp_chan_queue(c, send), &self.place, &w);
	gmp_chan_unlock(c);
	m = gmp_wait(m, &w, send ? GMP_WHY_CHAN_SEND : GMP_WHY_CHAN_RECV);
	if (unlikely(w.result < 0))
		gmp_waitq_leave(gmp_chan_queue(c, send), &c->lock, &self.place);
	gmp_leave(m);
	return w.result == GMP_CHAN_CLOSED ? -EPIPE : w.result;
}

/* Enters with the lock held. */
static __always_inline int transfer(struct gmp_m *m, struct gmp_chan *c, bool send, void *elem,
				    int64_t deadline)
{
	struct gmp_chan_rest rest = {};
	int err = -EINVAL;

	gmp_hb_acquire(c);
	if (!send || likely(gmp_chan_may_send(c, elem)))
		err = gmp_chan_try(c, send, elem, &rest);
	if (err == -EAGAIN && !gmp_expired(deadline))
		return wait_for_peer(m, c, send, elem, deadline);
	gmp_chan_unlock(c);
	gmp_chan_finish(m, &rest);
	gmp_leave(m);
	return err == -EAGAIN ? -ETIMEDOUT : err;
}

static noinline int send_locked(struct gmp_chan *c, void *elem, int64_t deadline, struct gmp_m *m)
{
	return transfer(m, c, true, elem, deadline);
}

static noinline int recv_locked(struct gmp_chan *c, void *elem, int64_t deadline, struct gmp_m *m)
{
	return transfer(m, c, false, elem, deadline);
}

/*
 * While another CPU does little but use the channel, joining in would only send its
 * cache line to and fro, and slow both. So let it have a run, of bounded length. A
 * chance collision costs just the first, short pause.
 */
static void give_way(const struct gmp_chan *c)
{
	for (unsigned int pauses = MIN_PAUSES; pauses <= MAX_PAUSES; pauses *= 4) {
		uint16_t before = gmp_load(&c->puts);

		gmp_pause(pauses);
		if ((uint16_t)(gmp_load(&c->puts) - before) < pauses / BUSY_PAUSES)
			break;
	}
}

static noinline int contended(struct gmp_chan *c, void *elem, int64_t deadline, struct gmp_m *m,
			      bool send)
{
	if (c->cap)
		give_way(c);
	gmp_lock(&c->lock);
	return (send ? send_locked : recv_locked)(c, elem, deadline, m);
}

/* Is all that it takes to move a word to or from the ring? */
static __always_inline bool is_simple(const struct gmp_chan *c, bool send, const void *elem)
{
	if (send ? c->len == c->cap || c->receivers.first || c->closed || c->of_timer :
		   !c->len || c->senders.first)
		return false;
	return c->elem_size == sizeof(uint64_t) && elem && !__tsan_acquire;
}

/*
 * The simple case makes no call, so it saves no registers: the exchange that takes
 * the lock would have to wait for those stores.
 */
static __always_inline int operate(struct gmp_chan *c, bool send, void *elem, int64_t deadline)
{
	struct gmp_m *m;

	if (unlikely(!c))
		return -EINVAL;
	m = gmp_enter();
	if (gmp_forked(m))
		return -ECHILD;
	if (unlikely(__atomic_exchange_n(&c->lock.held, 1, __ATOMIC_ACQUIRE)))
		return contended(c, elem, deadline, m, send);
	if (!is_simple(c, send, elem))
		return (send ? send_locked : recv_locked)(c, elem, deadline, m);
	if (send)
		gmp_chan_put(c, elem, sizeof(uint64_t));
	else
		gmp_chan_take(c, elem, sizeof(uint64_t));
	gmp_unlock(&c->lock);
	gmp_leave(m);
	return 0;
}

int gmp_chan_send(struct gmp_chan *c, const void *elem)
{
	return operate(c, true, (void *)elem, GMP_FOREVER);
}

int gmp_chan_recv(struct gmp_chan *c, void *elem)
{
	return operate(c, false, elem, GMP_FOREVER);
}

int gmp_chan_send_until(struct gmp_chan *c, const void *elem, int64_t deadline)
{
	return operate(c, true, (void *)elem, deadline);
}

int gmp_chan_recv_until(struct gmp_chan *c, void *elem, int64_t deadline)
{
	return operate(c, false, elem, deadline);
}

static void claim_all(struct gmp_waitq *q, struct gmp_list *wake)
{
	struct gmp_chan_place *peer;

	while ((peer = gmp_chan_claim(q, GMP_CHAN_CLOSED)))
		gmp_list_append(wake, &peer->place.waiter->link);
}

int gmp_chan_close(struct gmp_chan *c)
{
	struct gmp_list wake = {};
	int err = gmp_sync_check(c);
	struct gmp_m *m;

	if (err || c->of_timer)
		return err ?: -EINVAL;
	m = gmp_enter();
	gmp_chan_lock(c);
	err = c->closed ? -EPIPE : 0;
	gmp_store(&c->closed, true);
	claim_all(&c->receivers, &wake);
	claim_all(&c->senders, &wake);
	gmp_chan_unlock(c);
	gmp_wake_all(m, &wake);
	gmp_leave(m);
	return err;
}

/* A timer may take its value back, so its channel passes for unbuffered. */
size_t gmp_chan_len(const struct gmp_chan *c)
{
	return c && !c->of_timer ? gmp_load(&c->len) : 0;
}

size_t gmp_chan_cap(const struct gmp_chan *c)
{
	return c && !c->of_timer ? c->cap : 0;
}
