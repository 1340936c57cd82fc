// SPDX-License-Identifier: MIT
/*
 * The central pools of Gs and stacks, one for each stack size.
 *
 * A pool grows by chunks, each twice the last, of as many Gs as stack slots. A G
 * gets a stack only when it first runs, but by then there is nobody to report a
 * failure to; this way it is gmp_go() that runs out of address space.
 *
 * A stack is warm while it has pages, and cold once the keeper has given them
 * back. Cold ones are listed in an array, as a link would touch a page again. Free
 * Gs are too, as following links between them would miss the cache once for each.
 */
#include <stdlib.h>
#include <sys/mman.h>

#include "go/debugger.h"
#include "go/observe.h"
#include "go/pool.h"

#define FIRST_CHUNK_BYTES (64UL << 20)
#define MAX_CHUNK_BYTES	  (64UL << 30)

/* A stack that nobody took for a whole period goes cold, a batch at a time. */
#define TRIM_PERIOD NSEC_PER_SEC
#define TRIM_BATCH  256UL

/* Tops are staggered over this many cache lines, or all would compete for the same sets. */
#define COLOURS 16

struct chunk {
	struct chunk *older;
	size_t nr; /* of Gs, and of slots */
	size_t nr_gs_made;
	size_t nr_slots_made;
	char *slots;
	struct gmp_g gs[];
};

struct pool {
	struct gmp_lock lock;
	struct chunk *newest;
	struct gmp_g **gs; /* with room for every G */
	size_t nr_gs;
	struct gmp_list warm; /* latest first */
	char **cold;	      /* with room for every slot */
	size_t nr_cold;
	size_t nr_slots;
	size_t gs_size, cold_size; /* of their mappings */
	size_t unused;		   /* the fewest that were warm since the period began */
	size_t to_trim;
} __aligned(GMP_CACHE_LINE);

static struct pool pools[GMP_STACK_ORDERS];
static uint32_t trim_wanted; /* the keeper knows of warm stacks, or is being told */
static int64_t period_end;   /* the keeper's */

const struct gmp_pool_layout gmp_pool_layout = {
	.pools = pools,
	.nr_pools = GMP_STACK_ORDERS,
	.pool_size = sizeof(struct pool),
	.pool_newest = offsetof(struct pool, newest),
	.chunk_older = offsetof(struct chunk, older),
	.chunk_nr_gs = offsetof(struct chunk, nr_gs_made),
	.chunk_gs = offsetof(struct chunk, gs),
	.debugger = &gmp_debugger,
};

int gmp_stack_order(size_t size)
{
	for (int order = 0; order < GMP_STACK_ORDERS; order++)
		if (gmp_stack_size(order, 0) >= size)
			return order;
	return -EINVAL;
}

size_t gmp_slot_size(unsigned int order)
{
	return gmp_stack_guard(gmp_rt.page_size) + gmp_stack_size(order, gmp_rt.page_size);
}

static size_t chunk_size(size_t nr)
{
	return sizeof(struct chunk) + nr * sizeof(struct gmp_g);
}

static void *map_private(size_t size)
{
	return gmp_map(size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

/* Makes an array of pointers, in a mapping of *@size bytes, long enough for @n. */
static bool grow_array(void *array, size_t *size, size_t n)
{
	void **at = array;
	long moved = *at ? gmp_sys(SYS_mremap, *at, *size, n * sizeof(void *), MREMAP_MAYMOVE) :
			   (long)map_private(n * sizeof(void *));

	if (moved <= 0)
		return false;
	*at = (void *)moved;
	*size = n * sizeof(void *);
	return true;
}

static void unmap(void *at, size_t size)
{
	if (at)
		gmp_sys(SYS_munmap, at, size);
}

static bool pool_add_chunk(struct pool *pool, unsigned int order, size_t nr)
{
	char *slots = gmp_rt.backend->map_stacks(order, nr * gmp_slot_size(order));
	struct chunk *chunk = slots ? map_private(chunk_size(nr)) : NULL;

	if (!chunk || !grow_array(&pool->cold, &pool->cold_size, pool->nr_slots + nr) ||
	    !grow_array(&pool->gs, &pool->gs_size, pool->nr_slots + nr)) {
		unmap(chunk, chunk_size(nr));
		unmap(slots, nr * gmp_slot_size(order));
		return false;
	}
	pool->nr_slots += nr;

	chunk->older = pool->newest;
	chunk->nr = nr;
	chunk->slots = slots;
	/* Pairs with gmp_pools_each_g(), which takes no lock. */
	gmp_store_release(&pool->newest, chunk);
	return true;
}

static bool pool_grow(struct pool *pool, unsigned int order)
{
	size_t slot = gmp_slot_size(order), bytes = pool->nr_slots * slot + FIRST_CHUNK_BYTES;
	size_t nr = (bytes < MAX_CHUNK_BYTES ? bytes : MAX_CHUNK_BYTES) / slot ?: 1;

	/* Slots without Gs, to stand in for the stacks that sit in other Ps' caches. */
	if (!pool->newest && order == gmp_rt.stack_order) {
		if (!pool_add_chunk(pool, order,
				    2 * GMP_STACK_BATCH * gmp_rt.opts.procs +
					    (gmp_observed() & GMP_OBSERVE_SANITIZE ?
						     GMP_QUARANTINE :
						     0)))
			return false;
		pool->newest->nr_gs_made = pool->newest->nr;
	}
	/* Near a limit on address space, take what there is. */
	for (; nr; nr /= 2)
		if (pool_add_chunk(pool, order, nr))
			return true;
	return false;
}

/* Stores up to @n Gs in @to, and returns how many; none if memory is short. */
unsigned int gmp_pool_get_gs(unsigned int order, struct gmp_g **to, unsigned int n)
{
	struct pool *pool = &pools[order];
	struct gmp_g *fresh = NULL;
	struct chunk *chunk;

	gmp_lock(&pool->lock);
	chunk = pool->newest;
	if (pool->nr_gs) {
		n = n < pool->nr_gs ? n : (unsigned int)pool->nr_gs;
		pool->nr_gs -= n;
		/* Not by memcpy(), where TSan would see accesses but not the lock. */
		for (unsigned int i = 0; i < n; i++)
			gmp_store(&to[i], pool->gs[pool->nr_gs + i]);
	} else if ((chunk && chunk->nr_gs_made < chunk->nr) || pool_grow(pool, order)) {
		chunk = pool->newest;
		if (n > chunk->nr - chunk->nr_gs_made)
			n = (unsigned int)(chunk->nr - chunk->nr_gs_made);
		fresh = &chunk->gs[chunk->nr_gs_made];
		gmp_store(&chunk->nr_gs_made, chunk->nr_gs_made + n);
	} else {
		n = 0;
	}
	gmp_unlock(&pool->lock);

	for (unsigned int i = n; fresh && i--; fresh++) {
		fresh->order = (uint8_t)order;
		to[i] = fresh;
	}
	for (unsigned int i = 1; i <= n && i <= GMP_G_LEAD; i++)
		gmp_prefetch(to[n - i]);
	return n;
}

void gmp_pool_put_gs(unsigned int order, struct gmp_g *const *from, unsigned int n)
{
	struct pool *pool = &pools[order];

	gmp_lock(&pool->lock);
	for (unsigned int i = 0; i < n; i++)
		gmp_store(&pool->gs[pool->nr_gs + i], from[i]);
	pool->nr_gs += n;
	gmp_unlock(&pool->lock);
}

/* A slot that was never used, or NULL. */
static char *pool_new_slot(struct pool *pool, unsigned int order)
{
	struct chunk *chunk = pool->newest;

	while (chunk && chunk->nr_slots_made == chunk->nr)
		chunk = chunk->older;
	return chunk ? chunk->slots + chunk->nr_slots_made++ * gmp_slot_size(order) : NULL;
}

static struct gmp_stack *stack_in(char *slot, unsigned int order)
{
	size_t size = gmp_slot_size(order);
	size_t colour = (uintptr_t)slot / size % COLOURS * GMP_CACHE_LINE;
	struct gmp_stack *stack = (struct gmp_stack *)(slot + size - colour) - 1;

	stack->slot = slot;
	stack->order = order;
	return stack;
}

/* Adds at least one stack to @to, and up to @n if they are warm. */
void gmp_pool_get_stacks(unsigned int order, struct gmp_list *to, unsigned long n)
{
	struct pool *pool = &pools[order];
	unsigned int round = 0;
	bool guarded = true;
	char *slot = NULL;

	/* One was set aside. If it is not here, the keeper or a G that has just ended has it. */
	for (;; gmp_backoff(&round)) {
		gmp_lock(&pool->lock);
		gmp_list_take(to, &pool->warm, n);
		if (pool->unused > pool->warm.len)
			pool->unused = pool->warm.len;
		if (!to->len) {
			guarded = pool->nr_cold;
			slot = guarded ? pool->cold[--pool->nr_cold] : pool_new_slot(pool, order);
		}
		gmp_unlock(&pool->lock);
		if (to->len)
			return;
		if (slot)
			break;
	}

	if (!guarded && gmp_rt.backend->guard &&
	    gmp_rt.backend->guard(slot, gmp_stack_guard(gmp_rt.page_size)))
		gmp_fatal("cannot guard another goroutine stack; raise vm.max_map_count");
	gmp_list_push(to, &stack_in(slot, order)->link);
}

void gmp_pool_put_stacks(unsigned int order, struct gmp_list *from, unsigned long n)
{
	struct pool *pool = &pools[order];
	struct gmp_list batch = {};

	/* To the front, where they are found first. */
	gmp_list_take(&batch, from, n);
	gmp_lock(&pool->lock);
	gmp_list_splice(&batch, &pool->warm);
	pool->warm = batch;
	gmp_unlock(&pool->lock);
	if (!gmp_load(&trim_wanted) && !gmp_xchg(&trim_wanted, 1))
		gmp_rt.backend->poke();
}

static int by_address(const void *a, const void *b)
{
	const char *x = *(char *const *)a, *y = *(char *const *)b;

	return (x > y) - (x < y);
}

/* Turns one batch of stacks cold. Neighbours share a system call, and a TLB flush. */
static void pool_trim(struct pool *pool, unsigned int order)
{
	size_t size = gmp_slot_size(order), n = 0, end;
	char *slots[TRIM_BATCH];

	gmp_lock(&pool->lock);
	if (pool->to_trim > pool->warm.len)
		pool->to_trim = pool->warm.len;
	for (; n < TRIM_BATCH && pool->to_trim; pool->to_trim--)
		slots[n++] = ((struct gmp_stack *)gmp_list_pop(&pool->warm))->slot;
	pool->unused = pool->warm.len;
	gmp_unlock(&pool->lock);

	qsort(slots, n, sizeof(*slots), by_address);
	for (size_t i = 0; i < n; i = end) {
		for (end = i + 1; end < n && slots[end] == slots[end - 1] + size;)
			end++;
		madvise(slots[i], (end - i) * size, MADV_DONTNEED);
	}

	gmp_lock(&pool->lock);
	while (n)
		pool->cold[pool->nr_cold++] = slots[--n];
	gmp_unlock(&pool->lock);
}

int64_t gmp_pools_trim(void)
{
	int64_t now = gmp_now();
	bool any_warm = false;

	for (unsigned int order = 0; order < GMP_STACK_ORDERS; order++) {
		if (pools[order].to_trim) {
			pool_trim(&pools[order], order);
			return now;
		}
	}
	if (!gmp_load(&trim_wanted))
		return GMP_FOREVER;
	if (now < period_end)
		return period_end;

	/* Cleared before we look: a stack that we miss then pokes us. */
	gmp_xchg(&trim_wanted, 0);
	for (struct pool *pool = pools; pool < pools + GMP_STACK_ORDERS; pool++) {
		gmp_lock(&pool->lock);
		pool->to_trim = pool->unused;
		pool->unused = pool->warm.len;
		any_warm |= pool->warm.len > 0;
		gmp_unlock(&pool->lock);
	}
	if (any_warm)
		gmp_store(&trim_wanted, 1);
	period_end = now + TRIM_PERIOD;
	return now;
}

/* Visits every G there has been, in whatever state. */
void gmp_pools_each_g(void (*visit)(const struct gmp_g *g, void *arg), void *arg)
{
	for (struct pool *pool = pools; pool < pools + GMP_STACK_ORDERS; pool++)
		for (struct chunk *c = gmp_load_acquire(&pool->newest); c; c = c->older)
			for (size_t i = 0; i < gmp_load(&c->nr_gs_made); i++)
				visit(&c->gs[i], arg);
}

void gmp_pools_free(void)
{
	for (unsigned int order = 0; order < GMP_STACK_ORDERS; order++) {
		struct pool *pool = &pools[order];

		while (pool->newest) {
			struct chunk *chunk = pool->newest;

			pool->newest = chunk->older;
			unmap(chunk->slots, chunk->nr * gmp_slot_size(order));
			unmap(chunk, chunk_size(chunk->nr));
		}
		unmap(pool->cold, pool->cold_size);
		unmap(pool->gs, pool->gs_size);
		*pool = (struct pool){};
	}
	trim_wanted = 0;
}
