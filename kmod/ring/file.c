// SPDX-License-Identifier: GPL-2.0
/*
 * Read, write, fsync and copy between files.
 *
 * An M has the client's memory and credentials, but not its namespaces, process id
 * or descriptor table. A file whose handlers consult those would act on the
 * kthread's: writing 0 to cgroup.procs would move the M. So Ms touch only pipes and
 * the file systems known to store plain data. Those include FUSE and the network
 * ones, which can block for ever: handoff and the keeper are built for that.
 */
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/sched/signal.h>
#include <linux/uio.h>

#include "compat.h"
#include "ring/internal.h"

/* Larger than a step through memory, to keep a disk's queue full. */
#define FILE_STEP SZ_1M

/* <linux/magic.h> lacks these. */
#define LUSTRE_MAGIC 0x0bd00bd0
#define UBIFS_MAGIC  0x24051905
#define VBOXSF_MAGIC 0x786f4256
#define ZFS_MAGIC    0x2fc12fc1

/* Is it a regular file or a directory, on a file system that does not care who reads it? */
bool gmp_file_is_plain(const struct file *file)
{
	const struct inode *inode = file_inode(file);

	if (!S_ISREG(inode->i_mode) && !S_ISDIR(inode->i_mode))
		return false;
	if (inode->i_sb->s_type->fs_flags & FS_REQUIRES_DEV)
		return true;
	switch (inode->i_sb->s_magic) {
	case TMPFS_MAGIC:
	case RAMFS_MAGIC:
	case HUGETLBFS_MAGIC:
	case OVERLAYFS_SUPER_MAGIC:
	case ECRYPTFS_SUPER_MAGIC:
	case FUSE_SUPER_MAGIC:
	case NFS_SUPER_MAGIC:
	case CIFS_SUPER_MAGIC:
	case SMB2_SUPER_MAGIC:
	case CEPH_SUPER_MAGIC:
	case AFS_FS_MAGIC:
	case V9FS_MAGIC:
	case LUSTRE_MAGIC:
	case VBOXSF_MAGIC:
	case EROFS_SUPER_MAGIC_V1:
	case JFFS2_SUPER_MAGIC:
	case UBIFS_MAGIC:
	case ZFS_MAGIC:
		return true;
	default:
		return false;
	}
}

static bool is_pipe(const struct file *file)
{
	return S_ISFIFO(file_inode(file)->i_mode);
}

/* May an M use @file at @offset? @mode is FMODE_READ or FMODE_WRITE. */
int gmp_file_check(const struct file *file, fmode_t mode, u64 offset)
{
	if (!(file->f_mode & mode))
		return -EBADF;
	if (S_ISDIR(file_inode(file)->i_mode))
		return -EISDIR;
	if (!gmp_file_is_plain(file) ||
	    !(file->f_mode & (mode == FMODE_READ ? FMODE_PREAD : FMODE_PWRITE)))
		return -EOPNOTSUPP;
	return (s64)offset < 0 ? -EINVAL : 0;
}

static int transfer_check(const struct gmp_op_args *a, fmode_t mode, u64 offset, u64 address)
{
	int err;

	if (is_pipe(a->file) && a->file->f_mode & mode)
		err = offset && (s64)offset != -1 ? -ESPIPE : 0;
	else
		err = gmp_file_check(a->file, mode, offset);
	if (err)
		return err;
	return access_ok(u64_to_user_ptr(address), a->len) ? 0 : -EFAULT;
}

/* A G waits for a pipe without an M. If another takes what it saw, it blocks after all. */
static s64 pipe_transfer(struct gmp_ring_g *g, struct iov_iter *iter)
{
	bool write = iov_iter_rw(iter) == WRITE;
	struct file *file = g->args.file;
	s64 ret;

	if (!iov_iter_count(iter))
		return 0;
	ret = gmp_poll_await(g, write ? EPOLLOUT : EPOLLIN);
	if (ret < 0)
		return ret;
	ret = write ? vfs_iter_write(file, iter, NULL, 0) : vfs_iter_read(file, iter, NULL, 0);
	return ret == -EAGAIN ? GMP_OP_YIELD : ret;
}

int gmp_read_check(struct gmp_ring_g *g)
{
	return transfer_check(&g->args, FMODE_READ, g->args.src, g->args.dst);
}

s64 gmp_read_step(struct gmp_ring_m *m, struct gmp_ring_g *g)
{
	struct gmp_op_args *a = &g->args;
	size_t want = gmp_op_chunk(a, FILE_STEP);
	loff_t pos = a->src + a->done;
	struct iov_iter iter;
	ssize_t n;

	iov_iter_ubuf(&iter, READ, u64_to_user_ptr(a->dst + a->done), want);
	if (is_pipe(a->file))
		return pipe_transfer(g, &iter);
	n = vfs_iter_read(a->file, &iter, &pos, 0);
	if (n < 0)
		return n;
	a->done += n;
	/* A signal cuts a read short too, and that must not pass for the end of the file. */
	return n == want || signal_pending(current) ? gmp_op_progress(a) : a->done;
}

int gmp_write_check(struct gmp_ring_g *g)
{
	return transfer_check(&g->args, FMODE_WRITE, g->args.dst, g->args.src);
}

s64 gmp_write_step(struct gmp_ring_m *m, struct gmp_ring_g *g)
{
	struct gmp_op_args *a = &g->args;
	/* An append goes in one piece, or another could land in the middle of it. */
	size_t want = gmp_op_chunk(a, a->file->f_flags & O_APPEND ? MAX_RW_COUNT : FILE_STEP);
	loff_t pos = a->dst + a->done;
	struct iov_iter iter;
	s64 n;

	iov_iter_ubuf(&iter, WRITE, u64_to_user_ptr(a->src + a->done), want);
	n = is_pipe(a->file) ? pipe_transfer(g, &iter) : gmp_iter_write(a->file, &iter, &pos, 0);
	if (n < 0)
		return n;
	a->done += n;
	return n ? gmp_op_progress(a) : a->done;
}

int gmp_fsync_check(struct gmp_ring_g *g)
{
	if (g->args.arg & ~GMP_FSYNC_DATA)
		return -EINVAL;
	return gmp_file_is_plain(g->args.file) ? 0 : -EOPNOTSUPP;
}

s64 gmp_fsync_step(struct gmp_ring_m *m, struct gmp_ring_g *g)
{
	return vfs_fsync(g->args.file, g->args.arg & GMP_FSYNC_DATA);
}

int gmp_copy_file_check(struct gmp_ring_g *g)
{
	const struct gmp_op_args *a = &g->args;
	u64 distance = max(a->src, a->dst) - min(a->src, a->dst);
	struct inode *inode = file_inode(a->file);
	int err;

	err = gmp_file_check(a->file, FMODE_READ, a->src) ?:
		      gmp_file_check(a->file_out, FMODE_WRITE, a->dst);
	if (err || inode != file_inode(a->file_out))
		return err;
	/* The kernel checks one step at a time, and would let a file chase its own end. */
	return distance < a->len ? -EINVAL : 0;
}

s64 gmp_copy_file_step(struct gmp_ring_m *m, struct gmp_ring_g *g)
{
	struct gmp_op_args *a = &g->args;
	loff_t from = a->src + a->done, to = a->dst + a->done;
	size_t want = gmp_op_chunk(a, FILE_STEP);
	ssize_t n;

	n = vfs_copy_file_range(a->file, from, a->file_out, to, want, 0);
	if (n == -EXDEV || n == -EOPNOTSUPP)
		n = vfs_copy_file_range(a->file, from, a->file_out, to, want, COPY_FILE_SPLICE);
	if (n < 0)
		return n;
	a->done += n;
	return n || signal_pending(current) ? gmp_op_progress(a) : a->done;
}
