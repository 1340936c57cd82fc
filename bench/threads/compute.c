// SPDX-License-Identifier: MIT
/* blockmix, crunch and blocks, with a thread for each task. */
#include <pthread.h>
#include <string.h>

#define together bench_threads
#include "block_cases.h"

static bool blockmix;
static int tasks;

static void *task(void *arg)
{
	if (blockmix)
		bench_blockmix_task();
	else
		bench_crunch_task();
	return arg;
}

static void run(void)
{
	pthread_t threads[BLOCKMIX_TASKS + CRUNCH_TASKS];
	const int n = tasks;

	for (int i = 0; i < n; i++)
		bench_check(!pthread_create(&threads[i], NULL, task, NULL));
	for (int i = 0; i < n; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	bench_check(argc == 2);
	if (!strcmp(argv[1], "blocks")) {
		bench_cases(block_cases);
		return 0;
	}
	blockmix = !strcmp(argv[1], "blockmix");
	tasks = blockmix ? BLOCKMIX_TASKS : CRUNCH_TASKS;
	bench_throughput(run, tasks * (blockmix ? BLOCKMIX_STEPS : CRUNCH_STEPS));
}
