// SPDX-License-Identifier: GPL-2.0
/*
 * The module as an administrator meets it: its threads and files, CPU hotplug,
 * loading and unloading. Each test starts from a fresh insmod. CPU 0 cannot go
 * offline, so with one CPU the hotplug tests check that its P stays.
 */
#include <fcntl.h>
#include <pthread.h>
#include <regex.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <gmpsched/abi.h>
#include <kselftest_harness.h>

#include "modules/probe.h"
#include "testlib.h"

#define PROBE	     "gmp_test_root"
#define STAT	     "/proc/gmpsched/stat"
#define MAX_KTHREADS 256

static int reload(void)
{
	t_rmmod(PROBE);
	t_rmmod("gmpsched");
	return t_insmod("gmpsched", NULL);
}

FIXTURE(module)
{
	int nr_cpus;
};

FIXTURE_SETUP(module)
{
	self->nr_cpus = t_nr_cpus();
	ASSERT_EQ(0, reload());
}

FIXTURE_TEARDOWN(module)
{
	for (int cpu = 1; cpu < self->nr_cpus; cpu++)
		EXPECT_EQ(0, t_set_cpu_online(cpu, true));
}

/* The CPUs that have one of the root's kthreads pinned to them. */
static __u64 staffed_cpus(void)
{
	pid_t pids[MAX_KTHREADS];
	int n = t_find_kthreads("gmp0/", pids, MAX_KTHREADS);
	__u64 cpus = 0;

	for (int i = 0; i < n && i < MAX_KTHREADS; i++) {
		cpu_set_t set;

		if (sched_getaffinity(pids[i], sizeof(set), &set) || CPU_COUNT(&set) != 1)
			continue;
		for (int cpu = 0; cpu < 64; cpu++)
			cpus |= (__u64) !!CPU_ISSET(cpu, &set) << cpu;
	}
	return cpus;
}

/* CPUs 0 to @n - 1 each have a P that runs Gs there, and there is no other. */
static void expect_ps(struct __test_metadata *_metadata, int fd, int n)
{
	struct probe_run run = probe_run(fd, PROBE_PROCESS, PROBE_MEET_BUSY, n);

	EXPECT_EQ(n, run.once);
	EXPECT_EQ(0, run.failed);
	EXPECT_EQ(0, run.unpinned);
	EXPECT_EQ((1ULL << n) - 1, run.cpus);
	EXPECT_EQ(n, t_stat("root", "procs"));
	EXPECT_TRUE(t_eventually(t_stat("root", "idleprocs") == n));
	EXPECT_EQ(n - 1, t_stat_cpu("root", n - 1, "cpu"));
	EXPECT_EQ(-ENOENT, t_stat_cpu("root", n, "cpu"));
	EXPECT_EQ(0, t_stat("root", "refused"));
}

TEST_F(module, insmod_pins_a_kthread_to_each_cpu)
{
	EXPECT_EQ((1ULL << self->nr_cpus) - 1, staffed_cpus());
	EXPECT_EQ(self->nr_cpus, t_stat("root", "procs"));
	EXPECT_GE(t_stat("root", "threads"), self->nr_cpus);
}

static bool matches(const char *line, const char *pattern)
{
	regex_t re;
	bool ok;

	if (!line || regcomp(&re, pattern, REG_EXTENDED | REG_NOSUB))
		return false;
	ok = !regexec(&re, line, 0, NULL, 0);
	regfree(&re);
	return ok;
}

#define N    "[0-9]+"
#define MORE "( [a-z_]+=[^ =]+)*$"

TEST_F(module, stat_has_the_documented_format)
{
	char text[16384] = "", pattern[256], *rest = text;
	int fd = open(STAT, O_RDONLY);

	/* A byte at a time, as a shell reads. */
	for (size_t len = 0; len < sizeof(text) - 1 && read(fd, text + len, 1) == 1; len++)
		;
	EXPECT_TRUE(matches(strsep(&rest, "\n"),
			    "^SCHED id=0 kind=root pid=0 procs=" N " idleprocs=" N " threads=" N
			    " spinning=" N " runqueue=" N " refused=0" MORE));
	for (int cpu = 0; cpu < self->nr_cpus; cpu++) {
		snprintf(pattern, sizeof(pattern),
			 "^P%d cpu=%d status=(idle|running|syscall) pstate=(none|P" N ") runq=" N
			 " completed=" N " steals=" N " handoffs=" N " preempts=" N MORE,
			 cpu, cpu);
		ASSERT_TRUE(matches(strsep(&rest, "\n"), pattern));
	}
	ASSERT_NE(NULL, rest);
	EXPECT_STREQ("", rest);
}

/* Is every kthread of ours asleep, not in D, and left alone for a whole second? */
static bool sleeps_for_a_second(void)
{
	pid_t pids[MAX_KTHREADS];
	int n = t_find_kthreads("gmp", pids, MAX_KTHREADS);
	long long switches[2] = {};

	for (int pass = 0; pass < 2; pass++) {
		t_sleep(pass * T_SEC);
		for (int i = 0; i < n && i < MAX_KTHREADS; i++) {
			int state = t_task_state(pids[i]);

			if (state != 'S' && state != 'I')
				return false;
			switches[pass] += t_task_status(pids[i], "voluntary_ctxt_switches");
		}
	}
	return n > 0 && switches[0] == switches[1];
}

TEST_F(module, idle_kthreads_never_wake)
{
	EXPECT_TRUE(t_eventually(sleeps_for_a_second()));
}

static int as_user(void *unused)
{
	(void)unused;
	if (t_become_user() || t_stat("root", "procs") < 1)
		return 255;
	return open(GMP_DEVICE, O_RDWR) < 0 ? errno : 0;
}

TEST_F(module, the_device_is_roots_and_stat_is_anyones)
{
	struct t_child child;
	struct stat st;

	ASSERT_EQ(0, stat(GMP_DEVICE, &st));
	EXPECT_EQ(S_IFCHR | 0600, st.st_mode);
	EXPECT_EQ(0, st.st_uid);
	ASSERT_EQ(0, t_run_child(&child, as_user, NULL));
	EXPECT_EQ(EACCES, child.status);
}

#define error_of(call) ((long)(call) == -1 ? errno : 0)

TEST_F(module, a_bare_file_tells_its_version_and_nothing_else)
{
	int fd = open(GMP_DEVICE, O_RDWR);
	char byte = 0;

	EXPECT_EQ(GMP_ABI_VERSION, ioctl(fd, GMP_IOC_VERSION));
	EXPECT_EQ(ENOTTY, error_of(ioctl(fd, TIOCGWINSZ, NULL)));
	EXPECT_EQ(ENOTTY, error_of(ioctl(fd, _IO(GMP_IOC_TYPE, 0x0f))));
	EXPECT_EQ(ENOTTY, error_of(ioctl(fd, _IO(GMP_IOC_TYPE, 0xff))));
	EXPECT_EQ(ENXIO, error_of(ioctl(fd, _IO(GMP_IOC_TYPE, GMP_NR_RING + 1))));
	EXPECT_EQ(ENXIO, error_of(ioctl(fd, _IO(GMP_IOC_TYPE, GMP_NR_GO + 1))));
	EXPECT_EQ(ENXIO, error_of(mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0)));
	EXPECT_EQ(EINVAL, error_of(read(fd, &byte, 1)));
	EXPECT_EQ(EINVAL, error_of(write(fd, &byte, 1)));
	EXPECT_EQ(0, close(fd));
}

TEST_F(module, rmmod_is_refused_while_in_use_and_then_leaves_nothing)
{
	int fd = open(GMP_DEVICE, O_RDWR);

	EXPECT_EQ(-EWOULDBLOCK, t_rmmod("gmpsched"));
	ASSERT_EQ(0, close(fd));

	fd = probe_open(PROBE);
	EXPECT_EQ(32, probe_run(fd, PROBE_PROCESS, PROBE_MEET_ASLEEP, 32).once);
	EXPECT_EQ(-EWOULDBLOCK, t_rmmod("gmpsched"));
	ASSERT_EQ(0, probe_close(PROBE, fd));

	ASSERT_EQ(0, t_rmmod("gmpsched"));
	EXPECT_TRUE(t_eventually(t_count_kthreads("gmp") == 0));
	EXPECT_EQ(ENOENT, error_of(access(GMP_DEVICE, F_OK)));
	EXPECT_EQ(ENOENT, error_of(access("/proc/gmpsched", F_OK)));
	ASSERT_EQ(0, reload());
}

struct load {
	pthread_t thread;
	int fd;
	bool stop;
	unsigned int rounds, lost;
};

static void *read_stat(void *arg)
{
	struct load *load = arg;

	while (!gmp_load(&load->stop))
		t_stat("root", "procs");
	return NULL;
}

TEST_F(module, reloads_under_a_reader_of_stat)
{
	struct load load = {};

	ASSERT_EQ(0, pthread_create(&load.thread, NULL, read_stat, &load));
	for (int i = 0; i < 4; i++) {
		EXPECT_EQ(0, reload());
		EXPECT_EQ(self->nr_cpus, t_stat("root", "procs"));
	}
	gmp_store(&load.stop, true);
	pthread_join(load.thread, NULL);
}

TEST_F(module, cpus_that_were_offline_at_insmod_join_later)
{
	int fd;

	for (int cpu = 1; cpu < self->nr_cpus; cpu++)
		ASSERT_EQ(0, t_set_cpu_online(cpu, false));
	ASSERT_EQ(0, reload());
	EXPECT_EQ(1, staffed_cpus());
	fd = probe_open(PROBE);
	expect_ps(_metadata, fd, 1);
	for (int cpu = 1; cpu < self->nr_cpus; cpu++) {
		ASSERT_EQ(0, t_set_cpu_online(cpu, true));
		expect_ps(_metadata, fd, cpu + 1);
	}
	EXPECT_EQ(0, probe_close(PROBE, fd));
}

static void *run_gs(void *arg)
{
	static const enum probe_task tasks[] = { PROBE_RETURN, PROBE_NAP, PROBE_RETURN,
						 PROBE_MEET_ASLEEP, PROBE_RETURN };
	struct load *load = arg;

	for (unsigned int i = 0; !gmp_load(&load->stop); gmp_store(&load->rounds, ++i)) {
		enum probe_task task = tasks[i % ARRAY_SIZE(tasks)];
		__u32 n = task == PROBE_RETURN ? 2000 : 16;
		struct probe_run run = probe_run(load->fd, i % (PROBE_TREE + 1), task, n);

		load->lost += n - run.once + run.failed + run.misplaced;
	}
	return NULL;
}

TEST_F(module, cpus_come_and_go_under_load)
{
	struct load load = { .fd = probe_open(PROBE) };
	uint64_t rand = t_seed();

	ASSERT_EQ(0, pthread_create(&load.thread, NULL, run_gs, &load));
	for (int i = 0; i < 6; i++) {
		int cpu = self->nr_cpus > 1 ? 1 + t_rand_below(&rand, self->nr_cpus - 1) : 0;
		unsigned int rounds;

		EXPECT_EQ(cpu != 0, t_set_cpu_online(cpu, false) == 0);
		EXPECT_EQ(self->nr_cpus - (cpu != 0), t_stat("root", "procs"));
		rounds = gmp_load(&load.rounds);
		ASSERT_TRUE(t_eventually(gmp_load(&load.rounds) > rounds + 1));
		EXPECT_EQ(cpu != 0, t_set_cpu_online(cpu, true) == 0);
	}
	gmp_store(&load.stop, true);
	pthread_join(load.thread, NULL);
	EXPECT_EQ(0, load.lost);
	expect_ps(_metadata, load.fd, self->nr_cpus);
	EXPECT_EQ(0, probe_close(PROBE, load.fd));
}

TEST_HARNESS_MAIN
