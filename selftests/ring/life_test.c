// SPDX-License-Identifier: GPL-2.0
/* What happens to a ring when something happens to its client, its CPUs or the module. */
#include <glob.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <kselftest_harness.h>

#include "helpers.h"

#define MAX_MS 64

/* Shared with the child that runs churn(). */
struct progress {
	atomic_long rounds;
	atomic_bool enough;
};

static struct progress *progress_new(void)
{
	void *map = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	must(map != MAP_FAILED);
	return map;
}

static bool goes_on(struct progress *progress)
{
	long then = progress->rounds;

	return t_eventually(progress->rounds > then + 1);
}

/* Runs a mixed load, aborting at any lost, doubled or wrong result. */
static void churn(void *arg)
{
	enum {
		N = 16,
		SIZE = 8192
	};
	uint8_t *data = random_bytes(SIZE), *bufs = pages_then_hole((size_t)N * SIZE);
	int fd = file_in("/tmp", data, SIZE);
	struct gmp_ring *ring = ring_new(N);
	struct progress *progress = arg;
	int64_t res[N];

	child_ready();
	for (; !progress->enough; progress->rounds++) {
		must(!madvise(bufs, (size_t)N * SIZE, MADV_DONTNEED));
		for (long i = 0; i < N; i++) {
			struct gmp_sqe *sqe = ring_add(ring, i);

			if (i % 4 == 0)
				gmp_prep_sleep(sqe, i * 20 * T_USEC);
			else if (i % 4 == 1)
				gmp_prep_copy(sqe, bufs + i * SIZE, data, SIZE);
			else
				gmp_prep_read(sqe, fd, bufs + i * SIZE, SIZE, 0);
			if (i % 8 < 2)
				gmp_sqe_link(sqe);
		}
		ring_collect(ring, res, N);
		for (long i = 0; i < N; i++)
			must(i % 4 ? res[i] == SIZE && !memcmp(bufs + i * SIZE, data, SIZE) :
				     !res[i]);
	}
	gmp_ring_close(ring);
}

static void open_and_close(void *arg)
{
	child_ready();
	for (;;) {
		struct gmp_ring *ring = ring_new(8);

		gmp_prep_sleep(ring_add(ring, 0), HOUR);
		gmp_prep_fill(ring_add(ring, 1), arg, 0, 1);
		must(gmp_ring_submit(ring) == 2);
		gmp_ring_close(ring);
	}
}

static int module_users(void)
{
	return (int)t_read_num("/sys/module/gmpsched/refcnt");
}

/* Unloads the module, which must work at once, and loads it again. */
static int reload(void)
{
	return t_rmmod("gmpsched") ?: t_insmod("gmpsched", NULL);
}

TEST(sigkill_at_any_moment_leaves_nothing_behind)
{
	struct progress *progress = progress_new();
	uint64_t seed = t_seed();
	char byte;

	for (int i = 0; i < 12; i++) {
		pid_t pid = i % 2 ? child_start(churn, progress) :
				    child_start(open_and_close, &byte);

		t_sleep(t_rand_below(&seed, 20 * T_MSEC));
		ASSERT_EQ(kill(pid, SIGKILL), 0);
		ASSERT_EQ(child_finish(pid), 128 + SIGKILL);
		ASSERT_EQ(module_users(), 0);
		ASSERT_EQ(t_count_scheds("ring"), 0);
	}
	ASSERT_EQ(reload(), 0);
	EXPECT_EQ(t_count_kthreads("gmp0/"), t_nr_cpus());
}

TEST(rmmod_is_refused_while_a_client_or_only_its_mapping_remains)
{
	struct gmp_ring_setup setup = { .version = GMP_ABI_VERSION, .entries = 1 };
	struct gmp_ring *ring = ring_new(1);
	int fd = open(GMP_DEVICE, O_RDWR);
	void *map;

	ASSERT_EQ(ioctl(fd, GMP_IOC_RING_SETUP, &setup), 0);
	map = mmap(NULL, setup.map_size, PROT_READ, MAP_SHARED, fd, 0);
	close(fd);
	EXPECT_EQ(t_rmmod("gmpsched"), -EWOULDBLOCK);
	gmp_ring_close(ring);
	EXPECT_EQ(t_rmmod("gmpsched"), -EWOULDBLOCK);
	ASSERT_EQ(munmap(map, setup.map_size), 0);
	EXPECT_EQ(reload(), 0);
}

static void exec_with_gs_in_flight(void *unused)
{
	struct gmp_ring *ring = ring_new(2);
	struct trap trap = trap_new();

	gmp_prep_sleep(ring_add(ring, 0), HOUR);
	gmp_prep_fill(ring_add(ring, 1), trap.page, 1, 1);
	must(gmp_ring_submit(ring) == 2);
	trap_await_victim(&trap);
	child_ready();
	execl("/bin/sleep", "sleep", "60", NULL);
}

TEST(exec_ends_the_ring)
{
	pid_t pid = child_start(exec_with_gs_in_flight, NULL);

	EXPECT_TRUE(t_eventually(module_users() == 0));
	ASSERT_EQ(kill(pid, SIGKILL), 0);
	EXPECT_EQ(child_finish(pid), 128 + SIGKILL);
}

/* The ring's G holds a socket, on which the ring's own descriptor is queued. */
static void tie_a_knot(void *unused)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(int))];
	} rights = { .header = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr msg = { .msg_control = &rights, .msg_controllen = sizeof(rights) };
	struct gmp_ring *ring = ring_new(2);
	int pair[2], fd = gmp_ring_fd(ring);

	memcpy(CMSG_DATA(&rights.header), &fd, sizeof(fd));
	must(!socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) && sendmsg(pair[0], &msg, 0) == 0);
	gmp_prep_poll(ring_add(ring, 0), pair[1], POLLPRI);
	must(ring_stays_pending(ring));
	child_ready();
	pause();
}

TEST(a_ring_that_holds_itself_still_goes_with_its_client)
{
	pid_t pid = child_start(tie_a_knot, NULL);
	int status;

	/* Killed while stopped, it has no keeper in the module to notice. */
	ASSERT_EQ(kill(pid, SIGSTOP), 0);
	ASSERT_EQ(waitpid(pid, &status, WUNTRACED), pid);
	ASSERT_EQ(kill(pid, SIGKILL), 0);
	ASSERT_EQ(child_finish(pid), 128 + SIGKILL);
	EXPECT_TRUE(t_eventually(module_users() == 0));
}

TEST(a_stopped_client_has_no_ms_and_loses_no_g)
{
	struct progress *progress = progress_new();
	pid_t pid = child_start(churn, progress);
	int status;

	for (int i = 0; i < 10; i++) {
		ASSERT_TRUE(goes_on(progress));
		ASSERT_EQ(kill(pid, SIGSTOP), 0);
		ASSERT_EQ(waitpid(pid, &status, WUNTRACED), pid);
		ASSERT_TRUE(WIFSTOPPED(status));
		EXPECT_EQ(t_stat_of(pid, "ring", "threads"), 0);
		ASSERT_EQ(kill(pid, SIGCONT), 0);
	}
	progress->enough = true;
	EXPECT_EQ(child_finish(pid), 0);
}

static void block_across_a_stop(void *unused)
{
	uint8_t *data = random_bytes(MIB), *seen = pages_then_hole(MIB);
	int fds[2], fd = file_in("/tmp", data, PAGE);
	struct gmp_ring *ring = ring_new(4);
	struct trap trap = trap_new();
	int64_t res[2];

	must(!pipe(fds));
	gmp_prep_read(ring_add(ring, 0), fd, trap.page, PAGE, 0);
	gmp_prep_write(ring_add(ring, 1), fds[1], data, MIB, 0);
	must(ring_stays_pending(ring));
	trap_await_victim(&trap);
	child_ready();
	raise(SIGSTOP);

	trap_release(&trap);
	for (ssize_t got = 0, n; got < MIB; got += n) {
		n = read(fds[0], seen + got, MIB - got);
		must(n > 0);
	}
	ring_collect(ring, res, 2);
	must(res[0] == PAGE && !memcmp(trap.page, data, PAGE));
	must(res[1] == MIB && !memcmp(seen, data, MIB));
}

TEST(blocked_gs_carry_on_after_a_stop)
{
	pid_t pid = child_start(block_across_a_stop, NULL);
	int status;

	ASSERT_EQ(waitpid(pid, &status, WUNTRACED), pid);
	EXPECT_EQ(t_stat_of(pid, "ring", "threads"), 0);
	ASSERT_EQ(kill(pid, SIGCONT), 0);
	EXPECT_EQ(child_finish(pid), 0);
}

static bool is_frozen(void)
{
	char events[128];

	must(t_read(events, sizeof(events), T_CGROUP "/ring/cgroup.events") > 0);
	return strstr(events, "frozen 1");
}

static void churn_in_cgroup(void *progress)
{
	must(!t_cgroup_enter("ring", getpid()));
	churn(progress);
}

TEST(a_cgroup_freezes_and_work_resumes_after_it)
{
	struct progress *progress = progress_new();
	pid_t pid;

	ASSERT_EQ(t_cgroup_make("ring"), 0);
	pid = child_start(churn_in_cgroup, progress);
	for (int i = 0; i < 5; i++) {
		ASSERT_TRUE(goes_on(progress));
		ASSERT_EQ(t_write("1", T_CGROUP "/ring/cgroup.freeze"), 0);
		EXPECT_TRUE(t_eventually(is_frozen()));
		ASSERT_EQ(t_write("0", T_CGROUP "/ring/cgroup.freeze"), 0);
	}
	progress->enough = true;
	EXPECT_EQ(child_finish(pid), 0);
	EXPECT_EQ(rmdir(T_CGROUP "/ring"), 0);
}

static void get_stuck_in_cgroup(void *arg)
{
	const struct slow_file *file = arg;
	struct gmp_ring *ring;
	char byte;

	must(!t_cgroup_enter("ring", getpid()));
	ring = ring_new(1);
	gmp_prep_read(ring_add(ring, 0), file->fd, &byte, 1, 0);
	must(gmp_ring_submit(ring) == 1);
	child_ready();
	pause();
}

TEST(a_stuck_m_holds_up_neither_freezer_nor_exit_nor_other_clients)
{
	struct slow_file file = slow_file_new();
	struct gmp_ring *ring;
	pid_t pid;

	ASSERT_EQ(t_cgroup_make("ring"), 0);
	pid = child_start(get_stuck_in_cgroup, &file);
	slow_file_await_reader(&file);
	ring = ring_new(1);
	EXPECT_EQ(RUN(ring, nop), 0);
	gmp_ring_close(ring);

	ASSERT_EQ(t_write("1", T_CGROUP "/ring/cgroup.freeze"), 0);
	EXPECT_TRUE(t_eventually(is_frozen()));
	ASSERT_EQ(t_write("0", T_CGROUP "/ring/cgroup.freeze"), 0);
	ASSERT_TRUE(t_eventually(t_stat_of(pid, "ring", "threads") > t_nr_cpus()));
	ASSERT_EQ(kill(pid, SIGKILL), 0);
	EXPECT_EQ(child_finish(pid), 128 + SIGKILL);
	EXPECT_EQ(rmdir(T_CGROUP "/ring"), 0);

	EXPECT_EQ(t_rmmod("gmpsched"), -EWOULDBLOCK);
	slow_file_release(&file);
	ASSERT_TRUE(t_eventually(module_users() == 0));
	EXPECT_EQ(reload(), 0);
}

static long long completed_on(pid_t pid, int cpu)
{
	char text[8192], key[32];
	const char *at;

	must(t_read(text, sizeof(text), "/proc/gmpsched/stat") > 0);
	snprintf(key, sizeof(key), "kind=ring pid=%d ", pid);
	at = strstr(text, key);
	must(at);
	snprintf(key, sizeof(key), " cpu=%d ", cpu);
	at = strstr(at, key);
	return at ? strtoll(strstr(at, "completed=") + strlen("completed="), NULL, 10) : -1;
}

/* With one CPU there is none to take away, and this checks only that work arrives there. */
TEST(work_leaves_a_cpu_that_goes_offline_and_returns_to_it)
{
	struct progress *progress = progress_new();
	int cpu = t_nr_cpus() - 1;
	long long then;
	pid_t pid;

	if (cpu) {
		ASSERT_EQ(t_set_cpu_online(cpu, false), 0);
		EXPECT_EQ(reload(), 0);
	}
	pid = child_start(churn, progress);
	for (int i = 0; cpu && i < 2; i++) {
		ASSERT_EQ(t_set_cpu_online(cpu, false), 0);
		EXPECT_EQ(t_stat_of(pid, "ring", "procs"), cpu);
		EXPECT_TRUE(goes_on(progress));
		ASSERT_EQ(t_set_cpu_online(cpu, true), 0);
		EXPECT_EQ(t_stat_of(pid, "ring", "procs"), cpu + 1);
	}
	then = completed_on(pid, cpu);
	EXPECT_TRUE(t_eventually(completed_on(pid, cpu) > then));
	progress->enough = true;
	EXPECT_EQ(child_finish(pid), 0);
}

static long long switches_of(const pid_t *pids, int n)
{
	long long sum = 0;

	while (n--) {
		if (t_task_state(pids[n]) != 'S')
			return -1;
		sum += t_task_status(pids[n], "voluntary_ctxt_switches");
	}
	return sum;
}

/* Do the ring's threads all sleep, interruptibly, through a while? */
static bool all_is_quiet(void)
{
	pid_t threads[MAX_MS + 1];
	int n = ring_ms(getpid(), threads, MAX_MS);
	long long before;
	glob_t tasks;

	must(!glob("/proc/self/task/*", 0, NULL, &tasks) && tasks.gl_pathc == 2);
	for (int i = 0; i < 2; i++) {
		pid_t tid = (pid_t)strtol(basename(tasks.gl_pathv[i]), NULL, 10);

		if (tid != getpid())
			threads[n++] = tid;
	}
	globfree(&tasks);
	before = switches_of(threads, n);
	if (before < 0)
		return false;
	t_sleep(1100 * T_MSEC);
	return switches_of(threads, n) == before;
}

TEST(an_idle_ring_wakes_nobody_and_adds_nothing_to_the_load_average)
{
	struct gmp_ring *ring = ring_new(2);

	gmp_prep_sleep(ring_add(ring, 0), HOUR);
	ASSERT_TRUE(ring_stays_pending(ring));
	EXPECT_TRUE(t_eventually(all_is_quiet()));
}

TEST_HARNESS_MAIN
