// SPDX-License-Identifier: MIT
/*
 * Usage, in a guest: governor GOVERNOR burst | governor GOVERNOR light MILLISECONDS
 *
 * Times a cpufreq governor by the log of the test driver. The load is a plain
 * thread, no client of gmpsched, so every governor has the same to go by. The
 * driver changes no clock, so the work takes as long on one rung as on another.
 */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../selftests/modules/gmp_test_cpufreq.h"
#include "driver.h"

/* The high rungs are those above the middle. */
#define TOP_KHZ	   KHZ(0)
#define MIDDLE_KHZ KHZ(4)
#define BOTTOM_KHZ KHZ(8)

#define BURSTS	 3
#define PATIENCE (5000 * MS)
/* Long enough for schedutil's average, with its half-life of 32 ms, to forget. */
#define REST	   (250 * MS)
#define LIGHT_TIME (2000 * MS)

static int log_fd, cpu;
static unsigned int khz = BOTTOM_KHZ;

/* Reads on to the next change of our CPU's clock. Returns its time, or 0 if there is none yet. */
static int64_t next_change(void)
{
	struct freq_record r;
	ssize_t len;

	while ((len = read(log_fd, &r, sizeof(r))) == sizeof(r)) {
		if (r.cpu == cpu) {
			khz = r.to_khz;
			return r.ns;
		}
	}
	bench_check(!len);
	return 0;
}

/* Some governors step down only while their CPU shows signs of life. */
static void rest(void)
{
	int64_t start = bench_now();

	do {
		bench_block(10 * MS);
		while (next_change())
			;
		bench_check(bench_now() < start + PATIENCE);
	} while (bench_now() < start + REST || khz > MIDDLE_KHZ / 2);
}

/* Nanoseconds from the start of unbroken work to the top rung. */
static double burst(void)
{
	int64_t start, at, total = 0;

	for (int i = 0; i < BURSTS; i++) {
		rest();
		start = bench_now();
		do {
			at = next_change();
			bench_check(bench_now() < start + PATIENCE);
		} while (khz != TOP_KHZ);
		total += at - start;
	}
	return (double)total / BURSTS;
}

/* Percent of the time on high rungs, when jobs of up to @longest take a fifth of it. */
static double light(int64_t longest)
{
	int64_t start, end, since, at, high = 0;
	bool was_high = false;

	rest();
	srand48(1);
	start = bench_now();
	do {
		end = bench_now() + lrand48() % longest;
		while (bench_now() < end)
			;
		bench_block(longest + lrand48() % (2 * longest));
		end = bench_now();
	} while (end < start + LIGHT_TIME);

	for (since = start; (at = next_change()) && at < end; since = at) {
		high += was_high ? at - since : 0;
		was_high = khz > MIDDLE_KHZ;
	}
	high += was_high ? end - since : 0;
	return 100.0 * high / (end - start);
}

int main(int argc, char **argv)
{
	char path[96];
	double figure;
	cpu_set_t set;
	int fd;

	bench_check(argc == 4 || (argc == 3 && !strcmp(argv[2], "burst")));
	cpu = bench_cpus() - 1;
	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	driver_load();
	bench_check(!sched_setaffinity(0, sizeof(set), &set));
	log_fd = open(FREQ_LOG_PATH, O_RDONLY);
	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/cpufreq/scaling_governor", cpu);
	fd = open(path, O_WRONLY);
	bench_check(log_fd >= 0 && write(fd, argv[1], strlen(argv[1])) > 0);
	close(fd);

	figure = argc == 4 ? light(strtol(argv[3], NULL, 10) * MS) : burst();
	close(log_fd);
	driver_unload();
	bench_report(figure);
	return 0;
}
