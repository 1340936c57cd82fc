// SPDX-License-Identifier: GPL-2.0
/*
 * Every G is taken exactly once, whatever owners and thieves do at the same time.
 *
 * A timer makes the threads yield at arbitrary instructions, so that they meet
 * inside queue operations even on one CPU.
 */
#include <sched.h>
#include <signal.h>
#include <sys/time.h>

#include <kselftest_harness.h>

#include "queue.h"

#define NR_PS 4

static __u32 next_id, nr_taken, nr_producing;

FIXTURE(race){};

FIXTURE_VARIANT(race)
{
	unsigned int nr_producers;
	unsigned int burst; /* a producer adds up to this many, then takes up to as many */
};

/* The owner and the thieves all go for the last entry or two. */
FIXTURE_VARIANT_ADD(race, short_queue){ .nr_producers = 1, .burst = 3 };
FIXTURE_VARIANT_ADD(race, spilling){ .nr_producers = 1, .burst = 1000 };
FIXTURE_VARIANT_ADD(race, all_produce){ .nr_producers = NR_PS, .burst = 40 };

static void yield(int sig)
{
	(void)sig;
	sched_yield();
}

FIXTURE_SETUP(race)
{
	const struct itimerval often = { { 0, 1000 }, { 0, 1000 } };

	work_init(NR_PS);
	nr_producing = variant->nr_producers;
	signal(SIGALRM, yield);
	ASSERT_EQ(0, setitimer(ITIMER_REAL, &often, NULL));
}

FIXTURE_TEARDOWN(race)
{
}

struct m {
	pthread_t thread;
	struct gmp_p_shared *ps;
	uint64_t rand;
	unsigned int burst; /* 0 if it only takes */
};

static bool produce(struct m *m)
{
	__u32 id = gmp_add32(&next_id, 1), how = t_rand_below(&m->rand, 16);

	if (id >= NR_GS)
		return false;
	if (how == 0)
		put_global(id, 1);
	else if (how < 5)
		gmp_work_put_next(&work, m->ps, entry_of(id, how % 2));
	else
		gmp_work_put(&work, m->ps, entry_of(id, how > 7));
	return true;
}

static bool consume(struct m *m)
{
	struct gmp_link *g;

	g = !t_rand_below(&m->rand, 32) ? gmp_work_end_slice(&work, m->ps) : NULL;
	g = g ?: gmp_work_get(&work, m->ps) ?: gmp_work_steal(&work, m->ps);
	if (g) {
		gmp_add32(&gs[id_of(g)].taken, 1);
		gmp_add32(&nr_taken, 1);
	}
	return g;
}

static void *m_main(void *arg)
{
	struct m *m = arg;
	bool more = m->burst;

	while (more) {
		for (int n = t_rand_below(&m->rand, m->burst + 1); n && more; n--)
			more = produce(m);
		for (int n = t_rand_below(&m->rand, m->burst + 2); n && consume(m); n--)
			;
	}
	if (m->burst)
		gmp_add32(&nr_producing, -1);
	while (gmp_load(&nr_taken) <= NR_GS && (consume(m) || gmp_load(&nr_producing)))
		;
	return NULL;
}

TEST_F(race, every_g_is_taken_once)
{
	struct m ms[NR_PS];
	sigset_t timer;

	/* Thieves first, to be there from the start. */
	for (unsigned int i = NR_PS; i--;) {
		ms[i] = (struct m){ .ps = &work.shared->p[i], .rand = t_seed() + i };
		ms[i].burst = i < variant->nr_producers ? variant->burst : 0;
		ASSERT_EQ(0, pthread_create(&ms[i].thread, NULL, m_main, &ms[i]));
	}
	sigemptyset(&timer);
	sigaddset(&timer, SIGALRM);
	pthread_sigmask(SIG_BLOCK, &timer, NULL);
	for (int i = 0; i < NR_PS; i++)
		pthread_join(ms[i].thread, NULL);

	for (int id = 0; id < NR_GS; id++) {
		ASSERT_EQ(1, gs[id].taken)
		TH_LOG("G %d", id);
	}
	EXPECT_FALSE(gmp_work_waits(work.shared, NR_PS));
}

TEST_HARNESS_MAIN
