// SPDX-License-Identifier: MIT
/*
 * How many Ps are alive. Unless the program or GMP_MAXPROCS has chosen, that is the
 * CPUs we may use, or the tightest cpu.max above us if that is less. Linux tells
 * nobody when either changes, so the keeper looks once a second while we are busy.
 */
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "go/runtime.h"

#define CGROUP_ROOT   "/sys/fs/cgroup"
#define FOLLOW_PERIOD NSEC_PER_SEC

/* Even a small machine may be asked for this many. */
#define MIN_ROOM 8

static pthread_mutex_t resize_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned int chosen;    /* resize_lock: 0 to follow the machine */
static unsigned int requested; /* resize_lock: what the backend was last told */

static uint32_t dormant;  /* the keeper has stopped looking, and must be poked */
static int64_t next_look; /* the keeper's */
static uint64_t seen_busy;

/* The CPUs' worth of time that the cgroup at @dir and its ancestors allow, rounded up. */
static unsigned int tightest_quota(char *dir)
{
	unsigned long long limit = UINT_MAX, quota, period;
	char path[PATH_MAX + 32], text[64], *end;

	for (;; *end = '\0') {
		(void)snprintf(path, sizeof(path), CGROUP_ROOT "%s/cpu.max", dir);
		gmp_read_text(path, text, sizeof(text));
		quota = strtoull(text, &end, 10); /* 0 for "max" */
		period = strtoull(end, NULL, 10);
		if (quota && period && (quota + period - 1) / period < limit)
			limit = (quota + period - 1) / period;
		end = strrchr(dir, '/');
		if (!end)
			return (unsigned int)limit;
	}
}

/* By the affinity of @thread, which is no M: those may be pinned. */
static unsigned int usable_cpus(pthread_t thread)
{
	unsigned int n, quota = UINT_MAX;
	char text[PATH_MAX] = "\n", *dir;
	cpu_set_t cpus;

	/* It fails only on a machine with more CPUs than the set holds. */
	n = pthread_getaffinity_np(thread, sizeof(cpus), &cpus) ? GMP_MAX_PROCS : CPU_COUNT(&cpus);
	gmp_read_text("/proc/self/cgroup", text + 1, sizeof(text) - 1);
	dir = strstr(text, "\n0::");
	if (dir) {
		dir += strlen("\n0::");
		dir[strcspn(dir, "\n")] = '\0';
		quota = tightest_quota(dir);
	}
	return quota < n ? quota : n;
}

static unsigned int wanted(pthread_t thread)
{
	unsigned int n = chosen ?: usable_cpus(thread);

	return n < gmp_rt.opts.procs ? n : gmp_rt.opts.procs;
}

/* Turns opts->procs into how many Ps to make room for. Returns how many to begin with. */
unsigned int gmp_procs_plan(struct gmp_opts *opts)
{
	long room = sysconf(_SC_NPROCESSORS_CONF);

	room = room < MIN_ROOM ? MIN_ROOM : room > GMP_MAX_PROCS ? GMP_MAX_PROCS : room;
	chosen = opts->procs;
	opts->procs = chosen > room ? chosen : (unsigned int)room;
	requested = wanted(pthread_self());
	dormant = 0;
	next_look = gmp_after(FOLLOW_PERIOD);
	return requested;
}

/* Tells the backend how many Ps we want, if that has changed. */
static void apply_locked(void)
{
	unsigned int n = wanted(gmp_threads_keeper());
	struct gmp_m *m;

	if (n == requested)
		return;
	requested = n;
	m = gmp_enter();
	gmp_rt.backend->resize(n);
	gmp_leave(m);
}

int gmp_set_procs(unsigned int procs)
{
	int err = gmp_visit();

	if (err)
		return err;
	if (procs <= gmp_rt.opts.procs) {
		pthread_mutex_lock(&resize_lock);
		chosen = procs;
		apply_locked();
		pthread_mutex_unlock(&resize_lock);
	} else {
		err = -ERANGE;
	}
	gmp_unvisit();
	return err;
}

int gmp_get_procs(void)
{
	int n = gmp_visit();

	if (!n) {
		n = (int)gmp_load(&gmp_rt.work.shared->nr_live);
		gmp_unvisit();
	}
	return n;
}

/* For an M that has been given a P. */
void gmp_procs_stir(void)
{
	if (unlikely(gmp_load(&dormant)) && gmp_xchg(&dormant, 0))
		gmp_rt.backend->poke();
}

static uint64_t total_busy(int64_t now)
{
	uint64_t busy = 0;

	for (unsigned int i = 0; i < gmp_rt.work.nr_procs; i++)
		busy += gmp_p_busy_ns(gmp_procs[i].shared, (uint64_t)now);
	return busy;
}

/* For the keeper. Returns when to call again. */
int64_t gmp_procs_follow(void)
{
	int64_t now = gmp_now();
	uint64_t busy;

	if (gmp_load(&dormant))
		return GMP_FOREVER;
	if (now < next_look)
		return next_look;
	/* Set before we look: an M whose P we then miss pokes us. */
	gmp_xchg(&dormant, 1);
	busy = total_busy(now);
	if (busy == seen_busy)
		return GMP_FOREVER;
	gmp_store(&dormant, 0);
	seen_busy = busy;
	next_look = now + FOLLOW_PERIOD;
	/* Not worth waiting for: a parked goroutine may hold it, and need us for a thread. */
	if (!pthread_mutex_trylock(&resize_lock)) {
		apply_locked();
		pthread_mutex_unlock(&resize_lock);
	}
	return next_look;
}
