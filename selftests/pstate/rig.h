/* SPDX-License-Identifier: GPL-2.0 */
/* The test driver, and what it saw. Calls return as those of testlib.h do. */
#ifndef RIG_H
#define RIG_H

#include <gmpuser/pstate.h>

#include "modules/gmp_test_cpufreq.h"
#include "testlib.h"

/* The driver's default table. */
#define RUNGS 8
#define LAST  (RUNGS - 1)
extern const unsigned int rig_khz[RUNGS];

/*
 * As t_eventually(). But polling is itself a load on the CPU that it watches, so
 * this rests for many times as long as it looks. It prints the ladders if it fails.
 */
#define rig_eventually(cond)                                                  \
	({                                                                    \
		int64_t rig_since_ = t_now();                                 \
		t_eventually((cond) || rig_pause(&rig_since_)) || rig_dump(); \
	})

/* Both return false. */
bool rig_pause(int64_t *since);
bool rig_dump(void);

/* Loads the driver and, unless @governor is NULL, gives it every CPU. Returns a descriptor. */
int rig_up(const char *params, const char *governor);
/* Closes @fd, ends the spinner, unloads the driver and resets gmpsched's parameters. */
int rig_down(int fd);

int rig_govern(int cpu, const char *governor);
/* A parameter of the driver, or of gmpsched. */
int rig_set(const char *param, long value);
int rig_set_module(const char *param, const char *value);
/* A file in @cpu's cpufreq directory. */
long long rig_attr(int cpu, const char *name);
int rig_set_attr(int cpu, const char *name, long value);

/* The frequency, by the driver's own account. */
static inline long long rig_clock(int cpu)
{
	return rig_attr(cpu, "cpuinfo_cur_freq");
}

/* A ladder. If there is none, nr_rungs is 0. */
struct gmp_pstate_info rig_info(int fd, int cpu);

/* Starts the one process that computes on @cpu without rest, or ends it. */
int rig_spin(int cpu);
void rig_rest(void);

struct rig_log {
	int err;
	unsigned int steps; /* changes to a neighbouring rung */
	unsigned int jumps; /* any others */
	unsigned int failures;
	unsigned int by_root_m;
};

int rig_log_clear(void);
/* Stores the records, which last until the next call. Returns how many. */
ssize_t rig_log_read(const struct freq_record **records);
/* Judges the driver's calls for one ladder. */
struct rig_log rig_log(const struct gmp_pstate_info *ladder);

#endif
