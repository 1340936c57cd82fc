/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * Kernel Gs: the operations, the two rings, and the ioctls that drive them.
 *
 *	SETUP -> mmap -> KEEP (in a thread of its own) -> READY -> ... -> CLOSE
 *
 * Ring indices count up for ever and wrap at 2^32; index i is in slot
 * i % entries. A writer fills slots and then stores its index with release order,
 * and a reader loads that index with acquire order.
 *
 * A G owns a completion slot from when it is accepted until cq_head passes its
 * completion, so no completion is ever dropped.
 */
#ifndef GMPSCHED_RING_H
#define GMPSCHED_RING_H

#include <gmpsched/abi.h>
#include <gmpsched/priority.h>

#define GMP_RING_MAX_ENTRIES (1U << 20)

/* As the length of a range in a file: all that follows the offset. */
#define GMP_TO_EOF (~0ULL)

/* The fields that each operation uses, and its result. Other fields must be 0. */
enum gmp_op {
	GMP_OP_NOP,	  /* 0 */
	GMP_OP_COPY,	  /* address src to address dst, len: bytes */
	GMP_OP_FILL,	  /* address dst, len, arg is the byte: bytes */
	GMP_OP_CRC32C,	  /* address src, len, sum to address dst: bytes */
	GMP_OP_SHA256,	  /* likewise */
	GMP_OP_READ,	  /* offset src of fd to address dst, len: bytes */
	GMP_OP_WRITE,	  /* address src to offset dst of fd, len: bytes */
	GMP_OP_FSYNC,	  /* fd, arg is GMP_FSYNC_*: 0 */
	GMP_OP_COPY_FILE, /* offset src of fd to offset dst of fd_out, len: bytes */
	GMP_OP_DIGEST, /* offset src of fd, len, sum to address dst, arg is GMP_DIGEST_*: bytes */
	GMP_OP_SLEEP,  /* len nanoseconds: 0 */
	GMP_OP_POLL,   /* fd, arg is poll(2)'s events: its revents */
	GMP_OP_CANCEL, /* src is the user_data of earlier Gs: 0, or -ENOENT */
	GMP_NR_OPS
};

enum gmp_digest {
	GMP_DIGEST_SHA256, /* 32 bytes */
	GMP_DIGEST_CRC32C, /* a __u32 */
	GMP_NR_DIGESTS
};

#define GMP_FSYNC_DATA (1U << 0) /* as fdatasync(2) */

/*
 * The next entry starts when this one has succeeded in full, and otherwise
 * completes with -ECANCELED. On the last entry of a batch it gives -EINVAL.
 */
#define GMP_SQE_LINK (1U << 0)

/* A bad entry is accepted like any other, and completes with its error. */
struct gmp_sqe {
	__u8 op;       /* enum gmp_op */
	__u8 flags;    /* GMP_SQE_* */
	__u8 priority; /* enum gmp_priority */
	__u8 pad;
	__u32 arg;
	__s32 fd;
	__s32 fd_out;
	__aligned_u64 src;
	__aligned_u64 dst;
	__aligned_u64 len;
	__aligned_u64 reserved[2];
	__aligned_u64 user_data; /* returned in the completion */
};

struct gmp_cqe {
	__aligned_u64 user_data;
	__s64 res; /* the result, or -errno */
};

/* At the start of the mapping. Each writer has a cache line to itself. */
struct gmp_ring_indices {
	__u32 sq_tail; /* written by the program */
	__u32 cq_head; /* written by the program */
	__u32 sq_head; /* written by GMP_IOC_RING_SUBMIT */
	__u32 pad1[13];
	__u32 cq_tail; /* written by the Ms */
	__u32 pad2[15];
};

struct gmp_ring_setup {
	__u32 version; /* in: GMP_ABI_VERSION */
	__u32 flags;   /* in: 0 */
	__u32 entries; /* in: at least this many Gs in flight; out: how many, a power of two */
	__u32 nr_ops;  /* out: the module's GMP_NR_OPS */
	__aligned_u64 map_size;	 /* out: map this much, shared, from offset 0 */
	__aligned_u64 sq_offset; /* out: of the array of struct gmp_sqe */
	__aligned_u64 cq_offset; /* out: of the array of struct gmp_cqe */
};

struct gmp_ring_batch {
	__aligned_u64 sqes; /* the address of an array of struct gmp_sqe */
	__u32 count;
	__u32 flags; /* 0 */
};

struct gmp_ring_wait {
	__s64 timeout; /* nanoseconds; the largest value is never */
	__u32 min;     /* at most entries */
	__u32 flags;   /* 0 */
};

#define GMP_IOC_RING_SETUP _IOWR(GMP_IOC_TYPE, GMP_NR_RING, struct gmp_ring_setup)

/*
 * Makes the caller the keeper: the ring has Ms only while a thread is in this
 * call. A signal takes them down and restarts it. Returns 0 once the ring is
 * closed; -EBUSY if it has a keeper.
 */
#define GMP_IOC_RING_KEEP GMP_IO(GMP_NR_RING + 1)

/* Waits until a keeper has an M on every P, or returns the reason why it has not. */
#define GMP_IOC_RING_READY GMP_IO(GMP_NR_RING + 2)

/*
 * These accept entries in order, each chain whole or not at all: those up to
 * sq_tail, or those of an array. They return how many, or -EAGAIN if the first
 * did not fit.
 */
#define GMP_IOC_RING_SUBMIT	   GMP_IO(GMP_NR_RING + 3)
#define GMP_IOC_RING_SUBMIT_DIRECT _IOW(GMP_IOC_TYPE, GMP_NR_RING + 4, struct gmp_ring_batch)

/* Waits until min completions lie beyond cq_head. May give -ETIMEDOUT or -EINTR. */
#define GMP_IOC_RING_WAIT _IOW(GMP_IOC_TYPE, GMP_NR_RING + 5, struct gmp_ring_wait)

/*
 * Cancels every G and waits until all have completed and the Ms are gone. Later
 * submissions get -ESHUTDOWN. Unmapping the rings does the same without waiting.
 */
#define GMP_IOC_RING_CLOSE GMP_IO(GMP_NR_RING + 6)

#endif
