// SPDX-License-Identifier: MIT
/* Three faults to practise gmpctl on; docs/diagnosing.md finds each. Runs until it is killed. */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <gmpuser.h>

#define MS	1000000L
#define SHARDS	4
#define CLIENTS 24

/* Keeps these small functions in backtraces. */
#define FRAME __attribute__((noinline))

static struct gmp_chan *chan_new(size_t capacity)
{
	struct gmp_chan *chan = gmp_chan_new(sizeof(long), capacity);

	if (!chan)
		errx(1, "out of memory");
	return chan;
}

static void start(const char *name, void *(*fn)(void *), void *arg)
{
	const struct gmp_attr attr = { .name = name };

	if (gmp_spawn(NULL, fn, arg, &attr))
		errx(1, "cannot start %s", name);
}

static FRAME void compute(long n)
{
	for (volatile long i = 0; i < n; i++)
		;
}

static void *shard(void *requests)
{
	long key;

	while (!gmp_chan_recv(requests, &key))
		compute(200000);
	return NULL;
}

/* Keys go to shards by their lowest bits, and nearly all are multiples of 8. */
static void unbalanced(void *unused)
{
	struct gmp_chan *shards[SHARDS];
	char name[16];

	for (int i = 0; i < SHARDS; i++) {
		shards[i] = chan_new(64);
		snprintf(name, sizeof(name), "shard %d", i);
		start(name, shard, shards[i]);
	}
	gmp_set_name("router");
	for (long i = 0;; i++) {
		long key = i % 25 ? 8 * i : i;

		gmp_chan_send(shards[key % SHARDS], &key);
	}
}

/* As a library might, which knows nothing of goroutines. */
static FRAME void back_off(void)
{
	if (usleep(50000))
		warn("usleep");
}

static void *client(void *unused)
{
	for (;;) {
		compute(20000);
		back_off();
	}
	return NULL;
}

static void blocking(void *unused)
{
	for (int i = 0; i < CLIENTS; i++)
		start("client", client, NULL);
}

static void look_up(void *reply)
{
	long answer = 42;

	gmp_sleep(random() % 10 ? MS : 200 * MS);
	gmp_chan_send(reply, &answer);
	gmp_chan_free(reply);
}

/* Whoever answers late finds nobody listening. */
static FRAME void handle_request(void)
{
	struct gmp_chan *reply = chan_new(0);
	long answer;

	if (!gmp_go(look_up, reply))
		gmp_chan_recv_until(reply, &answer, gmp_now() + 50 * MS);
}

static void leak(void *unused)
{
	gmp_set_name("server");
	for (;;)
		handle_request();
}

int main(int argc, char **argv)
{
	const char *fault = argc == 2 ? argv[1] : "";

	if (!strcmp(fault, "unbalanced"))
		return !!gmp_run(unbalanced, NULL, NULL);
	if (!strcmp(fault, "blocking"))
		return !!gmp_run(blocking, NULL, NULL);
	if (!strcmp(fault, "leak"))
		return !!gmp_run(leak, NULL, NULL);
	errx(2, "usage: troubled unbalanced|blocking|leak");
}
