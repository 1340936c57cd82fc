// SPDX-License-Identifier: GPL-2.0
/* Select on channels, against the Go specification. */
#include "calls.h"

/* The object is the cases, and the value their number. */
static int do_select(struct call *call)
{
	return gmp_select(call->object, call->value, call->deadline);
}

TEST(one_ready_case_runs_and_else_the_default)
{
	struct gmp_chan *a = chan_of_long(1), *b = chan_of_long(1);
	long in = 4, out = 0;
	struct gmp_case cases[] = {
		gmp_case_recv(NULL, &out), gmp_case_send(NULL, &in), { 0 },
		gmp_case_fd(-1, POLLIN),   gmp_case_recv(a, &out),   gmp_case_send(b, &in),
	};

	EXPECT_EQ(gmp_select(cases, 6, GMP_NOWAIT), 5);
	EXPECT_EQ(cases[5].result, 0);
	EXPECT_EQ(gmp_select(cases, 6, GMP_NOWAIT), -ETIMEDOUT);
	EXPECT_EQ(gmp_chan_len(b), 1);
	EXPECT_EQ(gmp_chan_send(a, &in), 0);
	EXPECT_EQ(gmp_select(cases, 6, GMP_NOWAIT), 4);
	EXPECT_EQ(out, 4);
	EXPECT_EQ(gmp_select(NULL, 0, GMP_NOWAIT), -ETIMEDOUT);

	gmp_chan_close(b);
	EXPECT_EQ(gmp_select(cases, 6, GMP_FOREVER), 5);
	EXPECT_EQ(cases[5].result, -EPIPE);
	gmp_chan_close(a);
	EXPECT_EQ(gmp_select(cases, 5, GMP_FOREVER), 4);
	EXPECT_EQ(cases[4].result, -EPIPE);
	gmp_chan_free(a);
	gmp_chan_free(b);
}

TEST(one_bad_case_fails_the_call_and_moves_nothing)
{
	struct gmp_chan *c = chan_of_long(1);
	long v = 0;
	struct gmp_case bad[] = {
		{ .kind = 99 }, gmp_case_send(c, NULL), gmp_case_fd(0, 0), gmp_case_fd(0, 1U << 20)
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		struct gmp_case cases[] = { gmp_case_send(c, &v), bad[i] };

		EXPECT_EQ(gmp_select(cases, 2, GMP_FOREVER), -EINVAL);
	}
	EXPECT_EQ(gmp_select(NULL, 1, GMP_FOREVER), -EINVAL);
	EXPECT_EQ(gmp_select(bad, GMP_SELECT_MAX + 1, GMP_FOREVER), -E2BIG);
	EXPECT_EQ(gmp_chan_len(c), 0);
	gmp_chan_free(c);
}

/* The ready cases are unevenly spaced, so starting at a random one and going on would not do. */
TEST(choice_is_uniform_and_independent_of_the_last)
{
	static const int rank[12] = { [0] = 1, [1] = 2, [7] = 3 };
	struct gmp_chan *closed = chan_of_long(0), *quiet = chan_of_long(0);
	struct gmp_case cases[12];

	gmp_chan_close(closed);
	for (int i = 0; i < 12; i++) {
		struct gmp_chan *chan = rank[i] ? closed : quiet;

		cases[i] = gmp_case_recv(chan, NULL);
	}
	for (size_t n = 8; n <= 12; n += 4) {
		int pairs[9] = {}, last = 0;

		for (int i = 0; i < 18000; i++) {
			int chosen = gmp_select(cases, n, GMP_FOREVER);

			must(chosen >= 0 && rank[chosen]);
			pairs[last * 3 + rank[chosen] - 1]++;
			last = rank[chosen] - 1;
		}
		/* 2,000 each, give or take eight standard deviations. */
		for (int i = 0; i < 9; i++)
			EXPECT_LT(abs(pairs[i] - 2000), 420);
	}
	gmp_chan_free(closed);
	gmp_chan_free(quiet);
}

TEST_F(waiter, first_to_arrive_wins_and_the_other_cases_are_withdrawn)
{
	for (int how = 0; how < 4; how++) {
		struct gmp_chan *a = chan_of_long(0), *b = chan_of_long(0);
		long mine = 1, theirs = 2, got = 0;
		struct gmp_case cases[] = { gmp_case_recv(a, &got), gmp_case_send(b, &theirs) };
		struct call call = { do_select, .object = cases, .value = 2 };
		int wins = how % 2;

		call_block(&call, variant->who);
		if (how >= 2)
			must(!gmp_chan_close(wins ? b : a));
		else
			must(!(wins ? gmp_chan_recv(b, &got) : gmp_chan_send(a, &mine)));
		EXPECT_EQ(wins ? gmp_chan_send_until(a, &mine, GMP_NOWAIT) :
				 gmp_chan_recv_until(b, &got, GMP_NOWAIT),
			  -ETIMEDOUT);
		EXPECT_EQ(call_finish(&call), wins);
		EXPECT_EQ(cases[wins].result, how >= 2 ? -EPIPE : 0);
		EXPECT_EQ(got, how >= 2 ? 0 : wins + 1);
		gmp_chan_free(a);
		gmp_chan_free(b);
	}
}

TEST_F(waiter, same_channel_twice_never_meets_itself)
{
	struct gmp_chan *c = chan_of_long(0);
	long in = 3, out[2] = {};
	struct gmp_case cases[] = { gmp_case_recv(c, &out[0]), gmp_case_recv(c, &out[1]),
				    gmp_case_send(c, &in) };
	struct call alone = { do_select, .object = cases, .value = 3,
			      .deadline = t_now() + T_MSEC };
	struct call call = { do_select, .object = cases, .value = 3 };
	int chosen;

	EXPECT_EQ(call_run(&alone, variant->who), -ETIMEDOUT);
	EXPECT_GE(t_now(), alone.deadline);
	call_block(&call, variant->who);
	EXPECT_EQ(gmp_chan_send(c, &in), 0);
	EXPECT_EQ(gmp_chan_send_until(c, &in, GMP_NOWAIT), -ETIMEDOUT);
	chosen = call_finish(&call);
	must(chosen == 0 || chosen == 1);
	EXPECT_EQ(out[chosen], 3);
	EXPECT_EQ(out[!chosen], 0);
	gmp_chan_free(c);
}

TEST_F(running, cancellation_ends_a_select_even_an_empty_one)
{
	struct gmp_scope *scope = gmp_scope_new();
	struct gmp_case one = gmp_case_recv(chan_of_long(0), NULL);
	struct call some = { do_select, .object = &one, .value = 1, .scope = scope };
	struct call none = { do_select, .scope = scope }, late = some;

	call_block(&some, GOROUTINE);
	call_block(&none, GOROUTINE);
	gmp_scope_cancel(scope);
	EXPECT_EQ(call_finish(&some), -ECANCELED);
	EXPECT_EQ(call_finish(&none), -ECANCELED);
	EXPECT_EQ(call_run(&late, GOROUTINE), -ECANCELED);
	gmp_scope_free(scope);
	gmp_chan_free(one.chan);
}

TEST_F(running, as_many_cases_as_the_limit)
{
	static struct gmp_case cases[GMP_SELECT_MAX];
	struct call call = { do_select, .object = cases, .value = GMP_SELECT_MAX };
	long in = 8, out = 0;

	for (int i = 0; i < GMP_SELECT_MAX; i++) {
		struct gmp_chan *chan = i < 1000 ? chan_of_long(0) : cases[i % 999].chan;

		cases[i] = gmp_case_recv(chan, &out);
	}
	call_block(&call, GOROUTINE);
	EXPECT_EQ(gmp_chan_send(cases[999].chan, &in), 0);
	EXPECT_EQ(call_finish(&call), 999);
	EXPECT_EQ(out, 8);
	for (int i = 0; i < 1000; i++)
		gmp_chan_free(cases[i].chan);
}

static atomic_bool enough;

/* The value moves from one channel to the other, and is in both for a moment, never in neither. */
static int leapfrog(struct call *call)
{
	struct gmp_case *cases = call->object;

	for (int at = 0; !enough; at = !at) {
		must(!gmp_chan_send(cases[!at].chan, NULL));
		if (gmp_chan_recv_until(cases[at].chan, NULL, GMP_NOWAIT))
			break;
	}
	return 0;
}

TEST_F(running, default_is_not_taken_while_cases_take_turns_at_being_ready)
{
	for (int i = 0; i < rounds(200); i++) {
		struct gmp_case cases[] = { gmp_case_recv(gmp_chan_new(0, 2), NULL),
					    gmp_case_recv(gmp_chan_new(0, 2), NULL) };
		struct call call = { leapfrog, .object = cases };

		enough = false;
		must(!gmp_chan_send(cases[0].chan, NULL));
		call_start(&call, GOROUTINE);
		while (!call.tid)
			gmp_yield();
		EXPECT_GE(gmp_select(cases, 2, GMP_NOWAIT), 0);
		enough = true;
		call_finish(&call);
		gmp_chan_free(cases[0].chan);
		gmp_chan_free(cases[1].chan);
	}
}

#define TRADERS	 8
#define CHANNELS 5

struct market {
	struct gmp_chan *chan[CHANNELS], *done;
	struct gmp_wg selling;
	int items;
	atomic_int *seen;
};

/* Sends its own values and receives anyone's, on a random set of channels each time. */
static int trade(struct call *call)
{
	struct market *m = call->object;
	long next = call->value * m->items, end = next + m->items, got;
	uint64_t seed = t_seed() + call->value;

	for (;; dawdle(&seed)) {
		struct gmp_case cases[12] = { gmp_case_recv(m->done, NULL) };
		int n = 1, chosen;

		while (n <= CHANNELS) {
			cases[n] = gmp_case_recv(m->chan[n - 1], &got);
			n++;
		}
		for (int i = next < end ? 1 + t_rand_below(&seed, 5) : 0; i; i--)
			cases[n++] = gmp_case_send(m->chan[t_rand_below(&seed, CHANNELS)], &next);
		chosen = gmp_select(cases, n, racy_deadline(&seed));
		if (!chosen)
			return 0;
		must(chosen == -ETIMEDOUT || (chosen > 0 && !cases[chosen].result));
		if (chosen > CHANNELS) {
			next++;
		} else if (chosen > 0) {
			must(!m->seen[got]++);
			must(!gmp_wg_done(&m->selling));
		}
	}
}

TEST_F(running, selects_meeting_selects_lose_and_double_nothing)
{
	struct market m = { .done = chan_of_long(0), .items = rounds(200) };
	struct crowd traders;

	m.seen = calloc(m.items, TRADERS * sizeof(*m.seen));
	for (int i = 0; i < CHANNELS; i++)
		m.chan[i] = chan_of_long(i < 3 ? 0 : i - 2);
	gmp_wg_add(&m.selling, TRADERS * m.items);
	crowd_start(&traders, TRADERS, trade, &m);
	must(!gmp_wg_wait_until(&m.selling, t_deadline()));
	gmp_chan_close(m.done);
	crowd_finish(&traders);
	for (int i = 0; i < CHANNELS; i++) {
		EXPECT_EQ(gmp_chan_len(m.chan[i]), 0);
		gmp_chan_free(m.chan[i]);
	}
	gmp_chan_free(m.done);
	free(m.seen);
}

TEST_HARNESS_MAIN
