// SPDX-License-Identifier: MIT
/*
 * The embedded backend's monitor: what the keeper does while it waits. It stands
 * in for the module's tick, its switch hook and its watches, and sleeps without a
 * timeout when every P is idle.
 *
 * It sleeps on one timer descriptor, which anybody may bring forward, and on the
 * Ps' epoll sets. Each of those wakes it at most once between two looks: under
 * heavy traffic the Ms find their own events sooner.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "go/embedded/embedded.h"

/* One block is often followed by more: look soon after a retake, and then less and less. */
#define MIN_PERIOD (25 * NSEC_PER_USEC)
#define MAX_PERIOD GMP_BRISK_TICK_NS

static int64_t period = MAX_PERIOD, last_look;

void gmp_monitor_wake_by(int64_t deadline)
{
	int64_t when = deadline > 0 ? deadline : 1;
	struct itimerspec spec = { .it_value = { when / NSEC_PER_SEC, when % NSEC_PER_SEC } };

	if (when >= gmp_em.alarm)
		return;
	gmp_em.alarm = when;
	if (gmp_sys(SYS_timerfd_settime, gmp_em.timer_fd, TFD_TIMER_ABSTIME, &spec))
		gmp_fatal("descriptor %d was closed under the runtime", gmp_em.timer_fd);
}

/* Closing the timer also cancels it, and the monitor would then sleep for ever. */
void gmp_monitor_check(void)
{
	if (gmp_sys(SYS_fcntl, gmp_em.timer_fd, F_GETFD) < 0)
		gmp_fatal("descriptor %d was closed under the runtime", gmp_em.timer_fd);
}

void gmp_monitor_p_started(void)
{
	if (gmp_em.next_look != GMP_FOREVER)
		return;
	gmp_em.next_look = gmp_after(MIN_PERIOD);
	gmp_monitor_wake_by(gmp_em.next_look);
}

void gmp_monitor_poke(void)
{
	gmp_lock(&gmp_em.lock);
	gmp_em.poked = true;
	gmp_monitor_wake_by(0);
	gmp_unlock(&gmp_em.lock);
}

void gmp_monitor_arm(struct gmp_p *p, int64_t deadline)
{
	gmp_lock(&gmp_em.lock);
	gmp_em.p[p->id].deadline = deadline;
	gmp_monitor_wake_by(deadline);
	gmp_unlock(&gmp_em.lock);
}

static int watch(struct gmp_em_p *p, int op, int epoll_fd)
{
	struct epoll_event event = { EPOLLIN | EPOLLONESHOT, { .ptr = p } };

	p->watched = true;
	return (int)gmp_sys(SYS_epoll_ctl, gmp_em.epoll_fd, op, epoll_fd, &event);
}

int gmp_monitor_watch(struct gmp_p *p, int epoll_fd)
{
	int err;

	gmp_lock(&gmp_em.lock);
	err = watch(&gmp_em.p[p->id], EPOLL_CTL_ADD, epoll_fd);
	if (!err)
		gmp_store_release(&gmp_em.p[p->id].epoll_fd, epoll_fd);
	gmp_unlock(&gmp_em.lock);
	return err;
}

void gmp_monitor_rewatch(void)
{
	for (struct gmp_em_p *p = gmp_em.p; p < gmp_em.p + gmp_rt.opts.procs; p++)
		if (p->epoll_fd >= 0 && !p->watched &&
		    !(gmp_load(&gmp_em_shared(p)->events) & GMP_EV_POLL))
			watch(p, EPOLL_CTL_MOD, p->epoll_fd);
}

bool gmp_monitor_self_poll(struct gmp_p *p)
{
	return gmp_load_acquire(&gmp_em.p[p->id].epoll_fd) >= 0;
}

/* Asleep, as opposed to waiting for a CPU: another thread would only lengthen that queue. */
static bool is_asleep(pid_t tid)
{
	char path[64], text[128], *name_end;

	(void)snprintf(path, sizeof(path), "/proc/self/task/%d/stat", tid);
	gmp_read_text(path, text, sizeof(text));
	name_end = strrchr(text, ')');
	return !name_end || strncmp(name_end, ") R", 3) != 0;
}

/* Has @p's M been blocked or overrunning in one G, while work waits that no idle P can take? */
static bool is_stuck(struct gmp_em_p *p, bool same_g, int64_t elapsed)
{
	int64_t cpu, seen = p->seen_cpu;
	struct timespec ts;

	p->seen_cpu = 0;
	if (gmp_load(&gmp_em.shared->nr_wakeable) ||
	    !gmp_work_waits(gmp_em.shared, gmp_rt.opts.procs) ||
	    clock_gettime(p->m->cpu_clock, &ts))
		return false;
	cpu = ts.tv_sec * NSEC_PER_SEC + ts.tv_nsec;
	p->seen_cpu = cpu;
	if (!same_g || !seen)
		p->g_began = cpu;
	if (!same_g)
		return false;
	if (cpu - p->g_began >= gmp_em.slice_ns)
		return true;
	return (!seen || cpu - seen < elapsed / 2) && is_asleep(p->m->tid);
}

/* The module's tick, for one running P. Returns true if it took the P. */
static bool look_at(struct gmp_em_p *p, int64_t now)
{
	struct gmp_p_shared *ps = gmp_em_shared(p);
	uint64_t switched = gmp_load(&ps->switches) - p->seen_switches;
	bool same_g = !switched && p->m == p->seen_m;

	p->seen_switches += switched;
	p->seen_m = p->m;
	if (gmp_p_judge_pace(ps, switched, (uint64_t)(now - last_look))) {
		p->seen_cpu = 0;
		return false;
	}
	return is_stuck(p, same_g, now - last_look) && gmp_em.spares && gmp_em_retake(p);
}

/* A slice runs only while others wait, and runs on when the P changes hands. */
static void time_slice(struct gmp_em_p *p, int64_t now, bool others_wait)
{
	struct gmp_p_shared *ps = gmp_em_shared(p);

	if (!others_wait && !gmp_runq_len(&ps->runq)) {
		p->slice_began = 0;
	} else if (!p->slice_began) {
		p->slice_began = now;
	} else if (now - p->slice_began >= gmp_em.slice_ns) {
		p->slice_began = now;
		gmp_or32(&ps->events, GMP_EV_SLICE);
	}
}

static void look(int64_t now)
{
	bool others_wait = gmp_load(&gmp_em.shared->global_len) ||
			   gmp_orphans_wait(gmp_em.shared, gmp_rt.opts.procs);
	bool busy = false, took = false;

	for (struct gmp_em_p *p = gmp_em.p; p < gmp_em.p + gmp_rt.opts.procs; p++) {
		time_slice(p, now, others_wait);
		if (p->m) {
			busy = true;
			took |= look_at(p, now);
		}
	}
	gmp_monitor_rewatch();
	last_look = now;
	period = took ? MIN_PERIOD : period + period / 4;
	if (period > MAX_PERIOD)
		period = MAX_PERIOD;
	gmp_em.next_look = busy ? now + period : GMP_FOREVER;
}

/* Does whatever is due, and returns when something next will be. */
static int64_t run_due(struct gmp_em_p **near)
{
	int64_t now = gmp_now(), next = GMP_FOREVER;

	for (struct gmp_em_p *p = gmp_em.p; p < gmp_em.p + gmp_rt.opts.procs; p++) {
		if (p->deadline <= now) {
			p->deadline = GMP_FOREVER;
			gmp_or32(&gmp_em_shared(p)->events, GMP_EV_TIMER);
			*near = p;
		}
		next = gmp_earlier(next, p->deadline);
	}
	if (gmp_em.next_look <= now)
		look(now);
	return gmp_earlier(next, gmp_em.next_look);
}

bool gmp_monitor_keep(int64_t deadline, bool failed)
{
	struct epoll_event events[16];
	long n = 0;

	for (;;) {
		struct gmp_em_p *near = NULL;
		bool wanted, done;
		int64_t next;

		gmp_lock(&gmp_em.lock);
		while (n > 0) {
			struct gmp_em_p *p = events[--n].data.ptr;

			if (p) {
				p->watched = false;
				gmp_or32(&gmp_em_shared(p)->events, GMP_EV_POLL);
				near = p;
			} else {
				gmp_em.alarm = GMP_FOREVER;
			}
		}
		next = run_due(&near);
		wanted = gmp_em_wants_m();
		done = gmp_em.poked || (wanted && !failed) || deadline <= gmp_now();
		gmp_em.poked = false;
		gmp_monitor_wake_by(done || next < deadline ? next : deadline);
		gmp_em_dispatch_unlock(near);
		if (done)
			return wanted;

		n = gmp_sys(SYS_epoll_pwait, gmp_em.epoll_fd, events, ARRAY_SIZE(events), -1);
		if (n < 0 && n != -EINTR)
			gmp_fatal("descriptor %d was closed under the runtime", gmp_em.epoll_fd);
	}
}

int gmp_monitor_open(void)
{
	/* Edge-triggered, so that it need never be read. */
	struct epoll_event event = { EPOLLIN | EPOLLET, { .ptr = NULL } };

	gmp_em.epoll_fd = gmp_fd_aside(gmp_sys(SYS_epoll_create1, EPOLL_CLOEXEC));
	gmp_em.timer_fd = gmp_fd_aside(gmp_sys(SYS_timerfd_create, CLOCK_MONOTONIC, TFD_CLOEXEC));
	if (gmp_em.epoll_fd < 0 || gmp_em.timer_fd < 0)
		return gmp_em.epoll_fd < 0 ? gmp_em.epoll_fd : gmp_em.timer_fd;
	return (int)gmp_sys(SYS_epoll_ctl, gmp_em.epoll_fd, EPOLL_CTL_ADD, gmp_em.timer_fd, &event);
}

void gmp_monitor_close(void)
{
	close(gmp_em.epoll_fd);
	close(gmp_em.timer_fd);
}
