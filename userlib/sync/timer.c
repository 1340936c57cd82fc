// SPDX-License-Identifier: MIT
/*
 * Timers and tickers: an alarm that sends, without waiting, on a channel with room
 * for one value. A stopped alarm is not firing and will not, so emptying the
 * channel after that leaves nothing stale to receive.
 *
 * Lock order: the timer, its alarm's heap, its channel.
 */
#include "sync/chan.h"

struct gmp_timer {
	struct gmp_lock lock; /* serialises set and stop */
	int64_t period;	      /* written while the alarm is stopped */
	struct gmp_alarm alarm;
	struct gmp_chan chan; /* and its ring */
};

static int64_t fire(struct gmp_alarm *alarm, int64_t now, struct gmp_list *wake)
{
	struct gmp_timer *t = container_of(alarm, struct gmp_timer, alarm);
	struct gmp_chan_rest rest = {};
	int64_t due = alarm->when, next;

	gmp_chaos();
	gmp_chan_lock(&t->chan);
	gmp_chan_try_send(&t->chan, &due, &rest);
	gmp_chan_unlock(&t->chan);
	if (rest.to)
		memcpy(rest.to, &due, sizeof(due));
	if (rest.wake)
		gmp_list_append(wake, &rest.wake->link);

	/* The first tick still to come: lateness neither adds up nor is made up in a burst. */
	if (!t->period || ckd_add(&next, now, t->period - (now - due) % t->period))
		return GMP_FOREVER;
	return next;
}

struct gmp_timer *gmp_timer_new(void)
{
	struct gmp_timer *t = gmp_alloc(sizeof(*t) + sizeof(int64_t));

	if (!t)
		return NULL;
	*t = (struct gmp_timer){ .alarm.fire = fire };
	t->chan.of_timer = true;
	t->chan.elem_size = sizeof(int64_t);
	t->chan.cap = 1;
	return t;
}

struct gmp_chan *gmp_timer_chan(struct gmp_timer *t)
{
	return t ? &t->chan : NULL;
}

/* Returns whether there was a value to take back. */
static bool retract(struct gmp_chan *c)
{
	bool held;

	if (likely(!gmp_load(&c->len)))
		return false;
	gmp_lock(&c->lock);
	held = c->len;
	if (held)
		gmp_chan_take(c, NULL, c->elem_size);
	gmp_unlock(&c->lock);
	return held;
}

static __always_inline int replace(struct gmp_m *m, struct gmp_timer *t, int64_t deadline,
				   int64_t period)
{
	bool pending;

	gmp_lock(&t->lock);
	pending = gmp_alarm_stop(&t->alarm);
	gmp_chaos();
	pending |= retract(&t->chan);
	if (deadline != GMP_FOREVER) {
		t->period = period;
		gmp_hb_release(&t->chan);
		gmp_alarm_set(m, &t->alarm, deadline > 0 ? deadline : gmp_now());
	}
	gmp_unlock(&t->lock);
	return pending;
}

int gmp_timer_set(struct gmp_timer *t, int64_t deadline, int64_t period)
{
	struct gmp_m *m;
	int ret;

	if (unlikely(!t || period < 0))
		return -EINVAL;
	m = gmp_enter();
	ret = likely(m) ? 0 : gmp_visit();
	if (ret)
		return ret;
	ret = replace(m, t, deadline, period);
	if (unlikely(!m))
		gmp_unvisit();
	gmp_leave(m);
	return ret;
}

int gmp_timer_stop(struct gmp_timer *t)
{
	int ret = gmp_sync_check(t);
	struct gmp_m *m;

	if (ret)
		return ret;
	m = gmp_enter();
	ret = replace(m, t, GMP_FOREVER, 0);
	gmp_leave(m);
	return ret;
}

void gmp_timer_free(struct gmp_timer *t)
{
	if (gmp_timer_stop(t) < 0)
		return;
	if (gmp_load(&t->chan.receivers.first))
		gmp_warn("gmp_timer_free: the timer is being waited on, and was not freed");
	else
		gmp_free(t);
}
