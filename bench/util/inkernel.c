// SPDX-License-Identifier: MIT
/* inkernel gmpsched|bound|unbound: times modules/gmp_bench.c. */
#include <fcntl.h>
#include <stdio.h>

#include "bench.h"

static const char *way;
static int fd;

static void submit(long tasks, long rounds, long spin, long sleep_us)
{
	bench_check(dprintf(fd, "%s %ld %ld %ld %ld", way, tasks, rounds, spin, sleep_us) > 0);
}

static void empty(long n)
{
	submit(bench_arg, n, 0, 0);
}

static void busy(long n)
{
	submit(bench_arg, n, 10000, 0);
}

static void sleepy(long n)
{
	submit(bench_arg, n, 0, 100);
}

static const struct bench_case cases[] = {
	{ "1 empty", empty, 1 },
	{ "256 empty", empty, 256, 256 },
	{ "256 of 10,000 steps", busy, 256, 256 },
	{ "32 that sleep 100 us", sleepy, 32, 32 },
};

int main(int argc, char **argv)
{
	way = argv[1];
	fd = open("/proc/gmp_bench", O_WRONLY);
	bench_check(argc == 2 && fd >= 0);
	bench_cases(cases);
}
