// SPDX-License-Identifier: GPL-2.0
/* What moves a ladder when nobody asks: load, rest and heat. The CPU under test is the last. */
#include <kselftest_harness.h>
#include <sys/mount.h>

#include "rig.h"

#define TRACING "/sys/kernel/tracing"

FIXTURE(governed)
{
	struct gmp_pstate_info ladder;
	int fd, cpu;
};

FIXTURE_SETUP(governed)
{
	self->cpu = t_nr_cpus() - 1;
	self->fd = rig_up("shared=2", "gmpsched");
	ASSERT_GE(self->fd, 0);
	/* Our own work may lift the ladder again, so the log must begin before it has come down. */
	ASSERT_EQ(0, rig_log_clear());
	ASSERT_TRUE(rig_eventually(rig_clock(self->cpu) == rig_khz[LAST]));
	self->ladder = rig_info(self->fd, self->cpu);
}

FIXTURE_TEARDOWN(governed)
{
	EXPECT_EQ(0, rig_log(&self->ladder).jumps);
	EXPECT_EQ(0, rig_down(self->fd));
}

#define REACHES(rung) rig_eventually(rig_clock(self->cpu) == rig_khz[rung])

TEST_F(governed, any_programs_load_climbs_to_p0_and_rest_falls_back)
{
	struct rig_log log;

	EXPECT_EQ(self->cpu & ~1, self->ladder.first_cpu);
	ASSERT_EQ(0, rig_spin(self->cpu));
	EXPECT_TRUE(REACHES(0));
	EXPECT_TRUE(rig_eventually(t_stat_cpu("root", self->cpu & ~1, "pstate") == 0));
	rig_rest();
	EXPECT_TRUE(REACHES(LAST));

	log = rig_log(&self->ladder);
	EXPECT_GE(log.steps, 2 * LAST);
	EXPECT_EQ(log.steps, log.by_root_m);
}

TEST_F(governed, load_moves_only_inside_a_pin)
{
	ASSERT_EQ(0, gmp_pstate_pin(self->fd, self->cpu, 2, 5));
	self->ladder = rig_info(self->fd, self->cpu);
	ASSERT_EQ(0, rig_spin(self->cpu));
	EXPECT_TRUE(REACHES(2));
	rig_rest();
	EXPECT_TRUE(REACHES(5));
	EXPECT_EQ(self->ladder.rungs[1].entries, rig_info(self->fd, self->cpu).rungs[1].entries);
	EXPECT_EQ(self->ladder.rungs[6].entries, rig_info(self->fd, self->cpu).rungs[6].entries);
	ASSERT_EQ(0, gmp_pstate_release(self->fd, self->cpu));
	EXPECT_TRUE(REACHES(LAST));
}

TEST_F(governed, heat_steps_down_whatever_is_asked)
{
	char text[4096];

	ASSERT_EQ(0, rig_set_module("thermal_zone", " GMP_Test\r\n"));
	ASSERT_GT(t_read(text, sizeof(text), "/sys/module/gmpsched/parameters/thermal_zone"), 0);
	EXPECT_STREQ("GMP_Test", text);
	EXPECT_EQ(-EINVAL, rig_set_module("thermal_limit", "70000"));
	ASSERT_EQ(0, rig_set_module("thermal_limit", "70\n"));
	ASSERT_EQ(0, gmp_pstate_walk(self->fd, self->cpu, 0));
	ASSERT_EQ(0, rig_spin(self->cpu));

	ASSERT_EQ(0, rig_set("temp", 70000));
	EXPECT_TRUE(REACHES(LAST));
	EXPECT_EQ(GMP_PSTATE_HEAT, rig_info(self->fd, self->cpu).reason);
	EXPECT_EQ(70000, rig_info(self->fd, self->cpu).temp);
	ASSERT_GT(t_read(text, sizeof(text), "/proc/gmpsched/pstate"), 0);
	EXPECT_NE(NULL, strstr(text, " temp=70000 "));
	EXPECT_EQ(-ERANGE, gmp_pstate_walk(self->fd, self->cpu, 0));

	ASSERT_EQ(0, rig_set("temp", 64000));
	EXPECT_TRUE(REACHES(0));
}

/* Whether the settle timer, the only one that wakes a CPU, has run since the last call. */
static bool timer_ran(void)
{
	static char trace[1 << 20];

	t_read(trace, sizeof(trace), TRACING "/trace");
	close(open(TRACING "/trace", O_WRONLY | O_TRUNC));
	return strstr(trace, "function=on_settle");
}

/* Reading the trace is load too, so it is off until the ladders have come down from that. */
static bool stays_quiet(void)
{
	long long gs;
	bool no_g;

	t_write("0", TRACING "/tracing_on");
	timer_ran();
	t_sleep(200 * T_MSEC);
	gs = t_stat("root", "completed");
	t_write("1", TRACING "/tracing_on");
	t_sleep(300 * T_MSEC);
	t_write("0", TRACING "/tracing_on");
	no_g = t_stat("root", "completed") == gs;
	return !timer_ran() && no_g;
}

TEST_F(governed, an_idle_machine_is_left_asleep)
{
	ASSERT_TRUE(!mount("tracefs", TRACING, "tracefs", 0, NULL) || errno == EBUSY);
	ASSERT_EQ(0, rig_set_module("thermal_zone", FREQ_ZONE));
	ASSERT_EQ(0, t_write("1", TRACING "/events/timer/timer_expire_entry/enable"));
	/* The probe works: the timer is seen to bring a ladder down. */
	EXPECT_TRUE(t_eventually(({
		rig_spin(self->cpu);
		REACHES(0);
		rig_rest();
		t_sleep(100 * T_MSEC);
		timer_ran();
	})));
	EXPECT_TRUE(t_eventually(stays_quiet()));
	EXPECT_EQ(0, t_write("1", TRACING "/tracing_on"));
	EXPECT_EQ(0, t_write("0", TRACING "/events/timer/timer_expire_entry/enable"));
}

TEST_HARNESS_MAIN
