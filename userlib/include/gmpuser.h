/* SPDX-License-Identifier: MIT */
/*
 * Goroutines for C. docs/api/ is the manual.
 *
 * Calls return 0 or a count, or -errno, and leave errno alone. A deadline is
 * absolute CLOCK_MONOTONIC nanoseconds, or GMP_FOREVER. A goroutine may block in
 * any system call or library, and changes thread only inside a call of ours that
 * can wait. From a plain thread such a call blocks that thread. In a forked child
 * calls return -ECHILD, but for uncontended locks. None is async-signal-safe.
 */
#ifndef GMPUSER_H
#define GMPUSER_H

#include <gmpuser/chan.h>
#include <gmpuser/debug.h>
#include <gmpuser/go.h>
#include <gmpuser/io.h>
#include <gmpuser/memory.h>
#include <gmpuser/sync.h>

#endif
