// SPDX-License-Identifier: GPL-2.0
/* The decision function on its own, fed as the module feeds it. */
#include <kselftest_harness.h>

#include <gmpsched/decide.h>

#include "rig.h"

#define TICK_US 4000

FIXTURE(decide)
{
	struct gmp_policy policy;
	struct gmp_pstate_sample sample;
	struct gmp_pstate_decision d;
};

FIXTURE_SETUP(decide)
{
	self->policy = (struct gmp_policy)GMP_DEFAULT_POLICY;
	self->sample = (struct gmp_pstate_sample){
		.hook = GMP_PSTATE_GOVERNOR,
		.rung = LAST,
		.elapsed_us = TICK_US,
		.request = { 0, LAST },
		.limits = { 0, LAST },
	};
	self->d = (struct gmp_pstate_decision){ .want = LAST };
}

FIXTURE_TEARDOWN(decide)
{
}

/* Decides @ticks times at @util, on a ladder that follows at once. Returns the rung. */
static unsigned int run(FIXTURE_DATA(decide) * self, unsigned int ticks, unsigned int util)
{
	self->sample.util = util;
	while (ticks--) {
		struct gmp_pstate_record r = { self->policy, self->sample, self->d,
					       .nr_rungs = RUNGS };

		memcpy(r.khz, rig_khz, RUNGS * sizeof(*r.khz));
		self->d = gmp_pstate_decide(&r);
		self->sample.rung = self->d.target;
	}
	return self->d.target;
}

TEST_F(decide, three_busy_ticks_reach_the_top_and_rest_returns)
{
	EXPECT_EQ(LAST, run(self, 2, 100));
	EXPECT_EQ(0, run(self, 1, 100));
	EXPECT_EQ(GMP_PSTATE_LOAD, self->d.reason);
	EXPECT_EQ(0, run(self, 7, 0));
	EXPECT_EQ(LAST, run(self, 1, 0));
	EXPECT_EQ(GMP_PSTATE_REST, self->d.reason);
}

TEST_F(decide, brief_bursts_cost_no_step)
{
	for (int i = 0; i < 100; i++) {
		ASSERT_EQ(LAST, run(self, 2, 100));
		ASSERT_EQ(LAST, run(self, 5, 0));
	}
}

/* Work that needs a fixed number of cycles, so that utilisation falls as the clock rises. */
TEST_F(decide, steady_work_settles_on_a_rung_that_carries_it)
{
	for (unsigned int need = 100000; need < 3000000; need += 50000) {
		unsigned int moves = 0, util = 0;

		for (int tick = 0; tick < 400; tick++) {
			unsigned int rung = self->sample.rung;

			util = need * 100 / rig_khz[rung];
			moves += run(self, 1, util < 100 ? util : 100) != rung && tick >= 100;
		}
		ASSERT_EQ(0, moves) TH_LOG("at %u kHz", need);
		ASSERT_LT(util, self->policy.util_high);
		if (self->sample.rung < LAST)
			ASSERT_GE(need * 100 / rig_khz[self->sample.rung + 1],
				  self->policy.util_low);
	}
}

TEST_F(decide, a_floor_heeds_backlog_alone_with_hysteresis)
{
	self->sample.hook = GMP_PSTATE_FLOOR;
	self->sample.backlog = GMP_BACKLOG - 1;
	EXPECT_EQ(LAST, run(self, 100, 100));
	self->sample.backlog = GMP_BACKLOG;
	EXPECT_EQ(0, run(self, 1, 100));
	self->sample.backlog = self->policy.backlog_low;
	EXPECT_EQ(0, run(self, 100, 100));
	self->sample.backlog--;
	EXPECT_EQ(LAST, run(self, 8, 100));
}

TEST_F(decide, heat_moves_a_rung_a_period_with_hysteresis)
{
	ASSERT_EQ(0, run(self, 3, 100));
	self->sample.temp = self->policy.temp_high * 1000;
	EXPECT_EQ(0, run(self, 10, 100)); /* an old reading */
	self->sample.temp_elapsed_us = self->policy.heat_us;
	EXPECT_EQ(3, run(self, 3, 100));
	EXPECT_EQ(GMP_PSTATE_HEAT, self->d.reason);
	self->sample.temp = self->policy.temp_low * 1000;
	EXPECT_EQ(3, run(self, 10, 100));
	self->sample.temp--;
	EXPECT_EQ(2, run(self, 1, 100));
	self->sample.temp_elapsed_us = GMP_PSTATE_MAX_US;
	EXPECT_EQ(0, run(self, 1, 100));
}

static struct gmp_pstate_range any_range(uint64_t *seed)
{
	unsigned int fastest = t_rand_below(seed, RUNGS);

	return (struct gmp_pstate_range){ fastest, fastest + t_rand_below(seed, RUNGS - fastest) };
}

TEST_F(decide, limits_beat_heat_and_heat_beats_requests)
{
	struct gmp_pstate_sample *s = &self->sample;
	uint64_t seed = t_seed();

	for (int i = 0; i < 20000; i++) {
		unsigned int target, cap;

		s->hook = t_rand_below(&seed, 2);
		s->rung = t_rand_below(&seed, RUNGS);
		s->elapsed_us = GMP_PSTATE_MAX_US >> t_rand_below(&seed, 25);
		s->backlog = t_rand_below(&seed, 80);
		s->temp = 80000 + t_rand_below(&seed, 20000);
		s->temp_elapsed_us = t_rand_below(&seed, 400000);
		s->request = any_range(&seed);
		s->limits = any_range(&seed);
		target = run(self, 1, t_rand_below(&seed, 101));
		cap = self->d.heat_cap;

		ASSERT_LE(cap, LAST);
		ASSERT_EQ(target, gmp_pstate_clamp(target, s->limits));
		ASSERT_TRUE(target >= cap || target == s->limits.slowest);
		ASSERT_TRUE(target >= s->request.fastest || target == s->limits.slowest);
		ASSERT_TRUE(target <= s->request.slowest || target <= cap ||
			    target == s->limits.fastest);
	}
}

TEST_HARNESS_MAIN
