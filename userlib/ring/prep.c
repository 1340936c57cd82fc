// SPDX-License-Identifier: MIT
/*
 * Filling in entries. Nothing is checked here: the module must check anyway, and
 * reports a bad entry in its completion.
 */
#include <gmpuser/ring.h>

static void prep(struct gmp_sqe *sqe, enum gmp_op op, uint64_t src, uint64_t dst, uint64_t len)
{
	*sqe = (struct gmp_sqe){
		.op = op,
		.src = src,
		.dst = dst,
		.len = len,
		.user_data = sqe->user_data,
	};
}

void gmp_prep_nop(struct gmp_sqe *sqe)
{
	prep(sqe, GMP_OP_NOP, 0, 0, 0);
}

void gmp_prep_copy(struct gmp_sqe *sqe, void *dst, const void *src, size_t len)
{
	prep(sqe, GMP_OP_COPY, (uintptr_t)src, (uintptr_t)dst, len);
}

void gmp_prep_fill(struct gmp_sqe *sqe, void *dst, uint8_t byte, size_t len)
{
	prep(sqe, GMP_OP_FILL, 0, (uintptr_t)dst, len);
	sqe->arg = byte;
}

void gmp_prep_crc32c(struct gmp_sqe *sqe, const void *buf, size_t len, uint32_t *out)
{
	prep(sqe, GMP_OP_CRC32C, (uintptr_t)buf, (uintptr_t)out, len);
}

void gmp_prep_sha256(struct gmp_sqe *sqe, const void *buf, size_t len, uint8_t out[32])
{
	prep(sqe, GMP_OP_SHA256, (uintptr_t)buf, (uintptr_t)out, len);
}

void gmp_prep_read(struct gmp_sqe *sqe, int fd, void *buf, size_t len, int64_t offset)
{
	prep(sqe, GMP_OP_READ, offset, (uintptr_t)buf, len);
	sqe->fd = fd;
}

void gmp_prep_write(struct gmp_sqe *sqe, int fd, const void *buf, size_t len, int64_t offset)
{
	prep(sqe, GMP_OP_WRITE, (uintptr_t)buf, offset, len);
	sqe->fd = fd;
}

void gmp_prep_fsync(struct gmp_sqe *sqe, int fd, unsigned int flags)
{
	prep(sqe, GMP_OP_FSYNC, 0, 0, 0);
	sqe->fd = fd;
	sqe->arg = flags;
}

void gmp_prep_copy_file(struct gmp_sqe *sqe, int fd_in, int64_t offset_in, int fd_out,
			int64_t offset_out, uint64_t len)
{
	prep(sqe, GMP_OP_COPY_FILE, offset_in, offset_out, len);
	sqe->fd = fd_in;
	sqe->fd_out = fd_out;
}

void gmp_prep_digest(struct gmp_sqe *sqe, int fd, int64_t offset, uint64_t len,
		     enum gmp_digest algo, void *out)
{
	prep(sqe, GMP_OP_DIGEST, offset, (uintptr_t)out, len);
	sqe->fd = fd;
	sqe->arg = algo;
}

void gmp_prep_sleep(struct gmp_sqe *sqe, int64_t ns)
{
	prep(sqe, GMP_OP_SLEEP, 0, 0, ns);
}

void gmp_prep_poll(struct gmp_sqe *sqe, int fd, unsigned int events)
{
	prep(sqe, GMP_OP_POLL, 0, 0, 0);
	sqe->fd = fd;
	sqe->arg = events;
}

void gmp_prep_cancel(struct gmp_sqe *sqe, uint64_t user_data)
{
	prep(sqe, GMP_OP_CANCEL, user_data, 0, 0);
}

void gmp_sqe_link(struct gmp_sqe *sqe)
{
	sqe->flags |= GMP_SQE_LINK;
}

void gmp_sqe_priority(struct gmp_sqe *sqe, enum gmp_priority priority)
{
	sqe->priority = (unsigned int)priority < GMP_NR_PRIORITIES ? priority : UINT8_MAX;
}
