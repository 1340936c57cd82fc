// SPDX-License-Identifier: GPL-2.0
/* Drivers, governors, CPUs and the module itself come and go. */
#include <kselftest_harness.h>
#include <pthread.h>

#include "rig.h"

FIXTURE(life)
{
	int fd, last_cpu;
};

FIXTURE_SETUP(life)
{
	self->fd = -1;
	self->last_cpu = t_nr_cpus() - 1;
}

FIXTURE_TEARDOWN(life)
{
	if (self->last_cpu)
		EXPECT_EQ(0, t_set_cpu_online(self->last_cpu, true));
	EXPECT_EQ(0, rig_down(self->fd));
}

/* On a machine with one CPU it stays online, and the tests assert that nothing changes. */
static int set_online(int cpu, bool online)
{
	return cpu ? t_set_cpu_online(cpu, online) : 0;
}

TEST_F(life, there_is_no_ladder_until_a_driver_comes)
{
	struct gmp_pstate_info info;
	char text[4096];

	self->fd = gmp_pstate_open();
	EXPECT_EQ(-ENODEV, gmp_pstate_read(self->fd, 0, &info));
	EXPECT_EQ(-ENODEV, gmp_pstate_step(self->fd, 0, 0));
	EXPECT_EQ(0, t_read(text, sizeof(text), "/proc/gmpsched/pstate"));
	ASSERT_GT(t_read(text, sizeof(text), "/proc/gmpsched/stat"), 0);
	EXPECT_NE(NULL, strstr(text, " pstate=none "));

	ASSERT_EQ(0, close(rig_up(NULL, "performance")));
	EXPECT_EQ(RUNGS, rig_info(self->fd, 0).nr_rungs);
	EXPECT_EQ(LAST, rig_info(self->fd, 0).rung);
	EXPECT_EQ(0, t_stat_cpu("root", 0, "pstate"));
}

TEST_F(life, the_module_comes_and_goes_without_touching_the_clock)
{
	const struct freq_record *records;

	ASSERT_EQ(0, close(rig_up(NULL, "performance")));
	ASSERT_EQ(0, set_online(self->last_cpu, false));
	ASSERT_EQ(0, rig_log_clear());
	t_rmmod("cpufreq_gmpsched");
	ASSERT_EQ(0, t_rmmod("gmpsched"));
	ASSERT_EQ(0, t_insmod("gmpsched", NULL));
	ASSERT_EQ(0, t_insmod("cpufreq_gmpsched", NULL));
	self->fd = gmp_pstate_open();
	EXPECT_EQ(RUNGS, rig_info(self->fd, 0).nr_rungs);
	EXPECT_EQ(rig_khz[LAST], rig_attr(0, "scaling_min_freq"));
	EXPECT_EQ(rig_khz[0], rig_attr(0, "scaling_max_freq"));
	EXPECT_EQ(0, rig_log_read(&records));

	/* cpufreq announces nothing when a policy that it already had wakes up. */
	ASSERT_EQ(0, set_online(self->last_cpu, true));
	EXPECT_TRUE(t_eventually(rig_info(self->fd, self->last_cpu).nr_rungs == RUNGS));
}

#define LIMITS_REACH(fastest, slowest)                                      \
	t_eventually(rig_attr(0, "scaling_max_freq") == rig_khz[fastest] && \
		     rig_attr(0, "scaling_min_freq") == rig_khz[slowest])

TEST_F(life, a_pin_outlasts_governors_but_not_its_descriptor)
{
	self->fd = rig_up(NULL, "performance");
	ASSERT_EQ(0, gmp_pstate_pin(self->fd, 0, 2, 5));
	EXPECT_TRUE(LIMITS_REACH(2, 5));
	EXPECT_EQ(rig_khz[2], rig_clock(0));

	ASSERT_EQ(0, rig_govern(0, "gmpsched"));
	EXPECT_TRUE(LIMITS_REACH(0, LAST));
	EXPECT_TRUE(rig_eventually(rig_clock(0) == rig_khz[5]));
	EXPECT_EQ(-EWOULDBLOCK, t_rmmod("cpufreq_gmpsched"));

	ASSERT_EQ(0, rig_govern(0, "performance"));
	EXPECT_TRUE(LIMITS_REACH(2, 5));
	ASSERT_EQ(0, close(self->fd));
	self->fd = -1;
	EXPECT_TRUE(LIMITS_REACH(0, LAST));
	EXPECT_EQ(rig_khz[0], rig_clock(0));
	EXPECT_EQ(0, t_rmmod("cpufreq_gmpsched"));
}

TEST_F(life, heat_lowers_an_administrators_floor_until_the_zone_goes)
{
	self->fd = rig_up(NULL, "performance");
	ASSERT_EQ(0, rig_set_module("thermal_zone", FREQ_ZONE));
	ASSERT_EQ(0, gmp_pstate_walk(self->fd, 0, 5));
	ASSERT_EQ(0, rig_set("temp", 99000));
	EXPECT_TRUE(LIMITS_REACH(0, LAST));
	ASSERT_EQ(0, rig_set_module("thermal_zone", "no_such_zone"));
	EXPECT_TRUE(LIMITS_REACH(0, 5));
	EXPECT_EQ(GMP_PSTATE_NO_TEMP, rig_info(self->fd, 0).temp);
}

static void survives_hotplug(struct __test_metadata *_metadata, int fd, int cpu)
{
	struct gmp_pstate_info ladder = rig_info(fd, cpu);

	ASSERT_EQ(0, gmp_pstate_walk(fd, cpu, 3));
	ASSERT_EQ(0, rig_log_clear());
	ASSERT_EQ(0, set_online(cpu, false));
	EXPECT_EQ(0, gmp_pstate_walk(fd, 0, 3));
	ASSERT_EQ(0, set_online(cpu, true));
	EXPECT_EQ(GMP_PSTATE_GOVERNOR, rig_info(fd, cpu).hook);
	EXPECT_EQ(rig_khz[3], rig_clock(cpu));

	ASSERT_EQ(0, gmp_pstate_release(fd, cpu));
	EXPECT_TRUE(rig_eventually(rig_clock(cpu) == rig_khz[LAST]));
	ASSERT_EQ(0, rig_spin(cpu));
	EXPECT_TRUE(rig_eventually(rig_clock(cpu) == rig_khz[0]));
	EXPECT_EQ(0, rig_log(&ladder).jumps);
}

TEST_F(life, a_policy_goes_offline_and_returns)
{
	self->fd = rig_up(NULL, "gmpsched");
	survives_hotplug(_metadata, self->fd, self->last_cpu);
}

TEST_F(life, a_cpu_leaves_a_shared_policy_and_returns)
{
	self->fd = rig_up("shared=4096", "gmpsched");
	survives_hotplug(_metadata, self->fd, self->last_cpu);
}

static unsigned int walks, surprises;
static bool done;

static void *keep_walking(void *unused)
{
	uint64_t seed = t_seed();
	char text[64];

	while (!__atomic_load_n(&done, __ATOMIC_RELAXED)) {
		int fd = gmp_pstate_open();
		int err = gmp_pstate_walk(fd, t_rand_below(&seed, 2), t_rand_below(&seed, RUNGS));

		/* The floor that the last walk left is a limit until cpufreq has caught up. */
		surprises += err && err != -ENODEV && err != -ERANGE;
		__atomic_fetch_add(&walks, !err, __ATOMIC_RELAXED);
		t_read(text, sizeof(text), "/proc/gmpsched/pstate");
		close(fd);
	}
	return unused;
}

TEST_F(life, a_driver_comes_and_goes_under_requests)
{
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, keep_walking, NULL));
	for (int i = 0; i < 6; i++) {
		unsigned int goal = __atomic_load_n(&walks, __ATOMIC_RELAXED) + 5;

		if (i)
			ASSERT_EQ(0, rig_down(self->fd));
		self->fd = rig_up(i % 3 ? "shared=2" : NULL, i % 2 ? "gmpsched" : NULL);
		ASSERT_GE(self->fd, 0);
		ASSERT_TRUE(t_eventually(__atomic_load_n(&walks, __ATOMIC_RELAXED) > goal));
	}
	__atomic_store_n(&done, true, __ATOMIC_RELAXED);
	pthread_join(thread, NULL);
	EXPECT_EQ(0, surprises);
}

TEST_HARNESS_MAIN
