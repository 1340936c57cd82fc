/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * What every use of /dev/gmpsched has in common.
 *
 * An open file becomes a scheduler through one setup ioctl, and then belongs to
 * the address space that set it up: any other gets -EPERM.
 *
 * The ABI grows without changing version. Commands are told apart by number
 * alone, so a structure may gain fields at its end; zero in a new field means
 * the old behaviour, and a nonzero field that the module does not know gives
 * -E2BIG. GMP_ABI_VERSION changes only when old programs would misbehave, and a
 * setup ioctl that names another version gives -EPROTO.
 */
#ifndef GMPSCHED_ABI_H
#define GMPSCHED_ABI_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define GMP_DEVICE	"/dev/gmpsched"
#define GMP_ABI_VERSION 1

#define GMP_IOC_TYPE 0xB9

/* A command whose argument, if any, is a number. valgrind warns of each that has no direction. */
#define GMP_IO(nr) _IOC(_IOC_WRITE, GMP_IOC_TYPE, nr, 0)

/* Each part has sixteen command numbers. A scheduler's first one sets it up. */
#define GMP_NR_RING	0x10
#define GMP_NR_GO	0x20
#define GMP_NR_PSTATE	0x30
#define GMP_NR_PART(nr) ((nr) & 0xf0)

/* Returns the module's GMP_ABI_VERSION. */
#define GMP_IOC_VERSION GMP_IO(0)

#endif
