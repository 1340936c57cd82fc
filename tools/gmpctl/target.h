/* SPDX-License-Identifier: MIT */
/*
 * Another process's goroutines, read from its memory while it runs. Whatever is
 * read may be stale or made up: no pointer is trusted, and every walk is bounded.
 */
#ifndef GMPCTL_TARGET_H
#define GMPCTL_TARGET_H

#include "go/debugger.h"
#include "symbols.h"

#define MAX_FRAMES 100

/* An M, and the G that it has. */
struct host {
	uint64_t g;
	pid_t tid;
};

struct target {
	pid_t pid;
	struct symbols *symbols;
	struct gmp_debugger at; /* where things are; its pointers are the target's */
	struct gmp_pool_layout pool;
	struct gmp_task_layout task;
	struct host *hosts; /* in order of G */
	size_t nr_hosts;
};

struct goroutine {
	uint64_t address, id, fn, creator;
	uint64_t sp;	 /* its saved context; 0 if it has not started */
	uint32_t status; /* enum gmp_g_status */
	uint32_t age_s;
	uint8_t reason; /* enum gmp_reason */
	char name[GMP_NAME_MAX];
};

struct backtrace {
	uint64_t pc[MAX_FRAMES]; /* each inside the instruction that is under way */
	unsigned int len;
	bool complete;
	long syscall; /* that its thread sleeps in, or -1 */
	bool preempted;
};

/* target.c */

/* Returns NULL, or why not. @symbols may be symbols_open()'s failure. */
const char *target_open(struct target *t, struct symbols *symbols);
bool target_read(const struct target *t, uint64_t address, void *to, size_t len);
void target_find_hosts(struct target *t);
pid_t target_host_of(const struct target *t, uint64_t g);
/* False if no goroutine is at @address now. */
bool target_read_g(const struct target *t, uint64_t address, struct goroutine *g);
void target_each_g(const struct target *t, void (*visit)(uint64_t address, void *arg), void *arg);

/* unwind.c */

void unwind_init(struct target *t);
void unwind_context(const struct target *t, uint64_t sp, struct backtrace *trace);
void unwind_thread(const struct target *t, pid_t tid, struct backtrace *trace);

#endif
