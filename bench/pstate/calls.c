// SPDX-License-Identifier: MIT
/*
 * Usage, in a guest: calls gmpsched|userspace
 *
 * Reads and sets CPU 0's frequency on the test driver: through the library, or through
 * the sysfs files of the userspace governor, which jumps where we walk.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <gmpuser/pstate.h>

#include "driver.h"

#define POLICY "/sys/devices/system/cpu/cpu0/cpufreq/"

static int device = -1, current_fd = -1, speed_fd = -1;

static void read_rung(long n)
{
	struct gmp_pstate_info info;
	char khz[24];

	while (n--)
		bench_check(device < 0 ? pread(current_fd, khz, sizeof(khz), 0) > 0 :
					 !gmp_pstate_read(device, 0, &info));
}

static void set_speed(long rung)
{
	char khz[24];

	bench_check(pwrite(speed_fd, khz, sprintf(khz, "%ld", KHZ(rung)), 0) > 0);
}

/* From rung 0 to rung bench_arg, and back. */
static void move(long n)
{
	for (long turn = 0; turn < 2 * n; turn++) {
		long rung = turn % 2 ? 0 : bench_arg;

		if (device < 0)
			set_speed(rung);
		else
			bench_check(!(bench_arg == 1 ? gmp_pstate_step : gmp_pstate_walk)(device, 0,
											  rung));
	}
}

static void pin(long n)
{
	while (n--)
		bench_check(!gmp_pstate_pin(device, 0, 0, 8) && !gmp_pstate_release(device, 0));
}

static const struct bench_case cases[] = {
	{ "read", read_rung },
	{ "step", move, 1, 2 },
	{ "walk 8 rungs", move, 8, 2 },
};

int main(int argc, char **argv)
{
	int governor;

	bench_check(argc == 2);
	driver_load();
	governor = open(POLICY "scaling_governor", O_WRONLY);
	bench_check(write(governor, argv[1], strlen(argv[1])) > 0);
	if (strcmp(argv[1], "gmpsched")) {
		current_fd = open(POLICY "scaling_cur_freq", O_RDONLY);
		speed_fd = open(POLICY "scaling_setspeed", O_WRONLY);
	} else {
		device = gmp_pstate_open();
		bench_check(device >= 0 && !gmp_pstate_walk(device, 0, 0));
	}
	bench_cases(cases);
	if (device >= 0)
		bench_case(&(struct bench_case){ "pin and release", pin });
	closefrom(governor);
	driver_unload();
}
