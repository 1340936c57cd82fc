/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/* Priorities, of goroutines and kernel Gs alike. They order work within one scheduler. */
#ifndef GMPSCHED_PRIORITY_H
#define GMPSCHED_PRIORITY_H

enum gmp_priority {
	GMP_PRIORITY_NORMAL,
	GMP_PRIORITY_HIGH,
	GMP_PRIORITY_LOW,
	GMP_NR_PRIORITIES
};

/* For the one turn that follows a wait for I/O. */
static inline enum gmp_priority gmp_priority_boosted(enum gmp_priority priority)
{
	return priority == GMP_PRIORITY_LOW ? GMP_PRIORITY_NORMAL : priority;
}

#endif
