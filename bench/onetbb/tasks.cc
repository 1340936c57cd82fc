// SPDX-License-Identifier: MIT
/* spawn and tree, on oneTBB's task groups. Its tasks have no stacks of their own. */
#include <cstring>
#include <numeric>
#include <oneapi/tbb/task_group.h>

#include "bench.h"

static void spawn()
{
	tbb::task_group group;

	for (int i = 0; i < SPAWN_TASKS; i++)
		group.run([] {});
	group.wait();
}

static long count(int depth)
{
	long below[TREE_FANOUT];
	tbb::task_group group;

	for (long &tasks : below)
		group.run([&tasks, depth] { tasks = depth > 1 ? count(depth - 1) : 1; });
	group.wait();
	return std::accumulate(below, below + TREE_FANOUT, 1L);
}

static void tree()
{
	bench_check(count(TREE_DEPTH) == TREE_TASKS);
}

int main(int argc, char **argv)
{
	bench_check(argc == 2);
	if (!strcmp(argv[1], "spawn"))
		bench_throughput(spawn, SPAWN_TASKS);
	else
		bench_throughput(tree, TREE_TASKS);
}
