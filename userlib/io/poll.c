// SPDX-License-Identifier: MIT
/*
 * Waiting for descriptors. Each wait arms its descriptor for one event.
 *
 * Go registers a descriptor once, edge-triggered, which it can because it sees
 * every close. We do not, so a wait must ask the kernel whether the number is
 * still registered, and re-arming is that question. It also tests readiness, so
 * it can stand in for the read that would have said EAGAIN; and a descriptor that
 * nobody waits for raises no events.
 *
 * Everyone queued on a slot waits for the file that is armed in slot->set. When
 * the kernel says that the number has lost that file, they are evicted.
 *
 * An event wakes one reader and one writer, not a herd. Each holds a baton: the
 * duty to arm for the rest of its queue, by waiting again or by passing it on.
 */
#include <sys/epoll.h>

#include "io/fd.h"

/* Moving a descriptor costs three armings, so it follows only a goroutine that has settled. */
#define MAX_STRAYS 4

#define ALWAYS_REPORTED (EPOLLERR | EPOLLHUP)

static struct gmp_watch *watch_of(struct gmp_waiting *place)
{
	return container_of(place, struct gmp_watch, place);
}

/* The events that those queued are waiting for. Not 0 if there is anyone. */
static uint32_t interest(const struct gmp_fd *slot)
{
	struct gmp_waiting *first = slot->queue[GMP_FD_WATCHERS].first;
	uint32_t events = (slot->queue[GMP_FD_READERS].first ? EPOLLIN : 0) |
			  (slot->queue[GMP_FD_WRITERS].first ? EPOLLOUT : 0);

	for (struct gmp_waiting *at = first; at; at = at->next == first ? NULL : at->next)
		events |= watch_of(at)->events | ALWAYS_REPORTED;
	return events;
}

static int control(struct gmp_fd *slot, int op, int fd, uint32_t events)
{
	struct epoll_event event = {
		.events = events | EPOLLONESHOT,
		.data.u64 = (uint64_t)++slot->serial << 32 | (uint32_t)fd,
	};

	return (int)gmp_sys(SYS_epoll_ctl, gmp_set_fd(slot->set), op, fd, &event);
}

void gmp_fd_evict(struct gmp_fd *slot, int err, struct gmp_list *wake)
{
	for (struct gmp_waitq *q = slot->queue; q < slot->queue + GMP_FD_QUEUES; q++) {
		while (q->first) {
			struct gmp_waiting *place = q->first;

			gmp_waitq_remove(q, place);
			watch_of(place)->err = err;
			if (gmp_claim(place->waiter, 0))
				gmp_list_append(wake, &place->waiter->link);
		}
	}
	slot->set = 0;
}

void gmp_fd_rearm(struct gmp_fd *slot, int fd, uint32_t except, struct gmp_list *wake)
{
	uint32_t events = interest(slot) & ~except;

	if (events && control(slot, EPOLL_CTL_MOD, fd, events))
		gmp_fd_evict(slot, -EBADF, wake);
}

/* The set in which @m should arm @slot, or -errno. */
static int choose_set(struct gmp_m *m, struct gmp_fd *slot, bool others_wait)
{
	/* Only this one outlives the runtime, as a thread's wait may. */
	if (!m)
		return GMP_THREAD_SET;
	if (others_wait)
		return slot->set;
	if (gmp_set_fd(slot->set) < 0)
		slot->set = 0;
	if (slot->set == GMP_P_SET(gmp_p_near(m)->id))
		slot->strays = 0;
	else if (slot->set <= GMP_THREAD_SET || ++slot->strays >= MAX_STRAYS)
		return gmp_set_near(m);
	return slot->set;
}

/*
 * Returns 0 if the number has the file that it had when last armed, 1 if perhaps
 * not, or -errno. -ESTALE means that those who are queued must be evicted first.
 */
static int arm(struct gmp_m *m, struct gmp_watch *watch)
{
	struct gmp_fd *slot = watch->slot;
	uint32_t others = interest(slot), events = others | watch->events;
	int set = choose_set(m, slot, others), err = 0;
	bool same = false;

	if (set < 0)
		return set;
	if (set == slot->set) {
		err = control(slot, EPOLL_CTL_MOD, watch->fd, events);
		if (likely(!err))
			return 0;
	} else if (slot->set && (m || others)) { /* else the runtime may be closing that set */
		err = control(slot, EPOLL_CTL_DEL, watch->fd, 0);
		same = !err;
	}
	if (err && others)
		return -ESTALE;

	slot->set = (uint16_t)set;
	slot->strays = 0;
	err = control(slot, EPOLL_CTL_ADD, watch->fd, events);
	if (err == -EEXIST)
		err = control(slot, EPOLL_CTL_MOD, watch->fd, events);
	if (err && watch->fd == gmp_set_fd(slot->set))
		return -EBADF; /* it was closed, and the set has since taken its number */
	return err ?: !same;
}

/* With @untried, does not queue @w if the file may be a new one. */
static bool queue(struct gmp_m *m, struct gmp_watch *watch, struct gmp_waiter *w, bool untried)
{
	struct gmp_fd *slot = watch->slot;
	int ret = m ? 0 : gmp_thread_set_open();
	bool queued;

	gmp_lock(&slot->lock);
	if (likely(!ret))
		ret = gmp_fd_generation(slot) == watch->generation ? arm(m, watch) : -EBADF;
	watch->baton = false;
	watch->err = ret < 0 ? ret : 0;
	queued = ret == 0 || (ret == 1 && !untried);
	if (likely(queued))
		gmp_waitq_add(&slot->queue[watch->queue], &watch->place, w);
	gmp_unlock(&slot->lock);
	return queued;
}

bool gmp_watch_queue(struct gmp_m *m, struct gmp_watch *watch, struct gmp_waiter *w)
{
	return queue(m, watch, w, false);
}

/* Evicts what a failed arming left behind: until now our own waker might be spinning for us. */
int gmp_watch_end(struct gmp_m *m, struct gmp_watch *watch)
{
	struct gmp_fd *slot = watch->slot;
	struct gmp_list wake = {};

	gmp_lock(&slot->lock);
	gmp_waitq_remove(&slot->queue[watch->queue], &watch->place);
	if (watch->err)
		gmp_fd_rearm(slot, watch->fd, 0, &wake);
	gmp_unlock(&slot->lock);
	gmp_wake_all(m, &wake);
	if (gmp_fd_generation(slot) != watch->generation)
		return -EBADF;
	return watch->err == -ESTALE ? 0 : watch->err;
}

/* Returns the event, if someone now holds its baton. */
static uint32_t wake_one(struct gmp_waitq *q, uint32_t event, uint32_t revents,
			 struct gmp_list *wake)
{
	struct gmp_waiting *place;

	if (!(revents & (event | ALWAYS_REPORTED)))
		return 0;
	place = gmp_waitq_claim(q, 0);
	if (!place)
		return 0;
	watch_of(place)->baton = true;
	gmp_list_append(wake, &place->waiter->link);
	return event;
}

static void wake_watchers(struct gmp_waitq *q, uint32_t revents, struct gmp_list *wake)
{
	struct gmp_waitq rest = {};

	while (q->first) {
		struct gmp_waiting *place = q->first;

		gmp_waitq_remove(q, place);
		if (!(revents & (watch_of(place)->events | ALWAYS_REPORTED)))
			gmp_waitq_add(&rest, place, place->waiter);
		else if (gmp_claim(place->waiter, 0))
			gmp_list_append(wake, &place->waiter->link);
	}
	*q = rest;
}

void gmp_fd_event(uint64_t data, uint32_t revents, struct gmp_list *wake)
{
	int fd = (int)(uint32_t)data;
	struct gmp_fd *slot = gmp_fd_slot(fd);
	uint32_t batons;

	gmp_chaos();
	gmp_lock(&slot->lock);
	/* A later arming has tested readiness for itself. */
	if (data >> 32 == slot->serial) {
		batons = wake_one(&slot->queue[GMP_FD_READERS], EPOLLIN, revents, wake) |
			 wake_one(&slot->queue[GMP_FD_WRITERS], EPOLLOUT, revents, wake);
		wake_watchers(&slot->queue[GMP_FD_WATCHERS], revents, wake);
		gmp_fd_rearm(slot, fd, batons, wake);
	}
	gmp_unlock(&slot->lock);
}

void gmp_watch_pass(struct gmp_watch *watch)
{
	struct gmp_fd *slot = watch->slot;
	struct gmp_list wake = {};
	struct gmp_m *m;

	/* Anyone who has queued since we were woken has armed it. */
	if (!watch->baton || !gmp_load(&slot->queue[watch->queue].first))
		return;
	watch->baton = false;
	m = gmp_enter();
	gmp_lock(&slot->lock);
	gmp_fd_rearm(slot, watch->fd, 0, &wake);
	gmp_unlock(&slot->lock);
	gmp_wake_all(m, &wake);
	gmp_leave(m);
}

/* Does the number still have the file that @watch has just waited for? */
static bool same_file(struct gmp_m *m, struct gmp_watch *watch)
{
	int ret;

	gmp_lock(&watch->slot->lock);
	ret = arm(m, watch);
	gmp_unlock(&watch->slot->lock);
	watch->err = ret < 0 ? ret : 0;
	return !gmp_watch_end(m, watch) && ret != -ESTALE && ret != 1;
}

/* While the world is stopped, no P would see an event. */
static int wait_alone(const struct gmp_watch *watch, int64_t deadline)
{
	struct pollfd pollfd = { .fd = watch->fd, .events = (short)watch->events };
	int64_t left = gmp_time_left(deadline);
	struct timespec timeout = { left / NSEC_PER_SEC, left % NSEC_PER_SEC };

	return gmp_sys(SYS_ppoll, &pollfd, 1, &timeout) ? 0 : -ETIMEDOUT;
}

int gmp_watch_wait(struct gmp_watch *watch, int64_t deadline, bool untried)
{
	struct gmp_waiter w;
	struct gmp_m *m;
	int err;

	if (gmp_expired(deadline))
		return untried ? 0 : -ETIMEDOUT;
	if (unlikely(gmp_world_is_mine()))
		return wait_alone(watch, deadline);
	m = gmp_reenter(); /* gmp_wait_fd() comes here in a loop, perhaps on another thread */
	gmp_waiter_init(&w, m, deadline, GMP_WAIT_CANCELLABLE);
	if (unlikely(!queue(m, watch, &w, untried))) {
		err = gmp_watch_end(m, watch);
		gmp_leave(m);
		return untried ? 0 : err;
	}
	m = gmp_wait(m, &w, GMP_WHY_IO);
	err = w.result ? gmp_watch_end(m, watch) ?: w.result : watch->err;
	watch->place.waiter = NULL;
	/* The data may have been there all along, and its event merely slower than this. */
	if (untried && w.result && err == w.result && same_file(m, watch))
		err = 0;
	gmp_leave(m);
	return err;
}

int gmp_poll_now(int fd, unsigned int events)
{
	struct pollfd pollfd = { .fd = fd, .events = (short)events };
	struct timespec none = {};
	long ret;

	do {
		ret = gmp_sys(SYS_ppoll, &pollfd, 1, &none);
	} while (ret == -EINTR);
	if (ret < 0)
		return (int)ret;
	return pollfd.revents & POLLNVAL ? -EBADF : pollfd.revents;
}

static int look(const struct gmp_watch *watch)
{
	int revents;

	if (!gmp_fd_pin(watch))
		return -EBADF;
	revents = gmp_poll_now(watch->fd, watch->events);
	gmp_fd_unpin(watch);
	gmp_hb_acquire(&gmp_io_order);
	return revents;
}

int gmp_watch_begin(struct gmp_watch *watch, int fd, unsigned int events)
{
	const unsigned int known = POLLIN | POLLPRI | POLLOUT | POLLERR | POLLHUP | POLLRDHUP |
				   POLLRDNORM | POLLRDBAND | POLLWRNORM | POLLWRBAND;

	if (events & ~known)
		return -EINVAL;
	return gmp_watch_init(watch, fd, GMP_FD_WATCHERS, events) ?: look(watch);
}

int gmp_wait_fd(int fd, int events, int64_t deadline)
{
	struct gmp_watch watch;
	int ret = gmp_watch_begin(&watch, fd, (unsigned int)events);

	while (!ret)
		ret = gmp_watch_wait(&watch, deadline, false) ?: look(&watch);
	return ret;
}
