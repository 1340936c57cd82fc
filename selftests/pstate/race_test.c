// SPDX-License-Identifier: GPL-2.0
/* A million requests for random rungs of one ladder, from every CPU at once. */
#include <kselftest_harness.h>
#include <pthread.h>

#include "rig.h"

#define REQUESTS   1000000
#define RACE_RUNGS 48

struct racer {
	pthread_t thread;
	int cpu;
	unsigned int requests, refused, errors;
};

static void *run_racer(void *arg)
{
	struct racer *r = arg;
	uint64_t seed = t_seed() + (uintptr_t)r->requests + r->cpu;
	int fd = gmp_pstate_open();

	r->errors = fd < 0 || t_pin(r->cpu);
	for (unsigned int i = 0; i < r->requests; i++) {
		unsigned int rung = t_rand_below(&seed, RACE_RUNGS);
		int err;

		if (i % 4096 == 0)
			err = gmp_pstate_walk(fd, r->cpu, rung);
		else if (i % 4096 == 2048)
			err = gmp_pstate_pin(fd, r->cpu, rung / 2, rung);
		else
			err = gmp_pstate_step(fd, r->cpu, rung);
		r->refused += err == -EINVAL;
		r->errors += err && err != -EINVAL;
	}
	close(fd);
	return NULL;
}

FIXTURE(race)
{
	int fd;
};

FIXTURE_SETUP(race)
{
	char params[512] = "shared=4096 log_size=262144 mhz=400";

	for (int i = 1; i < RACE_RUNGS; i++)
		sprintf(params + strlen(params), ",%d", 400 + 20 * i + i * i);
	self->fd = rig_up(params, "gmpsched");
	ASSERT_GE(self->fd, 0);
}

FIXTURE_TEARDOWN(race)
{
	EXPECT_EQ(0, rig_down(self->fd));
}

TEST_F_TIMEOUT(race, a_million_requests_skip_no_rung, 200)
{
	unsigned int cpus = t_nr_cpus(), n = cpus > 1 ? cpus : 2, refused = 0;
	struct racer *racers = calloc(n, sizeof(*racers));
	struct gmp_pstate_info before, after;
	struct rig_log log;
	int fd = self->fd;

	ASSERT_EQ(0, gmp_pstate_walk(fd, 0, 0));
	ASSERT_EQ(0, rig_log_clear());
	before = rig_info(fd, 0);

	for (unsigned int i = 0; i < n; i++) {
		racers[i].cpu = i % cpus;
		racers[i].requests = REQUESTS / n + i + 1;
		ASSERT_EQ(0, pthread_create(&racers[i].thread, NULL, run_racer, &racers[i]));
	}
	for (unsigned int i = 0; i < n; i++) {
		pthread_join(racers[i].thread, NULL);
		EXPECT_EQ(0, racers[i].errors);
		refused += racers[i].refused;
	}

	after = rig_info(fd, 0);
	log = rig_log(&after);
	TH_LOG("%u steps, %u refusals", log.steps, refused);
	EXPECT_EQ(0, log.err);
	EXPECT_EQ(0, log.jumps);
	EXPECT_GT(log.steps, REQUESTS / RACE_RUNGS);
	EXPECT_EQ(log.steps,
		  after.counts.up + after.counts.down - before.counts.up - before.counts.down);
	EXPECT_EQ(refused, after.counts.refused);
	EXPECT_EQ(after.rungs[0].khz, rig_clock(0));
	free(racers);
}

TEST_HARNESS_MAIN
