// SPDX-License-Identifier: GPL-2.0
/*
 * Watching a P's earliest deadline and its epoll set, so that a busy M need only
 * test a bit between Gs and a P whose M is blocked or asleep misses nothing.
 *
 * Holding the epoll set rather than the sockets in it pins none of them: close()
 * works as it always does.
 */
#include <linux/file.h>
#include <linux/magic.h>
#include <linux/nospec.h>

#include "go/client.h"

static enum hrtimer_restart deadline_passed(struct hrtimer *timer)
{
	gmp_p_notify(container_of(timer, struct gmp_go_p, deadline)->p, GMP_EV_TIMER);
	return HRTIMER_NORESTART;
}

int gmp_watch_timer(struct gmp_go *go, const struct gmp_go_timer *req)
{
	struct gmp_go_p *gp;

	if (req->p >= go->sched.nr_procs || req->pad)
		return -EINVAL;
	gp = &go->p[array_index_nospec(req->p, go->sched.nr_procs)];
	if (req->ns <= 0)
		gmp_p_notify(gp->p, GMP_EV_TIMER);
	else
		hrtimer_start(&gp->deadline, req->ns, HRTIMER_MODE_REL);
	return 0;
}

static int epoll_ready(wait_queue_entry_t *wait, unsigned int mode, int flags, void *key)
{
	gmp_p_notify(container_of(wait, struct gmp_go_p, epoll_wait)->p, GMP_EV_POLL);
	return 0;
}

struct watch_table {
	poll_table pt;
	struct gmp_go_p *gp;
};

static void epoll_enqueue(struct file *file, wait_queue_head_t *queue, poll_table *pt)
{
	struct gmp_go_p *gp = container_of(pt, struct watch_table, pt)->gp;

	gp->epoll_queue = queue;
	add_wait_queue(queue, &gp->epoll_wait);
}

/* It has exactly one wait queue, which lasts as long as the file, and it holds no files. */
static bool is_epoll(const struct file *file)
{
	const struct dentry *dentry = file->f_path.dentry;

	return dentry->d_sb->s_magic == ANON_INODE_FS_MAGIC &&
	       !strcmp(dentry->d_name.name, "[eventpoll]");
}

int gmp_watch_epoll(struct gmp_go *go, const struct gmp_go_watch *req)
{
	struct watch_table table;
	struct file *file;
	int err = 0;

	if (req->p >= go->sched.nr_procs)
		return -EINVAL;
	table.gp = &go->p[array_index_nospec(req->p, go->sched.nr_procs)];
	file = fget(req->fd);
	if (!file)
		return -EBADF;
	if (!is_epoll(file))
		err = -EINVAL;
	else if (cmpxchg(&table.gp->epoll, NULL, file))
		err = -EBUSY;
	if (err) {
		fput(file);
		return err;
	}

	init_poll_funcptr(&table.pt, epoll_enqueue);
	if (vfs_poll(file, &table.pt) & EPOLLIN)
		gmp_p_notify(table.gp->p, GMP_EV_POLL);
	return 0;
}

void gmp_watch_init(struct gmp_go_p *gp)
{
	hrtimer_init(&gp->deadline, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	gp->deadline.function = deadline_passed;
	init_waitqueue_func_entry(&gp->epoll_wait, epoll_ready);
}

void gmp_watch_stop(struct gmp_go_p *gp)
{
	hrtimer_cancel(&gp->deadline);
	if (gp->epoll) {
		remove_wait_queue(gp->epoll_queue, &gp->epoll_wait);
		fput(gp->epoll);
	}
}
