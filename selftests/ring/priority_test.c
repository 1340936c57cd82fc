// SPDX-License-Identifier: GPL-2.0
/* Priorities of kernel Gs. Each test has one P, so completions show the order of turns. */
#include <kselftest_harness.h>

#include "helpers.h"

static struct gmp_ring *ring_on_one_cpu(unsigned int entries)
{
	must(!t_pin(0));
	return ring_new(entries);
}

static void add_hash(struct gmp_ring *ring, enum gmp_priority priority)
{
	static uint8_t data[64 * KIB], digest[32];
	struct gmp_sqe *sqe = ring_add(ring, priority);

	gmp_prep_sha256(sqe, data, sizeof(data), digest);
	gmp_sqe_priority(sqe, priority);
}

/* Ageing moves a few, so compare the sums of their places. */
TEST(higher_runs_first)
{
	static const enum gmp_priority order[] = { GMP_PRIORITY_LOW, GMP_PRIORITY_NORMAL,
						   GMP_PRIORITY_HIGH };
	struct gmp_ring *ring = ring_on_one_cpu(64);
	int places[GMP_NR_PRIORITIES] = {};
	struct gmp_cqe cqes[60];

	for (int i = 0; i < 60; i++) {
		struct gmp_sqe *sqe = ring_add(ring, order[i / 20]);

		gmp_prep_nop(sqe);
		gmp_sqe_priority(sqe, order[i / 20]);
	}
	/* In one wait: each jiffy ages a G, and waking us between Gs could take one every time. */
	ASSERT_EQ(60, gmp_ring_submit(ring));
	ASSERT_EQ(60, gmp_ring_reap(ring, cqes, 60, 60, t_deadline()));
	for (int place = 0; place < 60; place++)
		places[cqes[place].user_data] += place;
	EXPECT_LT(places[GMP_PRIORITY_HIGH], places[GMP_PRIORITY_NORMAL]);
	EXPECT_LT(places[GMP_PRIORITY_NORMAL], places[GMP_PRIORITY_LOW]);
}

static void add_endless_hash(struct gmp_ring *ring, const void *zeroes)
{
	static uint8_t digest[32];
	struct gmp_sqe *sqe = ring_add(ring, GMP_PRIORITY_HIGH);

	gmp_prep_sha256(sqe, zeroes, 1024 * 1024 * MIB, digest);
	gmp_sqe_priority(sqe, GMP_PRIORITY_HIGH);
}

TEST(none_starves)
{
	void *zeroes = mmap(NULL, 1024 * 1024 * MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct gmp_ring *ring = ring_on_one_cpu(4);
	uint64_t first;

	ASSERT_NE(MAP_FAILED, zeroes);
	add_endless_hash(ring, zeroes);
	add_hash(ring, GMP_PRIORITY_LOW);
	add_hash(ring, GMP_PRIORITY_NORMAL);
	first = ring_next(ring).user_data;
	EXPECT_EQ(GMP_PRIORITY_LOW + GMP_PRIORITY_NORMAL, first + ring_next(ring).user_data);
	gmp_ring_close(ring);
}

TEST_HARNESS_MAIN
