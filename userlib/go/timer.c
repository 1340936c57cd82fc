// SPDX-License-Identifier: MIT
/*
 * A pairing heap of alarms for each P. Its nodes are the callers', so setting one
 * cannot fail; and setting one, or stopping one that never came near the top,
 * takes constant time, which is the life of nearly every timeout.
 *
 * The backend is told only of a deadline earlier than the one it has. Stopping an
 * alarm tells it nothing, at the price of one event that finds nothing due.
 */
#include "go/wait.h"

/* Alarms fired between two Gs, so that a million due at once hold nobody up. */
#define FIRE_BATCH 128

/* Joins two roots. */
static struct gmp_alarm *meld(struct gmp_alarm *a, struct gmp_alarm *b)
{
	struct gmp_alarm *top, *under;

	if (!a || !b)
		return a ?: b;
	top = b->when < a->when ? b : a;
	under = top == a ? b : a;
	under->prev = top;
	under->next = top->child;
	if (top->child)
		top->child->prev = under;
	top->child = under;
	return top;
}

/* Joins a row of siblings: in pairs from the left, then the pairs from the right. */
static struct gmp_alarm *meld_siblings(struct gmp_alarm *first)
{
	struct gmp_alarm *pairs = NULL, *root = NULL;

	while (first) {
		struct gmp_alarm *a = first, *b = a->next;

		first = b ? b->next : NULL;
		a = meld(a, b);
		a->next = pairs;
		pairs = a;
	}
	while (pairs) {
		struct gmp_alarm *a = pairs;

		pairs = a->next;
		root = meld(root, a);
	}
	return root;
}

static void heap_add(struct gmp_timers *t, struct gmp_alarm *alarm, int64_t when)
{
	alarm->when = when;
	alarm->child = NULL;
	t->root = meld(t->root, alarm);
}

static void heap_remove(struct gmp_timers *t, struct gmp_alarm *alarm)
{
	struct gmp_alarm *orphans = meld_siblings(alarm->child);

	if (alarm == t->root) {
		t->root = orphans;
		return;
	}
	if (alarm->prev->child == alarm)
		alarm->prev->child = alarm->next;
	else
		alarm->prev->next = alarm->next;
	if (alarm->next)
		alarm->next->prev = alarm->prev;
	t->root = meld(t->root, orphans);
}

/* Under the lock, or two requests could reach the backend in the wrong order. */
static void timers_arm(struct gmp_p *p)
{
	struct gmp_timers *t = &p->timers;

	if (t->root && t->root->when < t->armed) {
		t->armed = t->root->when;
		gmp_rt.backend->arm(p, t->armed);
	}
}

void gmp_alarm_set(struct gmp_m *m, struct gmp_alarm *alarm, int64_t when)
{
	struct gmp_p *p = gmp_p_near(m);

	gmp_lock(&p->timers.lock);
	gmp_store(&alarm->p, p);
	heap_add(&p->timers, alarm, when);
	timers_arm(p);
	gmp_unlock(&p->timers.lock);
}

bool gmp_alarm_stop(struct gmp_alarm *alarm)
{
	/* Pairs with the release in gmp_timers_run(), its last touch of the alarm. */
	struct gmp_p *p = gmp_load_acquire(&alarm->p);
	bool pending;

	if (!p)
		return false;
	gmp_lock(&p->timers.lock);
	pending = alarm->p;
	if (pending) {
		heap_remove(&p->timers, alarm);
		gmp_store(&alarm->p, NULL);
	}
	gmp_unlock(&p->timers.lock);
	return pending;
}

/* Fires what is due on @p, which need not be @m's. */
void gmp_timers_run(struct gmp_m *m, struct gmp_p *p)
{
	struct gmp_timers *t = &p->timers;
	struct gmp_list wake = { 0 };
	int64_t now = gmp_now();

	gmp_lock(&t->lock);
	for (int n = 0; n < FIRE_BATCH && t->root && t->root->when <= now; n++) {
		struct gmp_alarm *alarm = t->root;
		int64_t again;

		heap_remove(t, alarm);
		again = alarm->fire(alarm, now, &wake);
		if (again == GMP_FOREVER)
			gmp_store_release(&alarm->p, NULL);
		else
			heap_add(t, alarm, again);
	}
	t->armed = GMP_FOREVER;
	timers_arm(p);
	gmp_unlock(&t->lock);
	gmp_wake_all(m, &wake);
}

void gmp_timers_reset(struct gmp_timers *t)
{
	gmp_lock(&t->lock);
	while (t->root) {
		struct gmp_alarm *alarm = t->root;

		heap_remove(t, alarm);
		gmp_store_release(&alarm->p, NULL);
	}
	t->armed = GMP_FOREVER;
	gmp_unlock(&t->lock);
}
