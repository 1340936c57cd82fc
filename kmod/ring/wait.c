// SPDX-License-Identifier: GPL-2.0
/*
 * Gs that wait without an M: sleep and poll. The timer or wait queue only readies
 * the G, whose next step looks for itself whether the wait is over.
 */
#include <linux/magic.h>
#include <linux/slab.h>

#include "ring/internal.h"

/* A pipe that is open both ways has two queues. No file that we accept has more. */
#define POLL_QUEUES 2

struct watch {
	poll_table table;
	struct gmp_ring_g *g;
	unsigned int nr_queues;
	wait_queue_head_t *queue[POLL_QUEUES];
	struct wait_queue_entry entry[POLL_QUEUES];
};

static void g_ready(struct gmp_ring_g *g)
{
	gmp_g_ready(&g->caller->ring->ks, &g->g);
}

static enum hrtimer_restart sleep_expired(struct hrtimer *timer)
{
	g_ready(container_of(timer, struct gmp_ring_g, timer));
	return HRTIMER_NORESTART;
}

int gmp_sleep_check(struct gmp_ring_g *g)
{
	return (s64)g->args.len < 0 ? -EINVAL : 0;
}

s64 gmp_sleep_step(struct gmp_ring_m *m, struct gmp_ring_g *g)
{
	ktime_t duration;

	if (g->armed)
		return hrtimer_expires_remaining(&g->timer) > 0 ? GMP_OP_WAIT : 0;
	duration = ns_to_ktime(g->args.len);
	if (!duration)
		return 0;
	g->armed = true;
	hrtimer_init(&g->timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	g->timer.function = sleep_expired;
	hrtimer_start(&g->timer, duration, HRTIMER_MODE_REL);
	return GMP_OP_WAIT;
}

void gmp_sleep_disarm(struct gmp_ring_g *g)
{
	hrtimer_cancel(&g->timer);
	g->args = (struct gmp_op_args){}; /* the timer has been lying on them */
}

static int watch_woken(struct wait_queue_entry *entry, unsigned int mode, int sync, void *key)
{
	struct watch *watch = entry->private;

	if (!key || key_to_poll(key) & watch->table._key)
		g_ready(watch->g);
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
