// SPDX-License-Identifier: GPL-2.0
/* The go scheduler's ioctls and mappings, from a program that does not use the library. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include <gmpsched/go.h>

#include "go/gotest.h"

#define PROCS	2
#define MAX_MS	4
#define SIZE	gmp_go_shared_size(PROCS, MAX_MS)
#define BAD_PTR ((void *)8)

static const struct gmp_go_setup good = {
	.version = GMP_ABI_VERSION,
	.nr_procs = PROCS,
	.max_ms = MAX_MS,
	.slice_ns = GMP_MIN_SLICE_NS,
};

static int dev;
static struct gmp_shared *shared;

static int call(unsigned long cmd, const void *arg)
{
	int ret = ioctl(dev, cmd, arg);

	return ret < 0 ? -errno : ret;
}

static char *map(size_t size, int flags, uint64_t offset)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, flags, dev, (off_t)offset);
}

static int map_error(size_t size, int flags, uint64_t offset)
{
	return map(size, flags, offset) == MAP_FAILED ? -errno : 0;
}

static int set_up(const struct gmp_go_setup *setup)
{
	int err;

	dev = open(GMP_DEVICE, O_RDWR);
	err = call(GMP_GO_SETUP, setup);
	shared = (void *)map(gmp_go_shared_size(setup->nr_procs, setup->max_ms), MAP_SHARED, 0);
	return err ?: shared == MAP_FAILED;
}

#define SETUP_WITH(field, value)                  \
	({                                        \
		struct gmp_go_setup setup = good; \
                                                  \
		setup.field = (value);            \
		call(GMP_GO_SETUP, &setup);       \
	})

#define RESIZED(cmd, size) _IOC(_IOC_DIR(cmd), _IOC_TYPE(cmd), _IOC_NR(cmd), size)

TEST(setup_checks_each_field)
{
	struct {
		struct gmp_go_setup known;
		uint64_t future;
	} longer = { good, 1 };

	dev = open(GMP_DEVICE, O_RDWR);
	EXPECT_EQ(-ENXIO, call(GMP_GO_ATTACH, NULL));
	EXPECT_EQ(-ENXIO, map_error(SIZE, MAP_SHARED, 0));
	EXPECT_EQ(-EFAULT, call(GMP_GO_SETUP, BAD_PTR));
	EXPECT_EQ(-EPROTO, SETUP_WITH(version, GMP_ABI_VERSION + 1));
	EXPECT_EQ(-EINVAL, SETUP_WITH(flags, 1U << 31));
	EXPECT_EQ(-EINVAL, SETUP_WITH(nr_procs, 0));
	EXPECT_EQ(-EINVAL, SETUP_WITH(nr_procs, GMP_MAX_PROCS + 1));
	EXPECT_EQ(-EINVAL, SETUP_WITH(nr_live, PROCS + 1));
	EXPECT_EQ(-EINVAL, SETUP_WITH(pad, 1));
	EXPECT_EQ(-EINVAL, SETUP_WITH(max_ms, 0));
	EXPECT_EQ(-EINVAL, SETUP_WITH(max_ms, GMP_MAX_THREADS + 1));
	EXPECT_EQ(-EINVAL, SETUP_WITH(slice_ns, GMP_MIN_SLICE_NS - 1));
	EXPECT_EQ(-EINVAL, SETUP_WITH(slice_ns, GMP_MAX_SLICE_NS + 1));
	EXPECT_EQ(-EINVAL, call(RESIZED(GMP_GO_SETUP, 4), &good));
	EXPECT_EQ(-E2BIG, call(RESIZED(GMP_GO_SETUP, sizeof(longer)), &longer));
	longer.future = 0;
	EXPECT_EQ(0, call(RESIZED(GMP_GO_SETUP, sizeof(longer)), &longer));
	EXPECT_EQ(-EBUSY, call(GMP_GO_SETUP, &good));
	EXPECT_EQ(-ENOTTY, call(_IO(GMP_IOC_TYPE, GMP_NR_RING + 1), NULL));
}

#define KEEP(...)  call(GMP_GO_KEEP, &(struct gmp_go_keep){ __VA_ARGS__ })
#define TIMER(...) call(GMP_GO_TIMER, &(struct gmp_go_timer){ __VA_ARGS__ })
#define WATCH(...) call(GMP_GO_WATCH, &(struct gmp_go_watch){ __VA_ARGS__ })

TEST(commands_check_each_field)
{
	int epoll = epoll_create1(0);

	ASSERT_EQ(0, set_up(&good));
	EXPECT_EQ(-EFAULT, call(GMP_GO_KEEP, BAD_PTR));
	EXPECT_EQ(-EINVAL, KEEP(.failed = 2));
	EXPECT_EQ(-EINVAL, KEEP(.pad = 1));
	EXPECT_EQ(-EFAULT, call(GMP_GO_TIMER, BAD_PTR));
	EXPECT_EQ(-EINVAL, TIMER(.p = PROCS));
	EXPECT_EQ(-EINVAL, TIMER(.pad = 1));
	EXPECT_EQ(-ESRCH, call(GMP_GO_FLUSH, NULL));
	EXPECT_EQ(-ERANGE, call(GMP_GO_RESIZE, NULL));
	EXPECT_EQ(-ERANGE, call(GMP_GO_RESIZE, (void *)(PROCS + 1)));
	EXPECT_EQ(-EFAULT, call(GMP_GO_WATCH, BAD_PTR));
	EXPECT_EQ(-EINVAL, WATCH(.p = PROCS, .fd = epoll));
	EXPECT_EQ(-EBADF, WATCH(.fd = -1));
	EXPECT_EQ(-EINVAL, WATCH(.fd = dev));
	EXPECT_EQ(-EINVAL, WATCH(.fd = eventfd(0, 0)));
	EXPECT_EQ(0, WATCH(.fd = epoll));
	EXPECT_EQ(-EBUSY, WATCH(.fd = epoll));
}

static uint32_t events(int p)
{
	return gmp_load(&shared->p[p].events);
}

TEST(timers_and_epoll_sets_raise_events)
{
	int epoll = epoll_create1(0), event = eventfd(0, 0);

	ASSERT_EQ(0, set_up(&good));
	ASSERT_EQ(0, TIMER(.p = 0, .ns = INT64_MAX));
	ASSERT_EQ(0, TIMER(.p = 1, .ns = INT64_MAX));
	ASSERT_EQ(0, TIMER(.p = 1, .ns = T_MSEC));
	EXPECT_TRUE(t_eventually(events(1) == GMP_EV_TIMER));
	EXPECT_EQ(0, events(0));

	/* A set that holds the device, held by the device, must not keep either alive. */
	epoll_ctl(epoll, EPOLL_CTL_ADD, event, &(struct epoll_event){ .events = EPOLLIN });
	ASSERT_EQ(0, WATCH(.p = 0, .fd = epoll));
	EXPECT_EQ(0, events(0));
	eventfd_write(event, 1);
	EXPECT_EQ(GMP_EV_POLL, events(0));
	EXPECT_EQ(0, epoll_ctl(epoll, EPOLL_CTL_ADD, dev, &(struct epoll_event){}));
	close(epoll);
	close(dev);
	munmap(shared, SIZE);
	EXPECT_TRUE(t_eventually(t_stat("go", "id") == -ESRCH));
	eventfd_write(event, 1);
}

static void *attach_and_exit(void *unused)
{
	return (void *)(long)call(GMP_GO_ATTACH, NULL);
}

static long attach_a_thread(void)
{
	pthread_t thread;
	void *id = NULL;

	pthread_create(&thread, NULL, attach_and_exit, NULL);
	pthread_join(thread, &id);
	return (long)id;
}

TEST(an_m_belongs_to_one_thread_and_one_scheduler)
{
	int first;

	ASSERT_EQ(0, set_up(&good));
	EXPECT_EQ(-ESRCH, call(GMP_GO_PARK, NULL));
	EXPECT_EQ(-ESRCH, call(GMP_GO_YIELD, NULL));
	EXPECT_EQ(-ESRCH, call(GMP_GO_DETACH, NULL));
	EXPECT_EQ(1, KEEP(.timeout_ns = -1));
	EXPECT_EQ(0, call(GMP_GO_ATTACH, NULL));
	EXPECT_EQ(-EBUSY, call(GMP_GO_ATTACH, NULL));
	EXPECT_EQ(0, KEEP(.timeout_ns = 1));
	EXPECT_EQ(0, call(GMP_GO_POKE, NULL));
	EXPECT_EQ(0, KEEP(.timeout_ns = INT64_MAX));

	for (int id = 1; id < MAX_MS; id++)
		EXPECT_EQ(id, attach_a_thread());
	EXPECT_EQ(-EAGAIN, attach_a_thread());

	first = dev;
	ASSERT_EQ(0, set_up(&good));
	EXPECT_EQ(-EBUSY, call(GMP_GO_ATTACH, NULL));
	EXPECT_EQ(-ESRCH, call(GMP_GO_DETACH, NULL));
	dev = first;
	EXPECT_EQ(0, call(GMP_GO_DISMISS, NULL));
	EXPECT_EQ(-ECANCELED, call(GMP_GO_PARK, NULL));
	EXPECT_EQ(0, call(GMP_GO_DETACH, NULL));
	EXPECT_EQ(0, attach_a_thread());
}

/* Stopping the world is the one way to lose a P that needs no other thread. */
TEST(an_m_without_a_p_takes_a_free_one_when_it_asks_for_a_wake_up)
{
	const struct gmp_go_stop stop = { T_PATIENCE };
	struct gmp_m_shared *self;

	ASSERT_EQ(0, set_up(&good) ?: call(GMP_GO_ATTACH, NULL));
	self = gmp_go_ms(shared, PROCS);
	shared->global_len = 1;
	ASSERT_EQ(0, call(GMP_GO_PARK, NULL));
	ASSERT_EQ(0, call(GMP_GO_STOP, &stop) ?: call(GMP_GO_START, NULL));
	ASSERT_EQ(0, self->p);
	EXPECT_EQ(0, call(GMP_GO_WAKE, NULL));
	EXPECT_NE(0, self->p);
	EXPECT_EQ(PROCS - 1, shared->nr_wakeable);
}

/* The next test's program after its exec. */
__attribute__((constructor)) static void attach_after_exec(void)
{
	if (getenv("ATTACH_AFTER_EXEC"))
		_exit(set_up(&good) || call(GMP_GO_ATTACH, NULL) || call(GMP_GO_FLUSH, NULL) ||
		      call(GMP_GO_ATTACH, NULL) != -EBUSY);
}

static int attach_and_exec(void *unused)
{
	if (set_up(&good) || call(GMP_GO_ATTACH, NULL))
		return 2;
	setenv("ATTACH_AFTER_EXEC", "1", 1);
	return execl("/proc/self/exe", "abi_test", NULL);
}

TEST(an_m_may_attach_anew_after_exec_though_its_old_scheduler_lives_on)
{
	struct t_child child;

	ASSERT_EQ(0, t_run_child(&child, attach_and_exec, NULL));
	EXPECT_EQ(0, child.status);
}

static int use_the_parents(void *unused)
{
	return call(GMP_GO_ATTACH, NULL) != -EPERM || call(GMP_GO_DISMISS, NULL) != -EPERM ||
	       map_error(SIZE, MAP_SHARED, 0) != -EPERM ||
	       map_error(MIB, MAP_PRIVATE, gmp_stack_offset(0)) != -EPERM ||
	       !msync(shared, SIZE, MS_ASYNC);
}

TEST(a_child_can_use_neither_the_descriptor_nor_the_mapping)
{
	struct t_child child;

	ASSERT_EQ(0, set_up(&good));
	ASSERT_EQ(0, t_run_child(&child, use_the_parents, NULL));
	EXPECT_EQ(0, child.status);
}

TEST(mappings_must_be_what_the_abi_describes)
{
	size_t page = getpagesize();

	ASSERT_EQ(0, set_up(&good));
	EXPECT_EQ(-EINVAL, map_error(SIZE + page, MAP_SHARED, 0));
	EXPECT_EQ(-EINVAL, map_error(SIZE, MAP_PRIVATE, 0));
	EXPECT_EQ(-EINVAL, map_error(page, MAP_SHARED, page));
	EXPECT_EQ(-EINVAL, map_error(MIB, MAP_SHARED, gmp_stack_offset(0)));
	EXPECT_EQ(-EINVAL, map_error(MIB, MAP_PRIVATE, gmp_stack_offset(GMP_STACK_ORDERS)));
	EXPECT_EQ(MAP_FAILED, mremap(shared, SIZE, SIZE + MIB, MREMAP_MAYMOVE));
}

TEST(room_for_threads_costs_nothing_until_it_is_used)
{
	const long long room = GMP_MAX_THREADS * sizeof(struct gmp_m_shared);
	struct gmp_go_setup setup = good;
	struct gmp_m_shared *ms;
	long long before;

	ASSERT_EQ(0, t_cgroup_make("sparse") ?: t_cgroup_enter("sparse", 0));
	before = t_read_num(T_CGROUP "/sparse/memory.current");
	setup.max_ms = GMP_MAX_THREADS;
	ASSERT_EQ(0, set_up(&setup));
	EXPECT_GT(room / 2, t_read_num(T_CGROUP "/sparse/memory.current") - before);

	ms = gmp_go_ms(shared, PROCS);
	for (int i = 0; i < GMP_MAX_THREADS; i++)
		ASSERT_EQ(0, ms[i].p++);
	EXPECT_LT(room / 2, t_read_num(T_CGROUP "/sparse/memory.current") - before);
	EXPECT_EQ(0, t_cgroup_enter("", 0) ?: t_cgroup_remove("sparse"));
}

static bool is_readable(const char *address)
{
	return !access(address, F_OK) || errno != EFAULT;
}

TEST(guards_stay_put_when_the_mapping_is_cut_and_moved)
{
	size_t page = getpagesize(), guard = gmp_stack_guard(page);
	size_t slot = guard + gmp_stack_size(0, page);
	char *slots, *moved = mmap(NULL, slot, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	ASSERT_EQ(0, set_up(&good));
	slots = map(3 * slot, MAP_PRIVATE, gmp_stack_offset(0));
	ASSERT_EQ(moved, mremap(slots + slot, slot, slot, MREMAP_MAYMOVE | MREMAP_FIXED, moved));
	close(dev);
	munmap(shared, SIZE);
	for (size_t at = 0; at < slot; at += page) {
		EXPECT_EQ(at >= guard, is_readable(moved + at));
		EXPECT_EQ(at >= guard, is_readable(slots + 2 * slot + at));
	}

	/* New pages are copies of one blank, which no write may reach. */
	memset(moved + guard, 0xff, slot - guard);
	slots[slot - 1] = 1;
	EXPECT_EQ(0, slots[slot - 2]);
	EXPECT_EQ(0, slots[3 * slot - 1]);
	madvise(moved, slot, MADV_DONTNEED);
	EXPECT_EQ(0, moved[slot - 1]);
}

/* Shared with the misbehaving client. */
static atomic_long *misdeeds;

static void scribble(uint64_t *rng)
{
	static const uint32_t values[] = { 0, 0, 1, 1, 2, 255, 257, INT32_MAX, UINT32_MAX };
	struct gmp_m_shared *ms = gmp_go_ms(shared, PROCS);
	uint32_t *const words[] = {
		&shared->nr_wakeable,
		&shared->nr_spinning,
		(uint32_t *)&shared->global_len,
		&shared->p[0].events,
		&shared->p[1].runq.tail,
		&shared->p[1].brisk,
		&ms[t_rand_below(rng, MAX_MS)].in_g,
	};

	if (!t_rand_below(rng, 32))
		t_rand_fill(rng, shared, SIZE);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		gmp_store(words[i], values[t_rand_below(rng, ARRAY_SIZE(values))]);
}

static void *misbehave(void *seed)
{
	static const unsigned long commands[] = {
		GMP_GO_ATTACH, GMP_GO_ATTACH, GMP_GO_ATTACH, GMP_GO_DETACH, GMP_GO_PARK,
		GMP_GO_YIELD,  GMP_GO_YIELD,  GMP_GO_WAKE,   GMP_GO_POKE,   GMP_GO_FLUSH,
	};
	uint64_t rng = t_seed() + (uintptr_t)seed;

	for (;; ++*misdeeds) {
		scribble(&rng);
		call(commands[t_rand_below(&rng, ARRAY_SIZE(commands))], NULL);
		scribble(&rng);
		if (!t_rand_below(&rng, 4))
			t_sleep(T_USEC);
		if (!t_rand_below(&rng, 64))
			compute(2 * T_MSEC);
	}
	return NULL;
}

static void on_preempt(int sig)
{
	call(GMP_GO_YIELD, (void *)1);
}

static void be_hostile(void)
{
	struct gmp_go_setup setup = good;
	uint64_t rng = t_seed();
	pthread_t thread;

	signal(SIGURG, on_preempt);
	setup.preempt_handler = (uintptr_t)on_preempt;
	if (set_up(&setup))
		_exit(1);
	for (long i = 1; i <= MAX_MS + 1; i++)
		pthread_create(&thread, NULL, misbehave, (void *)i);
	for (;; t_sleep(100 * T_USEC)) {
		scribble(&rng);
		TIMER(.p = t_rand_below(&rng, PROCS), .ns = t_rand_below(&rng, 100000));
		call(GMP_GO_RESIZE, (void *)(1L + t_rand_below(&rng, PROCS)));
		call(t_rand_below(&rng, 64) ? GMP_GO_WAKE : GMP_GO_DISMISS, NULL);
	}
}

/* Holds a P and never blocks, so that its CPU's tick is always set by the longest slice. */
static void be_slow_to_tick(void)
{
	struct gmp_go_setup setup = good;

	setup.slice_ns = GMP_MAX_SLICE_NS;
	if (set_up(&setup) || call(GMP_GO_ATTACH, NULL) || call(GMP_GO_YIELD, NULL))
		_exit(1);
	for (;;)
		++*misdeeds;
}

static void *need_preemption_and_handoff(void *rounds)
{
	static atomic_bool flag;

	for (long i = 0; i < (long)rounds || *misdeeds < 3000; i++) {
		flag = false;
		gmp_go(set_flag, &flag);
		if (i % 8)
			spin_until(&flag);
		EXPECT_TRUE(t_eventually(flag));
		gmp_yield();
	}
	return NULL;
}

static void run_beside(struct __test_metadata *_metadata, void (*neighbour)(void), long rounds)
{
	pid_t pid;
	int status;

	misdeeds = mmap(NULL, sizeof(*misdeeds), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			-1, 0);
	pid = fork();
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		neighbour();
	}
	ASSERT_TRUE(t_eventually(*misdeeds));
	START(.procs = 1, .slice_ns = GMP_MIN_SLICE_NS);
	finish(spawn(need_preemption_and_handoff, (void *)rounds, NULL));
	EXPECT_EQ(0, t_stat("go", "refused"));
	STOP();

	EXPECT_GE(t_stat_of(pid, "go", "procs"), 1);
	EXPECT_LE(t_stat_of(pid, "go", "procs"), PROCS);
	EXPECT_LE(t_stat_of(pid, "go", "threads"), MAX_MS);
	kill(pid, SIGKILL);
	ASSERT_EQ(pid, waitpid(pid, &status, 0));
	EXPECT_EQ(SIGKILL, status);
	EXPECT_TRUE(t_eventually(!t_count_scheds("go")));
}

TEST(a_client_that_scribbles_harms_only_itself)
{
	run_beside(_metadata, be_hostile, 20);
}

TEST(a_client_with_a_long_slice_does_not_stop_anothers_tick)
{
	ASSERT_EQ(0, t_pin(0));
	run_beside(_metadata, be_slow_to_tick, 150);
}

TEST_HARNESS_MAIN
