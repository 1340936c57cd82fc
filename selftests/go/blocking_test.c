// SPDX-License-Identifier: GPL-2.0
/*
 * Goroutines that block or compute without telling anybody. Most of these have one
 * P, so the goroutine that would set the first one free needs that P to run.
 */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "gotest.h"

static atomic_long ran;
static atomic_bool done;
static int fds[2];

static void write_byte(void *unused)
{
	EXPECT_EQ(1, write(fds[1], "x", 1));
}

static void sleep_then_write(void *unused)
{
	gmp_sleep(T_MSEC);
	write_byte(NULL);
}

GO_TEST(a_system_call_hands_off, .procs = 1, .slice_ns = LONG_SLICE)
{
	char byte;

	EXPECT_EQ(0, pipe(fds));
	for (int i = 0; i < 20; i++) {
		pid_t tid = gettid();

		gmp_go(i % 2 ? write_byte : sleep_then_write, NULL);
		EXPECT_EQ(1, read(fds[0], &byte, 1));
		EXPECT_EQ(tid, gettid());
		gmp_yield();
	}
}

static void *write_byte_later(void *unused)
{
	t_sleep(5 * T_MSEC);
	gmp_go(write_byte, NULL);
	return NULL;
}

GO_TEST(work_that_comes_after_the_block_gets_the_p, .procs = 1, .slice_ns = LONG_SLICE)
{
	pthread_t thread;
	char byte;

	EXPECT_EQ(0, pipe(fds));
	EXPECT_EQ(0, pthread_create(&thread, NULL, write_byte_later, NULL));
	EXPECT_EQ(1, read(fds[0], &byte, 1));
	pthread_join(thread, NULL);
}

static void lock_and_count(void *mutex)
{
	ran++;
	pthread_mutex_lock(mutex);
	pthread_mutex_unlock(mutex);
}

GO_TEST(a_pthread_mutex_hands_off, .procs = 1, .slice_ns = LONG_SLICE)
{
	static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

	gmp_lock_thread();
	pthread_mutex_lock(&mutex);
	go_many(12, lock_and_count, &mutex);
	while (ran < 12)
		gmp_sleep(T_MSEC);
	EXPECT_EQ(0, pthread_mutex_unlock(&mutex));
	gmp_unlock_thread();
}

static int fault_fd;

static void serve_fault(void *page)
{
	struct uffdio_zeropage zero = { .range = { (uintptr_t)page, getpagesize() } };
	struct uffd_msg message;

	EXPECT_EQ(sizeof(message), read(fault_fd, &message, sizeof(message)));
	EXPECT_EQ(0, ioctl(fault_fd, UFFDIO_ZEROPAGE, &zero));
}

GO_TEST(a_page_fault_hands_off, .procs = 1, .slice_ns = LONG_SLICE)
{
	char *page = mmap(NULL, getpagesize(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register range = { .range = { (uintptr_t)page, getpagesize() },
					 .mode = UFFDIO_REGISTER_MODE_MISSING };

	fault_fd = (int)syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY);
	EXPECT_EQ(0, ioctl(fault_fd, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	EXPECT_EQ(0, ioctl(fault_fd, UFFDIO_REGISTER, &range));
	gmp_go(serve_fault, page);
	EXPECT_EQ(0, *(volatile char *)page);
}

static void sleep_in_a_crowd(void *cap)
{
	static atomic_long asleep;

	EXPECT_GE((long)cap, ++asleep);
	t_sleep(200 * T_USEC);
	asleep--;
	ran++;
}

TEST(at_the_thread_cap_work_waits)
{
	for (long cap = 1; cap <= 4; cap += 3) {
		START(.procs = 2, .max_threads = cap);
		go_many(50, sleep_in_a_crowd, (void *)cap);
		STOP();
	}
	EXPECT_EQ(100, ran);
}

#define RIVALS 4

static atomic_long turn;

/* Nobody gets a second turn unless the others, who never wait either, are given theirs. */
static void take_turns_computing(void *unused)
{
	static thread_local long mine;
	volatile int *libc_errno = __errno_location();
	long me = ran++;
	pid_t tid = gettid();

	mine = me;
	*libc_errno = (int)me + 1;
	for (long next = me; next < 3 * RIVALS; next += RIVALS) {
		/* Relaxed, for the reason that spin_until() gives. */
		while (atomic_load_explicit(&turn, memory_order_relaxed) != next)
			;
		turn++;
	}
	EXPECT_EQ(me + 1, errno);
	EXPECT_EQ(me, *(volatile long *)&mine);
	EXPECT_EQ(tid, gettid());
}

GO_TEST(a_preempted_goroutine_resumes_on_its_own_thread, .procs = 1)
{
	go_many(RIVALS, take_turns_computing, NULL);
}

GO_TEST(at_the_thread_cap_the_preempted_take_turns, .procs = 1, .max_threads = RIVALS)
{
	go_many(RIVALS, take_turns_computing, NULL);
}

GO_TEST(a_sleep_ends_beside_endless_loops, .procs = 2)
{
	go_many(4, spin_until, &done);
	for (int i = 0; i < 5; i++)
		gmp_sleep(T_MSEC);
	done = true;
}

static void live_in_system_calls(void *flag)
{
	static char buffer[MIB];
	int fd = open("/dev/zero", O_RDONLY);

	while (!*(atomic_bool *)flag)
		EXPECT_EQ(sizeof(buffer), read(fd, buffer, sizeof(buffer)));
}

GO_TEST(a_goroutine_that_lives_in_system_calls_loses_its_p, .procs = 1)
{
	gmp_go(live_in_system_calls, &done);
	for (int i = 0; i < 3; i++)
		gmp_sleep(T_MSEC);
	done = true;
}

/* It ends at about the moment when its slice does. */
static void burst(uint64_t *rng)
{
	compute((200 + t_rand_below(rng, 600)) * T_USEC);
}

static void wait_between_bursts(void *unused)
{
	struct timespec pause = { 0, 50 * T_USEC };
	uint64_t rng = t_seed() + gmp_id();
	int epoll = epoll_create1(0);
	struct epoll_event event;
	sigset_t none;

	sigemptyset(&none);
	for (int i = 0; i < 10; i++) {
		burst(&rng);
		EXPECT_EQ(0, nanosleep(&pause, NULL));
		burst(&rng);
		EXPECT_EQ(0, poll(NULL, 0, 1));
		burst(&rng);
		EXPECT_EQ(0, ppoll(NULL, 0, &pause, &none));
		burst(&rng);
		EXPECT_EQ(0, epoll_wait(epoll, &event, 1, 1));
	}
}

GO_TEST(preemption_never_causes_eintr, .procs = 1, .slice_ns = 500 * T_USEC)
{
	go_many(4, wait_between_bursts, NULL);
}

TEST_HARNESS_MAIN
