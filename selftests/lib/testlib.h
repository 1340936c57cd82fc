/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the tests share. Calls return 0 or a value that is not negative, else
 * -errno, and never end the test: the caller asserts.
 */
#ifndef TESTLIB_H
#define TESTLIB_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define T_USEC 1000LL
#define T_MSEC 1000000LL
#define T_SEC  1000000000LL

/* For what must happen: ample on a loaded host under emulation, yet within the harness's limit. */
#define T_PATIENCE (20 * T_SEC)

/* CLOCK_MONOTONIC, in nanoseconds. */
int64_t t_now(void);
void t_sleep(int64_t ns);

static inline int64_t t_deadline(void)
{
	return t_now() + T_PATIENCE;
}

/* Evaluates @cond every millisecond until it holds. False if patience ran out first. */
#define t_eventually(cond)                               \
	({                                               \
		int64_t t_end_ = t_deadline();           \
		bool t_ok_;                              \
		for (;; t_sleep(T_MSEC)) {               \
			bool t_late_ = t_now() > t_end_; \
			t_ok_ = (cond);                  \
			if (t_ok_ || t_late_)            \
				break;                   \
		}                                        \
		t_ok_;                                   \
	})

#define PARAMETER(name) "/sys/module/gmpsched/parameters/" name

/* $GMP_SEED, or a fixed one. Any value is a good @state for the calls below. */
uint64_t t_seed(void);
uint64_t t_rand(uint64_t *state);
void t_rand_fill(uint64_t *state, void *buf, size_t len);

static inline uint32_t t_rand_below(uint64_t *state, uint32_t bound)
{
	return (uint32_t)(t_rand(state) % bound);
}

/* Reads at most @size - 1 bytes, drops a final newline and terminates. Returns the length. */
__attribute__((format(printf, 3, 4))) ssize_t t_read(char *buf, size_t size, const char *path, ...);
__attribute__((format(printf, 1, 2))) long long t_read_num(const char *path, ...);
/* Writes @text in one call to a file that exists. */
__attribute__((format(printf, 2, 3))) int t_write(const char *text, const char *path, ...);

/*
 * Fields of /proc/gmpsched/stat. @kind is "root", or "ring" or "go" for the
 * caller's own newest scheduler of that kind; -ESRCH if there is none, -ENOENT
 * if it has no such field. A field of the P lines is summed over the Ps.
 */
long long t_stat(const char *kind, const char *field);
long long t_stat_of(pid_t pid, const char *kind, const char *field);
/* One P's field, by CPU. Of "pstate=P3" this is 3. */
long long t_stat_cpu(const char *kind, int cpu, const char *field);
/* How many schedulers of @kind the caller can see, whoever owns them. */
int t_count_scheds(const char *kind);

/* The number of CPUs that the caller may run on. */
int t_nr_cpus(void);
/* Confines the calling thread to @cpu. */
int t_pin(int cpu);
int t_set_cpu_online(int cpu, bool online);

/* @pid 0 is the caller. */
int t_count_threads(pid_t pid);
/* Kthreads whose name starts with @prefix. Stores the first @max in @pids. */
int t_find_kthreads(const char *prefix, pid_t *pids, int max);
/* A number from /proc/PID/status, such as "VmRSS" or "voluntary_ctxt_switches". */
long long t_task_status(pid_t pid, const char *field);
/* In KiB, from /proc/meminfo. */
long long t_meminfo(const char *field);
/* 'R', 'S', 'D', ... */
int t_task_state(pid_t pid);

static inline int t_count_kthreads(const char *prefix)
{
	return t_find_kthreads(prefix, NULL, 0);
}

/* A cgroup is T_CGROUP/@name, with every controller. The name "" is the root. */
#define T_CGROUP "/sys/fs/cgroup"
int t_cgroup_make(const char *name);
int t_cgroup_enter(const char *name, pid_t pid);
/* A number from a file such as cpu.stat. */
long long t_cgroup_stat(const char *name, const char *file, const char *key);
/* Waits for it to empty. */
int t_cgroup_remove(const char *name);

/* Loads $GMP_MODULES/@name.ko. @params may be NULL. */
int t_insmod(const char *name, const char *params);
int t_rmmod(const char *name);

struct t_child {
	int status;	 /* as a shell's $?: the exit code, or 128 plus the signal */
	char err[16384]; /* the start of its standard error */
};

/* Runs exit(fn(arg)) in a child and waits. -ETIMEDOUT if it had to be killed. */
int t_run_child(struct t_child *child, int (*fn)(void *arg), void *arg);

/* Becomes the user gmptest, for good. The device is root's until a test opens it up. */
#define T_UID 4242
int t_become_user(void);

#ifdef __cplusplus
}
#endif

#endif
