// SPDX-License-Identifier: MIT
/* tasks: handles, time, cancellation, and the runtime's smaller calls. */
#include "goroutines.h"

#define HOUR	 (3600000 * MS)
#define SLEEPERS 100

static struct gmp_task *parker, *partner;
static struct gmp_wg started, ended;

static void *identity(void *arg)
{
	return arg;
}

static void spawn_join(long n)
{
	struct gmp_task *task;
	void *result;

	while (n--) {
		bench_check(!gmp_spawn(&task, identity, &n, NULL));
		bench_check(!gmp_join(task, &result, GMP_FOREVER) && result == &n);
		gmp_task_release(task);
	}
}

static void *park_partner(void *trips)
{
	for (long n = *(long *)trips; n--;)
		bench_check(!gmp_park(GMP_FOREVER) && !gmp_ready(parker));
	return NULL;
}

static void park_ready(long n)
{
	parker = gmp_self();
	bench_check(parker && !gmp_spawn(&partner, park_partner, &n, NULL));
	for (long i = 0; i < n; i++)
		bench_check(!gmp_ready(partner) && !gmp_park(GMP_FOREVER));
	gmp_join(partner, NULL, GMP_FOREVER);
	gmp_task_release(partner);
	gmp_task_release(parker);
}

static void yield_alone(long n)
{
	while (n--)
		gmp_yield();
}

static void sleeper(long id, long n)
{
	while (n--)
		bench_check(!gmp_sleep(10 * US));
}

static void sleep_tasks(long n)
{
	together(sleeper, bench_arg, n);
}

static struct gmp_timer *timer_in(int64_t delay, int64_t period)
{
	struct gmp_timer *timer = gmp_timer_new();

	bench_check(timer && !gmp_timer_set(timer, gmp_now() + delay, period));
	return timer;
}

static void timer_new(long n)
{
	while (n--)
		gmp_timer_free(timer_in(HOUR, 0));
}

static void timer_reset(long n)
{
	struct gmp_timer *timer = timer_in(HOUR, 0);

	while (n--)
		bench_check(gmp_timer_set(timer, gmp_now() + HOUR, 0) == 1);
	gmp_timer_free(timer);
}

static void ticker(long id, long n)
{
	struct gmp_timer *timer = timer_in(10 * US, 10 * US);

	while (n--)
		bench_check(!gmp_chan_recv(gmp_timer_chan(timer), NULL));
	gmp_timer_free(timer);
}

static void tickers(long n)
{
	together(ticker, bench_arg, n);
}

static struct gmp_scope *go_in_scope(void *(*fn)(void *), long arg)
{
	struct gmp_attr attr = { .scope = gmp_scope_new() };

	bench_check(attr.scope && !gmp_spawn(NULL, fn, (void *)arg, &attr));
	return attr.scope;
}

/* Starts ten more, each in a scope of its own, and waits to be cancelled. */
static void *branch(void *depth)
{
	for (int i = 0; depth && i < TREE_FANOUT; i++)
		gmp_scope_free(go_in_scope(branch, (long)depth - 1));
	gmp_wg_done(&started);
	bench_check(gmp_park(GMP_FOREVER) == -ECANCELED);
	gmp_wg_done(&ended);
	return NULL;
}

static void cancel_tree(long n)
{
	long tasks = 1;

	for (int i = 0; i < bench_arg; i++)
		tasks = tasks * TREE_FANOUT + 1;
	while (n--) {
		struct gmp_scope *root;

		gmp_wg_add(&started, tasks);
		gmp_wg_add(&ended, tasks);
		root = go_in_scope(branch, bench_arg);
		gmp_wg_wait(&started);
		gmp_scope_cancel(root);
		gmp_wg_wait(&ended);
		gmp_scope_free(root);
	}
}

static void scope_new(long n)
{
	while (n--) {
		struct gmp_scope *scope = gmp_scope_new();

		bench_check(scope && !gmp_scope_cancel(scope));
		gmp_scope_free(scope);
	}
}

static void cancelled(long n)
{
	while (n--)
		bench_check(!gmp_cancelled());
}

static void local_get(long n)
{
	static const struct gmp_key key;

	bench_check(!gmp_local_set(&key, &started));
	while (n--)
		bench_check(gmp_local_get(&key) == &started);
}

static void now(long n)
{
	while (n--)
		bench_check(gmp_now() > 0);
}

static void lock_thread(long n)
{
	while (n--) {
		gmp_lock_thread();
		gmp_unlock_thread();
	}
}

static void set_name(long n)
{
	while (n--)
		bench_check(!gmp_set_name("worker"));
}

static void set_priority(long n)
{
	while (n--)
		bench_check(!gmp_set_priority(GMP_PRIORITY_HIGH) &&
			    !gmp_set_priority(GMP_PRIORITY_NORMAL));
}

/* The call returns before the Ps have changed hands. Go's waits for them. */
static void set_procs(long n)
{
	const int procs = gmp_get_procs();

	while (n--)
		bench_check(!gmp_set_procs(1) && !gmp_set_procs(procs));
}

static void read_stats(long n)
{
	struct gmp_stats stats;

	while (n--)
		bench_check(!gmp_read_stats(&stats, NULL, 0));
}

static void dump(long n)
{
	FILE *out = fopen("/dev/null", "w");

	bench_check(out);
	while (n--)
		bench_check(gmp_dump(out) > 0);
	fclose(out);
}

static const struct bench_case cases[] = {
	{ "dump", dump },
	{ "read stats", read_stats },
	{ "spawn and join", spawn_join },
	{ "park and ready", park_ready },
	{ "yield, alone", yield_alone },
	{ "sleep 10 us", sleep_tasks, 1 },
	{ "sleep 10 us, 100 tasks", sleep_tasks, SLEEPERS, SLEEPERS },
	{ "timer, new and stop", timer_new },
	{ "timer, reset", timer_reset },
	{ "ticker of 10 us", tickers, 1 },
	{ "ticker of 10 us, 100 tasks", tickers, SLEEPERS, SLEEPERS },
	{ "cancel a tree of 11", cancel_tree, 1, 11 },
	{ "cancel a tree of 1,111", cancel_tree, 3, 1111 },
	{ "scope, new and cancel", scope_new },
	{ "cancelled", cancelled },
	{ "local value", local_get },
	{ "now", now },
	{ "lock thread", lock_thread },
	{ "set name", set_name },
	{ "set priority", set_priority, 0, 2 },
	{ "set procs", set_procs, 0, 2 },
};

static void *run(void *arg)
{
	bench_cases(cases);
	return NULL;
}

/* In a scope, as the Go program has a context. */
static void start(void *arg)
{
	gmp_scope_free(go_in_scope(run, 0));
}
