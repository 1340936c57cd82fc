/* SPDX-License-Identifier: MIT */
/* Short sleeps that no runtime is told of, for any kind of task that together() starts. */
#ifndef BENCH_BLOCK_CASES_H
#define BENCH_BLOCK_CASES_H

#include "bench.h"

static void blocker(long id, long n)
{
	while (n--)
		bench_block(bench_arg);
}

static void block_alone(long n)
{
	blocker(0, n);
}

static void block_crowd(long n)
{
	together(blocker, CROWD, n);
}

static const struct bench_case block_cases[] = {
	{ "1 us, alone", block_alone, 1 * US },
	{ "10 us, alone", block_alone, 10 * US },
	{ "50 us, alone", block_alone, 50 * US },
	{ "1 us, 8 tasks", block_crowd, 1 * US, CROWD },
	{ "10 us, 8 tasks", block_crowd, 10 * US, CROWD },
	{ "50 us, 8 tasks", block_crowd, 50 * US, CROWD },
};

#endif
