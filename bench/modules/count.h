/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * Counting writes by cache line, for the module and for the library. Each is compiled
 * with -fsanitize=thread, and its calls come here in place of the sanitizer. A writer
 * is a CPU in the kernel, and a P outside it.
 */
#ifndef BENCH_COUNT_H
#define BENCH_COUNT_H

#include <linux/types.h>

#define COUNT_LINE_BITS 18
#define COUNT_LINES	(1U << COUNT_LINE_BITS)
#define COUNT_WRITERS	64
#define COUNT_PROBES	256

/* Each is also those before it. */
enum count_kind {
	COUNT_WRITE,
	COUNT_ATOMIC,
	COUNT_LOCK,
	COUNT_KINDS
};

struct count_line {
	__u64 address;
	__u64 writers; /* a bit for each that it moved to or from */
	__u64 pc;      /* of the write that last took the line from another writer */
	__u32 writes, atomics;
	__u32 moves; /* writes that did so */
	__u32 owner; /* its last writer, below that one's thread */
};

struct counts {
	__u64 on;   /* lines have owners from the start, but nothing is counted before this */
	__u64 lost; /* writes that found no room in lines[] */
	__u64 by_writer[COUNT_WRITERS][8];
	struct count_line lines[COUNT_LINES];
};

#define count_add(p) __atomic_fetch_add(p, 1, __ATOMIC_RELAXED)

static __always_inline struct count_line *count_find(struct counts *c, __u64 address)
{
	__u32 hash = address * 0x9e3779b97f4a7c15ULL >> (64 - COUNT_LINE_BITS);

	for (int i = 0; i < COUNT_PROBES; i++) {
		struct count_line *line = &c->lines[(hash + i) % COUNT_LINES];

		if (!__atomic_load_n(&line->address, __ATOMIC_RELAXED))
			__sync_bool_compare_and_swap(&line->address, 0, address);
		if (__atomic_load_n(&line->address, __ATOMIC_RELAXED) == address)
			return line;
	}
	count_add(&c->lost);
	return NULL;
}

/* @thread is not 0. A line that follows a P to another thread, or the reverse, has not moved. */
static __always_inline void count(struct counts *c, enum count_kind kind, __u32 writer,
				  __u32 thread, const void *at, void *pc)
{
	struct count_line *line = count_find(c, (unsigned long)at & ~63UL);
	__u32 owner;

	if (!line)
		return;
	writer %= COUNT_WRITERS;
	owner = __atomic_exchange_n(&line->owner, thread * COUNT_WRITERS + writer,
				    __ATOMIC_RELAXED);
	if (!__atomic_load_n(&c->on, __ATOMIC_RELAXED))
		return;
	for (unsigned int i = 0; i <= kind; i++)
		count_add(&c->by_writer[writer][i]);
	count_add(&line->writes);
	if (kind != COUNT_WRITE)
		count_add(&line->atomics);
	if (!owner || owner / COUNT_WRITERS == thread || owner % COUNT_WRITERS == writer)
		return;
	count_add(&line->moves);
	__atomic_fetch_or(&line->writers, 1ULL << writer | 1ULL << owner % COUNT_WRITERS,
			  __ATOMIC_RELAXED);
	__atomic_store_n(&line->pc, (unsigned long)pc, __ATOMIC_RELAXED);
}

static struct counts counts;

/* The includer's: passes an access on to count(). */
static __always_inline void count_access(enum count_kind kind, const void *at, void *pc);

#define note(kind, at) count_access(kind, at, __builtin_return_address(0))

#ifndef __KERNEL__
#define EXPORT_SYMBOL_GPL(name) extern typeof(name) name
#endif

/* Defines a function that the counted code calls. */
#define COUNT_CALL(type, name, body, params...) \
	type name(params)                       \
	{                                       \
		body;                           \
	}                                       \
	EXPORT_SYMBOL_GPL(name)

COUNT_CALL(void, __tsan_init, (void)0, void);
COUNT_CALL(void, __tsan_read1, (void)0, void *at);
COUNT_CALL(void, __tsan_read2, (void)0, void *at);
COUNT_CALL(void, __tsan_read4, (void)0, void *at);
COUNT_CALL(void, __tsan_read8, (void)0, void *at);
COUNT_CALL(void, __tsan_read16, (void)0, void *at);
COUNT_CALL(void, __tsan_read_range, (void)0, void *at, unsigned long size);
COUNT_CALL(void, __tsan_write1, note(COUNT_WRITE, at), void *at);
COUNT_CALL(void, __tsan_write2, note(COUNT_WRITE, at), void *at);
COUNT_CALL(void, __tsan_write4, note(COUNT_WRITE, at), void *at);
COUNT_CALL(void, __tsan_write8, note(COUNT_WRITE, at), void *at);
COUNT_CALL(void, __tsan_write16, note(COUNT_WRITE, at), void *at);
/* An assignment to a structure counts as a write to its first line. */
COUNT_CALL(void, __tsan_write_range, note(COUNT_WRITE, at), void *at, unsigned long size);

#endif
