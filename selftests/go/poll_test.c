// SPDX-License-Identifier: GPL-2.0
/* Waiting for descriptors: who is woken, whatever becomes of the P, the number or the runtime. */
#include <stdatomic.h>
#include <sys/wait.h>

#include "iotest.h"

static void *wait_readable(void *fd)
{
	return (void *)(long)gmp_wait_fd((int)(long)fd, POLLIN, GMP_FOREVER);
}

static void *wait_writable(void *fd)
{
	return (void *)(long)gmp_wait_fd((int)(long)fd, POLLOUT, GMP_FOREVER);
}

GO_TEST(each_waiter_gets_its_own_event)
{
	struct link link = unix_link();
	struct gmp_task *readers[2], *writer;
	static char buf[64 * KIB];

	while (gmp_write(link.in, buf, sizeof(buf), GMP_NOWAIT) > 0)
		;
	EXPECT_EQ(-ETIMEDOUT, gmp_wait_fd(link.in, POLLIN | POLLOUT, SOON()));
	readers[0] = parked(wait_readable, link.in, NULL);
	writer = parked(wait_writable, link.in, NULL);
	readers[1] = parked(wait_readable, link.in, NULL);
	put(link.out, 'x');
	EXPECT_EQ(POLLIN, finish(readers[0]));
	EXPECT_EQ(POLLIN, finish(readers[1]));
	EXPECT_EQ(-ETIMEDOUT, gmp_join(writer, NULL, SOON()));
	while (gmp_read(link.out, buf, sizeof(buf), GMP_NOWAIT) > 0)
		;
	EXPECT_EQ(POLLOUT, finish(writer));

	link = pipe_link();
	readers[0] = parked(wait_readable, link.in, NULL);
	gmp_close(link.out);
	EXPECT_EQ(POLLHUP, finish(readers[0]));
}

GO_TEST(one_write_serves_a_queue_of_readers)
{
	struct link link = unix_link();
	struct gmp_task *readers[40];
	char bytes[ARRAY_SIZE(readers)];

	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		readers[i] = spawn(read_byte, (void *)(long)link.in, NULL);
	await_state("descriptor", ARRAY_SIZE(readers));
	memset(bytes, 'q', sizeof(bytes));
	EXPECT_EQ(sizeof(bytes), gmp_write(link.out, bytes, sizeof(bytes), GMP_FOREVER));
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		EXPECT_EQ('q', finish(readers[i]));
}

GO_TEST(more_events_than_a_batch_are_all_delivered, .procs = 1, .slice_ns = LONG_SLICE)
{
	static struct gmp_task *readers[300];
	struct link link = unix_link();

	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		readers[i] = spawn(wait_readable, (void *)(long)dup(link.in), NULL);
	await_state("descriptor", ARRAY_SIZE(readers));
	put(link.out, 'x');
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		EXPECT_EQ(POLLIN, finish(readers[i]));
}

static struct gmp_chan *chan;

/* Returns the case's result, or 1000 for the channel. */
static void *select_on(void *fd)
{
	struct gmp_case cases[] = { gmp_case_fd((int)(long)fd, POLLIN), gmp_case_recv(chan, NULL),
				    gmp_case_fd((int)(long)fd, POLLIN) };
	long chosen = gmp_select(cases, ARRAY_SIZE(cases), t_deadline());

	return (void *)(chosen < 0 ? chosen : chosen == 1 ? 1000 : cases[chosen].result);
}

static struct gmp_task *selecting(int fd)
{
	struct gmp_task *task = spawn(select_on, (void *)(long)fd, NULL);

	await_state("select", 1);
	return task;
}

GO_TEST(select_takes_a_descriptor_or_a_channel)
{
	struct link link = pipe_link();
	struct gmp_case only = gmp_case_fd(link.in, POLLIN);
	struct gmp_task *task;

	chan = gmp_chan_new(0, 0);
	EXPECT_EQ(-ETIMEDOUT, gmp_select(&only, 1, SOON()));
	task = selecting(link.in);
	EXPECT_EQ(0, gmp_chan_send(chan, NULL));
	EXPECT_EQ(1000, finish(task));

	task = selecting(link.in);
	put(link.out, 's');
	EXPECT_EQ(POLLIN, finish(task));
	EXPECT_EQ(0, gmp_select(&only, 1, GMP_NOWAIT));
	EXPECT_EQ('s', (long)read_byte((void *)(long)link.in));

	task = selecting(link.in);
	gmp_close(link.in);
	EXPECT_EQ(-EBADF, finish(task));
	gmp_chan_free(chan);
}

/* Gives @fd's number to the reading end of a new link, with no call of ours. */
static struct link replace(int fd, struct link link)
{
	EXPECT_EQ(fd, dup2(link.in, fd));
	close(link.in);
	return (struct link){ fd, link.out };
}

static void use_as_a_connection(struct link link)
{
	for (int i = 0; i < 3; i++) {
		struct gmp_task *reader;

		put(link.in, 'q');
		reader = parked(read_byte, link.in, NULL);
		put(link.out, 'a');
		EXPECT_EQ('a', finish(reader));
	}
	put(link.in, 'q');
}

GO_TEST(a_number_reused_after_a_plain_close_starts_clean)
{
	struct link link = unix_link(), old;
	struct gmp_task *reader;
	char byte;

	/* The old file lives on, armed, and then has an event. */
	use_as_a_connection(link);
	EXPECT_EQ(-ETIMEDOUT, gmp_read(link.in, &byte, 1, SOON()));
	old = (struct link){ dup(link.in), link.out };
	link = replace(link.in, pipe_link());
	reader = parked(wait_readable, link.in, NULL);
	put(old.out, 'o');
	EXPECT_EQ(-ETIMEDOUT, gmp_join(reader, NULL, SOON()));
	put(link.out, 'n');
	EXPECT_EQ(POLLIN, finish(reader));
	EXPECT_EQ('n', (long)read_byte((void *)(long)link.in));

	/* What was a pipe is a socket, and must raise no SIGPIPE. */
	link = replace(link.in, unix_link());
	close(link.out);
	EXPECT_EQ(-EPIPE, gmp_write(link.in, "x", 1, GMP_FOREVER));

	/* A read that would have begun by waiting finds files that can never be waited for. */
	use_as_a_connection(replace(link.in, unix_link()));
	dup2(fileno(tmpfile()), link.in);
	EXPECT_EQ(0, gmp_read(link.in, &byte, 1, GMP_FOREVER));
	use_as_a_connection(replace(link.in, unix_link()));
	dup2(pipe_link().out, link.in);
	EXPECT_EQ(-EBADF, gmp_read(link.in, &byte, 1, GMP_FOREVER));

	/* The first file comes back. */
	link = replace(link.in, old);
	EXPECT_EQ('o', (long)read_byte((void *)(long)link.in));
	use_as_a_connection(link);
}

GO_TEST(a_waiter_stranded_by_a_plain_close_takes_nothing_from_the_next_file)
{
	struct link link = unix_link();
	struct gmp_task *stranded = parked(read_byte, link.in, NULL), *reader;

	link = replace(link.in, unix_link());
	reader = spawn(read_byte, (void *)(long)link.in, NULL);
	EXPECT_EQ(-EBADF, finish(stranded));
	put(link.out, 'n');
	EXPECT_EQ('n', finish(reader));
}

GO_TEST(data_that_is_there_beats_a_deadline_however_near)
{
	struct link link = unix_link();
	char byte;

	for (int i = 0; i < 200; i++) {
		put(link.in, 'q');
		EXPECT_EQ(-ETIMEDOUT, gmp_read(link.in, &byte, 1, GMP_NOWAIT));
		put(link.in, 'q');
		EXPECT_EQ(2, read(link.out, (char[2]){}, 2));
		put(link.out, 'a');
		EXPECT_EQ(1, gmp_read(link.in, &byte, 1, t_now() + i * i * 10));
	}
}

GO_TEST(a_read_that_close_overtakes_never_reaches_the_next_file, .procs = 2)
{
	for (int i = 0; i < 100; i++) {
		struct link link = unix_link(), next = unix_link();
		struct gmp_task *reader = parked(read_byte, link.in, NULL);
		long got;

		put(next.out, 'n');
		put(link.out, 'o');
		for (int turns = i % 4; turns; turns--)
			gmp_yield();
		EXPECT_EQ(0, gmp_close(link.in));
		/* An epoll set, made meanwhile, may have taken the number. */
		link.in = fcntl(next.in, F_DUPFD, link.in);
		got = finish(reader);
		EXPECT_TRUE(got == 'o' || got == -EBADF) TH_LOG("%ld", got);
		link_close(link);
		link_close(next);
	}
}

GO_TEST(a_read_that_begins_during_close_is_not_left_waiting, .procs = 2)
{
	uint64_t seed = t_seed();

	for (int i = 0; i < 200; i++) {
		struct link link = unix_link();
		int fd = fcntl(link.in, F_DUPFD, 100);
		struct gmp_task *reader = spawn(read_byte, (void *)(long)fd, NULL);

		compute(t_rand_below(&seed, 1 << i % 18));
		EXPECT_EQ(0, gmp_close(fd));
		EXPECT_EQ(-EBADF, finish(reader));
		link_close(link);
	}
}

static struct link request, answer;
static atomic_bool answered;

static void *answer_request(void *fd)
{
	void *byte = read_byte(fd);

	answered = true;
	put(answer.out, 'a');
	return byte;
}

static void block_for_answer(void *unused)
{
	char byte;

	EXPECT_EQ(1, read(answer.in, &byte, 1));
}

static void yield_until(void *flag)
{
	while (!*(atomic_bool *)flag)
		gmp_yield();
}

static void nothing(void *unused)
{
}

static void (*occupation)(void *flag);
static atomic_bool occupied;

static void occupy(void *unused)
{
	occupied = true;
	occupation(&answered);
}

TEST(a_p_that_is_idle_blocked_or_busy_still_serves_its_sockets)
{
	void (*const occupations[])(void *) = { nothing, block_for_answer, spin_until,
						yield_until };

	START(.procs = 1);
	for (size_t i = 0; i < ARRAY_SIZE(occupations); i++) {
		struct gmp_task *server;

		request = unix_link();
		answer = pipe_link();
		answered = false;
		occupied = false;
		occupation = occupations[i];
		server = parked(answer_request, request.in, NULL);
		ASSERT_EQ(0, gmp_go(occupy, NULL));
		ASSERT_TRUE(t_eventually(occupied));
		put(request.out, 'r');
		EXPECT_EQ('r', finish(server));
		ASSERT_TRUE(t_eventually(count_in_state("running") == 0));
	}
	STOP();
}

static bool sleeps_undisturbed(void)
{
	long before = count_sleeps(RUSAGE_SELF);

	t_sleep(200 * T_MSEC);
	return count_sleeps(RUSAGE_SELF) - before <= 1;
}

TEST(silent_connections_hold_no_thread_and_wake_nobody)
{
	struct link links[200];

	START(.procs = 2);
	for (size_t i = 0; i < ARRAY_SIZE(links); i++) {
		links[i] = i % 2 ? unix_link() : pipe_link();
		gmp_task_release(spawn(read_byte, (void *)(long)links[i].in, NULL));
	}
	await_state("descriptor", ARRAY_SIZE(links));
	EXPECT_TRUE(t_eventually(t_count_threads(0) < 50));
	EXPECT_TRUE(t_eventually(sleeps_undisturbed()));
	for (size_t i = 0; i < ARRAY_SIZE(links); i++)
		link_close(links[i]);
	STOP();
}

static void *read_while_locked(void *fd)
{
	pid_t tid = gettid();
	void *byte;

	gmp_lock_thread();
	byte = read_byte(fd);
	EXPECT_EQ(tid, gettid());
	gmp_unlock_thread();
	return byte;
}

GO_TEST(a_locked_goroutine_waits_on_its_thread, .procs = 1)
{
	struct link link = unix_link();
	struct gmp_task *reader = spawn(read_while_locked, (void *)(long)link.in, NULL);

	EXPECT_EQ(-ETIMEDOUT, gmp_join(reader, NULL, t_now() + 20 * T_MSEC));
	put(link.out, 'l');
	EXPECT_EQ('l', finish(reader));
}

struct thread {
	pthread_t id;
	atomic_int tid;
	void *(*fn)(void *);
	long fd;
};

static void *thread_main(void *arg)
{
	struct thread *thread = arg;

	thread->tid = gettid();
	return thread->fn((void *)thread->fd);
}

/* Returns when @fn has gone to sleep on a plain thread. */
static void thread_start(struct thread *thread, void *(*fn)(void *), int fd)
{
	*thread = (struct thread){ .fn = fn, .fd = fd };
	EXPECT_EQ(0, pthread_create(&thread->id, NULL, thread_main, thread));
	EXPECT_TRUE(t_eventually(thread->tid && t_task_state(thread->tid) == 'S'));
}

static long thread_finish(struct thread *thread)
{
	void *result = NULL;

	pthread_join(thread->id, &result);
	return (long)result;
}

static void ignore(int sig)
{
}

TEST(plain_threads_need_no_runtime)
{
	struct thread thread;
	struct link link;

	expect_in(_metadata);
	link = tcp_link();
	EXPECT_EQ(-ETIMEDOUT, gmp_wait_fd(link.in, POLLIN, SOON()));

	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore }, NULL);
	thread_start(&thread, read_byte, link.in);
	pthread_kill(thread.id, SIGUSR1);
	put(link.out, 't');
	EXPECT_EQ('t', thread_finish(&thread));

	chan = gmp_chan_new(0, 0);
	thread_start(&thread, select_on, link.in);
	EXPECT_EQ(0, gmp_chan_send(chan, NULL));
	EXPECT_EQ(1000, thread_finish(&thread));
	gmp_chan_free(chan);

	thread_start(&thread, read_byte, link.in);
	gmp_close(link.in);
	EXPECT_EQ(-EBADF, thread_finish(&thread));
}

TEST(a_threads_wait_outlives_the_runtime_and_descriptors_serve_the_next)
{
	struct gmp_task *reader;
	struct thread thread;
	struct link link;
	int descriptors;

	expect_in(_metadata);
	link = unix_link();
	/* The first wait of a plain thread opens a descriptor for good. */
	thread_start(&thread, read_byte, link.in);
	put(link.out, '0');
	EXPECT_EQ('0', thread_finish(&thread));
	descriptors = count_descriptors();
	for (int procs = 3; procs; procs--) {
		START(.procs = procs);
		reader = parked(read_byte, link.in, NULL);
		thread_start(&thread, read_byte, link.in);
		put(link.out, '1');
		EXPECT_EQ('1', finish(reader));
		STOP();
		put(link.out, '2');
		EXPECT_EQ('2', thread_finish(&thread));
		EXPECT_EQ(descriptors, count_descriptors());
	}
}

static int use_in_child(void *fd)
{
	return -gmp_wait_fd((int)(long)fd, POLLIN, t_now() + 20 * T_MSEC);
}

static int wait_in_child(void *unused)
{
	struct link link = unix_link();
	struct thread thread;

	thread_start(&thread, read_byte, link.in);
	put(link.out, 'c');
	return (int)thread_finish(&thread);
}

TEST(a_forked_child_leaves_its_parents_waits_alone)
{
	static struct t_child child;
	struct gmp_task *reader;
	struct link link;

	expect_in(_metadata);
	link = unix_link();
	EXPECT_EQ(ETIMEDOUT, use_in_child((void *)(long)link.in));
	ASSERT_EQ(0, t_run_child(&child, wait_in_child, NULL));
	EXPECT_EQ('c', child.status);

	START();
	reader = parked(read_byte, link.in, NULL);
	ASSERT_EQ(0, t_run_child(&child, use_in_child, (void *)(long)link.in));
	EXPECT_EQ(ECHILD, child.status);
	put(link.out, 'p');
	EXPECT_EQ('p', finish(reader));
	STOP();
}

TEST_HARNESS_MAIN
