// SPDX-License-Identifier: GPL-2.0
/* gmp_alloc() and gmp_free(). */
#include <pthread.h>

#include "gotest.h"

#define SLOTS 512

/* Each starts with its size, and is full of that size's low byte. */
static size_t *slots[SLOTS];

static size_t *make(size_t size)
{
	size_t *object = gmp_alloc(size);

	memset(object, (int)size, size);
	*object = size;
	return object;
}

static bool check_and_free(size_t *object)
{
	const unsigned char *bytes = (unsigned char *)object;
	bool whole = (uintptr_t)object % 16 == 0;

	for (size_t i = sizeof(*object); object && i < *object; i++)
		whole &= bytes[i] == (unsigned char)*object;
	gmp_free(object);
	return whole;
}

static void *churn(void *seed)
{
	uint64_t state = t_seed() + (uintptr_t)seed;
	long damaged = 0;

	for (int i = 0; i < 5000; i++) {
		size_t size = 8 + t_rand_below(&state, i % 8 ? 100 : GMP_SMALL_MAX + 64);
		size_t **slot = &slots[t_rand_below(&state, SLOTS)];

		damaged += !check_and_free(__atomic_exchange_n(slot, make(size), __ATOMIC_ACQ_REL));
		if (!(i % 500))
			gmp_yield();
	}
	return (void *)damaged;
}

TEST(objects_pass_between_goroutines_threads_and_runtimes)
{
	for (int round = 0; round < 2; round++) {
		struct gmp_task *tasks[6];

		EXPECT_EQ(NULL, churn(NULL));
		START(.procs = 3);
		for (size_t i = 0; i < ARRAY_SIZE(tasks); i++)
			tasks[i] = spawn(churn, (void *)(i + 1), NULL);
		EXPECT_EQ(NULL, churn((void *)100));
		for (size_t i = 0; i < ARRAY_SIZE(tasks); i++)
			EXPECT_EQ(0, finish(tasks[i]));
		STOP();
	}
}

TEST(odd_sizes)
{
	void *a = gmp_alloc(0), *b = gmp_alloc(0);
	volatile size_t huge = SIZE_MAX - 8;

	EXPECT_NE(NULL, a);
	EXPECT_NE(a, b);
	errno = EDOM;
	EXPECT_EQ(NULL, gmp_alloc(huge));
	EXPECT_EQ(NULL, gmp_alloc(huge / 4));
	EXPECT_EQ(EDOM, errno);
	gmp_free(NULL);
	EXPECT_TRUE(check_and_free(make(1 << 20)));
}

GO_TEST(freed_memory_goes_back_to_the_system)
{
	long before = t_task_status(0, "RssAnon");
	void **list = NULL, **next;

	for (long bytes = 0; bytes < 16 * MIB; bytes += 256) {
		next = gmp_alloc(256);
		*next = list;
		list = next;
	}
	EXPECT_GT(t_task_status(0, "RssAnon"), before + 15 * KIB);
	for (; list; list = next) {
		next = *list;
		gmp_free(list);
	}
	EXPECT_LT(t_task_status(0, "RssAnon"), before + 4 * KIB);
}

static void *allocate_until(void *flag)
{
	while (!__atomic_load_n((bool *)flag, __ATOMIC_RELAXED))
		gmp_free(gmp_alloc(64));
	return NULL;
}

static int allocate_once(void *inherited)
{
	return !check_and_free(make(64)) || !check_and_free(inherited);
}

TEST(a_child_forked_in_mid_call_can_allocate)
{
	struct t_child child;
	bool done = false;
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, allocate_until, &done));
	for (int i = 0; i < 20; i++) {
		ASSERT_EQ(0, t_run_child(&child, allocate_once, make(64)));
		ASSERT_EQ(0, child.status);
	}
	set_flag(&done);
	pthread_join(thread, NULL);
}

TEST_HARNESS_MAIN
