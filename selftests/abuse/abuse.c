// SPDX-License-Identifier: GPL-2.0
#include "abuse.h"

static void use_a_ring(void *works)
{
	struct gmp_ring *ring;
	struct gmp_cqe cqe;
	uint32_t crc = 0;

	if (gmp_sleep(T_USEC) || gmp_ring_open(&ring, 1))
		return;
	gmp_prep_crc32c(gmp_ring_sqe(ring), "123456789", 9, &crc);
	*(bool *)works = gmp_ring_submit(ring) == 1 &&
			 gmp_ring_reap(ring, &cqe, 1, 1, t_deadline()) == 1 && crc == 0xe3069283;
	gmp_ring_close(ring);
}

bool module_works(void)
{
	bool works = false;

	return !gmp_run(use_a_ring, &works, NULL) && works;
}
