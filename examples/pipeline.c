// SPDX-License-Identifier: MIT
/*
 * A pipeline: one goroutine counts, four sift out the primes, and the last takes
 * them for as long as it was asked to, with a ticker to report progress. It then
 * cancels the others, wherever they are waiting.
 *
 *	pipeline [MILLISECONDS]
 */
#include <gmpuser.h>
#include <stdlib.h>
#include <string.h>

#define MS	1000000LL
#define SIFTERS 4

static struct gmp_chan *numbers, *primes;

static void check(int err, const char *what)
{
	if (err < 0) {
		fprintf(stderr, "pipeline: %s: %s\n", what, strerror(-err));
		exit(1);
	}
}

static bool is_prime(long n)
{
	for (long d = 2; d * d <= n; d++)
		if (n % d == 0)
			return false;
	return true;
}

static void *count(void *unused)
{
	for (long n = 2; !gmp_cancelled() && !gmp_chan_send(numbers, &n); n++)
		;
	return NULL;
}

static void *sift(void *unused)
{
	for (long n; !gmp_chan_recv(numbers, &n);)
		if (is_prime(n) && gmp_chan_send(primes, &n))
			break;
	return NULL;
}

static void collect(struct gmp_timer *ticker, int64_t deadline)
{
	long prime = 0, found = 0;
	struct gmp_case cases[] = {
		gmp_case_recv(primes, &prime),
		gmp_case_recv(gmp_timer_chan(ticker), NULL),
	};

	/* A deadline bounds only the waiting, and there may always be a prime ready. */
	while (gmp_now() < deadline) {
		int chosen = gmp_select(cases, 2, deadline);

		if (chosen == 0)
			found++;
		else if (chosen == 1)
			printf("%ld so far, the latest %ld\n", found, prime);
	}
	printf("%ld primes\n", found);
}

static void start(void *duration)
{
	struct gmp_attr stages = { .scope = gmp_scope_new() };
	struct gmp_timer *ticker = gmp_timer_new();

	check(numbers && primes && stages.scope && ticker ? 0 : -ENOMEM, "setting up");
	check(gmp_spawn(NULL, count, NULL, &stages), "gmp_spawn");
	for (int i = 0; i < SIFTERS; i++)
		check(gmp_spawn(NULL, sift, NULL, &stages), "gmp_spawn");
	check(gmp_timer_set(ticker, gmp_now() + 250 * MS, 250 * MS), "gmp_timer_set");

	collect(ticker, gmp_now() + *(int64_t *)duration);

	gmp_scope_cancel(stages.scope);
	gmp_scope_free(stages.scope);
	gmp_timer_free(ticker);
}

int main(int argc, char **argv)
{
	char *end = "";
	long ms = argc > 1 ? strtol(argv[1], &end, 10) : 1000;
	int64_t duration;

	if (argc > 2 || *end || ms < 1 || ms > INT32_MAX) {
		fputs("usage: pipeline [MILLISECONDS]\n", stderr);
		return 2;
	}
	duration = ms * MS;
	numbers = gmp_chan_new(sizeof(long), 128);
	primes = gmp_chan_new(sizeof(long), 128);
	check(gmp_run(start, &duration, NULL), "gmp_run");
	gmp_chan_free(numbers);
	gmp_chan_free(primes);
	return 0;
}
