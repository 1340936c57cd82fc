// SPDX-License-Identifier: GPL-2.0
/*
 * The scheduler's third use: Ms that are a program's own threads.
 *
 * The module never sees a goroutine. It keeps a record of each thread that has
 * attached, which that thread frees by detaching. Records that are left over go
 * with the file, so exit, exec and SIGKILL need no hook.
 */
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "go/client.h"

/* An M keeps its task_struct alive, even if the thread exits without detaching. */
#define M_BYTES (sizeof(struct gmp_go_m) + sizeof(struct task_struct))

/* The caller's M in @s. Only the caller or the file's release can remove it. */
static struct gmp_m *go_current(struct gmp_sched *s)
{
	struct gmp_m *m;

	rcu_read_lock();
	m = gmp_m_of(current);
	if (m && m->sched != s)
		m = NULL;
	rcu_read_unlock();
	return m;
}

/* An M that it was before an exec does not count: another process may keep that one's file. */
static bool current_is_m(void)
{
	struct gmp_m *m;
	bool is_m;

	rcu_read_lock();
	m = gmp_m_of(current);
	is_m = m && m->sched->mm == current->mm;
	rcu_read_unlock();
	return is_m;
}

static struct gmp_m_shared *go_m_shared(const struct gmp_m *m)
{
	size_t offset = gmp_go_shared_size(m->sched->nr_procs, m->id);
	struct page *page = gmp_shared_page(m->sched, offset >> PAGE_SHIFT);

	return page ? page_address(page) + offset_in_page(offset) : NULL;
}

static int go_attach(struct gmp_sched *s)
{
	struct gmp_m_shared *shared;
	struct gmp_go_m *gm;
	int err;

	if (current_is_m())
		return -EBUSY;
	err = gmp_quota_charge(s->quota, GMP_QUOTA_BYTES, M_BYTES);
	if (err)
		return err;
	gm = kzalloc(sizeof(*gm), GFP_KERNEL_ACCOUNT);
	err = gm ? gmp_m_init(&gm->m, s) : -ENOMEM;
	if (err)
		goto free;
	shared = go_m_shared(&gm->m);
	if (!shared) {
		err = -ENOMEM;
		goto destroy;
	}
	gmp_m_add(&gm->m, current, shared);
	return gm->m.id;

destroy:
	gmp_m_destroy(&gm->m);
free:
	kfree(gm);
	gmp_quota_uncharge(s->quota, GMP_QUOTA_BYTES, M_BYTES);
	return err;
}

static void go_detach(struct gmp_m *m)
{
	struct gmp_go_m *gm = gmp_go_m_of(m);

	gmp_m_remove(m);
	gmp_world_set_loose(m, false);
	gmp_quota_uncharge(m->sched->quota, GMP_QUOTA_BYTES, M_BYTES);
	gmp_m_destroy(m);
	kfree_rcu(gm, rcu);
}

/* For an M that has been given @p, and will choose its next G. */
static void go_age(struct gmp_p *p)
{
	if (gmp_p_is_overdue(p))
		gmp_or32(&p->shared->events, GMP_EV_SLICE);
}

static int go_m_ioctl(struct gmp_sched *s, unsigned int nr, unsigned long arg)
{
	struct gmp_go *go = gmp_go_of(s);
	struct gmp_m *m = go_current(s);
	int err;

	if (!m)
		return -ESRCH;
	local_irq_disable();
	gmp_records_flush(m);
	local_irq_enable();
	if (nr == _IOC_NR(GMP_GO_FLUSH))
		return 0;
	if (nr == _IOC_NR(GMP_GO_DETACH)) {
		go_detach(m);
		return 0;
	}
	if (gmp_world_is_stopper(go))
		return 0; /* nobody else could start the world again */
	gmp_world_set_loose(m, false);
	gmp_tick_end_turn(m, nr == _IOC_NR(GMP_GO_YIELD) && arg);
	err = nr == _IOC_NR(GMP_GO_PARK) ? gmp_m_park(m) : gmp_m_yield(m, arg);
	if (err)
		return err == -EINTR ? -ERESTARTNOINTR : err;
	gmp_tick_begin_turn(m);
	if (nr == _IOC_NR(GMP_GO_PARK))
		go_age(m->p);
	return 0;
}

/* An M that came back from a block to find its P gone is running, and so has first claim. */
static void go_wake(struct gmp_sched *s)
{
	struct gmp_m *m = go_current(s);

	if (m && !gmp_m_holds(m)) {
		local_irq_disable();
		if (gmp_tick_acquire(m)) {
			/* That is where it has put its work. */
			gmp_or32(&m->p->shared->events, GMP_EV_GLOBAL);
			go_age(m->p);
		}
		local_irq_enable();
	}
	gmp_sched_wake(s, NULL);
}

static int go_keep(struct gmp_go *go, const struct gmp_go_keep *req)
{
	long timeout = req->timeout_ns < 0 ? MAX_SCHEDULE_TIMEOUT :
					     DIV_ROUND_UP_ULL(req->timeout_ns, TICK_NSEC);
	struct gmp_sched *s = &go->sched;

	if (req->failed > 1 || req->pad)
		return -EINVAL;
	WRITE_ONCE(s->keeper_failed, req->failed);
	if (wait_event_interruptible_timeout(s->keeper,
					     atomic_xchg(&go->poked, 0) ||
						     (!req->failed && gmp_sched_wants_m(s)),
					     timeout) < 0)
		return -ERESTARTSYS;
	return gmp_sched_wants_m(s);
}

static long go_ioctl(struct gmp_sched *s, unsigned int cmd, void __user *arg)
{
	struct gmp_go *go = gmp_go_of(s);
	size_t size = _IOC_SIZE(cmd);
	union {
		struct gmp_go_keep keep;
		struct gmp_go_timer timer;
		struct gmp_go_watch watch;
		struct gmp_go_stop stop;
	} req;

	switch (_IOC_NR(cmd)) {
	case _IOC_NR(GMP_GO_ATTACH):
		return go_attach(s);
	case _IOC_NR(GMP_GO_DETACH):
	case _IOC_NR(GMP_GO_PARK):
	case _IOC_NR(GMP_GO_YIELD):
	case _IOC_NR(GMP_GO_FLUSH):
		return go_m_ioctl(s, _IOC_NR(cmd), (unsigned long)arg);
	case _IOC_NR(GMP_GO_WAKE):
		go_wake(s);
		return 0;
	case _IOC_NR(GMP_GO_KEEP):
		return copy_struct_from_user(&req.keep, sizeof(req.keep), arg, size) ?:
			       go_keep(go, &req.keep);
	case _IOC_NR(GMP_GO_POKE):
		atomic_set(&go->poked, 1);
		wake_up(&s->keeper);
		return 0;
	case _IOC_NR(GMP_GO_RESIZE):
		return gmp_sched_request(s, (unsigned long)arg);
	case _IOC_NR(GMP_GO_DISMISS):
		gmp_sched_dismiss(s);
		return 0;
	case _IOC_NR(GMP_GO_TIMER):
		return copy_struct_from_user(&req.timer, sizeof(req.timer), arg, size) ?:
			       gmp_watch_timer(go, &req.timer);
	case _IOC_NR(GMP_GO_WATCH):
		return copy_struct_from_user(&req.watch, sizeof(req.watch), arg, size) ?:
			       gmp_watch_epoll(go, &req.watch);
	case _IOC_NR(GMP_GO_STOP):
		return copy_struct_from_user(&req.stop, sizeof(req.stop), arg, size) ?:
			       gmp_world_stop(go, go_current(s), &req.stop);
	case _IOC_NR(GMP_GO_START):
		return gmp_world_start(go);
	case _IOC_NR(GMP_GO_REGS):
		return gmp_world_regs(go, arg, size);
	}
	return -ENOTTY;
}

/* No ioctl is in progress, so no M is parked and none comes or goes. */
static void go_release(struct gmp_sched *s)
{
	struct gmp_m *m, *next;
	unsigned int i;

	for (i = 0; i < s->nr_procs; i++)
		gmp_watch_stop(&gmp_go_of(s)->p[i]);
	list_for_each_entry_safe(m, next, &s->ms, node) {
		go_detach(m);
		cond_resched();
	}
	gmp_world_release(gmp_go_of(s));
}

static void go_blocked(struct gmp_m *m)
{
	gmp_go_m_of(m)->overran = false;
	gmp_records_flush(m);
	gmp_world_blocked(m);
}

static void go_free(struct gmp_sched *s)
{
	struct gmp_go *go = gmp_go_of(s);
	unsigned int i;

	for (i = 0; i < s->nr_procs && go->p[i].blank; i++)
		put_page(go->p[i].blank);
	gmp_sched_destroy(s);
	kvfree(go);
}

const struct gmp_sched_ops gmp_go_ops = {
	.kind = "go",
	.blocked = go_blocked,
	.resumed = gmp_tick_resumed,
	.ioctl = go_ioctl,
	.mmap = gmp_go_mmap,
	.release = go_release,
	.free = go_free,
};

static int go_check_setup(const struct gmp_go_setup *req)
{
	if (req->version != GMP_ABI_VERSION)
		return -EPROTO;
	if (req->flags || req->pad || req->nr_live > req->nr_procs || !req->nr_procs ||
	    req->nr_procs > GMP_MAX_PROCS || !req->max_ms || req->max_ms > GMP_MAX_THREADS ||
	    req->slice_ns > GMP_MAX_SLICE_NS || (req->slice_ns && req->slice_ns < GMP_MIN_SLICE_NS))
		return -EINVAL;
	return 0;
}

struct gmp_sched *gmp_go_create(void __user *arg, size_t size)
{
	struct gmp_sched_params params = { .ops = &gmp_go_ops, .client = true };
	struct gmp_go_setup req;
	struct gmp_go *go;
	unsigned int i;
	int err;

	err = copy_struct_from_user(&req, sizeof(req), arg, size) ?: go_check_setup(&req);
	if (err)
		return ERR_PTR(err);
	go = kvzalloc(struct_size(go, p, req.nr_procs), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!go)
		return ERR_PTR(-ENOMEM);
	params.nr_procs = req.nr_procs;
	params.nr_live = req.nr_live;
	params.max_ms = req.max_ms;
	params.shared_tail = req.nr_procs * sizeof(struct gmp_trace);
	params.sparse = req.max_ms * sizeof(struct gmp_m_shared);
	params.bytes = struct_size(go, p, req.nr_procs) + req.nr_procs * PAGE_SIZE;
	err = gmp_sched_init(&go->sched, &params);
	if (err) {
		kvfree(go);
		return ERR_PTR(err);
	}

	if (req.slice_ns)
		gmp_overlay_set(&go->sched.overlay, GMP_KNOB_slice_us,
				req.slice_ns / NSEC_PER_USEC);
	go->preempt_handler = req.preempt_handler;
	for (i = 0; i < req.nr_procs; i++) {
		go->p[i].p = &go->sched.p[i];
		gmp_watch_init(&go->p[i]);
		go->p[i].blank = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);
		if (!go->p[i].blank) {
			go_free(&go->sched);
			return ERR_PTR(-ENOMEM);
		}
	}
	return &go->sched;
}
