// SPDX-License-Identifier: GPL-2.0
/*
 * Lists, run queues and the order of finding work, on one thread. The property
 * tests do the same random things to a plain array, and compare.
 */
#include <kselftest_harness.h>

#include "queue.h"

#define STEPS 50000

struct model {
	int id[STEPS];
	int first, len;
};

static void model_append(struct model *m, int id)
{
	m->id[(m->first + m->len++) % STEPS] = id;
}

static void model_push(struct model *m, int id)
{
	m->first = (m->first + STEPS - 1) % STEPS;
	m->id[m->first] = id;
	m->len++;
}

static int model_newest(const struct model *m)
{
	return m->len ? m->id[(m->first + m->len - 1) % STEPS] : NONE;
}

static int model_pop(struct model *m)
{
	int id = m->id[m->first];

	if (!m->len)
		return NONE;
	m->first = (m->first + 1) % STEPS;
	m->len--;
	return id;
}

static void model_move(struct model *to, struct model *from, int n)
{
	while (n-- && from->len)
		model_append(to, model_pop(from));
}

static struct model models[2];

TEST(lists_behave_as_arrays)
{
	struct gmp_list lists[2] = {};
	uint64_t rand = t_seed();

	for (int id = 0; id < STEPS; id++) {
		int a = t_rand_below(&rand, 2), n = t_rand_below(&rand, 6);

		switch (t_rand_below(&rand, 7)) {
		case 0:
			gmp_list_push(&lists[a], &gs[id].link);
			model_push(&models[a], id);
			break;
		case 1:
			gmp_list_append(&lists[a], &gs[id].link);
			model_append(&models[a], id);
			break;
		case 2:
			gmp_list_splice(&lists[a], &lists[!a]);
			model_move(&models[a], &models[!a], STEPS);
			break;
		case 3:
			gmp_list_take(&lists[a], &lists[!a], n);
			model_move(&models[a], &models[!a], n);
			break;
		default:
			ASSERT_EQ(model_pop(&models[a]), id_of(gmp_list_pop(&lists[a])));
		}
		ASSERT_EQ(models[0].len, lists[0].len);
		ASSERT_EQ(models[1].len, lists[1].len);
	}
}

TEST(fifos_behave_as_arrays)
{
	struct gmp_fifo fifo = { .taken = -100UL };
	uint64_t rand = t_seed();

	for (int id = 0; id < STEPS; id++) {
		/* Phases of filling and of draining, to pass the number of lanes both ways. */
		if (!fifo.len || t_rand_below(&rand, 4) < (id / 100 % 2 ? 1 : 3)) {
			gmp_fifo_put(&fifo, &gs[id].link);
			model_append(models, id);
		} else {
			ASSERT_EQ(model_pop(models), id_of(gmp_fifo_get(&fifo)));
		}
		ASSERT_EQ(models->len, fifo.len);
	}
}

static bool is_nested(int id)
{
	return id != NONE && id % 3;
}

TEST(run_queues_behave_as_arrays)
{
	struct gmp_p_shared *p = work_init(2);
	int nr_spills = 0, nr_steals = 0;
	uint64_t rand = t_seed();

	for (int id = 0; id < STEPS; id++) {
		/* Phases of filling and of draining, to visit both ends. */
		int op = t_rand_below(&rand, id / 2500 % 2 ? 6 : 16), a = t_rand_below(&rand, 2);
		struct gmp_runq *q = &p[a].runq;
		struct model *m = &models[a];
		struct gmp_fifo batch = {};
		int want = NONE;

		if (op >= 5) {
			ASSERT_EQ(256 - m->len, gmp_runq_room(q));
			if (m->len < 256) {
				gmp_runq_put(q, entry_of(id, is_nested(id)));
				model_append(m, id);
			}
		} else if (op == 4) {
			gmp_runq_spill(q, &batch);
			ASSERT_EQ(m->len == 256 ? 128 : 0, batch.len);
			nr_spills += !!batch.len;
			while (batch.len)
				ASSERT_EQ(model_pop(m), id_of(gmp_fifo_get(&batch)));
		} else if (op == 3) {
			if (is_nested(model_newest(m))) {
				want = model_newest(m);
				m->len--;
			}
			ASSERT_EQ(want, id_of(gmp_runq_get_nested(q)));
		} else if (op == 2 && !m->len) {
			model_move(m, &models[!a], (models[!a].len + 1) / 2);
			want = model_newest(m);
			m->len -= want != NONE;
			nr_steals += want != NONE;
			ASSERT_EQ(want, id_of(gmp_runq_steal(q, &p[!a].runq)));
		} else {
			ASSERT_EQ(model_pop(m), id_of(gmp_runq_get(q)));
		}
		ASSERT_EQ(models[0].len, gmp_runq_len(&p[0].runq));
		ASSERT_EQ(models[1].len, gmp_runq_len(&p[1].runq));
	}
	EXPECT_GT(nr_spills, 0);
	EXPECT_GT(nr_steals, 0);
	EXPECT_LT(p->runq.tail, STEPS);
}

#define get(ps)	      id_of(gmp_work_get(&work, ps))
#define end_slice(ps) id_of(gmp_work_end_slice(&work, ps))
#define steal(ps)     id_of(gmp_work_steal(&work, ps))

static void put(struct gmp_p_shared *ps, int first, int count, bool nested)
{
	for (int id = first; id < first + count; id++)
		gmp_work_put(&work, ps, entry_of(id, nested));
}

TEST(runnext_then_nested_then_oldest)
{
	static const int order[] = { 5, 4, 3, 2, 0, 1, NONE };
	struct gmp_p_shared *p = work_init(1);

	put(p, 0, 2, false);
	put(p, 2, 2, true);
	EXPECT_FALSE(gmp_work_put_next(&work, p, entry_of(4, true)));
	EXPECT_TRUE(gmp_work_put_next(&work, p, entry_of(5, false)));
	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		EXPECT_EQ(order[i], get(p));
}

TEST(a_full_queue_spills_its_older_half)
{
	struct gmp_p_shared *p = work_init(1);

	put(p, 0, 256, false);
	EXPECT_EQ(0, work.shared->global_len);
	put(p, 256, 1, false);
	EXPECT_EQ(128, work.shared->global_len);
	for (int id = 0; id <= 256; id++)
		ASSERT_EQ(id, id_of(id < 128 ? gmp_work_get_global(&work, GMP_PRIORITY_NORMAL) :
					       gmp_runq_get(&p->runq)));
	EXPECT_FALSE(gmp_work_waits(work.shared, 1));
}

TEST(the_global_queue_has_every_61st_turn)
{
	struct gmp_p_shared *p = work_init(1);
	int last = NONE, seen = 0;

	put(p, 0, 200, false);
	put_global(1000, 10);
	for (int turn = 0; turn < 3 * 61; turn++) {
		if (get(p) < 1000)
			continue;
		if (seen++)
			EXPECT_EQ(61, turn - last);
		last = turn;
	}
	EXPECT_EQ(3, seen);
}

TEST(an_empty_p_takes_its_share_or_a_small_batch)
{
	static const struct {
		int waiting, taken;
	} cases[] = { { 1, 1 }, { 40, 20 }, { 100, 32 }, { 200, 51 }, { 4000, 128 } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct gmp_p_shared *p = work_init(4);

		memset(work.global, 0, sizeof(work.global));
		p->turns = 10;
		put_global(0, cases[i].waiting);
		EXPECT_EQ(0, get(p));
		EXPECT_EQ(cases[i].taken - 1, gmp_runq_len(&p->runq));
	}
}

/* G 0 jumps the queue for ever, by runnext or by nesting. The others live on slices alone. */
TEST(each_slice_gives_the_oldest_a_turn)
{
	struct gmp_p_shared *p = work_init(1);

	for (int nested = 0; nested < 2; nested++) {
		put(p, 1, 2, false);
		put_global(3, 2);
		for (int id = 1; id <= 4; id++) {
			gmp_work_put_next(&work, p, entry_of(0, nested));
			ASSERT_EQ(0, get(p));
			ASSERT_EQ(id, end_slice(p));
		}
		ASSERT_EQ(NONE, get(p));
	}
}

TEST(the_end_of_a_slice_keeps_the_g_in_runnext)
{
	struct gmp_p_shared *p = work_init(1);

	put(p, 1, 1, false);
	gmp_work_put_next(&work, p, entry_of(0, false));
	EXPECT_EQ(1, end_slice(p));
	EXPECT_EQ(0, get(p));
	EXPECT_EQ(NONE, get(p));
}

TEST(thieves_take_half_and_runnext_last)
{
	struct gmp_p_shared *p = work_init(3);

	gmp_work_put_next(&work, &p[1], entry_of(9, false));
	put(&p[2], 0, 3, false);
	EXPECT_EQ(1, steal(p));
	EXPECT_EQ(0, get(p));
	EXPECT_EQ(2, steal(p));

	p[1].brisk = 1;
	EXPECT_FALSE(gmp_work_waits(work.shared, 3));
	EXPECT_EQ(NONE, steal(p));
	p[1].brisk = 0;
	EXPECT_TRUE(gmp_work_waits(work.shared, 3));
	EXPECT_EQ(9, steal(p));
	EXPECT_EQ(NONE, steal(p));
	EXPECT_EQ(3, p->steals);
}

static void put_with(enum gmp_priority priority, int id)
{
	struct gmp_list one = {};

	gmp_list_push(&one, &gs[id].link);
	gmp_work_put_global(&work, &one, priority);
}

TEST(high_comes_first_and_low_after_other_ps_work)
{
	struct gmp_p_shared *p = work_init(2);

	put_with(GMP_PRIORITY_LOW, 4);
	put(&p[1], 3, 1, false);
	put(p, 2, 1, false);
	gmp_work_put_next(&work, p, entry_of(1, false));
	put_with(GMP_PRIORITY_HIGH, 0);
	for (int id = 0; id <= 4; id++) {
		EXPECT_TRUE(gmp_work_waits(work.shared, 2));
		EXPECT_EQ(id < 4, gmp_better_work_waits(work.shared, 2));
		EXPECT_EQ(id, get(p));
	}
	EXPECT_FALSE(gmp_work_waits(work.shared, 2));
}

TEST(slices_age_the_lower_priorities)
{
	struct gmp_p_shared *p = work_init(1);

	put_with(GMP_PRIORITY_HIGH, 0);
	put(p, 1, 10, false);
	put_with(GMP_PRIORITY_LOW, 100);
	for (int slice = 1; slice < GMP_LOW_TURN; slice++)
		EXPECT_EQ(slice, end_slice(p));
	EXPECT_EQ(100, end_slice(p));
	EXPECT_EQ(0, get(p));
}

/* P0 shares a core with P5, a cluster with P4, and so on; with P1, nothing. */
TEST(thieves_try_the_nearest_first)
{
	struct gmp_p_shared *p = work_init(6);

	for (int i = 1; i < 6; i++) {
		for (int level = 0; level < 5 - i; level++)
			p[i].place[level] = i;
		put(&p[i], i, 1, false);
	}
	for (int i = 5; i >= 1; i--)
		EXPECT_EQ(i, steal(p));
	EXPECT_EQ(NONE, steal(p));
}

TEST(a_busy_p_adopts_the_queue_of_a_descheduled_one)
{
	struct gmp_p_shared *p = work_init(2);

	put(&p[1], 0, 2, false);
	EXPECT_EQ(NONE, end_slice(p));
	p[1].away = 1;
	EXPECT_EQ(0, end_slice(p));
	EXPECT_EQ(1, get(p));
}

TEST(two_may_always_spin)
{
	struct gmp_m_shared m[2] = {};

	work_init(2);
	EXPECT_TRUE(gmp_spin_begin(&work, &m[0]));
	EXPECT_TRUE(gmp_spin_begin(&work, &m[1]));
}

TEST(the_last_spinner_wakes_in_the_producers_place)
{
	struct gmp_m_shared m[3] = {};

	work_init(5);
	work.shared->nr_wakeable = 1;
	EXPECT_TRUE(gmp_wants_p(work.shared));
	EXPECT_TRUE(gmp_spin_begin(&work, &m[0]));
	EXPECT_TRUE(gmp_spin_begin(&work, &m[1]));
	EXPECT_FALSE(gmp_spin_begin(&work, &m[2]));

	put_global(0, 1);
	EXPECT_FALSE(gmp_wants_p(work.shared));
	EXPECT_FALSE(gmp_spin_end(&work, &m[0]));
	EXPECT_TRUE(gmp_spin_end(&work, &m[1]));
	EXPECT_EQ(0, work.shared->nr_spinning);
}

TEST_HARNESS_MAIN
