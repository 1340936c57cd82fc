// SPDX-License-Identifier: GPL-2.0
/*
 * Things that happen to busy clients. After each, a client must go on, or be gone and
 * leave nothing behind. The victim is replaced whenever it dies. The long form adds a
 * veteran, which gets only what it should survive, and so shows whatever piles up.
 */
#include <glob.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/socket.h>

#include <kselftest_harness.h>

#include "client.h"

#define PERIODS 10

static struct client *victim, *veteran;
static int64_t slowest_freeze, slowest_kill;
static uint64_t state;

/* Of a process's directory, "task" or "fd". */
static glob_t list(pid_t pid, const char *directory)
{
	glob_t found = {};
	char pattern[64];

	snprintf(pattern, sizeof(pattern), "/proc/%d/%s/*", pid, directory);
	glob(pattern, GLOB_NOSORT, NULL, &found);
	return found;
}

static void note_time(int64_t *slowest, int64_t start)
{
	int64_t took = t_now() - start;

	*slowest = MAX(*slowest, took);
}

/* Each live client has two schedulers. */
static bool is_gone(const struct client *c)
{
	return t_eventually(waitpid(c->pid, NULL, WNOHANG) == c->pid) &&
	       t_eventually(count_clients() == (veteran->pid ? 2 : 0));
}

static bool sigkill(struct client *c)
{
	int64_t start = t_now();

	if (kill(c->pid, SIGKILL) || !is_gone(c))
		return false;
	note_time(&slowest_kill, start);
	return true;
}

static bool sigstop(struct client *c)
{
	return !kill(c->pid, SIGSTOP) && waitpid(c->pid, NULL, WUNTRACED) == c->pid &&
	       !kill(c->pid, SIGCONT);
}

/* One thread of it, whichever comes. */
static bool debugger(struct client *c)
{
	glob_t tasks = list(c->pid, "task");
	pid_t tid = atoi(basename(tasks.gl_pathv[t_rand_below(&state, tasks.gl_pathc)]));

	globfree(&tasks);
	if (ptrace(PTRACE_SEIZE, tid, 0, 0))
		return tid != c->pid && debugger(c); /* that one has just exited */
	if (ptrace(PTRACE_INTERRUPT, tid, 0, 0) || waitpid(tid, NULL, __WALL) != tid)
		return false;
	t_sleep(2 * T_MSEC);
	ptrace(PTRACE_DETACH, tid, 0, 0);
	return true;
}

static bool forks(struct client *c)
{
	return client_wish(c, FORK);
}

static bool execs(struct client *c)
{
	return client_wish(c, EXEC) && is_gone(c);
}

/* The descriptor is no use to us, and does not keep the ring's threads after its client. */
static bool passes_its_ring(struct client *c)
{
	alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct msghdr msg = { .msg_control = control, .msg_controllen = sizeof(control) };
	char its_ms[32];
	bool right;
	int fd;

	snprintf(its_ms, sizeof(its_ms), "gmp%lld/", t_stat_of(c->pid, "ring", "id"));
	if (!client_wish(c, PASS_RING) || recvmsg(c->passage[1], &msg, 0))
		return false;
	memcpy(&fd, CMSG_DATA(CMSG_FIRSTHDR(&msg)), sizeof(fd));
	right = ioctl(fd, GMP_IOC_RING_CLOSE) && errno == EPERM && client_goes_on(c) &&
		t_count_kthreads(its_ms) && !kill(c->pid, SIGKILL) &&
		t_eventually(!t_count_kthreads(its_ms));
	close(fd);
	return right && is_gone(c);
}

static bool unmaps_its_buffer(struct client *c)
{
	return client_wish(c, UNMAP_BUFFER);
}

static bool unmaps_its_ring(struct client *c)
{
	return client_wish(c, UNMAP_RING) && is_gone(c);
}

static bool runs_out_of_memory(struct client *c)
{
	char limit[24];
	bool right;

	snprintf(limit, sizeof(limit), "%lldK",
		 t_read_num(T_CGROUP "/%s/memory.current", c->cgroup) / 1024 + 1024);
	right = !t_write(limit, T_CGROUP "/%s/memory.max", c->cgroup);
	c->wish = EAT_MEMORY; /* it may not live to read that */
	right = right && is_gone(c);
	c->wish = NOTHING;
	c->wrong = 0; /* on its way there, its calls may fail */
	return !t_write("max", T_CGROUP "/%s/memory.max", c->cgroup) && right;
}

static bool hotplug(struct client *c)
{
	int cpu = (int)sysconf(_SC_NPROCESSORS_ONLN) - 1;

	return !cpu ||
	       (!t_set_cpu_online(cpu, false) && client_goes_on(c) && !t_set_cpu_online(cpu, true));
}

static bool cpuset(struct client *c)
{
	char all[64];

	return t_read(all, sizeof(all), "/sys/devices/system/cpu/online") > 0 &&
	       !t_write("0", T_CGROUP "/%s/cpuset.cpus", c->cgroup) && client_goes_on(c) &&
	       !t_write(all, T_CGROUP "/%s/cpuset.cpus", c->cgroup);
}

static bool moves(struct client *c)
{
	return !t_cgroup_enter("", c->pid) && client_goes_on(c) &&
	       !t_cgroup_enter(c->cgroup, c->pid);
}

static bool is_frozen(const struct client *c)
{
	char events[64];

	return t_read(events, sizeof(events), T_CGROUP "/%s/cgroup.events", c->cgroup) > 0 &&
	       strstr(events, "frozen 1");
}

static bool freezes(struct client *c)
{
	int64_t start = t_now();

	if (t_write("1", T_CGROUP "/%s/cgroup.freeze", c->cgroup) || !t_eventually(is_frozen(c)))
		return false;
	note_time(&slowest_freeze, start);
	return !t_write("0", T_CGROUP "/%s/cgroup.freeze", c->cgroup);
}

/* Only once the veteran has left. */
static bool reloads(struct client *c)
{
	return t_rmmod("gmpsched") && sigkill(c) && t_eventually(!t_rmmod("gmpsched")) &&
	       !t_insmod("gmpsched", NULL);
}

static const struct upset {
	const char *name;
	bool (*fn)(struct client *c);
	bool fatal;
} upsets[] = {
	{ "SIGKILL", sigkill, true },
	{ "SIGSTOP and SIGCONT", sigstop, false },
	{ "ptrace", debugger, false },
	{ "fork", forks, false },
	{ "exec", execs, true },
	{ "a passed descriptor", passes_its_ring, true },
	{ "an unmapped buffer", unmaps_its_buffer, false },
	{ "an unmapped ring", unmaps_its_ring, true },
	{ "the OOM killer", runs_out_of_memory, true },
	{ "CPU hotplug", hotplug, false },
	{ "a cpuset edit", cpuset, false },
	{ "a cgroup move", moves, false },
	{ "the cgroup freezer", freezes, false },
}, reload = { "unloading and loading", reloads, true };

static long nr_upsets;

static bool survives(const struct upset *u)
{
	struct client *c = u->fatal || !veteran->pid || t_rand_below(&state, 2) ? victim : veteran;

	nr_upsets++;
	t_sleep(t_rand_below(&state, 3 * T_MSEC));
	if (u->fn(c) && (u->fatal ? client_start(c) : client_goes_on(c)))
		return true;
	fprintf(stderr, "# upset %ld, of the %s: %s\n", nr_upsets, c->cgroup, u->name);
	return false;
}

/* What the kernel cannot take back, other than pages of programs. */
static long kernel_kib(void)
{
	return t_meminfo("SUnreclaim") + t_meminfo("VmallocUsed") + t_meminfo("Percpu");
}

static long user_kib(void)
{
	return t_task_status(veteran->pid, "RssAnon") + t_task_status(veteran->pid, "VmPTE");
}

static long kthreads(void)
{
	return t_count_kthreads("gmp");
}

static long threads(void)
{
	return t_count_threads(veteran->pid);
}

static long descriptors(void)
{
	glob_t fds = list(veteran->pid, "fd");
	long n = (long)fds.gl_pathc;

	globfree(&fds);
	return n;
}

/* Flat: the least of the last three readings is within @slack of the most of the first three. */
static struct gauge {
	const char *name;
	long (*read)(void);
	long slack, early, late;
} gauges[] = {
	{ .name = "kernel KiB", .read = kernel_kib, .slack = 2048 },
	{ .name = "kthreads", .read = kthreads, .slack = 4 },
	{ .name = "user KiB", .read = user_kib, .slack = 512 },
	{ .name = "threads", .read = threads, .slack = 4 },
	{ .name = "descriptors", .read = descriptors, .slack = 4 },
};

static void read_gauges(int period)
{
	for (struct gauge *g = gauges; g < gauges + ARRAY_SIZE(gauges); g++) {
		long now = g->read();

		if (period <= 3)
			g->early = MAX(g->early, now);
		g->late = period <= PERIODS - 2 ? now : MIN(g->late, now);
		fprintf(stderr, ", %ld %s", now, g->name);
	}
	fputc('\n', stderr);
}

/* The long form: upsets at random, until both the count and the time are reached. */
static void soak(struct __test_metadata *_metadata, long count, long seconds)
{
	int64_t start = t_now();
	bool well = client_start(veteran);

	for (int period = 1; period <= PERIODS; period++) {
		while (well && (nr_upsets < count * period / PERIODS ||
				t_now() < start + seconds * T_SEC * period / PERIODS))
			well = survives(&upsets[t_rand_below(&state, ARRAY_SIZE(upsets))]);
		ASSERT_TRUE(well);
		fprintf(stderr, "# %lld s, %ld upsets", (t_now() - start) / T_SEC, nr_upsets);
		read_gauges(period);
	}
	for (const struct gauge *g = gauges; g < gauges + ARRAY_SIZE(gauges); g++)
		EXPECT_LE(g->late, g->early + g->slack);
	EXPECT_LT(slowest_freeze, 2 * T_SEC);
	ASSERT_TRUE(client_finish(veteran));
	veteran->pid = 0;
}

FIXTURE(clients){};

FIXTURE_SETUP(clients)
{
	state = t_seed();
	victim = client_new("victim");
	veteran = client_new("veteran");
	ASSERT_TRUE(victim && veteran);
}

FIXTURE_TEARDOWN(clients)
{
	client_free(victim);
	client_free(veteran);
}

TEST_F_TIMEOUT(clients, survive_every_upset, NO_LIMIT)
{
	long count = size_of_run("GMP_UPSETS", 0), seconds = size_of_run("GMP_UPSET_SECONDS", 0);
	long nr_reloads = 1 + count / (long)(ARRAY_SIZE(upsets) + 1);
	bool well = client_start(victim);

	for (size_t i = 0; well && i < ARRAY_SIZE(upsets); i++)
		well = survives(&upsets[i]);
	if (well && (count || seconds))
		soak(_metadata, count - nr_reloads, seconds);
	while (well && nr_reloads--)
		well = survives(&reload);
	ASSERT_TRUE(well);

	EXPECT_TRUE(client_finish(victim));
	EXPECT_TRUE(t_eventually(!count_clients() && kthreads() <= t_nr_cpus() * 2 + 1));
	TH_LOG("%ld upsets; the slowest freeze took %lld ms, and the slowest kill %lld ms",
	       nr_upsets, slowest_freeze / T_MSEC, slowest_kill / T_MSEC);
	TH_LOG("%ld kernel Gs and %ld goroutines", victim->kernel_gs + veteran->kernel_gs,
	       victim->goroutines + veteran->goroutines);
}

TEST_HARNESS_MAIN
