/* SPDX-License-Identifier: MIT */
/*
 * Kernel Gs: operations that the gmpsched module runs for a program on kernel
 * threads, one to a CPU. Take an entry, prepare it, submit, reap.
 *
 * Calls return 0 or a count, or -errno. One thread uses a ring at a time. In a
 * forked child the parent's rings give -ECHILD. A G's buffers are the module's
 * from submission until its completion is reaped; its descriptors may be closed
 * as soon as it is submitted.
 */
#ifndef GMPUSER_RING_H
#define GMPUSER_RING_H

#include <stddef.h>
#include <stdint.h>

#include <gmpsched/ring.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A deadline is absolute CLOCK_MONOTONIC nanoseconds, or this. */
#ifndef GMP_FOREVER
#define GMP_FOREVER INT64_MAX
#endif

struct gmp_ring;

/* At least @entries Gs may be in flight. The ring has a P on each CPU that the caller may use. */
int gmp_ring_open(struct gmp_ring **ring, unsigned int entries);

/* Cancels what is in flight, and waits until no buffer is in use. Accepts NULL. */
void gmp_ring_close(struct gmp_ring *ring);

/* For poll and epoll: readable while completions wait. It stays the ring's. */
int gmp_ring_fd(struct gmp_ring *ring);

/* How many more entries fit before some must be reaped. */
int gmp_ring_space(struct gmp_ring *ring);

/* The next entry, zeroed; or NULL if the ring is full. */
struct gmp_sqe *gmp_ring_sqe(struct gmp_ring *ring);

/* Submits the entries taken so far, and returns how many were accepted. The rest stay queued. */
int gmp_ring_submit(struct gmp_ring *ring);

/* Submits from an array instead. Returns how many fitted, or -EAGAIN if the first did not. */
int gmp_ring_submit_direct(struct gmp_ring *ring, const struct gmp_sqe *sqes, unsigned int count);

/*
 * Waits for @min completions, then moves up to @max to @out and returns how many.
 * At the deadline it returns what there is, or -ETIMEDOUT if that is none.
 * Signals do not end the wait. With GMP_FOREVER it waits for no more than are in
 * flight, and gives -EDEADLK if none are. A goroutine waits without its thread,
 * and cancellation ends its wait as the deadline would, with -ECANCELED.
 */
int gmp_ring_reap(struct gmp_ring *ring, struct gmp_cqe *out, unsigned int max, unsigned int min,
		  int64_t deadline);

/* Each of these sets all of @sqe but its user_data. Unless stated, res counts bytes. */

/* res 0. */
void gmp_prep_nop(struct gmp_sqe *sqe);

/* As memmove() and memset(). */
void gmp_prep_copy(struct gmp_sqe *sqe, void *dst, const void *src, size_t len);
void gmp_prep_fill(struct gmp_sqe *sqe, void *dst, uint8_t byte, size_t len);

/* The CRC is iSCSI's. */
void gmp_prep_crc32c(struct gmp_sqe *sqe, const void *buf, size_t len, uint32_t *out);
void gmp_prep_sha256(struct gmp_sqe *sqe, const void *buf, size_t len, uint8_t out[32]);

/*
 * File operations work on the regular files of ordinary file systems. Those of
 * proc, sysfs and the like, devices, terminals and sockets give -EOPNOTSUPP, and
 * a thread under a seccomp filter gets -EPERM.
 */

/* As pread() and pwrite(). They also take a pipe, with an offset of 0 or -1. */
void gmp_prep_read(struct gmp_sqe *sqe, int fd, void *buf, size_t len, int64_t offset);
void gmp_prep_write(struct gmp_sqe *sqe, int fd, const void *buf, size_t len, int64_t offset);

/* @flags is 0 or GMP_FSYNC_DATA. res 0. */
void gmp_prep_fsync(struct gmp_sqe *sqe, int fd, unsigned int flags);

/* As copy_file_range(), but also between file systems. @len may be GMP_TO_EOF. */
void gmp_prep_copy_file(struct gmp_sqe *sqe, int fd_in, int64_t offset_in, int fd_out,
			int64_t offset_out, uint64_t len);

/* Hashes a range of a file inside the kernel. @len may be GMP_TO_EOF. */
void gmp_prep_digest(struct gmp_sqe *sqe, int fd, int64_t offset, uint64_t len,
		     enum gmp_digest algo, void *out);

/* res 0. */
void gmp_prep_sleep(struct gmp_sqe *sqe, int64_t ns);

/* Waits for POLLIN, POLLOUT and so on. res is poll()'s revents. */
void gmp_prep_poll(struct gmp_sqe *sqe, int fd, unsigned int events);

/*
 * Cancels the Gs with this user_data that were submitted earlier. res is 0, or
 * -ENOENT if none is in flight. Each of them still completes, with -ECANCELED or
 * with what it had done by then.
 */
void gmp_prep_cancel(struct gmp_sqe *sqe, uint64_t user_data);

/* After preparing @sqe. Higher priorities run first, but none starves. */
void gmp_sqe_priority(struct gmp_sqe *sqe, enum gmp_priority priority);

/*
 * After preparing @sqe: the next entry starts only when this one has succeeded in
 * full, and otherwise completes with -ECANCELED. Submit a chain in one call.
 */
void gmp_sqe_link(struct gmp_sqe *sqe);

#ifdef __cplusplus
}
#endif

#endif
