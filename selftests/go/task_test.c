// SPDX-License-Identifier: GPL-2.0
/* What one goroutine has: a result, a permit, a name, local storage, a scope, and sleep. */
#include <stdatomic.h>

#include "gotest.h"

static atomic_long ran;

static void *echo(void *arg)
{
	return arg;
}

static void *park(void *unused)
{
	return (void *)(long)gmp_park(GMP_FOREVER);
}

static void *join(void *task)
{
	void *result = NULL;
	long err = gmp_join(task, &result, GMP_FOREVER);

	return err ? (void *)err : result;
}

static void *park_then_echo(void *arg)
{
	gmp_park(GMP_FOREVER);
	return arg;
}

TEST(any_number_may_join_and_a_handle_outlives_the_runtime)
{
	struct gmp_task *task, *joiners[8];
	void *result = &result;

	START();
	task = spawn(park_then_echo, (void *)42, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(joiners); i++)
		joiners[i] = spawn(join, task, NULL);
	ASSERT_TRUE(t_eventually(count_in_state("join") == ARRAY_SIZE(joiners)));
	EXPECT_EQ(-ETIMEDOUT, gmp_join(task, &result, t_now() + T_MSEC));
	EXPECT_EQ(&result, result);

	EXPECT_EQ(0, gmp_ready(task));
	for (size_t i = 0; i < ARRAY_SIZE(joiners); i++)
		EXPECT_EQ(42, finish(joiners[i]));
	STOP();
	EXPECT_EQ(0, gmp_join(task, NULL, 0));
	EXPECT_EQ(0, gmp_ready(task));
	EXPECT_EQ(42, finish(task));
}

GO_TEST(bad_arguments_are_refused)
{
	struct gmp_scope *scope = gmp_scope_new();
	const struct gmp_attr bad[] = {
		{ .flags = 1ULL << 63 },
		{ .flags = GMP_SHIELDED, .scope = scope },
		{ .stack_size = 1024 * MIB + 1 },
		{ .stack_size = SIZE_MAX },
		{ .reserved[1] = 1 },
	};
	struct gmp_task *self = gmp_self();

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		int err = gmp_spawn(NULL, echo, NULL, &bad[i]);

		EXPECT_EQ(-EINVAL, err) TH_LOG("row %zu", i);
	}
	EXPECT_EQ(-EINVAL, gmp_spawn(NULL, NULL, NULL, NULL));
	EXPECT_EQ(-EINVAL, gmp_join(NULL, NULL, GMP_FOREVER));
	EXPECT_EQ(-EDEADLK, gmp_join(self, NULL, GMP_FOREVER));
	EXPECT_EQ(-EINVAL, gmp_ready(NULL));
	EXPECT_EQ(-EINVAL, gmp_set_name(NULL));
	EXPECT_EQ(-EINVAL, gmp_local_set(NULL, self));
	EXPECT_EQ(-EINVAL, gmp_scope_cancel(NULL));
	EXPECT_EQ(1, gmp_each(NULL, NULL));
	gmp_task_release(NULL);
	gmp_scope_free(NULL);
	gmp_task_release(self);
	gmp_scope_free(scope);
}

GO_TEST(an_early_ready_is_remembered_once)
{
	struct gmp_task *self = gmp_self();
	int64_t deadline;

	EXPECT_EQ(0, gmp_ready(self));
	EXPECT_EQ(0, gmp_ready(self));
	EXPECT_EQ(0, gmp_park(GMP_FOREVER));
	deadline = t_now() + T_MSEC;
	EXPECT_EQ(-ETIMEDOUT, gmp_park(deadline));
	EXPECT_GE(t_now(), deadline);
	gmp_task_release(self);
}

#define PERMITS 100

static void *collect_permits(void *lock_thread)
{
	uint64_t rng = t_seed();

	if (lock_thread)
		gmp_lock_thread();
	while (ran < PERMITS)
		ran += !gmp_park(gmp_now() + t_rand_below(&rng, 100) * T_USEC);
	gmp_unlock_thread();
	return (void *)(long)gmp_park(0);
}

TEST(a_ready_that_races_the_deadline_counts_exactly_once)
{
	uint64_t rng = t_seed();

	START();
	for (long lock_thread = 0; lock_thread < 2; lock_thread++) {
		struct gmp_task *task;

		ran = 0;
		task = spawn(collect_permits, (void *)lock_thread, NULL);
		for (long sent = 1; sent <= PERMITS; sent++) {
			compute(t_rand_below(&rng, 100) * T_USEC);
			gmp_ready(task);
			while (ran < sent)
				t_sleep(T_USEC);
			ASSERT_EQ(sent, ran);
		}
		EXPECT_EQ(-ETIMEDOUT, finish(task));
	}
	STOP();
}

static void store_id(void *id)
{
	*(uint64_t *)id = gmp_id();
}

static uint64_t ids[4][600];

static void fill_row(void *row)
{
	for (size_t i = 0; i < ARRAY_SIZE(ids[0]); i++)
		EXPECT_EQ(0, gmp_go(store_id, (uint64_t *)row + i));
}

static int compare_ids(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(uint64_t));
}

TEST(ids_are_unique)
{
	const size_t n = sizeof(ids) / sizeof(uint64_t);
	uint64_t *all = (uint64_t *)ids;

	START(.procs = 3);
	for (size_t i = 1; i < ARRAY_SIZE(ids); i++)
		ASSERT_EQ(0, gmp_go(fill_row, ids[i]));
	fill_row(ids[0]);
	STOP();
	qsort(all, n, sizeof(*all), compare_ids);
	EXPECT_NE(0, all[0]);
	for (size_t i = 1; i < n; i++)
		ASSERT_NE(all[i - 1], all[i]);
}

static void *has_name(void *name)
{
	return (void *)(long)!strcmp(name, gmp_name());
}

GO_TEST(names_are_copied_and_cut_between_characters, .procs = 1)
{
	char name[2 * GMP_NAME_MAX] = "first";
	struct gmp_task *task = spawn(has_name, "first", ATTR(.name = name));

	memset(name, 'x', sizeof(name) - 1);
	EXPECT_TRUE(finish(task));
	EXPECT_STREQ("", gmp_name());
	EXPECT_EQ(0, gmp_set_name(name));
	EXPECT_EQ(GMP_NAME_MAX - 1, strlen(gmp_name()));
	EXPECT_TRUE(finish(spawn(has_name, "", NULL)));

	strcpy(name + GMP_NAME_MAX - 3, "\xe2\x82\xac");
	EXPECT_EQ(0, gmp_set_name(name));
	EXPECT_EQ(GMP_NAME_MAX - 3, strlen(gmp_name()));
	EXPECT_EQ(0, gmp_set_name(gmp_name() + GMP_NAME_MAX - 5));
	EXPECT_STREQ("xx", gmp_name());
}

static void sleep_and_count(void *counter)
{
	gmp_sleep(T_USEC);
	count(counter);
}

static const struct gmp_key plain_key, counted_key = { sleep_and_count }, undying_key;

static void store_again(void *value)
{
	gmp_local_set(&undying_key, value);
}

static const struct gmp_key undying_key = { store_again };

static void *use_locals(void *destroyed)
{
	int mine;

	EXPECT_EQ(NULL, gmp_local_get(&plain_key));
	EXPECT_EQ(0, gmp_local_set(&plain_key, &mine));
	EXPECT_EQ(0, gmp_local_set(&counted_key, &ran)); /* replaced, so never destroyed */
	EXPECT_EQ(0, gmp_local_set(&counted_key, destroyed));
	EXPECT_EQ(0, gmp_local_set(&undying_key, &ran));
	gmp_sleep(100 * T_USEC);
	EXPECT_EQ((void *)&mine, gmp_local_get(&plain_key));
	return NULL;
}

GO_TEST(locals_are_private_and_destroyed_before_join_returns)
{
	atomic_long destroyed[20] = {};
	struct gmp_task *tasks[ARRAY_SIZE(destroyed)];

	for (size_t i = 0; i < ARRAY_SIZE(tasks); i++)
		tasks[i] = spawn(use_locals, &destroyed[i], NULL);
	for (size_t i = 0; i < ARRAY_SIZE(tasks); i++) {
		finish(tasks[i]);
		EXPECT_EQ(1, destroyed[i]);
	}
	finish(spawn(use_locals, NULL, NULL)); /* NULL is not destroyed */
	EXPECT_EQ(0, ran);
}

static void sleep_50us(void *unused)
{
	for (int i = 0; i < 100; i++) {
		int64_t began = t_now();

		EXPECT_EQ(0, gmp_sleep(50 * T_USEC));
		EXPECT_GE(t_now() - began, 50 * T_USEC);
	}
}

GO_TEST(ten_thousand_short_sleeps_are_never_early)
{
	go_many(100, sleep_50us, NULL);
}

/* Load can make any sleep late, but only rounding makes them all so. */
GO_TEST(a_short_sleep_is_not_rounded_to_a_millisecond)
{
	for (int quick = 0; quick < 3;) {
		int64_t began = t_now();

		gmp_sleep(50 * T_USEC);
		quick = t_now() - began < T_MSEC ? quick + 1 : 0;
	}
}

GO_TEST(a_sleep_that_is_over_returns)
{
	int64_t before = t_now(), now = gmp_now();

	EXPECT_LE(before, now);
	EXPECT_LE(now, t_now());
	EXPECT_EQ(0, gmp_sleep(0));
	EXPECT_EQ(0, gmp_sleep(INT64_MIN));
	EXPECT_EQ(0, gmp_sleep_until(now));
	EXPECT_EQ(0, gmp_sleep_until(INT64_MIN));
}

static void *sleep_for_ever(void *unused)
{
	return (void *)(long)gmp_sleep(INT64_MAX);
}

static void *sleep_for_an_hour(void *lock_thread)
{
	long err;

	if (lock_thread)
		gmp_lock_thread();
	err = gmp_sleep_until(gmp_now() + 3600 * T_SEC);
	gmp_unlock_thread();
	return (void *)err;
}

GO_TEST(cancelling_ends_every_kind_of_wait)
{
	struct gmp_scope *scope = gmp_scope_new();
	const struct gmp_attr *attr = ATTR(.scope = scope);
	struct gmp_task *outside = spawn(park, NULL, NULL);
	struct gmp_task *tasks[] = {
		spawn(sleep_for_ever, NULL, attr),
		spawn(sleep_for_an_hour, NULL, attr),
		spawn(sleep_for_an_hour, scope, attr),
		spawn(park, NULL, attr),
		spawn(join, outside, attr),
	};

	while (count_in_state("sleep") + count_in_state("park") + count_in_state("join") < 6)
		gmp_sleep(T_MSEC);
	EXPECT_EQ(0, gmp_scope_cancel(scope));
	EXPECT_EQ(0, gmp_scope_cancel(scope));
	for (size_t i = 0; i < ARRAY_SIZE(tasks); i++)
		EXPECT_EQ(-ECANCELED, finish(tasks[i]));
	EXPECT_EQ(-ECANCELED, finish(spawn(sleep_for_ever, NULL, attr)));
	EXPECT_EQ(0, gmp_cancelled());
	gmp_ready(outside);
	EXPECT_EQ(0, finish(outside));
	gmp_scope_free(scope);
}

static void wait_for_cancel(void *unused)
{
	EXPECT_EQ(-ECANCELED, gmp_park(GMP_FOREVER));
	EXPECT_EQ(-ECANCELED, gmp_cancelled());
	ran++;
}

/* Each level has a goroutine that inherits its scope, and two scopes whose handles are gone. */
static void *grow_tree(void *depth)
{
	EXPECT_EQ(0, gmp_go(wait_for_cancel, NULL));
	for (int i = 0; depth && i < 2; i++) {
		struct gmp_scope *scope = gmp_scope_new();

		EXPECT_EQ(0, gmp_spawn(NULL, grow_tree, (char *)depth - 1, ATTR(.scope = scope)));
		gmp_scope_free(scope);
	}
	return NULL;
}

TEST(cancelling_reaches_a_tree_even_as_it_grows)
{
	uint64_t rng = t_seed();

	START();
	for (int round = 0; round < 10; round++) {
		struct gmp_scope *scope = gmp_scope_new();

		ran = 0;
		finish(spawn(grow_tree, (void *)5, ATTR(.scope = scope)));
		if (round)
			t_sleep(t_rand_below(&rng, 500) * T_USEC);
		else
			ASSERT_TRUE(t_eventually(count_in_state("park") == 63));
		gmp_scope_cancel(scope);
		gmp_scope_free(scope);
		ASSERT_TRUE(t_eventually(ran == 63));
	}
	STOP();
}

static void *is_cancelled(void *unused)
{
	return (void *)(long)gmp_cancelled();
}

static void *cancel_inside_out(void *outer)
{
	struct gmp_scope *left = gmp_scope_new(), *right = gmp_scope_new();

	gmp_scope_cancel(left);
	EXPECT_EQ(-ECANCELED, finish(spawn(is_cancelled, NULL, ATTR(.scope = left))));
	EXPECT_EQ(0, finish(spawn(is_cancelled, NULL, ATTR(.scope = right))));
	EXPECT_EQ(0, gmp_cancelled());
	gmp_scope_free(left);
	gmp_scope_free(right);

	gmp_scope_cancel(outer);
	EXPECT_EQ(-ECANCELED, gmp_sleep(0));
	return spawn(is_cancelled, NULL, ATTR(.flags = GMP_SHIELDED));
}

GO_TEST(cancelling_spares_parents_siblings_and_the_shielded)
{
	struct gmp_scope *outer = gmp_scope_new();
	long shielded = finish(spawn(cancel_inside_out, outer, ATTR(.scope = outer)));

	EXPECT_EQ(0, finish((struct gmp_task *)shielded));
	gmp_scope_free(outer);
}

static void *nest(void *depth)
{
	struct gmp_scope *scope = depth ? gmp_scope_new() : NULL;

	if (!scope)
		wait_for_cancel(NULL);
	else
		EXPECT_EQ(0, gmp_spawn(NULL, nest, (char *)depth - 1, ATTR(.scope = scope)));
	gmp_scope_free(scope);
	return NULL;
}

GO_TEST(scopes_nest_deeper_than_a_stack_could_recurse, .stack_size = 16 * KIB)
{
	struct gmp_scope *top = gmp_scope_new();

	finish(spawn(nest, (void *)2000, ATTR(.scope = top)));
	while (!count_in_state("park"))
		gmp_sleep(T_MSEC);
	gmp_scope_cancel(top);
	gmp_scope_free(top);
}

TEST_HARNESS_MAIN
