// SPDX-License-Identifier: GPL-2.0
/*
 * Reads errno on both sides of calls that change thread, in the way that lets a
 * compiler keep its address. Fails if it is ever wrong.
 */
#include <stdatomic.h>
#include <unistd.h>

#include <gmpuser.h>

static atomic_int wrong, moves;

/* In a file of its own, so that only link-time optimisation inlines it. */
int fail_with(int error);

static void fail_and_move(void *unused)
{
	static const int errors[] = { EBADF, ENOENT, EINVAL };
	uint64_t id = gmp_id();

	(void)unused;
	for (uint64_t i = 0; i < 16 || moves < 30; i++) {
		int error = errors[(id + i) % 3];
		pid_t tid = gettid();

		errno = 0;
		wrong += fail_with(error) != error;
		if (i % 5 == 0)
			usleep(100);
		for (volatile int spin = 0; i % 16 == 7 && spin < 300000; spin++)
			;
		if (i % 2)
			gmp_yield();
		else
			gmp_sleep(1000);
		wrong += errno != error;
		moves += gettid() != tid;
	}
}

int main(void)
{
	const struct gmp_opts opts = { .procs = 2, .slice_ns = 500000 };

	if (gmp_start(&opts))
		return 2;
	for (int i = 0; i < 8; i++)
		gmp_go(fail_and_move, NULL);
	return gmp_stop(GMP_FOREVER, NULL) || wrong || moves < 30;
}
