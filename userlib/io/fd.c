// SPDX-License-Identifier: MIT
/*
 * The table of descriptor numbers, and closing one while others use it.
 *
 * A call notes the number's generation when it begins, and pins that generation
 * around each of its system calls. gmp_close() starts a new one and waits out the
 * old pins, so no call that it overtakes can reach the number's next file. Calls
 * hold no pin while they wait, and the last of them is never left to do the
 * closing: when gmp_close() returns, the peer has its EOF and the port is free.
 */
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>

#include "io/fd.h"

/* Paid for by the page, and too small to be given a huge one. */
#define CHUNK_SLOTS 16384U
#define CHUNK_SIZE  (CHUNK_SLOTS * sizeof(struct gmp_fd))

const char gmp_io_order;

static struct gmp_fd *chunks[INT_MAX / CHUNK_SLOTS + 1];

struct gmp_fd *gmp_fd_slot(int fd)
{
	struct gmp_fd *chunk = gmp_load_acquire(&chunks[(unsigned int)fd / CHUNK_SLOTS]);

	return chunk ? &chunk[(unsigned int)fd % CHUNK_SLOTS] : NULL;
}

static noinline int add_chunk(int fd)
{
	struct gmp_fd *chunk;

	if (gmp_sys(SYS_fcntl, fd, F_GETFD) < 0)
		return -EBADF;
	chunk = gmp_map(CHUNK_SIZE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (!chunk)
		return -ENOMEM;
	/* A child has none of the threads that are queued here, or hold locks and pins. */
	gmp_sys(SYS_madvise, chunk, CHUNK_SIZE, MADV_WIPEONFORK);
	if (!gmp_cas(&chunks[(unsigned int)fd / CHUNK_SLOTS], NULL, chunk))
		gmp_sys(SYS_munmap, chunk, CHUNK_SIZE);
	return 0;
}

int gmp_watch_init(struct gmp_watch *watch, int fd, enum gmp_fd_queue queue, unsigned int events)
{
	struct gmp_fd *slot;

	if (gmp_forked(NULL))
		return -ECHILD;
	if (fd < 0)
		return -EBADF;
	while (unlikely(!(slot = gmp_fd_slot(fd)))) {
		int err = add_chunk(fd);

		if (err)
			return err;
	}
	*watch = (struct gmp_watch){
		.slot = slot,
		.fd = fd,
		.generation = gmp_fd_generation(slot),
		.events = events,
		.queue = queue,
	};
	return 0;
}

static bool add_pins(const struct gmp_watch *watch, int64_t n)
{
	uint64_t state;

	do {
		state = gmp_load(&watch->slot->state);
		if (unlikely(state >> 32 != watch->generation))
			return false;
	} while (!gmp_cas(&watch->slot->state, state, state + (uint64_t)n));
	return true;
}

bool gmp_fd_pin(const struct gmp_watch *watch)
{
	bool pinned = add_pins(watch, 1);

	gmp_chaos();
	return pinned;
}

void gmp_fd_unpin(const struct gmp_watch *watch)
{
	struct gmp_fd *slot = watch->slot;
	struct gmp_list wake = {};
	struct gmp_m *m;

	if (likely(add_pins(watch, -1)))
		return;
	m = gmp_enter();
	gmp_lock(&slot->lock);
	if (!--slot->old_pins)
		gmp_waitq_claim_all(&slot->closers, 0, &wake);
	gmp_unlock(&slot->lock);
	gmp_wake_all(m, &wake);
	gmp_leave(m);
}

/* Ends every call in progress. With @drain, also waits for their system calls. */
static void new_generation(struct gmp_fd *slot, bool drain)
{
	struct gmp_list wake = {};
	struct gmp_m *m = gmp_reenter();

	gmp_lock(&slot->lock);
	slot->old_pins += (uint32_t)gmp_xchg(&slot->state, (gmp_fd_generation(slot) + 1ULL) << 32);
	drain = drain && slot->old_pins;
	gmp_fd_evict(slot, -EBADF, &wake);
	gmp_store(&slot->not_socket, false);
	gmp_store(&slot->turned, false);
	gmp_store(&slot->turns, 0);
	gmp_unlock(&slot->lock);
	gmp_wake_all(m, &wake);

	if (drain) {
		gmp_lock(&slot->lock);
		if (slot->old_pins)
			gmp_waitq_wait(&m, &slot->closers, &slot->lock, GMP_FOREVER, 0, GMP_WHY_IO);
		else
			gmp_unlock(&slot->lock);
	}
	gmp_leave(m);
}

void gmp_fd_renew(int fd)
{
	struct gmp_fd *slot = gmp_fd_slot(fd);

	if (slot)
		new_generation(slot, false);
}

int gmp_close(int fd)
{
	struct gmp_list wake = {};
	struct gmp_watch watch;
	struct gmp_m *m;
	int err = gmp_watch_init(&watch, fd, GMP_FD_WATCHERS, 0);

	if (err)
		return err == -ENOMEM ? (int)gmp_sys(SYS_close, fd) : err;
	gmp_hb_release(&gmp_io_order);
	new_generation(watch.slot, true);
	gmp_chaos();
	err = (int)gmp_sys(SYS_close, fd);

	/* Whoever has begun to wait since may have the old file or a new one. Arming tells. */
	m = gmp_reenter();
	gmp_lock(&watch.slot->lock);
	gmp_fd_rearm(watch.slot, fd, 0, &wake);
	gmp_unlock(&watch.slot->lock);
	gmp_wake_all(m, &wake);
	gmp_leave(m);
	return err == -EINTR ? 0 : err; /* Linux has closed it all the same */
}
