// SPDX-License-Identifier: MIT
/* blocks: goroutines that block their threads for a few microseconds. */
#include "goroutines.h"

#include "block_cases.h"

static void start(void *arg)
{
	bench_cases(block_cases);
}
