// SPDX-License-Identifier: GPL-2.0
/* Channels, against the Go specification and our own deadlines and cancellation. */
#include "calls.h"

TEST(buffer_is_first_in_first_out_with_no_runtime)
{
	struct gmp_chan *c = chan_of_long(3);
	long next = 0, expected = 0, got;

	EXPECT_EQ(gmp_chan_cap(c), 3);
	for (int lap = 0; lap < 5; lap++) {
		while (!gmp_chan_send_until(c, &next, GMP_NOWAIT))
			next++;
		EXPECT_EQ(gmp_chan_len(c), 3);
		for (int i = 0; i < 2; i++) {
			ASSERT_EQ(gmp_chan_recv(c, &got), 0);
			EXPECT_EQ(got, expected++);
		}
		EXPECT_EQ(gmp_chan_len(c), 1);
	}
	gmp_chan_free(c);
}

TEST(closed_channel_drains_then_fails)
{
	struct gmp_chan *c = chan_of_long(4);
	long v = 7;

	ASSERT_EQ(gmp_chan_send(c, &v), 0);
	ASSERT_EQ(gmp_chan_send(c, &v), 0);
	EXPECT_EQ(gmp_chan_close(c), 0);
	EXPECT_EQ(gmp_chan_close(c), -EPIPE);
	EXPECT_EQ(gmp_chan_send(c, &v), -EPIPE);
	EXPECT_EQ(gmp_chan_len(c), 2);
	EXPECT_EQ(gmp_chan_recv(c, NULL), 0);
	v = 0;
	EXPECT_EQ(gmp_chan_recv(c, &v), 0);
	EXPECT_EQ(gmp_chan_recv(c, &v), -EPIPE);
	EXPECT_EQ(gmp_chan_recv_until(c, &v, GMP_NOWAIT), -EPIPE);
	EXPECT_EQ(v, 7);
	gmp_chan_free(c);
}

TEST(bad_arguments)
{
	struct gmp_chan *c = chan_of_long(1);
	long v = 0;

	EXPECT_EQ(gmp_chan_new(2, SIZE_MAX / 2 + 1), NULL);
	EXPECT_EQ(gmp_chan_new(1, SIZE_MAX - 8), NULL);
	EXPECT_EQ(gmp_chan_new(0, SIZE_MAX), NULL);
	EXPECT_EQ(gmp_chan_send(NULL, &v), -EINVAL);
	EXPECT_EQ(gmp_chan_recv(NULL, &v), -EINVAL);
	EXPECT_EQ(gmp_chan_close(NULL), -EINVAL);
	EXPECT_EQ(gmp_chan_send(c, NULL), -EINVAL);
	EXPECT_EQ(gmp_chan_len(c) + gmp_chan_len(NULL) + gmp_chan_cap(NULL), 0);
	gmp_chan_free(NULL);
	gmp_chan_free(c);
}

static unsigned char pattern[5000];

static int send_pattern(struct call *call)
{
	for (int i = 0; i < 8; i++)
		must(!gmp_chan_send(call->object, pattern + i));
	return 0;
}

TEST_F(running, elements_of_any_size_and_alignment)
{
	static const size_t sizes[] = { 0, 1, 3, 4, 8, 12, 4097 };
	unsigned char got[sizeof(pattern)];
	uint64_t seed = t_seed();

	t_rand_fill(&seed, pattern, sizeof(pattern));
	for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		size_t size = sizes[i / 2];
		struct call call = { send_pattern, .object = gmp_chan_new(size, i % 2 * 3) };

		call_block(&call, GOROUTINE);
		for (int n = 0; n < 8; n++) {
			memset(got, 0x5a, sizeof(got));
			ASSERT_EQ(gmp_chan_recv(call.object, got + 1), 0);
			EXPECT_EQ(memcmp(got + 1, pattern + n, size), 0);
			EXPECT_EQ(got[size + 1], 0x5a);
		}
		call_finish(&call);
		gmp_chan_free(call.object);
	}
}

TEST_F(waiter, receivers_are_served_in_order)
{
	for (size_t cap = 0; cap < 2; cap++) {
		struct gmp_chan *c = chan_of_long(cap);
		struct call calls[3];

		for (int i = 0; i < 3; i++) {
			calls[i] = (struct call){ do_recv, .object = c };
			call_block(&calls[i], variant->who);
		}
		for (long i = 1; i <= 3; i++)
			EXPECT_EQ(gmp_chan_send_until(c, &i, GMP_NOWAIT), 0);
		EXPECT_EQ(gmp_chan_len(c), 0);
		for (int i = 0; i < 3; i++) {
			EXPECT_EQ(call_finish(&calls[i]), 0);
			EXPECT_EQ(calls[i].value, i + 1);
		}
		gmp_chan_free(c);
	}
}

TEST_F(waiter, senders_are_served_in_order_behind_the_buffer)
{
	for (long cap = 0; cap <= 2; cap += 2) {
		struct gmp_chan *c = chan_of_long(cap);
		struct call calls[3];
		long got;

		for (long i = 0; i < cap; i++)
			ASSERT_EQ(gmp_chan_send(c, &i), 0);
		for (int i = 0; i < 3; i++) {
			calls[i] = (struct call){ do_send, .object = c, .value = cap + i };
			call_block(&calls[i], variant->who);
		}
		for (long i = 0; i < cap + 3; i++) {
			ASSERT_EQ(gmp_chan_recv_until(c, &got, GMP_NOWAIT), 0);
			EXPECT_EQ(got, i);
			/* The kth receive completes the (k + cap)th send, and no later one. */
			if (i < 3)
				EXPECT_EQ(call_finish(&calls[i]), 0);
			if (i < 2)
				EXPECT_FALSE(atomic_load(&calls[i + 1].returned));
		}
		gmp_chan_free(c);
	}
}

TEST_F(waiter, close_fails_those_waiting)
{
	struct gmp_chan *empty = chan_of_long(1), *full = chan_of_long(1);
	struct call calls[4];
	long v = 1;

	ASSERT_EQ(gmp_chan_send(full, &v), 0);
	for (int i = 0; i < 4; i++) {
		calls[i] = (struct call){ i % 2 ? do_send : do_recv, .object = i % 2 ? full : empty,
					  .value = 9 };
		call_block(&calls[i], variant->who);
	}
	EXPECT_EQ(gmp_chan_close(empty), 0);
	EXPECT_EQ(gmp_chan_close(full), 0);
	for (int i = 0; i < 4; i++) {
		EXPECT_EQ(call_finish(&calls[i]), -EPIPE);
		EXPECT_EQ(calls[i].value, 9);
	}
	EXPECT_EQ(gmp_chan_recv(full, &v), 0);
	EXPECT_EQ(v, 1);
	EXPECT_EQ(gmp_chan_recv(full, &v), -EPIPE);
	gmp_chan_free(empty);
	gmp_chan_free(full);
}

TEST_F(waiter, deadline_is_never_early_and_leaves_nothing_behind)
{
	struct gmp_chan *c = chan_of_long(0);
	long v = 0;

	for (int i = 0; i < 6; i++) {
		int64_t deadlines[] = { t_now() + 3 * T_MSEC, t_now() - 1, INT64_MIN };
		struct call call = { i % 2 ? do_send : do_recv, .object = c,
				     .deadline = deadlines[i / 2] };

		EXPECT_EQ(call_run(&call, variant->who), -ETIMEDOUT);
		EXPECT_GE(t_now(), call.deadline);
		EXPECT_EQ(gmp_chan_send_until(c, &v, GMP_NOWAIT), -ETIMEDOUT);
		EXPECT_EQ(gmp_chan_recv_until(c, &v, GMP_NOWAIT), -ETIMEDOUT);
	}
	gmp_chan_free(c);
}

TEST_F(running, cancellation_ends_waits_but_not_calls_that_need_none)
{
	struct gmp_scope *scope = gmp_scope_new();
	struct gmp_chan *none = chan_of_long(0), *one = chan_of_long(1);
	struct call recv = { do_recv, .object = one, .scope = scope };
	struct call send = { do_send, .object = none, .scope = scope };
	struct call room = { do_send, .object = one, .scope = scope };
	struct call full = room;

	call_block(&recv, GOROUTINE);
	call_block(&send, LOCKED_GOROUTINE);
	ASSERT_EQ(gmp_scope_cancel(scope), 0);
	EXPECT_EQ(call_finish(&recv), -ECANCELED);
	EXPECT_EQ(call_finish(&send), -ECANCELED);
	EXPECT_EQ(gmp_chan_recv_until(none, NULL, GMP_NOWAIT), -ETIMEDOUT);
	EXPECT_EQ(call_run(&room, GOROUTINE), 0);
	EXPECT_EQ(call_run(&full, GOROUTINE), -ECANCELED);
	EXPECT_EQ(gmp_chan_len(one), 1);
	gmp_scope_free(scope);
	gmp_chan_free(none);
	gmp_chan_free(one);
}

TEST_F(running, channel_with_a_waiter_is_not_freed)
{
	struct call call = { do_recv, .object = chan_of_long(0) };
	long v = 5;

	call_block(&call, GOROUTINE);
	gmp_chan_free(call.object);
	EXPECT_EQ(gmp_chan_send(call.object, &v), 0);
	EXPECT_EQ(call_finish(&call), 0);
	EXPECT_EQ(call.value, 5);
	gmp_chan_free(call.object);
}

#define PEERS 4

struct traffic {
	struct gmp_chan *chan;
	int items;
	atomic_int *seen;
};

static int produce(struct call *call)
{
	struct traffic *t = call->object;
	uint64_t seed = t_seed() + call->value;

	for (long v = call->value * t->items; v < (call->value + 1) * t->items; dawdle(&seed)) {
		int err = gmp_chan_send_until(t->chan, &v, racy_deadline(&seed));

		must(!err || err == -ETIMEDOUT);
		v += !err;
	}
	return 0;
}

static int consume(struct call *call)
{
	struct traffic *t = call->object;
	uint64_t seed = ~t_seed() + call->value;
	long after[PEERS] = {}, v;
	int err;

	while ((err = gmp_chan_recv_until(t->chan, &v, racy_deadline(&seed))) != -EPIPE) {
		must(!err || err == -ETIMEDOUT);
		if (!err) {
			must(v >= after[v / t->items]); /* each sender's values stay in order */
			after[v / t->items] = v + 1;
			t->seen[v]++;
		}
		dawdle(&seed);
	}
	return 0;
}

TEST_F(running, deadlines_racing_delivery_lose_and_double_nothing)
{
	static const size_t capacities[] = { 0, 1, 16 };

	for (size_t i = 0; i < ARRAY_SIZE(capacities); i++) {
		struct traffic t = { chan_of_long(capacities[i]), rounds(200), NULL };
		struct crowd consumers;

		t.seen = calloc(t.items, PEERS * sizeof(*t.seen));
		crowd_start(&consumers, PEERS, consume, &t);
		crowd_run(PEERS, produce, &t);
		EXPECT_EQ(gmp_chan_close(t.chan), 0);
		crowd_finish(&consumers);
		for (int v = 0; v < PEERS * t.items; v++)
			must(t.seen[v] == 1);
		free(t.seen);
		gmp_chan_free(t.chan);
	}
}

/* Each returns how many it moved before it failed. */
static int send_until_error(struct call *call)
{
	while (!gmp_chan_send(call->object, &call->value))
		call->value++;
	return (int)call->value;
}

static int recv_until_error(struct call *call)
{
	for (long v; !gmp_chan_recv(call->object, &v); call->value++)
		must(v == call->value);
	return (int)call->value;
}

TEST_F(running, cancel_or_close_racing_delivery_loses_and_doubles_nothing)
{
	uint64_t seed = t_seed();

	for (int i = 0; i < rounds(60); i++) {
		struct gmp_chan *c = chan_of_long(i % 3);
		struct gmp_scope *scope = gmp_scope_new();
		struct call send = { send_until_error, .object = c, .scope = scope };
		struct call recv = { recv_until_error, .object = c, .scope = scope };
		long sent;

		call_start(&send, i % 5 ? GOROUTINE : LOCKED_GOROUTINE);
		call_start(&recv, i % 7 ? GOROUTINE : LOCKED_GOROUTINE);
		t_sleep(t_rand_below(&seed, 300 * T_USEC));
		EXPECT_EQ(i % 2 ? gmp_chan_close(c) : gmp_scope_cancel(scope), 0);
		sent = call_finish(&send) - call_finish(&recv);
		EXPECT_EQ(sent, (long)gmp_chan_len(c));
		gmp_scope_free(scope);
		gmp_chan_free(c);
	}
}

TEST_HARNESS_MAIN
