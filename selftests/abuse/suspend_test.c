// SPDX-License-Identifier: GPL-2.0
/*
 * The machine suspends under a busy client. It goes as far as freezing every task, and
 * turns back before the devices: the guest's root is on 9p, whose driver cannot resume.
 */
#include <kselftest_harness.h>

#include "client.h"

#define POWER "/sys/power/"

static struct client *client;

FIXTURE(machine){};

FIXTURE_SETUP(machine)
{
	client = client_new("suspend");
	ASSERT_NE(NULL, client);
	ASSERT_EQ(0, t_write("0", "/sys/module/suspend/parameters/pm_test_delay"));
	ASSERT_EQ(0, t_write("0", POWER "sync_on_suspend"));
	ASSERT_EQ(0, t_write("freezer", POWER "pm_test"));
}

FIXTURE_TEARDOWN(machine)
{
	t_write("none", POWER "pm_test");
	client_free(client);
}

TEST_F_TIMEOUT(machine, suspends_and_loses_no_g, NO_LIMIT)
{
	long count = size_of_run("GMP_UPSETS", 3),
	     before = t_read_num(POWER "suspend_stats/success");
	uint64_t state = t_seed();

	ASSERT_TRUE(client_start(client));
	for (long n = 1; n <= count; n++) {
		t_sleep(t_rand_below(&state, 3 * T_MSEC));
		ASSERT_EQ(0, t_write("freeze", POWER "state"));
		ASSERT_TRUE(client_goes_on(client));
		if (n % 100 == 0 || n == count)
			TH_LOG("%ld suspends", n);
	}
	EXPECT_EQ(before + count, t_read_num(POWER "suspend_stats/success"));
	EXPECT_TRUE(client_finish(client));
}

TEST_HARNESS_MAIN
