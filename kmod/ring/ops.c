// SPDX-License-Identifier: GPL-2.0
/*
 * The table of operations, and what they all need done: checking an entry's shape
 * and taking hold of its files. A field that an operation does not use must be
 * zero, so that it can be given a meaning later.
 */
#include <linux/file.h>
#include <linux/moduleparam.h>
#include <linux/nospec.h>
#include <linux/seccomp.h>
#include <linux/slab.h>

#include "ring/internal.h"

/* Copying or hashing this much memory takes about a microsecond. */
#define BRIEF_BYTES 512

static bool seccomp_bypass;
module_param(seccomp_bypass, bool, 0644);
MODULE_PARM_DESC(seccomp_bypass, "Allow file operations to threads under a seccomp filter");

#define USES_RANGE (GMP_USES_SRC | GMP_USES_DST | GMP_USES_LEN)
#define FILE_RANGE (USES_RANGE | GMP_USES_FD | GMP_OP_FILE_IO | GMP_OP_SHORT)

const struct gmp_op_def gmp_ops[GMP_NR_OPS] = {
	[GMP_OP_NOP] = {
		.name = "nop",
		.flags = GMP_OP_BRIEF,
	},
	[GMP_OP_COPY] = {
		.name = "copy",
		.flags = USES_RANGE,
		.check = gmp_copy_check,
		.step = gmp_copy_step,
	},
	[GMP_OP_FILL] = {
		.name = "fill",
		.flags = GMP_USES_ARG | GMP_USES_DST | GMP_USES_LEN,
		.check = gmp_fill_check,
		.step = gmp_fill_step,
	},
	[GMP_OP_CRC32C] = {
		.name = "crc32c",
		.flags = USES_RANGE,
		.check = gmp_hash_check,
		.step = gmp_hash_step,
	},
	[GMP_OP_SHA256] = {
		.name = "sha256",
		.flags = USES_RANGE,
		.check = gmp_hash_check,
		.step = gmp_hash_step,
	},
	[GMP_OP_READ] = {
		.name = "read",
		.flags = FILE_RANGE | GMP_OP_PARTIAL,
		.check = gmp_read_check,
		.step = gmp_read_step,
		.disarm = gmp_poll_disarm,
	},
	[GMP_OP_WRITE] = {
		.name = "write",
		.flags = FILE_RANGE | GMP_OP_PARTIAL,
		.check = gmp_write_check,
		.step = gmp_write_step,
		.disarm = gmp_poll_disarm,
	},
	[GMP_OP_FSYNC] = {
		.name = "fsync",
		.flags = GMP_USES_ARG | GMP_USES_FD | GMP_OP_FILE_IO,
		.check = gmp_fsync_check,
		.step = gmp_fsync_step,
	},
	[GMP_OP_COPY_FILE] = {
		.name = "copy_file",
		.flags = FILE_RANGE | GMP_USES_FD_OUT | GMP_OP_PARTIAL,
		.check = gmp_copy_file_check,
		.step = gmp_copy_file_step,
	},
	[GMP_OP_DIGEST] = {
		.name = "digest",
		.flags = FILE_RANGE | GMP_USES_ARG,
		.check = gmp_digest_check,
		.step = gmp_hash_step,
	},
	[GMP_OP_SLEEP] = {
		.name = "sleep",
		.flags = GMP_USES_LEN | GMP_OP_BRIEF,
		.check = gmp_sleep_check,
		.step = gmp_sleep_step,
		.disarm = gmp_sleep_disarm,
	},
	[GMP_OP_POLL] = {
		.name = "poll",
		.flags = GMP_USES_ARG | GMP_USES_FD | GMP_OP_BRIEF,
		.check = gmp_poll_check,
		.step = gmp_poll_step,
		.disarm = gmp_poll_disarm,
	},
	[GMP_OP_CANCEL] = {
		.name = "cancel",
		.flags = GMP_USES_SRC,
		.check = gmp_cancel_check,
		.step = gmp_cancel_step,
	},
};

static unsigned int fields_set(const struct gmp_sqe *sqe)
{
	return (sqe->arg ? GMP_USES_ARG : 0) | (sqe->fd ? GMP_USES_FD : 0) |
	       (sqe->fd_out ? GMP_USES_FD_OUT : 0) | (sqe->src ? GMP_USES_SRC : 0) |
	       (sqe->dst ? GMP_USES_DST : 0) | (sqe->len ? GMP_USES_LEN : 0);
}

static int take_files(struct gmp_op_args *a, const struct gmp_sqe *sqe, unsigned int flags)
{
	/* A filter sees one ioctl, not the reads and writes that it stands for. */
	if (flags & GMP_OP_FILE_IO && seccomp_mode(&current->seccomp) && !READ_ONCE(seccomp_bypass))
		return -EPERM;
	a->file = fget(sqe->fd);
	if (!a->file)
		return -EBADF;
	if (!(flags & GMP_USES_FD_OUT))
		return 0;
	a->file_out = fget(sqe->fd_out);
	return a->file_out ? 0 : -EBADF;
}

/*
 * A file's release can block for as long as its owner likes, as a lingering socket's
 * does. fput() leaves a user thread's to that thread, but a kthread's to one work
 * item that the whole machine shares. So an M does its own. No unmount waits for an
 * M, and the file is never the ring's, which no operation accepts.
 */
static void file_put(struct file *file, bool on_m)
{
	if (on_m)
		__fput_sync(file);
	else
		fput(file);
}

void gmp_op_args_release(struct gmp_op_args *a, bool on_m)
{
	if (a->file)
		file_put(a->file, on_m);
	if (a->file_out)
		file_put(a->file_out, on_m);
	kfree(a->state);
}

/* Sets g->op and g->args. After an error there is nothing to release. */
int gmp_op_prepare(struct gmp_ring_g *g, const struct gmp_sqe *sqe)
{
	const struct gmp_op_def *def;
	int err = 0;

	g->op = GMP_OP_NOP;
	if (sqe->op >= GMP_NR_OPS || sqe->flags & ~GMP_SQE_LINK || sqe->pad ||
	    sqe->priority >= GMP_NR_PRIORITIES || sqe->reserved[0] | sqe->reserved[1])
		return -EINVAL;
	g->op = array_index_nospec(sqe->op, GMP_NR_OPS);
	def = &gmp_ops[g->op];
	if (fields_set(sqe) & ~def->flags)
		return -EINVAL;
	g->brief = def->flags & GMP_OP_BRIEF ||
		   (!(def->flags & GMP_USES_FD) && sqe->len && sqe->len <= BRIEF_BYTES);
	if (!(def->flags & GMP_USES_ALL))
		return 0;

	g->args = (struct gmp_op_args){
		.src = sqe->src,
		.dst = sqe->dst,
		.len = sqe->len,
		.arg = sqe->arg,
	};
	if (def->flags & GMP_USES_FD)
		err = take_files(&g->args, sqe, def->flags);
	err = err ?: def->check(g);
	if (err)
		gmp_op_args_release(&g->args, false);
	return err;
}
