// SPDX-License-Identifier: GPL-2.0
/* The default number of Ps follows the tightest cpu.max, as the stat file shows. */
#include <sys/stat.h>

#include "go/gotest.h"

static bool done;

static void keep_busy(void *unused)
{
	while (!__atomic_load_n(&done, __ATOMIC_SEQ_CST))
		gmp_sleep(T_MSEC);
}

TEST(procs_follow_the_quota_of_an_ancestor)
{
	int cpus = t_nr_cpus();

	setenv("GMP_BACKEND", "kernel", 1);
	ASSERT_EQ(0, t_cgroup_make("outer"));
	ASSERT_EQ(0, t_write("+cpu", T_CGROUP "/outer/cgroup.subtree_control"));
	ASSERT_EQ(0, t_cgroup_make("outer/inner"));
	ASSERT_EQ(0, t_write("90000 100000", T_CGROUP "/outer/cpu.max"));
	ASSERT_EQ(0, t_write("800000 100000", T_CGROUP "/outer/inner/cpu.max"));
	ASSERT_EQ(0, t_cgroup_enter("outer/inner", getpid()));

	START();
	EXPECT_EQ(1, t_stat("go", "procs"));
	ASSERT_EQ(0, gmp_go(keep_busy, NULL));
	ASSERT_EQ(0, t_write("110000 100000", T_CGROUP "/outer/cpu.max"));
	EXPECT_TRUE(t_eventually(t_stat("go", "procs") == (cpus < 2 ? cpus : 2)));
	ASSERT_EQ(0, t_write("50000 100000", T_CGROUP "/outer/cpu.max"));
	EXPECT_TRUE(t_eventually(t_stat("go", "procs") == 1));
	set_flag(&done);
	STOP();

	EXPECT_EQ(0, t_cgroup_enter("", getpid()));
	EXPECT_EQ(0, t_cgroup_remove("outer/inner"));
	EXPECT_EQ(0, t_cgroup_remove("outer"));
}

TEST_HARNESS_MAIN
