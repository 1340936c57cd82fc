// SPDX-License-Identifier: MIT
/* Time a shell command. */
#include <stdlib.h>

#include "bench.h"

static const char *command;

static void run(void)
{
	bench_check(!system(command));
}

int main(int argc, char **argv)
{
	bench_check(argc == 2);
	command = argv[1];
	bench_throughput(run, 1);
}
