/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Forced into each source of the counted module. The compiler cannot instrument
 * atomics, which are assembly, or locks, which are calls; so divert the hook that the
 * former have for KCSAN, and rename the latter.
 */
#define _raw_spin_lock	       counted_raw_spin_lock
#define _raw_spin_lock_bh      counted_raw_spin_lock_bh
#define _raw_spin_lock_irq     counted_raw_spin_lock_irq
#define _raw_spin_lock_irqsave counted_raw_spin_lock_irqsave
#define _raw_spin_trylock      counted_raw_spin_trylock
#define mutex_lock	       counted_mutex_lock

#include <linux/kcsan-checks.h>

void counted_atomic(const void *at, size_t size);

#undef kcsan_check_atomic_read_write
#define kcsan_check_atomic_read_write(at, size) counted_atomic((const void *)(at), size)
