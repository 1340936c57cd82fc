// SPDX-License-Identifier: GPL-2.0
/* What a user with nothing but access to the device can take, see, and do to others. */
#include <glob.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <regex.h>
#include <sched.h>

#include <gmpsched/go.h>
#include <kselftest_harness.h>

#include "abuse.h"
#include "ring/helpers.h"

#define CGROUP	  T_CGROUP "/tenant"
#define OTHER_UID (T_UID + 1)
#define SECRET	  0x5ec2e75ec2e75ec2ULL

static const char *const parameters[] = { PARAMETER("user_schedulers"), PARAMETER("user_bytes") };

FIXTURE(user)
{
	char saved[ARRAY_SIZE(parameters)][32];
};

FIXTURE_SETUP(user)
{
	for (size_t i = 0; i < ARRAY_SIZE(parameters); i++)
		ASSERT_GT(t_read(self->saved[i], sizeof(self->saved[i]), "%s", parameters[i]), 0);
	ASSERT_EQ(0, chmod(GMP_DEVICE, 0666));
	ASSERT_EQ(0, t_cgroup_make("tenant"));
}

FIXTURE_TEARDOWN_PARENT(user)
{
	for (size_t i = 0; i < ARRAY_SIZE(parameters); i++)
		EXPECT_EQ(0, t_write(self->saved[i], "%s", parameters[i]));
	EXPECT_EQ(0, t_write("1", CGROUP "/cgroup.kill"));
	EXPECT_EQ(0, t_cgroup_remove("tenant"));
}

static void become_tenant(void)
{
	must(!t_cgroup_enter("tenant", 0) && !t_become_user());
}

static void hash_for_ever(void *unused)
{
	const size_t huge = 64 * KIB * MIB;
	void *zeroes = mmap(NULL, huge, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct gmp_ring *ring;
	uint8_t digest[32];

	become_tenant();
	ring = ring_new(1);
	gmp_prep_sha256(ring_add(ring, 0), zeroes, huge, digest);
	must(gmp_ring_submit(ring) == 1);
	child_ready();
	pause();
}

/* The client's own threads sleep, so only a kthread can use up period after period. */
TEST_F(user, kthreads_are_throttled_by_cpu_max)
{
	child_start(hash_for_ever, NULL);
	ASSERT_EQ(0, t_write("2000 20000", CGROUP "/cpu.max"));
	EXPECT_TRUE(t_eventually(t_cgroup_stat("tenant", "cpu.stat", "nr_throttled") >= 10));
	ASSERT_EQ(0, t_write("max", CGROUP "/cpu.max"));
}

static int open_a_huge_ring(void *unused)
{
	struct gmp_ring *ring;

	become_tenant();
	return -gmp_ring_open(&ring, GMP_RING_MAX_ENTRIES);
}

static int have_kthreads_touch_memory(void *unused)
{
	struct gmp_ring *ring;

	become_tenant();
	ring = ring_new(1);
	return RUN(ring, fill, pages_then_hole(64 * MIB), 1, 64 * MIB) < 0 ? ENOMEM : 0;
}

TEST_F(user, memory_max_stops_rings_and_kthreads)
{
	int (*const gluttons[])(void *) = { open_a_huge_ring, have_kthreads_touch_memory };
	struct t_child child;

	ASSERT_EQ(0, t_write("6M", CGROUP "/memory.max"));
	for (size_t i = 0; i < ARRAY_SIZE(gluttons); i++) {
		long long hits = t_cgroup_stat("tenant", "memory.events", "max");

		ASSERT_EQ(0, t_run_child(&child, gluttons[i], NULL));
		EXPECT_TRUE(child.status == ENOMEM || child.status == 128 + SIGKILL);
		EXPECT_GT(t_cgroup_stat("tenant", "memory.events", "max"), hits);
	}
}

TEST_F(user, reaches_no_file_or_memory_that_system_calls_would_not)
{
	const void *in_kernel = (void *)0xffffffff81000000;
	int roots = file_in("/tmp", "secret", 6), own = file_in("/tmp", "", 0);
	int path = reopen(roots, O_PATH), rd = reopen(roots, O_RDONLY);
	int wr = reopen(roots, O_WRONLY);
	void *view = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, rd, 0);
	struct gmp_ring *ring;
	uint8_t buf[32];

	become_tenant();
	ring = ring_new(1);
	for (int i = 0; i < 2; i++) {
		EXPECT_EQ(RUN(ring, read, i ? path : wr, buf, 1, 0), -EBADF);
		EXPECT_EQ(RUN(ring, digest, i ? path : wr, 0, 1, 0, buf), -EBADF);
		EXPECT_EQ(RUN(ring, copy_file, i ? path : wr, 0, own, 0, 1), -EBADF);
		EXPECT_EQ(RUN(ring, write, i ? path : rd, "x", 1, 0), -EBADF);
		EXPECT_EQ(RUN(ring, copy_file, rd, 1, i ? path : rd, 0, 1), -EBADF);
	}
	EXPECT_EQ(RUN(ring, fill, view, 'x', 1), -EFAULT);
	EXPECT_EQ(RUN(ring, read, rd, view, 1, 1), -EFAULT);
	EXPECT_EQ(RUN(ring, copy, buf, in_kernel, 1), -EFAULT);
	EXPECT_EQ(RUN(ring, sha256, in_kernel, 1, buf), -EFAULT);
	EXPECT_EQ(RUN(ring, write, own, in_kernel, 1, 0), -EFAULT);
	EXPECT_TRUE(file_holds(roots, "secret", 6) && file_holds(own, "", 0));
}

TEST_F(user, cannot_steer_its_kthreads_or_lift_its_seccomp_filter)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	int fd = file_in("/tmp", "a", 1);
	struct gmp_ring *ring;
	char byte;
	pid_t m;

	become_tenant();
	ring = ring_new(1);
	ASSERT_EQ(RUN(ring, read, fd, &byte, 1, 0), 1);
	ASSERT_GT(ring_ms(getpid(), &m, 1), 0);
	EXPECT_TRUE(kill(m, SIGKILL) && errno == EPERM);
	EXPECT_EQ(-EACCES, t_read(&byte, 1, "/proc/%d/mem", m));

	ASSERT_EQ(0, prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	ASSERT_EQ(0, prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 1, &allow }));
	EXPECT_EQ(-EACCES, t_write("1", PARAMETER("seccomp_bypass")));
	EXPECT_EQ(RUN(ring, read, fd, &byte, 1, 0), -EPERM);
	ring = ring_new(1);
	EXPECT_EQ(RUN(ring, read, fd, &byte, 1, 0), -EPERM);
}

static void nap(void *unused)
{
	gmp_sleep(T_USEC);
	t_sleep(T_USEC);
}

static void nap_in_a_crowd(void *finished)
{
	for (int i = 0; i < 32; i++)
		must(!gmp_go(nap, NULL));
	nap(NULL);
	*(atomic_bool *)finished = true;
}

/* Leaves a runtime and a ring running, each with some work behind it. */
static struct gmp_ring *work(uint64_t user_data)
{
	struct gmp_ring *ring = ring_new(256);
	static atomic_bool finished;

	while (gmp_ring_space(ring))
		gmp_prep_sleep(ring_add(ring, user_data), T_USEC);
	for (int i = 0; i < 256; i++)
		must(ring_next(ring).user_data == user_data);
	finished = false;
	must(!gmp_start(NULL) && !gmp_go(nap_in_a_crowd, &finished) && t_eventually(finished));
	return ring;
}

static void leave_secrets_in_freed_memory(void *unused)
{
	must(!t_cgroup_enter("tenant", 0)); /* where the teardown finds it */
	gmp_ring_close(work(SECRET));
	must(!gmp_stop(t_deadline(), stderr));
	prctl(PR_SET_NAME, "secret");
	work(SECRET);
	child_ready();
	pause();
}

/* Not a small negative number, in one word or in its upper half. */
static bool is_kernel_address(uint64_t word)
{
	return word >> 48 == 0xffff &&
	       (word >> 40 != 0xffffff || (word >> 31 == 0x1ffffffff && (int64_t)word < -MIB));
}

TEST_F(user, sees_no_kernel_address_and_nothing_of_others)
{
	static char text[65536];
	int nr_mappings = 0;
	uint64_t *word, *end;
	regex_t telltale;
	glob_t files;
	FILE *maps;

	child_start(leave_secrets_in_freed_memory, NULL);
	become_tenant();
	work(1);

	maps = fopen("/proc/self/maps", "r");
	while (fgets(text, sizeof(text), maps)) {
		if (!strstr(text, " rw-s ") || !strstr(text, GMP_DEVICE))
			continue;
		ASSERT_EQ(2, sscanf(text, "%p-%p", (void **)&word, (void **)&end));
		for (nr_mappings++; word < end; word++) {
			uint64_t value = *(volatile uint64_t *)word;

			ASSERT_FALSE(value == SECRET || is_kernel_address(value))
			TH_LOG("%p holds %#lx", word, value);
		}
	}
	EXPECT_EQ(2, nr_mappings);

	ASSERT_EQ(0, regcomp(&telltale, "ffff[0-9a-f]{12}|secret", REG_EXTENDED | REG_NOSUB));
	ASSERT_EQ(0, glob("{/proc/gmpsched,/proc/self/fdinfo," PARAMETER("}/*"), GLOB_BRACE, NULL,
			  &files));
	for (size_t i = 0; i < files.gl_pathc; i++)
		EXPECT_FALSE(t_read(text, sizeof(text), "%s", files.gl_pathv[i]) > 0 &&
			     !regexec(&telltale, text, 0, NULL, 0));
	EXPECT_EQ(2, count_clients());
}

static int start_a_runtime(void *unused)
{
	return -gmp_start(NULL);
}

static int open_a_ring_in_a_namespace(void *unused)
{
	struct gmp_ring *ring;

	must(!unshare(CLONE_NEWUSER));
	return -gmp_ring_open(&ring, 1);
}

static int work_as_another(void *unused)
{
	must(!setresuid(OTHER_UID, OTHER_UID, OTHER_UID));
	return !module_works();
}

static int status_of(int (*fn)(void *))
{
	struct t_child child;

	return t_run_child(&child, fn, NULL) ?: child.status;
}

static void use_up_the_caps(void *unused)
{
	struct gmp_go_setup vast = { .version = GMP_ABI_VERSION,
				     .nr_procs = GMP_MAX_PROCS,
				     .max_ms = GMP_MAX_THREADS };

	become_tenant();
	must(t_write("9", PARAMETER("user_schedulers")) == -EACCES);
	must(ioctl(open(GMP_DEVICE, O_RDWR), GMP_GO_SETUP, &vast) && errno == ENOMEM);
	ring_new(1);
	ring_new(1);
	must(status_of(start_a_runtime) == EMFILE);
	must(status_of(open_a_ring_in_a_namespace) == EMFILE);
	child_ready();
	pause();
}

TEST_F(user, caps_span_its_processes_and_namespaces_and_bind_nobody_else)
{
	ASSERT_EQ(0, t_write("2", PARAMETER("user_schedulers")));
	ASSERT_EQ(0, t_write("8000000", PARAMETER("user_bytes")));
	child_start(use_up_the_caps, NULL);
	EXPECT_EQ(0, status_of(work_as_another));
}

/* Neighbours. Each gets more Gs stuck than there are Ps, or keeps every P busy. */
static int crowd(void)
{
	return 2 * t_nr_cpus();
}

static void get_stuck_on_fuse(void *unused)
{
	struct slow_file file;
	struct gmp_ring *ring;
	char byte;

	must(!t_cgroup_enter("tenant", 0)); /* so that the server is killed with us */
	file = slow_file_new();
	become_tenant();
	ring = ring_new(crowd());
	for (int i = 0; i < crowd(); i++)
		gmp_prep_read(ring_add(ring, 0), file.fd, &byte, 1, 0);
	must(gmp_ring_submit(ring) == crowd());
	for (int i = 0; i < crowd(); i++)
		slow_file_await_reader(&file);
	child_ready();
	pause();
}

static struct gmp_ring *busy_ring;

static void submit_from(void *page)
{
	gmp_ring_submit_direct(busy_ring, page, 1);
}

static void set_up_from(void *page)
{
	ioctl(open(GMP_DEVICE, O_RDWR), GMP_GO_SETUP, page);
}

/* Kthreads, and goroutines in the middle of ioctls. */
static void get_stuck_on_userfaultfd(void *unused)
{
	struct trap trap = trap_new();

	become_tenant();
	busy_ring = ring_new(crowd() + 1);
	for (int i = 0; i < crowd(); i++)
		gmp_prep_fill(ring_add(busy_ring, 0), trap.page, 1, 1);
	must(gmp_ring_submit(busy_ring) == crowd());
	must(!gmp_start(NULL) && !gmp_go(submit_from, trap.page) &&
	     !gmp_go(set_up_from, trap.page));
	for (int i = 0; i < crowd() + 2; i++)
		trap_await_victim(&trap);
	child_ready();
	pause();
}

static void spin(void *unused)
{
	for (;;)
		gmp_now();
}

static void sleep_tinily(void *unused)
{
	for (;;)
		gmp_sleep(1);
}

/* Runs a crowd of @fn, and keeps a ring full of sleeps of @ns. */
static void pester(void (*fn)(void *), int64_t ns)
{
	struct gmp_go_setup setup = { .version = GMP_ABI_VERSION, .nr_procs = 1, .max_ms = 1 };
	struct gmp_cqe cqes[256];
	struct gmp_ring *ring;
	int raw;

	become_tenant();
	ring = ring_new(ARRAY_SIZE(cqes));
	raw = open(GMP_DEVICE, O_RDWR);
	must(!ioctl(raw, GMP_GO_SETUP, &setup) && !gmp_start(NULL));
	for (int i = 0; i < crowd(); i++)
		must(!gmp_go(fn, NULL));
	for (bool first = true;; first = false) {
		while (gmp_ring_space(ring))
			gmp_prep_sleep(ring_add(ring, 0), ns);
		must(gmp_ring_submit(ring) > 0);
		must(!ioctl(raw, GMP_GO_TIMER, &(struct gmp_go_timer){ .ns = ns }));
		if (first)
			child_ready();
		must(gmp_ring_reap(ring, cqes, ARRAY_SIZE(cqes), 1, GMP_FOREVER) > 0);
	}
}

static void flood(void *unused)
{
	pester(spin, 0);
}

static void ask_for_tiny_timers(void *unused)
{
	pester(sleep_tinily, 1);
}

/* Another user starts, works and leaves, and the stat file is read, while @neighbour goes on. */
static bool is_harmless(void (*neighbour)(void *))
{
	pid_t pid = child_start(neighbour, NULL);

	return !status_of(work_as_another) && t_stat_of(pid, "ring", "id") > 0;
}

TEST_F(user, stuck_on_fuse_holds_up_nobody)
{
	EXPECT_TRUE(is_harmless(get_stuck_on_fuse));
}

TEST_F(user, stuck_on_userfaultfd_holds_up_nobody)
{
	EXPECT_TRUE(is_harmless(get_stuck_on_userfaultfd));
}

TEST_F(user, flooding_holds_up_nobody)
{
	EXPECT_TRUE(is_harmless(flood));
}

TEST_F(user, asking_for_tiny_timers_holds_up_nobody)
{
	EXPECT_TRUE(is_harmless(ask_for_tiny_timers));
}

TEST_HARNESS_MAIN
