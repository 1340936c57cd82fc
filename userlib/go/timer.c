// SPDX-License-Identifier: MIT
/*
 * A pairing heap of alarms for each P. Its nodes are the callers', so setting one
 * cannot fail; and setting one, or stopping one that never came near the top,
 * takes constant time, which is the life of nearly every timeout.
 *
 * But a heap puts its sorting off: removing the top of a million would stall the P
 * for tens of milliseconds. So once it is crowded, alarms that are far off wait
 * unsorted on shelves, by their distance. Each is placed again well before it is
 * due, on a nearer shelf or in the heap. Unlike a wheel, this needs no tick.
 *
 * The backend is told only of a deadline earlier than the one it has. Stopping an
 * alarm tells it nothing, at the price of one event that finds nothing due.
 */
#include "go/wait.h"

/* Alarms fired between two Gs, so that a million due at once hold nobody up. */
#define FIRE_BATCH 128

/* Below this a heap is quick anyway, and spares the P the wake-ups for reviews. */
#define CROWDED 128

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

static void heap_add(struct gmp_timers *t, struct gmp_alarm *alarm)
{
	t->heap_len++;
	alarm->shelf = NULL;
	alarm->child = NULL;
	t->root = meld(t->root, alarm);
}

static void heap_remove(struct gmp_timers *t, struct gmp_alarm *alarm)
{
	struct gmp_alarm *orphans = meld_siblings(alarm->child);

	t->heap_len--;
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

/* Reviews come after half to three quarters of the shelf's distance, rounded to share wake-ups. */
static void shelf_add(struct gmp_timers *t, struct gmp_alarm *alarm)
{
	int shift = 63 - __builtin_clzll((uint64_t)(alarm->when - t->now));
	struct gmp_alarm **shelf = &t->shelves[shift - GMP_SHELF_SHIFT];
	int64_t quarter = (int64_t)1 << (shift - 2);

	alarm->shelf = shelf;
	alarm->review = (t->now + 3 * quarter) & -quarter;
	if (!*shelf) {
		*shelf = alarm;
		alarm->prev = alarm;
	}
	alarm->next = *shelf;
	alarm->prev = alarm->next->prev;
	alarm->prev->next = alarm;
	alarm->next->prev = alarm;
}

static void shelf_remove(struct gmp_alarm *alarm)
{
	alarm->prev->next = alarm->next;
	alarm->next->prev = alarm->prev;
	if (*alarm->shelf == alarm)
		*alarm->shelf = alarm->next == alarm ? NULL : alarm->next;
}

/* Returns when it next needs attention. If t->now is stale, that is only too early. */
static int64_t place(struct gmp_timers *t, struct gmp_alarm *alarm, int64_t when)
{
	alarm->when = when;
	if (t->heap_len >= CROWDED && when >= t->now + (1 << GMP_SHELF_SHIFT)) {
		shelf_add(t, alarm);
		return alarm->review;
	}
	heap_add(t, alarm);
	return when;
}

static void unplace(struct gmp_timers *t, struct gmp_alarm *alarm)
{
	if (alarm->shelf)
		shelf_remove(alarm);
	else
		heap_remove(t, alarm);
}

/* Places again a batch of those whose review is due, the nearest first. */
static void review(struct gmp_timers *t)
{
	int n = 0;

	for (struct gmp_alarm **shelf = t->shelves; shelf < t->shelves + GMP_SHELVES; shelf++) {
		for (; n < FIRE_BATCH && *shelf && (*shelf)->review <= t->now; n++) {
			struct gmp_alarm *alarm = *shelf;

			shelf_remove(alarm);
			place(t, alarm, alarm->when);
		}
	}
}

static int64_t next_event(const struct gmp_timers *t)
{
	int64_t next = t->root ? t->root->when : GMP_FOREVER;

	for (int i = 0; i < GMP_SHELVES; i++)
		if (t->shelves[i])
			next = gmp_earlier(next, t->shelves[i]->review);
	return next;
}

/* Under the lock, or two requests could reach the backend in the wrong order. */
static void timers_arm(struct gmp_p *p, int64_t when)
{
	struct gmp_timers *t = &p->timers;

	if (when < t->armed) {
		gmp_store(&t->armed, when);
		gmp_rt.backend->arm(p, when);
	}
}

void gmp_alarm_set(struct gmp_m *m, struct gmp_alarm *alarm, int64_t when)
{
	struct gmp_p *p = gmp_p_near(m);

	gmp_lock(&p->timers.lock);
	gmp_store(&alarm->p, p);
	timers_arm(p, place(&p->timers, alarm, when));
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
		unplace(&p->timers, alarm);
		gmp_store(&alarm->p, NULL);
	}
	gmp_unlock(&p->timers.lock);
	return pending;
}

/* Fires what is due on @p, which need not be @m's. */
void gmp_timers_run(struct gmp_m *m, struct gmp_p *p)
{
	struct gmp_timers *t = &p->timers;
	struct gmp_list wake = {};
	int64_t now = gmp_now();

	gmp_lock(&t->lock);
	t->now = now > t->now ? now : t->now; /* another M may have overtaken this one */
	review(t);
	for (int n = 0; n < FIRE_BATCH && t->root && t->root->when <= now; n++) {
		struct gmp_alarm *alarm = t->root;
		int64_t again;

		heap_remove(t, alarm);
		again = alarm->fire(alarm, now, &wake);
		if (again == GMP_FOREVER)
			gmp_store_release(&alarm->p, NULL);
		else
			place(t, alarm, again);
	}
	gmp_store(&t->armed, GMP_FOREVER);
	timers_arm(p, next_event(t));
	gmp_unlock(&t->lock);
	gmp_wake_all(m, &wake);
}

static void drop_all(struct gmp_timers *t, struct gmp_alarm *const *first)
{
	while (*first) {
		struct gmp_alarm *alarm = *first;

		unplace(t, alarm);
		gmp_store_release(&alarm->p, NULL);
	}
}

void gmp_timers_reset(struct gmp_timers *t)
{
	gmp_lock(&t->lock);
	drop_all(t, &t->root);
	for (int i = 0; i < GMP_SHELVES; i++)
		drop_all(t, &t->shelves[i]);
	t->now = gmp_now();
	gmp_store(&t->armed, GMP_FOREVER);
	gmp_unlock(&t->lock);
}
