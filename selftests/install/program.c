// SPDX-License-Identifier: GPL-2.0
/* A user's program, in both C and C++: it sees only what was installed. */
#include <gmpuser.h>
#include <gmpuser/pstate.h>
#include <gmpuser/ring.h>

static struct gmp_chan *numbers;

static void count(void *unused)
{
	for (int i = 1; i <= 100; i++)
		gmp_chan_send(numbers, &i);
	gmp_chan_close(numbers);
}

static void add_up(void *unused)
{
	int sum = 0, n;

	gmp_go(count, NULL);
	while (!gmp_chan_recv(numbers, &n))
		sum += n;
	printf("%d %s\n", sum, gmp_backend());
}

int main(void)
{
	numbers = gmp_chan_new(sizeof(int), 0);
	return !numbers || gmp_run(add_up, NULL, NULL);
}
