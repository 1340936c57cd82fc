// SPDX-License-Identifier: MIT
/*
 * Small objects. Each P has a list for each bin of sizes, which its M uses with no
 * atomic operation. Behind those, under a lock, each bin keeps whole batches, so
 * objects that are made on one P and freed on another go back in constant time.
 * Past that they return to their spans, and an empty span to the system.
 *
 * Small objects are aligned to GMP_SIZE_STEP. Those from the C library are put half
 * a step off, which is how gmp_free() tells them apart.
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "go/runtime.h"

#define SPAN_SIZE    (256UL << 10)
#define LARGE_OFFSET (GMP_SIZE_STEP / 2)

/* A P's list that reaches two batches gives one back. */
#define BATCH		64UL
#define CENTRAL_BATCHES 32

/* At the start of an aligned SPAN_SIZE bytes. */
struct span {
	unsigned int bin; /* C */

	/* Under the bin's lock. */
	unsigned int nr_out __aligned(GMP_CACHE_LINE);
	struct gmp_list free;
	char *untouched;
	struct span *next, **prevp; /* while it has room */
} __aligned(GMP_CACHE_LINE);

static struct central {
	struct gmp_lock lock;
	unsigned int nr_batches;
	struct span *roomy;
	struct gmp_list batches[CENTRAL_BATCHES]; /* none is empty */
} __aligned(GMP_CACHE_LINE) centrals[GMP_NR_BINS];

/* A tool should see each object; or this is a forked child that found a lock held. */
static bool use_libc;

static size_t size_of(unsigned int bin)
{
	return (bin + 1UL) * GMP_SIZE_STEP;
}

static struct span *span_of(const void *object)
{
	return (struct span *)((char *)object - (uintptr_t)object % SPAN_SIZE);
}

static bool span_is_full(const struct span *span)
{
	return !span->free.len && span->untouched + size_of(span->bin) > (char *)span + SPAN_SIZE;
}

static bool span_add(struct central *c)
{
	char *map = gmp_map(2 * SPAN_SIZE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct span *span;

	if (!map)
		return false;
	span = span_of(map + SPAN_SIZE);
	gmp_sys(SYS_munmap, map, (char *)span - map);
	gmp_sys(SYS_munmap, (char *)span + SPAN_SIZE, map + SPAN_SIZE - (char *)span);
	span->bin = (unsigned int)(c - centrals);
	span->untouched = (char *)(span + 1);
	gmp_chain_add(&c->roomy, span);
	return true;
}

static void spans_get(struct central *c, struct gmp_list *to, unsigned long n)
{
	while (n-- && (c->roomy || span_add(c))) {
		struct span *span = c->roomy;
		struct gmp_link *object = gmp_list_pop(&span->free);

		if (!object) {
			object = (struct gmp_link *)span->untouched;
			span->untouched += size_of(span->bin);
		}
		gmp_list_append(to, object);
		span->nr_out++;
		if (span_is_full(span))
			gmp_chain_remove(span);
	}
}

static void spans_put(struct central *c, struct gmp_list *from)
{
	while (from->len) {
		struct gmp_link *object = gmp_list_pop(from);
		struct span *span = span_of(object);

		if (span_is_full(span))
			gmp_chain_add(&c->roomy, span);
		gmp_list_push(&span->free, object);
		/* The last with room stays, or a count that hovers here would keep mapping one. */
		if (!--span->nr_out && (c->roomy != span || span->next)) {
			gmp_chain_remove(span);
			gmp_sys(SYS_munmap, span, SPAN_SIZE);
		}
	}
}

/* Adds up to @n objects to @to; none if memory is short. */
static void central_get(struct central *c, struct gmp_list *to, unsigned long n)
{
	gmp_lock(&c->lock);
	if (c->nr_batches) {
		gmp_list_take(to, &c->batches[c->nr_batches - 1], n);
		c->nr_batches -= !c->batches[c->nr_batches - 1].len;
	} else {
		spans_get(c, to, n);
	}
	gmp_unlock(&c->lock);
}

/* Empties @from. */
static void central_put(struct central *c, struct gmp_list *from)
{
	gmp_lock(&c->lock);
	if (c->nr_batches && c->batches[c->nr_batches - 1].len + from->len <= BATCH)
		gmp_list_splice(&c->batches[c->nr_batches - 1], from);
	else if (c->nr_batches < CENTRAL_BATCHES)
		gmp_list_splice(&c->batches[c->nr_batches++], from);
	else
		spans_put(c, from);
	gmp_unlock(&c->lock);
}

/* No M is left. */
void gmp_objects_flush(struct gmp_p *p)
{
	for (unsigned int bin = 0; bin < GMP_NR_BINS; bin++)
		if (p->objects[bin].len)
			central_put(&centrals[bin], &p->objects[bin]);
}

static void after_fork(void)
{
	for (const struct central *c = centrals; c < centrals + GMP_NR_BINS; c++)
		use_libc |= c->lock.held;
}

/* Ahead of the program's own constructors, which may allocate. */
__attribute__((__constructor__(101))) static void alloc_init(void)
{
	use_libc = gmp_sanitized();
	pthread_atfork(NULL, NULL, after_fork);
}

static noinline void *alloc_large(size_t size)
{
	int saved = errno;
	void *block = NULL;

	if (size > PTRDIFF_MAX || posix_memalign(&block, GMP_SIZE_STEP, LARGE_OFFSET + size))
		block = NULL;
	errno = saved;
	return block ? (char *)block + LARGE_OFFSET : NULL;
}

/* Enters in the runtime, and leaves it. */
static noinline void *alloc_slow(struct gmp_m *m, struct gmp_p *p, size_t size, size_t bin)
{
	struct gmp_list one = {}, *from = p ? &p->objects[bin] : &one;
	void *object;

	if (!use_libc)
		central_get(&centrals[bin], from, p ? BATCH : 1);
	object = gmp_list_pop(from);
	gmp_leave(m);
	return use_libc ? alloc_large(size) : object;
}

void *gmp_alloc(size_t size)
{
	size_t bin = (size - !!size) / GMP_SIZE_STEP;
	struct gmp_m *m;
	struct gmp_p *p;
	void *object;

	if (unlikely(size > GMP_SMALL_MAX))
		return alloc_large(size);
	m = gmp_enter();
	p = gmp_p_of(m);
	if (unlikely(!p || !p->objects[bin].len))
		return alloc_slow(m, p, size, bin);
	object = gmp_list_pop(&p->objects[bin]);
	/* It was probably freed on another CPU. */
	gmp_prefetch(p->objects[bin].first);
	gmp_leave(m);
	return object;
}

/* Enters in the runtime, and leaves it. */
static noinline void free_slow(struct gmp_m *m, struct gmp_p *p, void *object)
{
	unsigned int bin = span_of(object)->bin;
	struct gmp_list batch = {};

	gmp_list_push(&batch, object);
	if (p)
		gmp_list_take(&batch, &p->objects[bin], BATCH - 1);
	if (!use_libc)
		central_put(&centrals[bin], &batch);
	gmp_leave(m);
}

void gmp_free(void *object)
{
	struct gmp_list *list;
	struct gmp_m *m;
	struct gmp_p *p;

	if (unlikely((uintptr_t)object % GMP_SIZE_STEP)) {
		free((char *)object - LARGE_OFFSET);
		return;
	}
	if (unlikely(!object))
		return;
	m = gmp_enter();
	p = gmp_p_of(m);
	list = p ? &p->objects[span_of(object)->bin] : NULL;
	if (unlikely(!list || list->len >= 2 * BATCH)) {
		free_slow(m, p, object);
		return;
	}
	gmp_list_push(list, object);
	gmp_leave(m);
}
