/* SPDX-License-Identifier: MIT */
/*
 * Telling ASan, TSan and valgrind what the runtime does. The library is not
 * itself instrumented: it finds the sanitizer in the program, by weak symbols, so
 * one build serves all.
 */
#ifndef GMP_SANITIZE_H
#define GMP_SANITIZE_H

#include "go/os.h"

void __tsan_acquire(void *address) __attribute__((__weak__));
void __tsan_release(void *address) __attribute__((__weak__));

#pragma GCC visibility push(hidden)

/* What the caller has done so far happens before whatever follows a gmp_hb_acquire(@object). */
static inline void gmp_hb_release(const void *object)
{
	if (unlikely(__tsan_release))
		__tsan_release((void *)object);
}

static inline void gmp_hb_acquire(const void *object)
{
	if (unlikely(__tsan_acquire))
		__tsan_acquire((void *)object);
}

/* Drops a reference. Returns true if it was the last. */
static inline bool gmp_unref(uint64_t *refs)
{
	gmp_hb_release(refs);
	if (gmp_add64(refs, -1) != 1)
		return false;
	gmp_hb_acquire(refs);
	return true;
}

/* The tools' record of a context: a goroutine's, or an M's own. */
struct gmp_fiber {
	const void *bottom;
	size_t size;
	void *asan_fake_stack;
	void *tsan;
	unsigned int valgrind;
};

/* Stacks that rest before they are used again. */
#define GMP_QUARANTINE 64

struct gmp_m;
struct gmp_g;

/* Is the program running under one of the tools? The rest is for when it is. */
bool gmp_sanitized(void);
bool gmp_sanitize_start(void);
void gmp_sanitize_thread(struct gmp_m *m);
void gmp_sanitize_switch(struct gmp_m *m, struct gmp_g *next);
void gmp_sanitize_arrive(struct gmp_m *m);

#pragma GCC visibility pop

#endif
