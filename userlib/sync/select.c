// SPDX-License-Identifier: MIT
/*
 * Select. The cases are shuffled, and the first that is ready in that order wins.
 *
 * A glance at each, without locks, finds most winners, and leaves alone the "done"
 * channel that a thousand goroutines share. But cases can take turns at being ready
 * while it looks. So before it waits or takes the default, select locks all of its
 * channels, in address order, and looks again.
 *
 * Whoever claims the waiter for a channel has also moved the element. A descriptor
 * only wakes it, to glance again.
 */
#include <stdlib.h>

#include "io/poll.h"
#include "sync/chan.h"

/* More cases than this need the heap. <gmpuser/chan.h> states the number. */
#define STACK_CASES 8

/* Not a result: no case has been chosen yet. */
#define UNDECIDED (-EAGAIN)

struct slot {
	struct gmp_case *of;
	union {
		struct gmp_chan_place chan;
		struct gmp_watch watch;
	};
};

struct select {
	struct gmp_case *cases;
	struct slot *slots;	 /* for the cases that can become ready, shuffled */
	struct gmp_chan **locks; /* their channels, sorted, each once */
	size_t nr_slots, nr_locks;
	struct gmp_waiter waiter;
};

static inline bool is_fd(const struct gmp_case *c)
{
	return c->kind == GMP_CASE_FD;
}

static inline bool is_send(const struct gmp_case *c)
{
	return c->kind == GMP_CASE_SEND;
}

static inline struct gmp_waitq *queue_of(const struct gmp_case *c)
{
	return gmp_chan_queue(c->chan, is_send(c));
}

static inline int choose(const struct select *s, struct gmp_case *c, int result)
{
	c->result = result;
	return (int)(c - s->cases);
}

/* 1 if the case can become ready, 0 if it cannot, or -EINVAL. */
static int check(const struct gmp_case *c)
{
	switch (c->kind) {
	case GMP_CASE_NONE:
		return 0;
	case GMP_CASE_SEND:
		return !c->chan ? 0 : gmp_chan_may_send(c->chan, c->elem) ? 1 : -EINVAL;
	case GMP_CASE_RECV:
		return !!c->chan;
	case GMP_CASE_FD:
		return c->fd < 0				       ? 0 :
		       c->events && !(c->events & ~(POLLIN | POLLOUT)) ? 1 :
									 -EINVAL;
	}
	return -EINVAL;
}

static int shuffle(struct select *s, size_t n)
{
	for (struct gmp_case *c = s->cases; n; n--, c++) {
		int live = check(c);
		size_t at;

		if (live < 0)
			return live;
		if (!live)
			continue;
		at = gmp_random_below(s->nr_slots + 1);
		s->slots[s->nr_slots].of = c;
		/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): at <= nr_slots */
		s->slots[s->nr_slots++].of = s->slots[at].of;
		s->slots[at].of = c;
	}
	return 0;
}

static bool looks_ready(const struct gmp_case *c)
{
	struct gmp_chan *chan = c->chan;

	return gmp_load(&chan->len) != (is_send(c) ? chan->cap : 0) || gmp_load(&chan->closed) ||
	       gmp_load(&gmp_chan_queue(chan, !is_send(c))->first);
}

static int glance(const struct select *s)
{
	for (struct slot *slot = s->slots; slot < s->slots + s->nr_slots; slot++) {
		struct gmp_case *c = slot->of;
		int result;

		if (is_fd(c)) {
			result = gmp_watch_begin(&slot->watch, c->fd, c->events);
			if (result)
				return choose(s, c, result);
		} else if (looks_ready(c)) {
			result = is_send(c) ? gmp_chan_send_until(c->chan, c->elem, GMP_NOWAIT) :
					      gmp_chan_recv_until(c->chan, c->elem, GMP_NOWAIT);
			if (result != -ETIMEDOUT)
				return choose(s, c, result);
		}
		gmp_chaos();
	}
	return UNDECIDED;
}

static int by_address(const void *a, const void *b)
{
	uintptr_t x = (uintptr_t)*(struct gmp_chan *const *)a;
	uintptr_t y = (uintptr_t)*(struct gmp_chan *const *)b;

	return (x > y) - (x < y);
}

/* Outside the runtime, as qsort() may allocate. It would also double the cost of a small select. */
static void order_locks(struct select *s)
{
	bool small = s->nr_slots <= STACK_CASES;
	struct gmp_chan **locks = s->locks;
	size_t n = 0;

	for (size_t i = 0; i < s->nr_slots; i++) {
		struct gmp_chan *chan = s->slots[i].of->chan;
		size_t at;

		if (is_fd(s->slots[i].of))
			continue;
		for (at = n++; small && at && by_address(&locks[at - 1], &chan) > 0; at--)
			locks[at] = locks[at - 1];
		locks[at] = chan;
	}
	if (!small)
		qsort(locks, n, sizeof(*locks), by_address);
	s->nr_locks = 0;
	for (size_t i = 0; i < n; i++)
		if (!i || locks[i] != locks[i - 1])
			locks[s->nr_locks++] = locks[i];
}

/* With every channel locked. */
static int try_channels(const struct select *s, struct gmp_chan_rest *rest)
{
	for (struct slot *slot = s->slots; slot < s->slots + s->nr_slots; slot++) {
		struct gmp_case *c = slot->of;
		int result = is_fd(c) ? -EAGAIN : gmp_chan_try(c->chan, is_send(c), c->elem, rest);

		if (result != -EAGAIN)
			return choose(s, c, result);
	}
	return UNDECIDED;
}

/* Likewise. */
static void queue_on_channels(const struct select *s, struct gmp_waiter *w)
{
	for (struct slot *slot = s->slots; slot < s->slots + s->nr_slots; slot++) {
		if (is_fd(slot->of))
			continue;
		slot->chan.elem = slot->of->elem;
		slot->chan.chosen = false;
		gmp_waitq_add(queue_of(slot->of), &slot->chan.place, w);
	}
}

/* Returns false if one of them has stirred since the glance. */
static bool queue_on_descriptors(struct gmp_m *m, const struct select *s, struct gmp_waiter *w)
{
	bool quiet = true;

	for (struct slot *slot = s->slots; slot < s->slots + s->nr_slots; slot++)
		if (is_fd(slot->of))
			quiet &= gmp_watch_queue(m, &slot->watch, w);
	return quiet;
}

/* Leaves every queue. An element that has moved outranks whatever else happened. */
static int dequeue(struct gmp_m *m, const struct select *s, int result)
{
	struct gmp_case *chosen = NULL, *failed = NULL;
	int err = 0;

	for (struct slot *slot = s->slots; slot < s->slots + s->nr_slots; slot++) {
		struct gmp_case *c = slot->of;

		if (is_fd(c)) {
			int ret = gmp_watch_end(m, &slot->watch);

			if (ret) {
				failed = c;
				err = ret;
			}
		} else if (slot->chan.chosen) {
			chosen = c;
		} else {
			gmp_waitq_leave(queue_of(c), &c->chan->lock, &slot->chan.place);
		}
	}
	if (chosen)
		return choose(s, chosen, result == GMP_CHAN_CLOSED ? -EPIPE : 0);
	if (failed)
		return choose(s, failed, err);
	return result < 0 ? result : UNDECIDED;
}

/* Not inlined, as it may be called again on another thread. */
static noinline int decide(struct select *s, int64_t deadline)
{
	bool expired = gmp_expired(deadline);
	struct gmp_chan_rest rest = {};
	struct gmp_waiter *w = &s->waiter;
	struct gmp_m *m = gmp_enter();
	int ret;

	for (size_t i = 0; i < s->nr_locks; i++)
		gmp_chan_lock(s->locks[i]);
	ret = try_channels(s, &rest);
	if (ret == UNDECIDED && expired) {
		ret = -ETIMEDOUT;
	} else if (ret == UNDECIDED) {
		gmp_waiter_init(w, m, deadline, GMP_WAIT_CANCELLABLE | GMP_WAIT_MANY);
		queue_on_channels(s, w);
	}
	for (size_t i = 0; i < s->nr_locks; i++)
		gmp_chan_unlock(s->locks[i]);
	gmp_chan_finish(m, &rest);

	if (ret == UNDECIDED) {
		if (queue_on_descriptors(m, s, w) || !gmp_claim(w, 0))
			m = gmp_wait(m, w, GMP_WHY_SELECT);
		ret = dequeue(m, s, w->result);
	}
	gmp_leave(m);
	return ret;
}

static int run(struct select *s, size_t n, int64_t deadline)
{
	int ret = shuffle(s, n);

	if (ret)
		return ret;
	while ((ret = glance(s)) == UNDECIDED) {
		order_locks(s);
		ret = decide(s, deadline);
		if (ret != UNDECIDED)
			break;
	}
	return ret;
}

int gmp_select(struct gmp_case *cases, size_t n, int64_t deadline)
{
	struct gmp_chan *locks[STACK_CASES];
	struct slot slots[STACK_CASES];
	struct select s = { .cases = cases, .slots = slots, .locks = locks };
	int ret, saved;

	if (unlikely(n && !cases))
		return -EINVAL;
	if (gmp_forked(gmp_this_m))
		return -ECHILD;
	if (n > GMP_SELECT_MAX)
		return -E2BIG;
	if (unlikely(n > STACK_CASES)) {
		saved = errno;
		s.slots = malloc(n * (sizeof(*s.slots) + sizeof(*s.locks)));
		errno = saved;
		if (!s.slots)
			return -ENOMEM;
		s.locks = (struct gmp_chan **)(s.slots + n);
	}
	ret = run(&s, n, deadline);
	if (unlikely(s.slots != slots))
		free(s.slots);
	return ret;
}
