/* SPDX-License-Identifier: MIT */
/*
 * What the library keeps for each descriptor number.
 *
 * Programs close descriptors behind our back and the numbers are reused, so
 * nothing here is believed about the file: a stale field may cost a system call,
 * but never changes a result.
 */
#ifndef GMP_IO_FD_H
#define GMP_IO_FD_H

#include <gmpuser/io.h>

#include "io/poll.h"

#pragma GCC visibility push(hidden)

enum gmp_fd_queue {
	GMP_FD_READERS, /* they consume what they wait for, so an event wakes one */
	GMP_FD_WRITERS, /* likewise */
	GMP_FD_WATCHERS,
	GMP_FD_QUEUES
};

/* All zeroes is a number that was never used.  L: under lock.  H: a hint, which races may spoil. */
struct gmp_fd {
	uint64_t state; /* the generation, above a count of the pins taken in it */
	struct gmp_lock lock;
	uint32_t serial;		       /* L: the one arming whose event counts */
	struct gmp_waitq queue[GMP_FD_QUEUES]; /* L */
	struct gmp_waitq closers;	       /* L: waiting for old_pins to reach 0 */
	uint32_t old_pins;		       /* L: of earlier generations */
	struct {
		uint16_t set;	 /* L: where it was last armed; 0 for nowhere */
		uint8_t strays;	 /* L: waits in a row that began on other Ps */
		bool not_socket; /* H */
		bool turned;	 /* H: the next read probably has to wait for the peer */
		uint8_t plan;	 /* H: what such a read does first */
		uint8_t turns;	 /* H: counts them */
	};
} __aligned(GMP_CACHE_LINE);

static_assert(sizeof(struct gmp_fd) == GMP_CACHE_LINE, "a descriptor is one cache line");

static inline uint32_t gmp_fd_generation(const struct gmp_fd *slot)
{
	return (uint32_t)(gmp_load(&slot->state) >> 32);
}

/* For TSan: a write or close happens before any later read, as we cannot tell which are paired. */
extern const char gmp_io_order;

/* fd.c. The slot of a number that has been watched before. */
struct gmp_fd *gmp_fd_slot(int fd);

/* The rest of fd.c is for use outside the runtime. */
int gmp_watch_init(struct gmp_watch *watch, int fd, enum gmp_fd_queue queue, unsigned int events);

/* Keeps gmp_close() from freeing the number for one system call. False if it has begun. */
bool gmp_fd_pin(const struct gmp_watch *watch);
void gmp_fd_unpin(const struct gmp_watch *watch);

/* @fd has just been given to a new file. */
void gmp_fd_renew(int fd);

/* poll.c, in the runtime, with the slot's lock held. Both add those they claim to @wake. */
void gmp_fd_rearm(struct gmp_fd *slot, int fd, uint32_t except, struct gmp_list *wake);
void gmp_fd_evict(struct gmp_fd *slot, int err, struct gmp_list *wake);

/* An event from an epoll set. Takes the slot's lock. */
void gmp_fd_event(uint64_t data, uint32_t revents, struct gmp_list *wake);

/*
 * Outside the runtime. Returns 0 when it is time to try again. With @untried the
 * caller has not yet seen EAGAIN, and gets 0 if it cannot be said to have waited in vain.
 */
int gmp_watch_wait(struct gmp_watch *watch, int64_t deadline, bool untried);

/* Hands on the baton, if the caller has it and will not wait again. */
void gmp_watch_pass(struct gmp_watch *watch);

/* poll() without waiting. Returns revents or -errno. */
int gmp_poll_now(int fd, unsigned int events);

/* sets.c. Set 0 is none, the next is for plain threads, and the rest are the Ps'. */
#define GMP_THREAD_SET 1
#define GMP_P_SET(id)  ((id) + 2)

/* The set's epoll descriptor, or -1 if it has none. */
int gmp_set_fd(unsigned int set);

/* In the runtime. The set of @m's P if it can be had, or else another, or -errno. */
int gmp_set_near(struct gmp_m *m);

/* Outside the runtime. Makes sure that some P has a set, before descriptors run out. */
void gmp_set_reserve(void);

/* On a plain thread. Makes GMP_THREAD_SET, unless it exists. */
int gmp_thread_set_open(void);

#pragma GCC visibility pop

#endif
