// SPDX-License-Identifier: GPL-2.0
/*
 * Gs that wait without an M: sleep and poll. The timer or wait queue only readies
 * the G, whose next step looks for itself whether the wait is over.
 *
 * A ring's sleeps share one timer. With one each, a client could have them all
 * expire in a single interrupt.
 */
#include <linux/magic.h>
#include <linux/slab.h>

#include "ring/internal.h"

/* A ring's timer readies no more Gs than this at once, and then leaves its CPU alone a while. */
#define SLEEP_BATCH   64
#define SLEEP_REST_NS (20 * NSEC_PER_USEC)

/* A pipe that is open both ways has two queues. No file that we accept has more. */
#define POLL_QUEUES 2

struct watch {
	poll_table table;
	struct gmp_ring_g *g;
	unsigned int nr_queues;
	wait_queue_head_t *queue[POLL_QUEUES];
	struct wait_queue_entry entry[POLL_QUEUES];
};

static enum hrtimer_restart sleepers_wake(struct hrtimer *timer)
{
	struct gmp_sleepers *sleepers = container_of(timer, struct gmp_sleepers, timer);
	struct gmp_ksched *ks = &container_of(sleepers, struct gmp_ring, sleepers)->ks;
	struct gmp_runnable woken = {};
	struct timerqueue_node *first;
	ktime_t now = ktime_get();
	int left = SLEEP_BATCH;
	unsigned long flags;

	spin_lock_irqsave(&sleepers->lock, flags);
	while ((first = timerqueue_getnext(&sleepers->queue)) && first->expires <= now && left--) {
		timerqueue_del(&sleepers->queue, first);
		gmp_g_ready_onto(ks, &container_of(first, struct gmp_ring_g, alarm)->g, &woken);
	}
	/* Not HRTIMER_RESTART: an M may have started the timer since it fired. */
	if (first) {
		ktime_t rested = ktime_add_ns(ktime_get(), SLEEP_REST_NS);

		hrtimer_start(timer, max(first->expires, rested), HRTIMER_MODE_ABS);
	}
	spin_unlock_irqrestore(&sleepers->lock, flags);
	gmp_g_submit(ks, &woken);
	return HRTIMER_NORESTART;
}

void gmp_sleepers_init(struct gmp_sleepers *sleepers)
{
	spin_lock_init(&sleepers->lock);
	timerqueue_init_head(&sleepers->queue);
	hrtimer_init(&sleepers->timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
	sleepers->timer.function = sleepers_wake;
}

int gmp_sleep_check(struct gmp_ring_g *g)
{
	return (s64)g->args.len < 0 ? -EINVAL : 0;
}

s64 gmp_sleep_step(struct gmp_ring_m *m, struct gmp_ring_g *g)
{
	struct gmp_sleepers *sleepers = &g->caller->ring->sleepers;
	ktime_t expires;

	if (g->armed)
		return ktime_before(ktime_get(), g->alarm.expires) ? GMP_OP_WAIT : 0;
	if (!g->args.len)
		return 0;
	expires = ktime_add_safe(ktime_get(), ns_to_ktime(g->args.len));
	g->armed = true;
	timerqueue_init(&g->alarm);
	g->alarm.expires = expires;

	spin_lock_irq(&sleepers->lock);
	if (timerqueue_add(&sleepers->queue, &g->alarm))
		hrtimer_start(&sleepers->timer, expires, HRTIMER_MODE_ABS);
	spin_unlock_irq(&sleepers->lock);
	return GMP_OP_WAIT;
}

void gmp_sleep_disarm(struct gmp_ring_g *g)
{
	struct gmp_sleepers *sleepers = &g->caller->ring->sleepers;

	spin_lock_irq(&sleepers->lock);
	if (timerqueue_node_queued(&g->alarm))
		timerqueue_del(&sleepers->queue, &g->alarm);
	spin_unlock_irq(&sleepers->lock);
	g->args = (struct gmp_op_args){}; /* the alarm has been lying on them */
}

static int watch_woken(struct wait_queue_entry *entry, unsigned int mode, int sync, void *key)
{
	struct watch *watch = entry->private;

	if (!key || key_to_poll(key) & watch->table._key)
		gmp_g_ready(&watch->g->caller->ring->ks, &watch->g->g);
	return 0;
}

static void watch_queue(struct file *file, wait_queue_head_t *queue, poll_table *table)
{
	struct watch *watch = container_of(table, struct watch, table);
	unsigned int i = watch->nr_queues;

	if (i == POLL_QUEUES)
		return;
	watch->nr_queues++;
	watch->queue[i] = queue;
	init_waitqueue_func_entry(&watch->entry[i], watch_woken);
	watch->entry[i].private = watch;
	add_wait_queue(queue, &watch->entry[i]);
	/* Pairs with wq_has_sleeper() in the file's waker: it sees us, or ->poll sees its event. */
	smp_mb();
}

/* A step of waiting for @g's file: those of @events that hold, GMP_OP_WAIT, or an error. */
s64 gmp_poll_await(struct gmp_ring_g *g, __poll_t events)
{
	poll_table look = { ._key = events | EPOLLERR | EPOLLHUP };
	__poll_t ready = vfs_poll(g->args.file, &look) & look._key;
	struct watch *watch;

	BUILD_BUG_ON(sizeof(*watch) > GMP_OP_STATE_MAX);
	if (!ready && !g->armed) {
		watch = kzalloc(sizeof(*watch), GFP_KERNEL_ACCOUNT);
		if (!watch)
			return -ENOMEM;
		g->args.state = watch;
		g->armed = true;
		watch->g = g;
		watch->table._qproc = watch_queue;
		watch->table._key = look._key;
		ready = vfs_poll(g->args.file, &watch->table) & look._key;
	}
	return ready ? (__force u32)ready : GMP_OP_WAIT;
}

void gmp_poll_disarm(struct gmp_ring_g *g)
{
	struct watch *watch = g->args.state;
	unsigned int i;

	for (i = 0; i < watch->nr_queues; i++)
		remove_wait_queue(watch->queue[i], &watch->entry[i]);
}

/*
 * Files whose readiness is the same for every thread, and whose wait queues last
 * as long as they do. Most others can be watched through an epoll descriptor.
 */
static bool may_poll(const struct file *file)
{
	static const char *const anonymous[] = { "[eventfd]", "[timerfd]", "[eventpoll]",
						 "inotify" };
	const struct inode *inode = file_inode(file);

	if (S_ISFIFO(inode->i_mode) || S_ISSOCK(inode->i_mode))
		return true;
	if (inode->i_sb->s_magic != ANON_INODE_FS_MAGIC)
		return gmp_file_is_plain(file);
	return match_string(anonymous, ARRAY_SIZE(anonymous),
			    (const char *)file->f_path.dentry->d_name.name) >= 0;
}

int gmp_poll_check(struct gmp_ring_g *g)
{
	/* Unknown bits do not survive the round trip. */
	if (mangle_poll(demangle_poll(g->args.arg)) != g->args.arg)
		return -EINVAL;
	return may_poll(g->args.file) ? 0 : -EOPNOTSUPP;
}

s64 gmp_poll_step(struct gmp_ring_m *m, struct gmp_ring_g *g)
{
	s64 ready = gmp_poll_await(g, demangle_poll(g->args.arg));

	return ready < 0 ? ready : mangle_poll((__force __poll_t)ready);
}
