/* SPDX-License-Identifier: MIT */
/*
 * CPU P-states: read a ladder, or as an administrator move it. Rung 0 is the
 * fastest. Calls return 0 or -errno; <gmpsched/pstate.h> lists the errors.
 *
 * A step, walk or pin stays in force until the descriptor's next one on the same
 * ladder, gmp_pstate_release(), or the descriptor's last close(). Any number of
 * threads may share a descriptor.
 */
#ifndef GMPUSER_PSTATE_H
#define GMPUSER_PSTATE_H

#include <gmpsched/pstate.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Returns a descriptor that closes on exec. -EPROTO: the module has another ABI. */
int gmp_pstate_open(void);

/* -ENODEV: @cpu has no cpufreq policy. */
int gmp_pstate_read(int fd, unsigned int cpu, struct gmp_pstate_info *info);

/* To the same or a neighbouring rung. -EINVAL for any other. */
int gmp_pstate_step(int fd, unsigned int cpu, unsigned int rung);

/* To any rung, by way of those between. */
int gmp_pstate_walk(int fd, unsigned int cpu, unsigned int rung);

/* Lets load choose between two rungs, @fastest <= @slowest. */
int gmp_pstate_pin(int fd, unsigned int cpu, unsigned int fastest, unsigned int slowest);

int gmp_pstate_release(int fd, unsigned int cpu);

#ifdef __cplusplus
}
#endif

#endif
