// SPDX-License-Identifier: GPL-2.0
/* The ladder that each kind of driver gets, and that a walk on it skips nothing. */
#include <kselftest_harness.h>

#include "rig.h"

FIXTURE(shape)
{
	int fd;
};

FIXTURE_VARIANT(shape)
{
	const char *params;
	const char *governor;
	unsigned int mhz[10]; /* the rungs, and a 0 */
};

/* clang-format off */
FIXTURE_VARIANT_ADD(shape, descending) {
	"mhz=3000,2900,1700,400", "gmpsched", { 3000, 2900, 1700, 400 }
};

FIXTURE_VARIANT_ADD(shape, ascending) {
	"mhz=400,1700,2900,3000", "gmpsched", { 3000, 2900, 1700, 400 }
};

FIXTURE_VARIANT_ADD(shape, unsorted_with_holes_and_repeats) {
	"mhz=1700,0,3000,400,2900,0,1700", "gmpsched", { 3000, 2900, 1700, 400 }
};

FIXTURE_VARIANT_ADD(shape, one_rung) {
	"mhz=2000", "gmpsched", { 2000 }
};

FIXTURE_VARIANT_ADD(shape, no_table) {
	"kind=target mhz=800,4000", "gmpsched",
	{ 4000, 3600, 3200, 2800, 2400, 2000, 1600, 1200, 800 }
};

FIXTURE_VARIANT_ADD(shape, driver_that_governs) {
	"kind=setpolicy mhz=800,4000", NULL,
	{ 4000, 3600, 3200, 2800, 2400, 2000, 1600, 1200, 800 }
};

/* clang-format on */

FIXTURE_SETUP(shape)
{
	self->fd = rig_up(variant->params, variant->governor);
	ASSERT_GE(self->fd, 0);
}

FIXTURE_TEARDOWN(shape)
{
	EXPECT_EQ(0, rig_down(self->fd));
}

TEST_F(shape, is_walked_rung_by_rung)
{
	struct gmp_pstate_info info = rig_info(self->fd, 0);
	unsigned int last = info.nr_rungs - 1;
	struct rig_log log;

	ASSERT_GT(info.nr_rungs, 0);
	ASSERT_EQ(0, variant->mhz[info.nr_rungs]);
	for (unsigned int i = 0; i <= last; i++)
		ASSERT_EQ(variant->mhz[i] * 1000, info.rungs[i].khz);
	EXPECT_EQ(variant->governor ? GMP_PSTATE_GOVERNOR : GMP_PSTATE_FLOOR, info.hook);

	ASSERT_EQ(0, gmp_pstate_walk(self->fd, 0, last));
	ASSERT_EQ(0, rig_log_clear());
	ASSERT_EQ(0, gmp_pstate_walk(self->fd, 0, 0));
	EXPECT_EQ(info.rungs[0].khz, rig_clock(0));
	EXPECT_EQ(0, t_stat_cpu("root", 0, "pstate"));
	ASSERT_EQ(0, gmp_pstate_walk(self->fd, 0, last));
	EXPECT_EQ(info.rungs[last].khz, rig_clock(0));
	EXPECT_EQ(last, t_stat_cpu("root", 0, "pstate"));

	log = rig_log(&info);
	EXPECT_EQ(2 * last, log.steps);
	EXPECT_EQ(0, log.jumps);
}

TEST(a_long_table_is_thinned_and_keeps_its_ends)
{
	struct gmp_pstate_info info;
	char params[1024] = "mhz=1000";
	int fd;

	for (int i = 1; i < 100; i++)
		sprintf(params + strlen(params), ",%d", 1000 + 10 * i);
	fd = rig_up(params, NULL);
	info = rig_info(fd, 0);
	EXPECT_EQ(0, rig_down(fd));

	ASSERT_EQ(GMP_PSTATE_MAX_RUNGS, info.nr_rungs);
	EXPECT_EQ(1990000, info.rungs[0].khz);
	EXPECT_EQ(1000000, info.rungs[GMP_PSTATE_MAX_RUNGS - 1].khz);
	for (int i = 1; i < GMP_PSTATE_MAX_RUNGS; i++)
		EXPECT_LT(info.rungs[i].khz, info.rungs[i - 1].khz);
}

TEST_HARNESS_MAIN
