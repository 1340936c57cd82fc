// SPDX-License-Identifier: GPL-2.0
/* A ring's Ms have their client's rights, limits and place, and no more. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <kselftest_harness.h>

#include "helpers.h"

#define MAX_MS 64

static const char *const parameters[] = { PARAMETER("user_schedulers"), PARAMETER("user_kthreads"),
					  PARAMETER("user_bytes"), PARAMETER("seccomp_bypass") };

/* Module parameters are put back afterwards. */
FIXTURE(client)
{
	char saved[ARRAY_SIZE(parameters)][32];
};

FIXTURE_SETUP(client)
{
	for (size_t i = 0; i < ARRAY_SIZE(parameters); i++)
		ASSERT_GT(t_read(self->saved[i], sizeof(self->saved[i]), "%s", parameters[i]), 0);
}

FIXTURE_TEARDOWN_PARENT(client)
{
	for (size_t i = 0; i < ARRAY_SIZE(parameters); i++)
		EXPECT_EQ(t_write(self->saved[i], "%s", parameters[i]), 0);
}

FIXTURE(cgroup){};

FIXTURE_SETUP(cgroup)
{
	ASSERT_EQ(t_cgroup_make("ring-a"), 0);
	ASSERT_EQ(t_cgroup_make("ring-b"), 0);
	ASSERT_EQ(t_cgroup_enter("ring-a", getpid()), 0);
}

FIXTURE_TEARDOWN_PARENT(cgroup)
{
	EXPECT_EQ(t_cgroup_remove("ring-a"), 0);
	EXPECT_EQ(t_cgroup_remove("ring-b"), 0);
}

/* The M that the next G runs on, found by making it stick. */
static pid_t m_in_action(struct gmp_ring *ring, struct trap *trap)
{
	*trap = trap_new();
	gmp_prep_fill(ring_add(ring, 0), trap->page, 1, 1);
	must(gmp_ring_submit(ring) == 1);
	return trap_await_victim(trap);
}

static void m_go_on(struct gmp_ring *ring, const struct trap *trap)
{
	trap_release(trap);
	must(ring_next(ring).res == 1);
}

static bool is_in_cgroup(pid_t pid, const char *name)
{
	char text[256];

	return t_read(text, sizeof(text), "/proc/%d/cgroup", pid) > 0 && strstr(text, name);
}

/* The one CPU that @pid may run on, or -1. */
static int pinned_to(pid_t pid)
{
	cpu_set_t set;

	must(!sched_getaffinity(pid, sizeof(set), &set));
	for (int cpu = 0; CPU_COUNT(&set) == 1; cpu++)
		if (CPU_ISSET(cpu, &set))
			return cpu;
	return -1;
}

static long long cgroup_stat(const char *file, const char *key)
{
	char text[4096];
	const char *at;

	must(t_read(text, sizeof(text), T_CGROUP "/ring-a/%s", file) > 0);
	at = strstr(text, key);
	must(at);
	return strtoll(at + strlen(key), NULL, 10);
}

TEST(open_returns_with_an_m_pinned_to_each_cpu)
{
	struct gmp_ring *ring = ring_new(1);
	pid_t ms[MAX_MS];
	uint64_t cpus = 0;

	ASSERT_EQ(ring_ms(getpid(), ms, MAX_MS), t_nr_cpus());
	for (int i = 0; i < t_nr_cpus(); i++)
		cpus |= 1ULL << pinned_to(ms[i]);
	EXPECT_EQ(cpus, (1ULL << t_nr_cpus()) - 1);
	EXPECT_EQ(t_stat("ring", "procs"), t_nr_cpus());
	gmp_ring_close(ring);
}

TEST(a_client_on_one_cpu_keeps_its_ms_there)
{
	int cpu = t_nr_cpus() - 1;
	struct gmp_ring *ring;
	struct trap traps[3];

	ASSERT_EQ(t_pin(cpu), 0);
	ring = ring_new(4);
	EXPECT_EQ(t_stat("ring", "procs"), 1);
	for (int i = 0; i < 3; i++)
		EXPECT_EQ(pinned_to(m_in_action(ring, &traps[i])), cpu);
}

TEST_F(cgroup, ms_join_it_and_follow_moves_and_cpuset_edits)
{
	struct gmp_ring *ring = ring_new(1);
	pid_t m, ms[MAX_MS];
	int n = ring_ms(getpid(), ms, MAX_MS);
	struct trap trap;

	ASSERT_GT(n, 0);
	while (n--)
		EXPECT_TRUE(is_in_cgroup(ms[n], "ring-a"));

	ASSERT_EQ(t_write("0", T_CGROUP "/ring-b/cpuset.cpus"), 0);
	ASSERT_EQ(t_cgroup_enter("ring-b", getpid()), 0);
	for (int cpu = 0; cpu < t_stat("ring", "procs"); cpu++) {
		char text[16];

		snprintf(text, sizeof(text), "%d", cpu);
		ASSERT_EQ(t_write(text, T_CGROUP "/ring-b/cpuset.cpus"), 0);
		ASSERT_TRUE(t_eventually(t_stat("ring", "idleprocs") == t_stat("ring", "procs")));
		m = m_in_action(ring, &trap);
		EXPECT_TRUE(is_in_cgroup(m, "ring-b"));
		EXPECT_EQ(pinned_to(m), cpu);
		m_go_on(ring, &trap);
	}
}

TEST_F(cgroup, it_pays_for_the_ms_time)
{
	const size_t huge = 1024 * MIB * 1024;
	void *zeroes = mmap(NULL, huge, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct gmp_ring *ring = ring_new(1);
	struct timespec own;
	uint32_t crc;

	ASSERT_EQ(t_write("20000 50000", T_CGROUP "/ring-a/cpu.max"), 0);
	gmp_prep_crc32c(ring_add(ring, 0), zeroes, huge, &crc);
	ASSERT_EQ(gmp_ring_submit(ring), 1);
	do {
		t_sleep(100 * T_MSEC);
		clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &own);
	} while (cgroup_stat("cpu.stat", "usage_usec") * T_USEC <
		 own.tv_sec * T_SEC + own.tv_nsec + 100 * T_MSEC);
	EXPECT_TRUE(t_eventually(cgroup_stat("cpu.stat", "nr_throttled") > 0));
	gmp_ring_close(ring);
}

TEST_F(cgroup, it_pays_for_rings_gs_and_what_ms_allocate)
{
	enum {
		N = 16384
	};
	const long long slack = 256 * KIB * t_nr_cpus(); /* charges are batched on each CPU */
	long long before = t_read_num(T_CGROUP "/ring-a/memory.current"), now;
	uint8_t *zeroes = pages_then_hole(4 * MIB);
	struct gmp_ring *ring = ring_new(N);
	int fds[2];

	while (gmp_ring_space(ring) > 1)
		gmp_prep_sleep(ring_add(ring, 1), HOUR);
	ASSERT_TRUE(ring_stays_pending(ring));
	now = t_read_num(T_CGROUP "/ring-a/memory.current");
	EXPECT_GT(now - before + slack, 200L * N);

	/* A pipe's pages are kernel memory, which a kthread gets free unless it takes care. */
	for (int i = 0; i < 4; i++) {
		ASSERT_EQ(pipe(fds), 0);
		ASSERT_EQ(fcntl(fds[1], F_SETPIPE_SZ, MIB), MIB);
		ASSERT_EQ(RUN(ring, write, fds[1], zeroes, MIB, 0), MIB);
	}
	EXPECT_GT(t_read_num(T_CGROUP "/ring-a/memory.current") - now + slack, 4 * MIB);
}

TEST(ms_take_the_submitters_priorities)
{
	const int idle_io = 3 << 13, by_thread = 1;
	struct gmp_ring *ring = ring_new(1);
	struct trap trap;
	pid_t m;

	ASSERT_EQ(setpriority(PRIO_PROCESS, 0, 7), 0);
	ASSERT_EQ(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){}), 0);
	ASSERT_EQ(syscall(SYS_ioprio_set, by_thread, 0, idle_io), 0);
	m = m_in_action(ring, &trap);
	EXPECT_EQ(getpriority(PRIO_PROCESS, m), 7);
	EXPECT_EQ(sched_getscheduler(m), SCHED_BATCH);
	EXPECT_EQ(syscall(SYS_ioprio_get, by_thread, m), idle_io);
}

TEST(each_g_has_the_file_size_limit_of_its_submission)
{
	int fd = file_in("/tmp", "", 0), source = file_in("/tmp", "0123456789", 10);
	struct rlimit limit = { 5, RLIM_INFINITY };
	struct gmp_ring *ring = ring_new(4);
	struct gmp_sqe *sqe = ring_add(ring, 0);
	int gate = eventfd(0, 0);
	int64_t res[2];

	gmp_prep_poll(sqe, gate, POLLIN);
	gmp_sqe_link(sqe);
	gmp_prep_write(ring_add(ring, 1), fd, "early", 5, 100);
	ASSERT_EQ(gmp_ring_submit(ring), 2);

	ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
	res[0] = RUN(ring, write, fd, "0123456789", 10, 0);
	res[1] = RUN(ring, write, fd, "5", 1, 5);
	EXPECT_EQ(RUN(ring, copy_file, source, 0, fd, 5, 1), -EFBIG);
	EXPECT_EQ(res[0], 5);
	EXPECT_EQ(res[1], -EFBIG);

	ASSERT_EQ(eventfd_write(gate, 1), 0);
	ring_collect(ring, res, 2);
	EXPECT_EQ(res[1], 5);
}

/* A write by anyone without CAP_FSETID clears the setuid bit. */
TEST(privileges_dropped_after_open_are_dropped_for_gs)
{
	struct gmp_ring *ring = ring_new(1);
	int fd = file_in("/tmp", "", 0);
	struct stat st;

	ASSERT_EQ(fchmod(fd, 04777), 0);
	ASSERT_EQ(RUN(ring, write, fd, "root", 4, 0), 4);
	ASSERT_EQ(fstat(fd, &st), 0);
	EXPECT_EQ(st.st_mode & S_ISUID, S_ISUID);

	ASSERT_EQ(t_become_user(), 0);
	ASSERT_EQ(RUN(ring, write, fd, "user", 4, 0), 4);
	ASSERT_EQ(fstat(fd, &st), 0);
	EXPECT_EQ(st.st_mode & S_ISUID, 0);
}

TEST_F(client, a_seccomp_filter_rules_out_file_operations_unless_allowed)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	int fd = file_in("/tmp", "ab", 2);
	struct gmp_ring *ring = ring_new(1);
	uint8_t buf[32];

	ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 1, &allow }), 0);
	EXPECT_EQ(RUN(ring, read, fd, buf, 1, 0), -EPERM);
	EXPECT_EQ(RUN(ring, write, fd, buf, 1, 0), -EPERM);
	EXPECT_EQ(RUN(ring, fsync, fd, 0), -EPERM);
	EXPECT_EQ(RUN(ring, copy_file, fd, 0, fd, 1, 1), -EPERM);
	EXPECT_EQ(RUN(ring, digest, fd, 0, 1, GMP_DIGEST_SHA256, buf), -EPERM);
	EXPECT_EQ(RUN(ring, sha256, "", 1, buf), 1);
	ASSERT_EQ(t_write("1", PARAMETER("seccomp_bypass")), 0);
	EXPECT_EQ(RUN(ring, read, fd, buf, 1, 0), 1);
}

/* The quota goes by real user id, so this gets a fresh one and keeps its other rights. */
static void spend_as(uid_t uid)
{
	must(!setresuid(uid, 0, 0));
}

TEST_F(client, open_reports_each_cap_and_other_users_are_unaffected)
{
	struct gmp_ring *ring, *other;
	char text[16];

	spend_as(T_UID);
	ASSERT_EQ(t_write("1", PARAMETER("user_schedulers")), 0);
	for (int i = 0; i < 3; i++) {
		ring = ring_new(1);
		EXPECT_EQ(gmp_ring_open(&other, 1), -EMFILE);
		gmp_ring_close(ring);
	}
	ASSERT_EQ(t_write("9", PARAMETER("user_schedulers")), 0);

	ASSERT_EQ(t_write("4000000", PARAMETER("user_bytes")), 0);
	EXPECT_EQ(gmp_ring_open(&other, 65536), -ENOMEM);

	snprintf(text, sizeof(text), "%d", 2 * t_nr_cpus() - 1);
	ASSERT_EQ(t_write(text, PARAMETER("user_kthreads")), 0);
	ring = ring_new(1);
	EXPECT_EQ(gmp_ring_open(&other, 1), -EAGAIN);
	EXPECT_EQ(t_count_scheds("ring"), 1);

	spend_as(T_UID + 1);
	other = ring_new(1);
	EXPECT_EQ(RUN(other, nop), 0);
}

static int set_up_as(uid_t uid, int dev)
{
	struct gmp_ring_setup setup = { .version = GMP_ABI_VERSION, .entries = 1 };

	return setresuid(uid, 0, 0) || ioctl(dev, GMP_IOC_RING_SETUP, &setup) ? errno : 0;
}

/* The error of a second ring, opened under a second uid of a namespace that @maker has made. */
static int second_ring_in_namespace_of(uid_t maker)
{
	pid_t pid = fork();
	int status;

	if (!pid) {
		int first = open(GMP_DEVICE, O_RDWR), second = open(GMP_DEVICE, O_RDWR);

		if (setresuid(maker, maker, maker) || unshare(CLONE_NEWUSER) || raise(SIGSTOP))
			_exit(EXIT_FAILURE);
		_exit(set_up_as(1, first) ? EXIT_FAILURE : set_up_as(2, second));
	}
	waitpid(pid, &status, WUNTRACED);
	t_write("0 100000 3", "/proc/%d/uid_map", pid);
	kill(pid, SIGCONT);
	waitpid(pid, &status, 0);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

TEST_F(client, subordinate_uids_share_their_owners_caps)
{
	ASSERT_EQ(t_write("1", PARAMETER("user_schedulers")), 0);
	/* A user with no ring from an earlier test that may still be closing. */
	EXPECT_EQ(second_ring_in_namespace_of(T_UID + 2), EMFILE);
	EXPECT_EQ(second_ring_in_namespace_of(0), 0);
}

TEST_F(client, at_the_thread_cap_gs_wait_their_turn)
{
	enum {
		N = 40
	};
	struct slow_file file = slow_file_new();
	int cap = t_nr_cpus() + 2;
	struct gmp_ring *ring;
	char text[16], bytes[N];
	int64_t res[N];

	spend_as(T_UID + 2);
	snprintf(text, sizeof(text), "%d", cap);
	ASSERT_EQ(t_write(text, PARAMETER("user_kthreads")), 0);
	ring = ring_new(N);
	for (int i = 0; i < N; i++)
		gmp_prep_read(ring_add(ring, i), file.fd, &bytes[i], 1, 0);
	ASSERT_EQ(gmp_ring_submit(ring), N);
	for (int i = 0; i < cap; i++)
		slow_file_await_reader(&file);
	EXPECT_EQ(ring_ms(getpid(), NULL, 0), cap);

	slow_file_release(&file);
	ring_collect(ring, res, N);
	for (int i = 0; i < N; i++)
		EXPECT_EQ(res[i], 1);
}

static int try_parents_ring(void *ring)
{
	struct gmp_sqe sqe = {};
	struct gmp_cqe cqe;

	must(gmp_ring_fd(ring) == -ECHILD && gmp_ring_space(ring) == -ECHILD);
	must(!gmp_ring_sqe(ring) && gmp_ring_submit(ring) == -ECHILD);
	must(gmp_ring_submit_direct(ring, &sqe, 1) == -ECHILD);
	must(gmp_ring_reap(ring, &cqe, 1, 1, GMP_FOREVER) == -ECHILD);
	gmp_ring_close(ring);
	ring = ring_new(1);
	return (int)RUN(ring, nop);
}

static int try_parents_descriptor(void *arg)
{
	int fd = *(int *)arg;

	must(ioctl(fd, GMP_IOC_RING_CLOSE) == -1 && errno == EPERM);
	must(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0) == MAP_FAILED && errno == EPERM);
	return 0;
}

TEST(a_forked_child_touches_nothing_of_its_parents)
{
	struct gmp_ring *ring = ring_new(2);
	int gate = eventfd(0, 0), fd = gmp_ring_fd(ring);
	struct t_child child;

	gmp_prep_poll(ring_add(ring, 0), gate, POLLIN);
	ASSERT_EQ(gmp_ring_submit(ring), 1);
	ASSERT_EQ(t_run_child(&child, try_parents_ring, ring), 0);
	EXPECT_EQ(child.status, 0)
	TH_LOG("%s", child.err);
	ASSERT_EQ(t_run_child(&child, try_parents_descriptor, &fd), 0);
	EXPECT_EQ(child.status, 0)
	TH_LOG("%s", child.err);
	ASSERT_EQ(eventfd_write(gate, 1), 0);
	EXPECT_EQ(ring_next(ring).res, POLLIN);
}

TEST_HARNESS_MAIN
