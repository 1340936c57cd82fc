// SPDX-License-Identifier: GPL-2.0
/*
 * The state graphs and their guard, as a program compiles them and as the kernel
 * does. The legal edges are spelled out here by name, apart from the tables.
 */
#include <pthread.h>
#include <sys/ioctl.h>

#include <kselftest_harness.h>

#include "modules/probe.h"
#include "testlib.h"

#define MODULE	    "gmp_test_graph"
#define MAX_RACERS  64
#define RACE_ROUNDS 100000

struct drawing {
	const char *names[GMP_G_NR_STATES + 2]; /* the last ones are no state */
	const char *edges;
};

static const struct drawing p_drawing = {
	{ [GMP_P_DEAD] = "dead",
	  [GMP_P_IDLE] = "idle",
	  [GMP_P_RUNNING] = "running",
	  [GMP_P_SYSCALL] = "syscall",
	  [GMP_P_STOPPED] = "stopped" },
	" dead>idle idle>dead idle>running running>idle running>syscall syscall>running"
	" syscall>idle idle>stopped stopped>idle ",
};

static const struct drawing g_drawing = {
	{ [GMP_G_IDLE] = "idle",
	  [GMP_G_RUNNABLE] = "runnable",
	  [GMP_G_RUNNING] = "running",
	  [GMP_G_WAITING] = "waiting",
	  [GMP_G_SYSCALL] = "syscall",
	  [GMP_G_DEAD] = "dead" },
	" idle>runnable runnable>running running>runnable running>dead dead>idle running>waiting"
	" waiting>runnable running>syscall syscall>running syscall>runnable ",
};

FIXTURE(guard)
{
	int fd; /* -1 in user space */
};

FIXTURE_VARIANT(guard)
{
	bool in_kernel;
};

FIXTURE_VARIANT_ADD(guard, user){ .in_kernel = false };
FIXTURE_VARIANT_ADD(guard, kernel){ .in_kernel = true };

FIXTURE_SETUP(guard)
{
	self->fd = -1;
	if (variant->in_kernel) {
		self->fd = probe_open(MODULE);
		ASSERT_GE(self->fd, 0);
	}
}

FIXTURE_TEARDOWN(guard)
{
	if (variant->in_kernel)
		EXPECT_EQ(0, probe_close(MODULE, self->fd));
}

/* Tries @move both ways, on a word that holds @word. */
static void expect_move(struct __test_metadata *_metadata, int fd, struct probe_move move,
			__u32 word, int result)
{
	for (move.how = GMP_MOVE_CONTENDED; move.how <= GMP_MOVE_OWNED; move.how++) {
		move.word = word;
		move.refused = 7;
		if (fd < 0)
			probe_move(&move);
		else
			ASSERT_EQ(0, ioctl(fd, PROBE_MOVE, &move));
		ASSERT_EQ(result, move.result)
		TH_LOG("%#x -> %#x on %#x", move.from, move.to, word);
		ASSERT_EQ(result ? word : move.to, move.word);
		ASSERT_EQ(7U + (result == -EINVAL), move.refused);
	}
}

static void expect_edge(struct __test_metadata *_metadata, int fd, struct probe_move move,
			bool legal)
{
	expect_move(_metadata, fd, move, move.from, legal ? 0 : -EINVAL);
	expect_move(_metadata, fd, move, move.from ^ 1, legal ? -EAGAIN : -EINVAL);

	/* Owners have no say in the edge, but the word must name the right one. */
	move.from = GMP_OWNED(move.from, 9999);
	move.to = GMP_OWNED(move.to, 3);
	expect_move(_metadata, fd, move, move.from, legal ? 0 : -EINVAL);
	expect_move(_metadata, fd, move, GMP_OWNED(GMP_STATE(move.from), 3),
		    legal ? -EAGAIN : -EINVAL);
}

/* Returns how many edges were legal. */
static int expect_drawing(struct __test_metadata *_metadata, int fd, enum probe_graph graph,
			  const struct drawing *d)
{
	struct probe_move move = { .graph = graph };
	int nr_legal = 0;

	for (move.from = 0; move.from < ARRAY_SIZE(d->names); move.from++) {
		for (move.to = 0; move.to < ARRAY_SIZE(d->names); move.to++) {
			char edge[32];

			snprintf(edge, sizeof(edge), " %s>%s ", d->names[move.from] ?: "?",
				 d->names[move.to] ?: "?");
			nr_legal += !!strstr(d->edges, edge);
			expect_edge(_metadata, fd, move, strstr(d->edges, edge));
		}
	}
	return nr_legal;
}

TEST_F(guard, every_pair_of_p_states)
{
	EXPECT_EQ(9, expect_drawing(_metadata, self->fd, PROBE_P_GRAPH, &p_drawing));
}

TEST_F(guard, every_pair_of_g_states)
{
	EXPECT_EQ(10, expect_drawing(_metadata, self->fd, PROBE_G_GRAPH, &g_drawing));
}

TEST_F(guard, every_pair_of_rungs)
{
	static const int heights[] = { 0, 1, 2, 9, 20 };

	for (size_t i = 0; i < ARRAY_SIZE(heights); i++) {
		int n = heights[i];

		for (int from = 0; from < n + 2; from++) {
			for (int to = 0; to < n + 2; to++) {
				struct probe_move move = {
					.graph = PROBE_LADDER, .nr_rungs = n, .from = from, .to = to
				};

				expect_edge(_metadata, self->fd, move,
					    from < n && to < n && abs(from - to) <= 1);
			}
		}
	}
}

static struct race user_race;
static pthread_barrier_t start;

struct racer {
	pthread_t thread;
	int fd, cpu, err;
	struct probe_race arg;
};

static int run_rounds(int fd, struct probe_race *arg)
{
	if (fd >= 0)
		return ioctl(fd, PROBE_RACE, arg);
	for (__u32 i = 0; i < arg->rounds; i++)
		race_round(&user_race, arg->id, i, &arg->tally);
	arg->race = user_race;
	return 0;
}

static void *racer_main(void *arg)
{
	struct racer *r = arg;

	r->err = t_pin(r->cpu);
	pthread_barrier_wait(&start);
	r->err = r->err ?: run_rounds(r->fd, &r->arg);
	return NULL;
}

/* Two racers to a CPU, so that they also cut in on each other halfway through a move. */
TEST_F(guard, race_from_every_cpu)
{
	static const __u32 life[] = { GMP_G_IDLE, GMP_G_RUNNABLE, GMP_G_RUNNING, GMP_G_DEAD };
	int n = t_nr_cpus() < MAX_RACERS / 2 ? 2 * t_nr_cpus() : MAX_RACERS;
	static struct racer racers[MAX_RACERS];
	struct race_tally sum = {};
	struct probe_race end = {};

	pthread_barrier_init(&start, NULL, n);
	for (int i = 0; i < n; i++) {
		racers[i] = (struct racer){ .fd = self->fd, .cpu = i / 2 };
		racers[i].arg = (struct probe_race){ .id = i + 1, .rounds = RACE_ROUNDS };
		ASSERT_EQ(0, pthread_create(&racers[i].thread, NULL, racer_main, &racers[i]));
	}
	for (int i = 0; i < n; i++) {
		const struct race_tally *t = &racers[i].arg.tally;

		pthread_join(racers[i].thread, NULL);
		ASSERT_EQ(0, racers[i].err);
		EXPECT_EQ(0, t->wrong);
		EXPECT_EQ(RACE_ROUNDS, t->illegal);
		sum.acquired += t->acquired;
		sum.released += t->released + t->retaken;
		sum.g_moves += t->g_moves;
		sum.climbed += t->climbed;
	}
	ASSERT_EQ(0, run_rounds(self->fd, &end));

	EXPECT_EQ(GMP_P_IDLE, end.race.p);
	EXPECT_GT(sum.acquired, 0);
	EXPECT_EQ(sum.acquired, sum.released);
	EXPECT_EQ(sum.acquired, end.race.guarded);
	EXPECT_GE(sum.g_moves, RACE_ROUNDS);
	EXPECT_EQ(life[sum.g_moves % 4], end.race.g);
	EXPECT_EQ(sum.climbed, end.race.rung);
	EXPECT_EQ((__u64)n * RACE_ROUNDS, end.race.refused);
}

TEST_HARNESS_MAIN
