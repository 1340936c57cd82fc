// SPDX-License-Identifier: GPL-2.0
/* Policy snapshots, and replaying the decisions that were made under them. */
#include <kselftest_harness.h>

#include "ctltest.h"

#define RECORD "/tmp/ctl-record"

TEST(a_scheduler_follows_the_machine_except_in_its_own_knobs)
{
	pid_t pid = subject_start("stuck", AS_USER);
	long long first = t_stat_of(pid, "go", "policy");

	ASSERT_GT(pid, 0);
	EXPECT_SH(0, "gmpctl policy -p %d ' Slice-US = 750 '", pid);
	EXPECT_SAID("  slice_us=750\n  spin_us=50\n");
	EXPECT_GT(t_stat_of(pid, "go", "policy"), first);

	EXPECT_SH(0, "gmpctl policy slice_us=4000 spin_us=20 max_procs=2");
	EXPECT_SH(0, AS_GMPTEST "gmpctl policy -p %d", pid);
	EXPECT_SAID("  slice_us=750\n  spin_us=20\n");
	EXPECT_EQ(2, t_stat_of(pid, "go", "procs"));

	EXPECT_SH(0, "gmpctl policy -p %d slice_us=default min_procs=5 max_procs=6", pid);
	EXPECT_SAID("  slice_us=4000\n");
	EXPECT_EQ(5, t_stat_of(pid, "go", "procs"));
	subject_stop(pid);
	EXPECT_SH(0, "gmpctl policy slice_us=default spin_us=default max_procs=default");
	EXPECT_SAID("  slice_us=2000\n");
}

TEST(a_contradiction_names_both_knobs_and_changes_nothing)
{
	pid_t pid = subject_start("stuck", 0);
	long long before = t_stat_of(0, "root", "policy");

	ASSERT_GT(pid, 0);
	EXPECT_SH(1, "gmpctl policy slice_us=900 util_low=90");
	EXPECT_SAID("util_low would be above util_high");
	EXPECT_SH(0, "gmpctl policy -p %d min_procs=3", pid);
	EXPECT_SH(1, "gmpctl policy slice_us=900 max_procs=2");
	EXPECT_SAID("min_procs would be above max_procs");
	EXPECT_SH(1, "gmpctl policy -p %d util_low=10", pid);
	EXPECT_SAID("the machine's");
	EXPECT_SH(2, "gmpctl policy slice=1");
	EXPECT_SAID("choose from: slice_us, spin_us");
	EXPECT_SH(2, "gmpctl policy slice_us=1");
	EXPECT_SAID("from 500 to 1000000");
	EXPECT_SH(1, AS_GMPTEST "gmpctl policy slice_us=900");

	EXPECT_EQ(before, t_stat_of(0, "root", "policy"));
	EXPECT_SH(0, "gmpctl policy");
	EXPECT_SAID("  slice_us=2000\n");
}

TEST(a_longer_slice_takes_effect_while_the_program_runs)
{
	pid_t pid = subject_start("busy", 0);
	long long preempts;
	int64_t start;

	ASSERT_GT(pid, 0);
	ASSERT_SH(0, "gmpctl policy -p %d slice_us=200000", pid);
	start = t_now();
	preempts = t_stat_of(pid, "go", "preempts");
	ASSERT_TRUE(t_eventually(t_stat_of(pid, "go", "preempts") >= preempts + 6));
	/* Each of two Ps may have had one under way. */
	EXPECT_GT(t_now() - start, 200 * T_MSEC);
}

TEST(hooks_and_the_thermal_limit_are_the_modules_parameters)
{
	EXPECT_SH(0, "gmpctl policy --floor=Off -z none temp_high=80 temp_low=70");
	EXPECT_SAID(" floor=0 thermal_zone=\"\"\n");
	EXPECT_EQ(80, t_read_num("/sys/module/gmpsched/parameters/thermal_limit"));
	EXPECT_EQ(0, t_write("95", "/sys/module/gmpsched/parameters/thermal_limit"));
	EXPECT_SH(0, "gmpctl policy --floor on -z x86_pkg_temp");
	EXPECT_SAID("  temp_high=95\n  temp_low=90\n");
}

/* Returns once it is watching. */
static FILE *record_events(int count)
{
	char command[128], line[128];
	FILE *events;

	snprintf(command, sizeof(command), "exec gmpctl events -j -n %d 2>&1 >" RECORD, count);
	events = popen(command, "r");
	return fgets(line, sizeof(line), events) ? events : NULL;
}

TEST(a_resize_replays_under_other_bounds)
{
	FILE *events;

	ASSERT_TRUE(t_eventually(!t_count_scheds("go")));
	ASSERT_EQ(0, gmp_start(&(struct gmp_opts){ .procs = 1 }));
	events = record_events(2);
	ASSERT_EQ(0, gmp_set_procs(6));
	ASSERT_EQ(0, gmp_set_procs(2));
	ASSERT_EQ(0, pclose(events));

	EXPECT_SH(0, "gmpctl replay " RECORD);
	EXPECT_STREQ("0 of 2 steps and resizes would differ\n", output);
	EXPECT_SH(0, "sed 's/$/\\r\\n/' " RECORD " | gmpctl replay - max_procs=4");
	EXPECT_SAID("went to 6 Ps (client), and would go to 4 (max_procs)\n1 of 2 ");

	EXPECT_SH(1, "gmpctl replay " RECORD " min_procs=5 max_procs=4");
	EXPECT_SAID("min_procs would be above max_procs");
	EXPECT_SH(1, "sed 2s/usable/x/ " RECORD " | gmpctl replay -");
	EXPECT_SAID("line 2: this is missing or wrong: usable");
	EXPECT_SH(1, "sed 2s/resized/resize/ " RECORD " | gmpctl replay -");
	EXPECT_SAID("line 2: there is no such event as resize");
	EXPECT_SH(1, "gmpctl stat | gmpctl replay -");
	EXPECT_SAID("line 1: not from 'gmpctl events --json'");
	unlink(RECORD);
}

static void wait_for(void *flag)
{
	while (!__atomic_load_n((bool *)flag, __ATOMIC_RELAXED))
		gmp_yield();
}

TEST(a_p_state_step_replays_under_other_thresholds)
{
	bool done = false;
	FILE *events;

	ASSERT_TRUE(t_eventually(!t_count_scheds("go")));
	ASSERT_EQ(0, t_insmod("gmp_test_cpufreq", NULL));
	ASSERT_EQ(0, gmp_start(&(struct gmp_opts){ .procs = 1 }));
	events = record_events(1);
	for (int i = 0; i < 200; i++)
		ASSERT_EQ(0, gmp_go(wait_for, &done));
	EXPECT_EQ(0, pclose(events));
	__atomic_store_n(&done, true, __ATOMIC_RELAXED);
	EXPECT_EQ(0, gmp_stop(t_deadline(), stderr));
	EXPECT_EQ(0, t_rmmod("gmp_test_cpufreq"));

	EXPECT_SH(0, "gmpctl replay " RECORD " backlog_high=1000");
	EXPECT_SAID("at P7 made for P0 (backlog), and would for P7 (rest)\n1 of 1 ");
	unlink(RECORD);
}

#define LADDER_SAYS(text) t_eventually(!sh("grep -q 'cpus=0 .*%s' /proc/gmpsched/pstate", text))

TEST(another_module_decides_within_the_administrators_bounds)
{
	ASSERT_EQ(0, t_insmod("gmp_test_cpufreq", NULL));
	EXPECT_EQ(0, t_insmod("gmp_test_decider", "rung=2"));
	EXPECT_TRUE(LADDER_SAYS("rung=P2 target=P2 reason=plugin"));
	EXPECT_SH(0, "gmpctl pstate --cpu 0 walk P5");
	EXPECT_TRUE(LADDER_SAYS("rung=P5 target=P5 reason=request"));
	EXPECT_SH(0, "gmpctl pstate release");
	EXPECT_EQ(0, t_rmmod("gmp_test_decider"));
	EXPECT_TRUE(LADDER_SAYS("rung=P7 target=P7 reason=rest"));

	EXPECT_EQ(0, t_insmod("gmp_test_decider", "rung=1000"));
	EXPECT_TRUE(LADDER_SAYS("rung=P7 target=P7 reason=plugin"));
	EXPECT_EQ(0, t_rmmod("gmp_test_decider"));
	EXPECT_EQ(0, t_rmmod("gmp_test_cpufreq"));
}

TEST_HARNESS_MAIN
