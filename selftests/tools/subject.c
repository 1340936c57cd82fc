// SPDX-License-Identifier: GPL-2.0
/* A program for debuggers and sanitizers to look at: correct, or with the bug that is named. */
#include <gmpuser.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define noinline __attribute__((__noinline__))

#define WORKERS	   40
#define BYSTANDERS 997

static const char *bug;
static struct gmp_mutex locks[3];
static struct gmp_wg holding, workers;
static long total;

static bool planted(const char *name)
{
	return !strcmp(bug, name);
}

static noinline void touch_item(volatile char *item)
{
	if (planted("race"))
		total++;
	gmp_mutex_lock(&locks[0]);
	total += item[planted("overrun") ? 8 : 0];
	gmp_mutex_unlock(&locks[0]);
}

static void worker(void *items)
{
	char *item, scratch[256];

	while (!gmp_chan_recv(items, &item)) {
		memset(scratch, 0, sizeof(scratch));
		gmp_sleep(1000);
		errno = 0;
		usleep(1);
		touch_item(item);
		free(item);
	}
	gmp_wg_done(&workers);
}

static void work(void *unused)
{
	struct gmp_chan *items = gmp_chan_new(sizeof(char *), 4);

	gmp_wg_add(&workers, WORKERS);
	for (int i = 0; i < WORKERS; i++)
		gmp_go(worker, items);
	for (int i = 0; i < 5 * WORKERS; i++) {
		char *item = malloc(8);

		*item = 1;
		gmp_chan_send(items, &item);
	}
	gmp_chan_close(items);
	gmp_wg_wait(&workers);
	gmp_chan_free(items);
	printf("total %ld\n", total);
}

static noinline void take_second_fork(long seat)
{
	gmp_mutex_lock(&locks[(seat + 1) % 3]);
	abort();
}

static void *philosopher(void *seat)
{
	gmp_mutex_lock(&locks[(long)seat]);
	gmp_wg_done(&holding);
	gmp_wg_wait(&holding);
	take_second_fork((long)seat);
	return NULL;
}

/* Its memory is reachable only from its own stack, which is no leak. */
static void bystander(void *unused)
{
	void *volatile memory = malloc(16);

	gmp_sleep_until(GMP_FOREVER);
	free(memory);
}

static void count_waiting(const struct gmp_info *info, void *count)
{
	*(int *)count += !strcmp(info->state, "mutex") || !strcmp(info->state, "sleep");
}

/* Three goroutines deadlock among a thousand; then the program aborts, or exits. */
static void deadlock(void *unused)
{
	int waiting = 0;

	gmp_wg_add(&holding, 3);
	for (long seat = 0; seat < 3; seat++)
		gmp_spawn(NULL, philosopher, (void *)seat,
			  &(struct gmp_attr){ .name = "diner\033" });
	for (int i = 0; i < BYSTANDERS; i++)
		gmp_go(bystander, NULL);
	while (waiting < BYSTANDERS + 3) {
		gmp_sleep(1000000);
		waiting = 0;
		gmp_each(count_waiting, &waiting);
	}
	if (planted("exit"))
		exit(0);
	abort();
}

int main(int argc, char **argv)
{
	/* On a second thread, a goroutine could count as waiting while still switching out. */
	static const struct gmp_opts one_thread = { .max_threads = 1 };

	bug = argc > 1 ? argv[1] : "";
	if (planted("deadlock") || planted("exit"))
		return !!gmp_run(deadlock, NULL, &one_thread);
	return !!gmp_run(work, NULL, NULL);
}
