// SPDX-License-Identifier: GPL-2.0
/*
 * Things that happen to a busy client. It checks for itself that every G completes
 * exactly once. After each upset it must go on, or be gone and leave nothing behind.
 */
#include <sys/ptrace.h>
#include <sys/socket.h>

#include <kselftest_harness.h>

#include "abuse.h"

#define DEPTH 16
#define MIB   (1L << 20)

enum wish {
	NOTHING,
	FORK,
	EXEC,
	PASS,
	UNMAP_BUFFER,
	UNMAP_RING,
	EAT_MEMORY
};

static struct {
	atomic_long kernel_gs, goroutines;
	atomic_int wish;
	atomic_bool wrong;
} * board;

static pid_t client;
static int passage[2];
static uint64_t state;

static void check(bool right)
{
	if (!right)
		board->wrong = true;
}

static void worker(void *chan)
{
	if (gmp_id() % 4)
		gmp_sleep(50 * T_USEC);
	else
		t_sleep(50 * T_USEC);
	gmp_chan_send(chan, &(long){ 1 });
}

static void drive_goroutines(void *unused)
{
	struct gmp_chan *chan = gmp_chan_new(sizeof(long), 0);
	long one;

	for (;; board->goroutines++) {
		for (int i = 0; i < DEPTH; i++)
			check(!gmp_go(worker, chan));
		for (int i = 0; i < DEPTH; i++)
			check(!gmp_chan_recv(chan, &one));
		check(gmp_chan_recv_until(chan, &one, GMP_NOWAIT) == -ETIMEDOUT);
	}
}

static void send_descriptor(int fd)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fd))] = { 0 };
	struct msghdr msg = { .msg_control = control, .msg_controllen = sizeof(control) };

	*CMSG_FIRSTHDR(&msg) = (struct cmsghdr){ CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(CMSG_FIRSTHDR(&msg)), &fd, sizeof(fd));
	check(!sendmsg(passage[0], &msg, 0));
}

static void grant(enum wish wish, struct gmp_ring *ring, void *sqe, char *buffer)
{
	if (wish == FORK && !fork())
		_exit(gmp_ring_submit(ring) != -ECHILD);
	if (wish == FORK)
		wait(NULL);
	if (wish == EXEC)
		execl("/bin/busybox", "true", NULL);
	if (wish == PASS)
		send_descriptor(gmp_ring_fd(ring));
	if (wish == UNMAP_BUFFER)
		check(mmap(buffer, MIB, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == buffer);
	if (wish == UNMAP_RING)
		munmap((char *)sqe - (uintptr_t)sqe % 4096, 4096); /* and the next look is fatal */
	if (wish == EAT_MEMORY)
		for (;;)
			memset(shared_memory(MIB), 1, MIB);
}

static void run_client(void)
{
	char *buffer = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct gmp_cqe cqes[DEPTH];
	struct gmp_sqe *sqe = NULL;
	struct gmp_ring *ring;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_DUMPABLE, 0);
	check(!t_cgroup_enter("upset", 0) && !gmp_ring_open(&ring, DEPTH) && !gmp_start(NULL) &&
	      !gmp_go(drive_goroutines, NULL));
	for (uint64_t first = 0;; first += DEPTH, board->kernel_gs++) {
		uint64_t seen = 0;

		for (int i = 0; i < DEPTH; i++) {
			sqe = gmp_ring_sqe(ring);
			if (i % 4)
				gmp_prep_fill(sqe, buffer + i * 4096L, i, 4096);
			else
				gmp_prep_sleep(sqe, 100 * T_USEC);
			sqe->user_data = first + i;
		}
		check(gmp_ring_submit(ring) == DEPTH);
		grant(atomic_exchange(&board->wish, NOTHING), ring, sqe, buffer);
		check(gmp_ring_reap(ring, cqes, DEPTH, DEPTH, GMP_FOREVER) == DEPTH);
		for (int i = 0; i < DEPTH; i++)
			seen |= cqes[i].res >= 0 && cqes[i].user_data - first < DEPTH ?
					1 << (cqes[i].user_data - first) :
					0;
		check(seen == (1 << DEPTH) - 1);
	}
}

static bool goes_on(void)
{
	long kernel_gs = board->kernel_gs, goroutines = board->goroutines;

	return t_eventually(board->kernel_gs > kernel_gs + 1 && board->goroutines > goroutines + 1);
}

static bool start(void)
{
	client = fork();
	if (!client)
		run_client();
	return goes_on();
}

static bool is_gone(void)
{
	return t_eventually(waitpid(client, NULL, WNOHANG) == client) &&
	       t_eventually(!count_clients());
}

static bool wish(enum wish wish)
{
	board->wish = wish;
	return t_eventually(board->wish == NOTHING);
}

static bool sigkill(void)
{
	return !kill(client, SIGKILL) && is_gone() && start();
}

static bool sigstop(void)
{
	return !kill(client, SIGSTOP) && waitpid(client, NULL, WUNTRACED) == client &&
	       !kill(client, SIGCONT);
}

/* One thread of it, whichever comes. */
static bool debugger(void)
{
	pid_t tid = client + (pid_t)t_rand_below(&state, 12);
	char status[8];

	if (t_read(status, sizeof(status), "/proc/%d/task/%d/stat", client, tid) < 0 ||
	    ptrace(PTRACE_SEIZE, tid, 0, 0))
		return debugger();
	if (ptrace(PTRACE_INTERRUPT, tid, 0, 0) || waitpid(tid, NULL, __WALL) != tid)
		return false;
	t_sleep(2 * T_MSEC);
	ptrace(PTRACE_DETACH, tid, 0, 0); /* unless it had just exited */
	return true;
}

static bool forks(void)
{
	return wish(FORK);
}

static bool execs(void)
{
	return wish(EXEC) && is_gone() && start();
}

/* The descriptor is no use to us, and does not keep the ring's threads after its client. */
static bool passes_its_ring(void)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct msghdr msg = { .msg_control = control, .msg_controllen = sizeof(control) };
	int fd, roots = t_count_kthreads("gmp0/") + 1;
	bool right;

	if (!wish(PASS) || recvmsg(passage[1], &msg, 0))
		return false;
	memcpy(&fd, CMSG_DATA(CMSG_FIRSTHDR(&msg)), sizeof(fd));
	right = ioctl(fd, GMP_IOC_RING_CLOSE) && errno == EPERM && goes_on() &&
		!kill(client, SIGKILL) && t_eventually(t_count_kthreads("gmp") <= roots);
	close(fd);
	return right && is_gone() && start();
}

static bool replaces_its_buffer(void)
{
	return wish(UNMAP_BUFFER);
}

static bool unmaps_its_ring(void)
{
	return wish(UNMAP_RING) && is_gone() && start();
}

static bool runs_out_of_memory(void)
{
	bool right = !t_write("24M", T_CGROUP "/upset/memory.max") &&
		     !t_cgroup_enter("upset", client) && wish(EAT_MEMORY) && is_gone();

	board->wrong = false; /* on its way there, its calls may fail */
	return !t_write("max", T_CGROUP "/upset/memory.max") && right && start();
}

static bool hotplug(void)
{
	int cpu = (int)sysconf(_SC_NPROCESSORS_ONLN) - 1;

	return !cpu || (!t_set_cpu_online(cpu, false) && goes_on() && !t_set_cpu_online(cpu, true));
}

static bool cpuset(void)
{
	return !t_write(t_rand_below(&state, 2) ? "0" : "\n", T_CGROUP "/upset/cpuset.cpus");
}

static bool moves(void)
{
	return !t_cgroup_enter("", client) && goes_on() && !t_cgroup_enter("upset", client);
}

static bool is_frozen(void)
{
	char events[64];

	return t_read(events, sizeof(events), T_CGROUP "/upset/cgroup.events") > 0 &&
	       strstr(events, "frozen 1");
}

static bool freezes(void)
{
	return !t_write("1", T_CGROUP "/upset/cgroup.freeze") && t_eventually(is_frozen()) &&
	       !t_write("0", T_CGROUP "/upset/cgroup.freeze");
}

static bool reloads(void)
{
	return t_rmmod("gmpsched") && !kill(client, SIGKILL) && is_gone() &&
	       t_eventually(!t_rmmod("gmpsched")) && !t_insmod("gmpsched", NULL) && start();
}

#define UPSET(fn)       \
	{               \
#fn, fn \
	}

static const struct upset {
	const char *name;
	bool (*fn)(void);
} upsets[] = {
	UPSET(sigkill),
	UPSET(sigstop),
	UPSET(debugger),
	UPSET(forks),
	UPSET(execs),
	UPSET(passes_its_ring),
	UPSET(replaces_its_buffer),
	UPSET(unmaps_its_ring),
	UPSET(runs_out_of_memory),
	UPSET(hotplug),
	UPSET(cpuset),
	UPSET(moves),
	UPSET(freezes),
	UPSET(reloads),
};

/* In KiB: what the kernel cannot take back, other than pages of programs. */
static long kernel_memory(void)
{
	char text[4096];

	t_read(text, sizeof(text), "/proc/meminfo");
	return atol(strstr(text, "SUnreclaim:") + 11) + atol(strstr(text, "VmallocUsed:") + 12);
}

FIXTURE(client){};

FIXTURE_SETUP(client)
{
	board = shared_memory(sizeof(*board));
	state = t_seed();
	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_DGRAM, 0, passage));
	ASSERT_EQ(0, t_cgroup_make("upset"));
}

FIXTURE_TEARDOWN(client)
{
	t_write("1", T_CGROUP "/upset/cgroup.kill");
	t_cgroup_remove("upset");
}

/* Each once, in order, and then at random. */
TEST_F_TIMEOUT(client, survives_every_upset, NO_LIMIT)
{
	int64_t end = t_now() + size_of_run("GMP_UPSET_SECONDS", 0) * T_SEC;
	long count = size_of_run("GMP_UPSETS", ARRAY_SIZE(upsets)), n, warm = 0;

	ASSERT_TRUE(start());
	for (n = 0; n < count || t_now() < end; n++) {
		const struct upset *u = &upsets[n < (long)ARRAY_SIZE(upsets) ?
							n :
							t_rand_below(&state, ARRAY_SIZE(upsets))];

		t_sleep(t_rand_below(&state, 3 * T_MSEC));
		ASSERT_TRUE(u->fn() && goes_on() && !board->wrong)
		TH_LOG("upset %ld: %s", n, u->name);
		if (n % 200 != 199)
			continue;
		warm = warm ?: kernel_memory();
		TH_LOG("%ld upsets: %ld KiB of kernel memory, %d kthreads, %d threads", n + 1,
		       kernel_memory(), t_count_kthreads("gmp"), t_count_threads(client));
		EXPECT_LT(kernel_memory(), warm + warm / 2);
	}
	ASSERT_EQ(0, kill(client, SIGKILL));
	EXPECT_TRUE(is_gone());
	EXPECT_TRUE(t_eventually(t_count_kthreads("gmp") <= t_nr_cpus() * 2 + 1));
}

TEST_HARNESS_MAIN
