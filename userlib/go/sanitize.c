// SPDX-License-Identifier: MIT
/*
 * Stack switches, as the sanitizers and valgrind need to hear of them.
 *
 * To TSan each goroutine is a thread, and a switch orders nothing, so it finds
 * races between goroutines that happened to share an M. Reusing a stack must order
 * its two users, though, which would hide a race between neighbours; so under a
 * tool a stack rests in quarantine first.
 */
#include <stdlib.h>
#include <valgrind/valgrind.h>

#include "go/pool.h"

#define __weak __attribute__((__weak__))

void __sanitizer_start_switch_fiber(void **fake_stack, const void *bottom, size_t size) __weak;
void __sanitizer_finish_switch_fiber(void *fake_stack, const void **bottom, size_t *size) __weak;
void __asan_handle_no_return(void) __weak;
void *__asan_addr_is_in_fake_stack(void *fake_stack, void *address, void **start,
				   void **end) __weak;
void __lsan_register_root_region(const void *start, size_t size) __weak;
void *__tsan_get_current_fiber(void) __weak;
void *__tsan_create_fiber(unsigned int flags) __weak;
void __tsan_destroy_fiber(void *fiber) __weak;
void __tsan_switch_to_fiber(void *fiber, unsigned int flags) __weak;
void __tsan_set_fiber_name(void *fiber, const char *name) __weak;
void AnnotateBenignRaceSized(const char *file, int line, const void *start, size_t size,
			     const char *why) __weak;

#define TSAN_NO_SYNC 1

static struct {
	struct gmp_lock lock;
	struct gmp_stack *stacks[GMP_QUARANTINE];
	unsigned int next;
} quarantine;

/* ASan moves locals to frames of its own, which the real stack points to. */
[[gnu::no_sanitize_address]] static void add_stack_roots(const struct gmp_g *g)
{
	void *fake_stack = g->stack->fiber.asan_fake_stack, *start, *end;

	__lsan_register_root_region(g->sp, (size_t)((char *)g->stack - (char *)g->sp));
	for (void **word = g->sp; fake_stack && word < (void **)g->stack; word++)
		if (__asan_addr_is_in_fake_stack(fake_stack, *word, &start, &end))
			__lsan_register_root_region(start, (size_t)((char *)end - (char *)start));
}

static void add_leak_roots(const struct gmp_g *g, void *unused)
{
	if (gmp_load_acquire(&g->status) == GMP_G_IDLE)
		return;
	__lsan_register_root_region(g, sizeof(*g));
	if (g->started && g->status != GMP_G_RUNNING)
		add_stack_roots(g);
}

/* Runs before the leak check, which by itself scans only the stacks that threads are on. */
static void before_leak_check(void)
{
	if (!gmp_visit())
		gmp_pools_each_g(add_leak_roots, NULL);
}

bool gmp_sanitized(void)
{
	return __sanitizer_start_switch_fiber || __tsan_create_fiber || RUNNING_ON_VALGRIND;
}

bool gmp_sanitize_start(void)
{
	static bool registered;

	if (__lsan_register_root_region && !registered)
		registered = !atexit(before_leak_check);
	quarantine = (typeof(quarantine)){};
	return gmp_sanitized();
}

void gmp_sanitize_thread(struct gmp_m *m)
{
	m->fiber = &m->own_fiber;
	if (__tsan_get_current_fiber) {
		m->own_fiber.tsan = __tsan_get_current_fiber();
		AnnotateBenignRaceSized(__FILE__, __LINE__, m->errno_at, sizeof(int),
					"errno goes with the goroutine");
	}
}

static void fiber_create(struct gmp_m *m, struct gmp_g *g)
{
	struct gmp_stack *stack = g->stack;
	char *bottom = stack->slot + gmp_stack_guard(gmp_rt.page_size);
	struct gmp_fiber *fiber = &stack->fiber;

	*fiber = (struct gmp_fiber){ .bottom = bottom, .size = (size_t)((char *)stack - bottom) };
	fiber->valgrind = VALGRIND_STACK_REGISTER(bottom, stack);
	if (!__tsan_create_fiber)
		return;
	/* A new fiber follows all that its creator did, so let that be the M, which did nothing. */
	__tsan_switch_to_fiber(m->own_fiber.tsan, TSAN_NO_SYNC);
	fiber->tsan = __tsan_create_fiber(0);
	__tsan_switch_to_fiber(fiber->tsan, TSAN_NO_SYNC);
	gmp_hb_acquire(stack->slot);
	gmp_hb_acquire(&g->fn);
	__tsan_set_fiber_name(fiber->tsan, *gmp_task_name(g) ? gmp_task_name(g) : "goroutine");
}

/* @m is about to switch to @next, or to its own stack. */
void gmp_sanitize_switch(struct gmp_m *m, struct gmp_g *next)
{
	struct gmp_fiber *from = m->fiber, *to = next ? &next->stack->fiber : &m->own_fiber;
	bool dead = m->left == GMP_LEFT_DEAD;

	if (dead) {
		gmp_hb_release(m->left_stack->slot);
		if (__asan_handle_no_return)
			__asan_handle_no_return();
	}
	if (next && !next->stack->sanitized) {
		next->stack->sanitized = true;
		fiber_create(m, next);
	}
	m->fiber = to;
	m->left_fiber = from;
	if (__sanitizer_start_switch_fiber)
		__sanitizer_start_switch_fiber(dead ? NULL : &from->asan_fake_stack, to->bottom,
					       to->size);
	if (__tsan_switch_to_fiber)
		__tsan_switch_to_fiber(to->tsan, TSAN_NO_SYNC);
}

/* The switch is done. May swap the stack that a dead G left for another, or for none. */
void gmp_sanitize_arrive(struct gmp_m *m)
{
	struct gmp_fiber *left = m->left_fiber;
	struct gmp_stack *stack = m->left_stack;

	if (__sanitizer_finish_switch_fiber)
		__sanitizer_finish_switch_fiber(m->fiber->asan_fake_stack, &left->bottom,
						&left->size);
	if (m->left != GMP_LEFT_DEAD)
		return;
	VALGRIND_STACK_DEREGISTER(left->valgrind);
	if (__tsan_destroy_fiber)
		__tsan_destroy_fiber(left->tsan);
	stack->sanitized = false;
	if (stack->order != gmp_rt.stack_order)
		return;

	gmp_lock(&quarantine.lock);
	m->left_stack = quarantine.stacks[quarantine.next];
	quarantine.stacks[quarantine.next] = stack;
	quarantine.next = (quarantine.next + 1) % GMP_QUARANTINE;
	gmp_unlock(&quarantine.lock);
	if (!m->left_stack)
		m->left = GMP_LEFT_NOTHING;
}
