// SPDX-License-Identifier: GPL-2.0
/* Steps, walks and pins under the governor. Each test starts with CPU 0 held at P4. */
#include <kselftest_harness.h>
#include <sys/ioctl.h>

#include "rig.h"

FIXTURE(held)
{
	struct gmp_pstate_info before;
	int fd;
};

FIXTURE_SETUP(held)
{
	self->fd = rig_up("notify=1", NULL);
	ASSERT_GE(self->fd, 0);
	ASSERT_EQ(0, rig_govern(0, "gmpsched"));
	ASSERT_EQ(0, gmp_pstate_walk(self->fd, 0, 4));
	ASSERT_EQ(0, rig_log_clear());
	self->before = rig_info(self->fd, 0);
}

FIXTURE_TEARDOWN(held)
{
	EXPECT_EQ(0, rig_down(self->fd));
}

#define COUNTED(what) (rig_info(self->fd, 0).counts.what - self->before.counts.what)

TEST_F(held, a_step_goes_to_a_neighbour_or_nowhere)
{
	static const unsigned int far[] = { 0, 2, 6, LAST, RUNGS, 256 + 4, -1U };
	struct rig_log log;

	for (size_t i = 0; i < ARRAY_SIZE(far); i++)
		EXPECT_EQ(-EINVAL, gmp_pstate_step(self->fd, 0, far[i]));
	EXPECT_EQ(ARRAY_SIZE(far), COUNTED(refused));
	EXPECT_EQ(rig_khz[4], rig_clock(0));

	EXPECT_EQ(0, gmp_pstate_step(self->fd, 0, 4));
	EXPECT_EQ(0, gmp_pstate_step(self->fd, 0, 3));
	EXPECT_EQ(0, gmp_pstate_step(self->fd, 0, 2));
	EXPECT_EQ(0, gmp_pstate_step(self->fd, 0, 3));
	EXPECT_EQ(rig_khz[3], rig_clock(0));
	EXPECT_GE(COUNTED(kept), 1);
	EXPECT_EQ(2, COUNTED(up));
	EXPECT_EQ(1, COUNTED(down));
	log = rig_log(&self->before);
	EXPECT_EQ(3, log.steps);
	EXPECT_EQ(0, log.jumps);
}

TEST_F(held, bad_requests_change_nothing)
{
	struct {
		struct gmp_pstate_request req;
		__u64 more;
	} arg = { .req.range = { 3, 3 } };
	unsigned long longer = _IOW(GMP_IOC_TYPE, _IOC_NR(GMP_IOC_PSTATE_STEP), arg);
	unsigned long shorter = _IOW(GMP_IOC_TYPE, _IOC_NR(GMP_IOC_PSTATE_STEP), int);
	struct gmp_pstate_info info;

#define ERROR(cmd, argp) (ioctl(self->fd, cmd, argp) ? errno : 0)
	EXPECT_EQ(-EINVAL, gmp_pstate_walk(self->fd, 0, RUNGS));
	EXPECT_EQ(-EINVAL, gmp_pstate_pin(self->fd, 0, 0, RUNGS));
	EXPECT_EQ(-EINVAL, gmp_pstate_pin(self->fd, 0, 3, 2));
	EXPECT_EQ(-ENODEV, gmp_pstate_walk(self->fd, t_nr_cpus(), 0));
	EXPECT_EQ(-ENODEV, gmp_pstate_read(self->fd, -1U, &info));
	EXPECT_EQ(EFAULT, ERROR(GMP_IOC_PSTATE_STEP, NULL));
	EXPECT_EQ(EFAULT, ERROR(GMP_IOC_PSTATE_READ, NULL));
	EXPECT_EQ(ENOTTY, ERROR(_IO(GMP_IOC_TYPE, GMP_NR_PSTATE + 15), NULL));
	EXPECT_EQ(EINVAL, ERROR(shorter, &arg));
	EXPECT_EQ(EINVAL, ERROR(GMP_IOC_PSTATE_RELEASE, &arg));
	arg.more = 1;
	EXPECT_EQ(E2BIG, ERROR(longer, &arg));
	arg.more = 0;
	arg.req.flags = 1;
	EXPECT_EQ(EINVAL, ERROR(longer, &arg));
	arg.req.flags = 0;
	arg.req.range.slowest = 4;
	EXPECT_EQ(EINVAL, ERROR(longer, &arg));
	EXPECT_EQ(0, rig_log(&self->before).steps);

	arg.req.range.slowest = 3;
	EXPECT_EQ(0, ERROR(longer, &arg));
	EXPECT_EQ(rig_khz[3], rig_clock(0));
}

static int as_a_user(void *arg)
{
	int fd = *(int *)arg;
	char text[64];

	return t_become_user() || rig_info(fd, 0).rung != 4 ||
	       t_read(text, sizeof(text), "/proc/gmpsched/pstate") <= 0 ||
	       gmp_pstate_step(fd, 0, 3) != -EPERM || gmp_pstate_walk(fd, 0, 0) != -EPERM ||
	       gmp_pstate_pin(fd, 0, 0, 0) != -EPERM || gmp_pstate_release(fd, 0) != -EPERM;
}

TEST_F(held, others_may_only_read_even_through_roots_descriptor)
{
	struct t_child child;

	ASSERT_EQ(0, t_run_child(&child, as_a_user, &self->fd));
	EXPECT_EQ(0, child.status);
	EXPECT_EQ(0, rig_log(&self->before).steps);
}

TEST_F(held, the_rung_stays_true_when_the_driver_fails)
{
	ASSERT_EQ(0, rig_set("fail_mhz", rig_khz[3] / 1000));
	EXPECT_EQ(-EIO, gmp_pstate_step(self->fd, 0, 3));
	EXPECT_EQ(-EIO, gmp_pstate_pin(self->fd, 0, 0, 1));
	EXPECT_EQ(4, rig_info(self->fd, 0).rung);
	EXPECT_EQ(rig_khz[4], rig_clock(0));
	EXPECT_EQ(2, COUNTED(failed));

	/* Halfway through a walk: the earlier request stands, and the ladder returns to it. */
	ASSERT_EQ(0, rig_set("fail_mhz", rig_khz[1] / 1000));
	EXPECT_EQ(-EIO, gmp_pstate_walk(self->fd, 0, 0));
	EXPECT_TRUE(rig_eventually(rig_info(self->fd, 0).rung == 4));
	EXPECT_EQ(rig_khz[4], rig_clock(0));
	EXPECT_EQ(4, rig_log(&self->before).steps);

	/* On the way down to rest: it is tried again until the driver recovers. */
	ASSERT_EQ(0, rig_set("fail_mhz", rig_khz[6] / 1000));
	ASSERT_EQ(0, gmp_pstate_release(self->fd, 0));
	EXPECT_TRUE(rig_eventually(COUNTED(failed) >= 5));
	ASSERT_EQ(0, rig_set("fail_mhz", 0));
	EXPECT_TRUE(rig_eventually(rig_clock(0) == rig_khz[LAST]));
	EXPECT_EQ(0, rig_log(&self->before).jumps);
}

TEST_F(held, the_policys_limits_win_and_may_force_a_jump)
{
	ASSERT_EQ(0, gmp_pstate_walk(self->fd, 0, 0));
	ASSERT_EQ(0, rig_set_attr(0, "scaling_max_freq", rig_khz[5] + 1));
	ASSERT_TRUE(t_eventually(rig_info(self->fd, 0).rung == 5));
	EXPECT_EQ(rig_khz[5], rig_clock(0));
	EXPECT_EQ(1, COUNTED(forced));
	EXPECT_EQ(-ERANGE, gmp_pstate_step(self->fd, 0, 4));
	EXPECT_EQ(-ERANGE, gmp_pstate_walk(self->fd, 0, 1));
	EXPECT_EQ(0, gmp_pstate_pin(self->fd, 0, 1, 1));
	EXPECT_EQ(GMP_PSTATE_LIMIT, rig_info(self->fd, 0).reason);

	/* The way back is ours, so it is a walk. */
	ASSERT_EQ(0, rig_set_attr(0, "scaling_max_freq", rig_khz[0]));
	EXPECT_TRUE(t_eventually(rig_clock(0) == rig_khz[1]));
	EXPECT_EQ(1, rig_log(&self->before).jumps);

	ASSERT_EQ(0, rig_set_attr(0, "scaling_min_freq", rig_khz[2]));
	ASSERT_TRUE(t_eventually(rig_info(self->fd, 0).limits.slowest == 2));
	EXPECT_EQ(-ERANGE, gmp_pstate_walk(self->fd, 0, 3));
	EXPECT_EQ(0, gmp_pstate_pin(self->fd, 0, LAST, LAST));
	EXPECT_EQ(rig_khz[2], rig_clock(0));
}

TEST_F(held, a_killed_clients_request_gives_way_to_the_earlier_one)
{
	pid_t pid;

	ASSERT_EQ(0, rig_set("delay_ms", 10));
	pid = fork();
	ASSERT_GE(pid, 0);
	if (!pid) {
		int fd = gmp_pstate_open();

		while (!gmp_pstate_walk(fd, 0, 0) && !gmp_pstate_walk(fd, 0, 2))
			;
		_exit(1);
	}
	EXPECT_TRUE(t_eventually(rig_info(self->fd, 0).request.slowest < 4));
	kill(pid, SIGKILL);
	ASSERT_EQ(pid, waitpid(pid, NULL, 0));
	EXPECT_EQ(rig_khz[4], rig_clock(0));
	EXPECT_EQ(4, rig_info(self->fd, 0).request.slowest);
	EXPECT_EQ(0, rig_log(&self->before).jumps);
}

TEST_F(held, a_notifier_hears_before_and_after_each_step)
{
	static const enum freq_event order[] = { FREQ_BEFORE, FREQ_SET, FREQ_AFTER };
	const struct freq_record *r;
	unsigned int seen = 0;
	ssize_t n;

	ASSERT_EQ(0, rig_set("fail_mhz", rig_khz[1] / 1000));
	ASSERT_EQ(-EIO, gmp_pstate_walk(self->fd, 0, 0));
	for (n = rig_log_read(&r); n > 0 && seen < 9; n--, r++) {
		unsigned int from = 4 - seen / 3;

		if (r->cpu || r->from_khz == r->to_khz)
			continue;
		EXPECT_EQ(order[seen % 3], r->event);
		EXPECT_EQ(rig_khz[from], r->from_khz);
		EXPECT_EQ(rig_khz[from - 1], r->to_khz);
		EXPECT_EQ(from == 2 && r->event != FREQ_BEFORE ? -EIO : 0, r->err);
		seen++;
	}
	EXPECT_EQ(9, seen);
}

TEST_F(held, time_and_steps_are_accounted_to_rungs)
{
	struct gmp_pstate_info info;
	char text[8192], line[64];
	int64_t start = t_now();

	ASSERT_EQ(0, gmp_pstate_step(self->fd, 0, 3));
	t_sleep(20 * T_MSEC);
	ASSERT_EQ(0, gmp_pstate_step(self->fd, 0, 4));
	info = rig_info(self->fd, 0);
	EXPECT_GE(info.rungs[3].time_ns - self->before.rungs[3].time_ns, 20 * T_MSEC);
	EXPECT_LE(info.rungs[3].time_ns - self->before.rungs[3].time_ns, t_now() - start);
	EXPECT_EQ(self->before.rungs[3].entries + 1, info.rungs[3].entries);
	EXPECT_EQ(self->before.rungs[2].time_ns, info.rungs[2].time_ns);

	ASSERT_GT(t_read(text, sizeof(text), "/proc/gmpsched/pstate"), 0);
	EXPECT_EQ(&text[0], strstr(text, "LADDER cpus=0 hook=governor rung=P4 target=P4 reason="));
	sprintf(line, "\nP3 khz=%u time_ms=%llu entries=%llu\n", rig_khz[3],
		info.rungs[3].time_ns / T_MSEC, info.rungs[3].entries);
	EXPECT_NE(NULL, strstr(text, line));
}

TEST_HARNESS_MAIN
