// SPDX-License-Identifier: MIT
/* tree: each goroutine starts ten, waits, and adds up how many there were below it. */
#include "goroutines.h"

struct node {
	struct gmp_wg *siblings;
	int depth;
	long tasks;
};

static void task(void *arg);

static long count(int depth)
{
	struct node children[TREE_FANOUT];
	struct gmp_wg wg = {};
	long tasks = 1;

	gmp_wg_add(&wg, TREE_FANOUT);
	for (int i = 0; i < TREE_FANOUT; i++) {
		children[i] = (struct node){ .siblings = &wg, .depth = depth - 1 };
		go(task, &children[i]);
	}
	gmp_wg_wait(&wg);
	for (int i = 0; i < TREE_FANOUT; i++)
		tasks += children[i].tasks;
	return tasks;
}

static void task(void *arg)
{
	struct node *node = arg;

	node->tasks = node->depth ? count(node->depth) : 1;
	gmp_wg_done(node->siblings);
}

static void run(void)
{
	bench_check(count(TREE_DEPTH) == TREE_TASKS);
}

static void start(void *arg)
{
	bench_throughput(run, TREE_TASKS);
}
