// SPDX-License-Identifier: MIT
/*
 * The program's side of a ring: the mapping, the keeper thread, and three counters.
 *
 * An entry counts against the ring from when it is taken until its completion is
 * reaped, so whatever gmp_ring_sqe() hands out, the module has room for.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include <gmpuser/io.h>
#include <gmpuser/ring.h>

#include "go/os.h"

/* A static program that has no goroutines does not link their runtime. */
#pragma weak gmp_id
#pragma weak gmp_wait_fd

struct gmp_ring {
	bool *ours; /* on a page that any kind of fork wipes */
	struct gmp_ring_indices *indices;
	struct gmp_sqe *sqes;
	struct gmp_cqe *cqes;
	size_t map_size;
	uint32_t entries;
	uint32_t sq_tail;
	uint32_t cq_head;
	uint32_t queued;    /* taken, and not yet accepted */
	uint32_t in_flight; /* accepted, and not yet reaped */
	int fd;
	pthread_t keeper;
};

static int call(const struct gmp_ring *ring, unsigned long cmd, void *arg)
{
	return (int)gmp_sys(SYS_ioctl, ring->fd, cmd, arg);
}

static int call_to_the_end(const struct gmp_ring *ring, unsigned long cmd)
{
	int ret;

	do {
		ret = call(ring, cmd, NULL);
	} while (ret == -EINTR);
	return ret;
}

static void *keep(void *ring)
{
	pthread_setname_np(pthread_self(), "ring-keeper");
	call(ring, GMP_IOC_RING_KEEP, NULL);
	return NULL;
}

static int mark_ours(struct gmp_ring *ring)
{
	ring->ours = gmp_map(sizeof(*ring->ours), MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (!ring->ours)
		return -ENOMEM;
	*ring->ours = true;
	return (int)gmp_sys(SYS_madvise, ring->ours, sizeof(*ring->ours), MADV_WIPEONFORK);
}

static int set_up(struct gmp_ring *ring, unsigned int entries)
{
	struct gmp_ring_setup setup = { .version = GMP_ABI_VERSION, .entries = entries };
	char *map;
	int err;

	ring->fd = gmp_fd_aside(gmp_sys(SYS_openat, AT_FDCWD, GMP_DEVICE, O_RDWR | O_CLOEXEC));
	if (ring->fd < 0)
		return ring->fd;
	err = call(ring, GMP_IOC_RING_SETUP, &setup);
	if (err)
		return err;
	map = gmp_map(setup.map_size, MAP_SHARED, ring->fd, 0);
	if (!map)
		return -ENOMEM;
	ring->indices = (struct gmp_ring_indices *)map;
	ring->sqes = (struct gmp_sqe *)(map + setup.sq_offset);
	ring->cqes = (struct gmp_cqe *)(map + setup.cq_offset);
	ring->map_size = setup.map_size;
	ring->entries = setup.entries;
	return mark_ours(ring);
}

static void take_down(struct gmp_ring *ring)
{
	if (ring->indices)
		munmap(ring->indices, ring->map_size);
	if (ring->ours)
		munmap(ring->ours, sizeof(*ring->ours));
	if (ring->fd >= 0)
		gmp_sys(SYS_close, ring->fd);
	free(ring);
}

int gmp_ring_open(struct gmp_ring **out, unsigned int entries)
{
	int saved = errno;
	struct gmp_ring *ring = calloc(1, sizeof(*ring));
	int err = ring ? set_up(ring, entries) : -ENOMEM;

	/* It takes no signal, as each would cost the ring its Ms for a moment. */
	if (!err)
		err = gmp_thread_create(&ring->keeper, NULL, keep, ring);
	errno = saved;
	*out = NULL;
	if (err) {
		if (ring)
			take_down(ring);
		return err;
	}
	err = call_to_the_end(ring, GMP_IOC_RING_READY);
	if (err)
		gmp_ring_close(ring);
	else
		*out = ring;
	return err;
}

void gmp_ring_close(struct gmp_ring *ring)
{
	if (!ring)
		return;
	/* Unmapping closes it as well, should the program have closed our descriptor. */
	if (*ring->ours) {
		call_to_the_end(ring, GMP_IOC_RING_CLOSE);
		munmap(ring->indices, ring->map_size);
		pthread_join(ring->keeper, NULL);
	}
	ring->indices = NULL; /* a child never had the mapping */
	take_down(ring);
}

int gmp_ring_fd(struct gmp_ring *ring)
{
	return *ring->ours ? ring->fd : -ECHILD;
}

int gmp_ring_space(struct gmp_ring *ring)
{
	return *ring->ours ? (int)(ring->entries - ring->queued - ring->in_flight) : -ECHILD;
}

struct gmp_sqe *gmp_ring_sqe(struct gmp_ring *ring)
{
	struct gmp_sqe *sqe;

	if (!*ring->ours || ring->queued + ring->in_flight == ring->entries)
		return NULL;
	ring->queued++;
	sqe = &ring->sqes[ring->sq_tail++ & (ring->entries - 1)];
	*sqe = (struct gmp_sqe){};
	return sqe;
}

int gmp_ring_submit(struct gmp_ring *ring)
{
	int accepted;

	if (!*ring->ours)
		return -ECHILD;
	if (!ring->queued)
		return 0;
	gmp_store_release(&ring->indices->sq_tail, ring->sq_tail);
	accepted = call(ring, GMP_IOC_RING_SUBMIT, NULL);
	if (accepted > 0) {
		ring->queued -= accepted;
		ring->in_flight += accepted;
	}
	return accepted;
}

int gmp_ring_submit_direct(struct gmp_ring *ring, const struct gmp_sqe *sqes, unsigned int count)
{
	struct gmp_ring_batch batch = { .sqes = (uintptr_t)sqes, .count = count };
	int accepted, space = gmp_ring_space(ring);

	if (space < 0)
		return space;
	/* The module cannot know of queued entries: leave their room, and cut between chains. */
	if (ring->queued && count > (unsigned int)space) {
		batch.count = space;
		while (batch.count && sqes[batch.count - 1].flags & GMP_SQE_LINK)
			batch.count--;
		if (!batch.count)
			return -EAGAIN;
	}
	accepted = call(ring, GMP_IOC_RING_SUBMIT_DIRECT, &batch);
	if (accepted > 0)
		ring->in_flight += accepted;
	return accepted;
}

static uint32_t completed(const struct gmp_ring *ring)
{
	return gmp_load_acquire(&ring->indices->cq_tail) - ring->cq_head;
}

static int wait_for(struct gmp_ring *ring, uint32_t min, int64_t deadline)
{
	struct gmp_ring_wait wait = { .timeout = INT64_MAX, .min = min };
	int err;

	do {
		if (deadline != GMP_FOREVER)
			wait.timeout = gmp_time_left(deadline);
		err = wait.timeout ? call(ring, GMP_IOC_RING_WAIT, &wait) : -ETIMEDOUT;
	} while (err == -EINTR);
	return err;
}

/* Moves up to @max completions to @out. */
static uint32_t take(struct gmp_ring *ring, struct gmp_cqe *out, uint32_t max)
{
	uint32_t n = completed(ring);

	if (n > max)
		n = max;
	if (!n)
		return 0;
	for (uint32_t i = 0; i < n; i++)
		out[i] = ring->cqes[(ring->cq_head + i) & (ring->entries - 1)];
	ring->cq_head += n;
	ring->in_flight -= n;
	gmp_store_release(&ring->indices->cq_head, ring->cq_head);
	return n;
}

/* Parks the caller alone. The descriptor is readable while any wait, so take them as they come. */
static int reap_as_goroutine(struct gmp_ring *ring, struct gmp_cqe *out, uint32_t max, uint32_t min,
			     int64_t deadline)
{
	uint32_t n = take(ring, out, max);
	int ret = 0;

	while (n < min && ret >= 0) {
		ret = gmp_wait_fd(ring->fd, POLLIN, deadline);
		n += take(ring, out + n, max - n);
	}
	return n ? (int)n : ret;
}

int gmp_ring_reap(struct gmp_ring *ring, struct gmp_cqe *out, unsigned int max, unsigned int min,
		  int64_t deadline)
{
	int err = 0;

	if (!*ring->ours)
		return -ECHILD;
	if (min > max)
		min = max;
	if (min > ring->entries)
		min = ring->entries;
	if (deadline == GMP_FOREVER && min > ring->in_flight) {
		if (!ring->in_flight)
			return -EDEADLK;
		min = ring->in_flight;
	}
	if (completed(ring) < min) {
		if (gmp_id && gmp_id())
			return reap_as_goroutine(ring, out, max, min, deadline);
		err = wait_for(ring, min, deadline);
	}
	return (int)take(ring, out, max) ?: err;
}
