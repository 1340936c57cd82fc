// SPDX-License-Identifier: MIT
/* idle: how often the module's and the library's threads run while a used ring stays open. */
#include <glob.h>
#include <gmpuser/ring.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench.h"

#define SECONDS 2

struct census {
	long threads, switches;
};

static bool is_ours(const char *status)
{
	if (bench_proc_field(status, "Tgid:") == getpid())
		return bench_proc_field(status, "Pid:") != getpid();
	return bench_proc_field(status, "Name:\tgmp") >= 0;
}

static struct census take_census(void)
{
	struct census census = {};
	glob_t found;

	bench_check(!glob("/proc/[0-9]*/task/*/status", 0, NULL, &found));
	for (char **path = found.gl_pathv; *path; path++) {
		if (!is_ours(*path))
			continue;
		census.threads++;
		census.switches += bench_proc_field(*path, "voluntary_ctxt_switches:") +
				   bench_proc_field(*path, "nonvoluntary_ctxt_switches:");
	}
	globfree(&found);
	bench_check(census.threads > 0);
	return census;
}

int main(void)
{
	struct census before, after;
	struct gmp_ring *ring;
	struct gmp_cqe cqe;

	bench_check(!gmp_ring_open(&ring, OFFLOAD_DEPTH));
	gmp_prep_nop(gmp_ring_sqe(ring));
	bench_check(gmp_ring_submit(ring) == 1);
	bench_check(gmp_ring_reap(ring, &cqe, 1, 1, GMP_FOREVER) == 1);
	bench_block(500 * MS);

	/* A spare that retires takes its count along, which spoils that window. */
	after = take_census();
	do {
		before = after;
		bench_block(SECONDS * 1000 * MS);
		after = take_census();
	} while (after.threads != before.threads);
	bench_report((double)(after.switches - before.switches) / SECONDS);
	gmp_ring_close(ring);
}
