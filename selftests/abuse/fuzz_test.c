// SPDX-License-Identifier: GPL-2.0
/*
 * A fuzzer for the ioctls, the mappings and netlink. It builds calls that are right,
 * and spoils some of them. A session is a process with a few descriptors, threads that
 * call on them, threads that make the calls which block, and one that scribbles on
 * whatever is mapped. The judge is the kernel's log.
 */
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include <gmpsched/go.h>
#include <gmpsched/netlink.h>
#include <gmpsched/pstate.h>
#include <kselftest_harness.h>

#include "abuse.h"

#define SESSION_CALLS 4000
#define NR_SLOTS      4
#define NR_CALLERS    2
#define NR_SLEEPERS   8
#define WINDOW	      (1UL << 20)
#define ENTRIES	      32
#define PROCS	      3
#define MAX_MS	      8

/* Even slots hold rings, and odd ones schedulers of goroutines. */
static struct slot {
	int fd;
	char *window; /* always mapped, to something */
} slots[NR_SLOTS];

static char *arena;
static int files[8 + NR_SLOTS], family, netlink;
static __thread uint64_t state;

static struct tally {
	atomic_long calls;
	atomic_long worked[256]; /* by ioctl number */
} * tally;

#define below(n)      t_rand_below(&state, n)
#define one_of(array) ((array)[below(ARRAY_SIZE(array))])

/* Mostly below @usual; else on some edge. */
static uint64_t number(uint32_t usual)
{
	uint64_t power = 1ULL << below(64);

	return below(8) ? below(usual) : below(2) ? power - below(2) : -power;
}

static uint64_t address(void)
{
	if (!below(16))
		return below(2) ? below(4096) : -(uint64_t)below(1U << 31);
	return (uintptr_t)(below(16) ? arena : one_of(slots).window) + below(WINDOW);
}

static void spoil(void *data, size_t size)
{
	while (size && !below(6))
		((char *)data)[below(size)] = (char)number(256);
}

static void call(const struct slot *s, unsigned long cmd, void *arg)
{
	size_t size = _IOC_SIZE(cmd);
	char copy[4096] = { 0 };

	if (size) {
		spoil(memcpy(copy, arg, size), size);
		arg = below(32) ? copy : (void *)(uintptr_t)below(4096);
		if (!below(32))
			cmd = _IOC(_IOC_DIR(cmd), GMP_IOC_TYPE, _IOC_NR(cmd), below(sizeof(copy)));
	}
	tally->calls++;
	if (ioctl(s->fd, cmd, arg) >= 0)
		tally->worked[_IOC_NR(cmd)]++;
}

static void make_entry(struct gmp_sqe *sqe)
{
	void *src = (void *)address(), *dst = (void *)address();
	int fd = one_of(files);
	size_t len = number(8192);

	sqe->user_data = below(16);
	switch (below(GMP_NR_OPS)) {
	case GMP_OP_COPY:
		gmp_prep_copy(sqe, dst, src, len);
		break;
	case GMP_OP_FILL:
		gmp_prep_fill(sqe, dst, below(256), len);
		break;
	case GMP_OP_CRC32C:
		gmp_prep_crc32c(sqe, src, len, dst);
		break;
	case GMP_OP_SHA256:
		gmp_prep_sha256(sqe, src, len, dst);
		break;
	case GMP_OP_READ:
		gmp_prep_read(sqe, fd, dst, len, number(2));
		break;
	case GMP_OP_WRITE:
		gmp_prep_write(sqe, fd, src, len, number(2));
		break;
	case GMP_OP_FSYNC:
		gmp_prep_fsync(sqe, fd, number(2));
		break;
	case GMP_OP_COPY_FILE:
		gmp_prep_copy_file(sqe, fd, number(8192), one_of(files), number(8192), len);
		break;
	case GMP_OP_DIGEST:
		gmp_prep_digest(sqe, fd, number(8192), len, number(2), dst);
		break;
	case GMP_OP_SLEEP:
		gmp_prep_sleep(sqe, number(100000));
		break;
	case GMP_OP_POLL:
		gmp_prep_poll(sqe, fd, number(8));
		break;
	case GMP_OP_CANCEL:
		gmp_prep_cancel(sqe, below(16));
		break;
	default:
		gmp_prep_nop(sqe);
	}
	sqe->flags = !below(4);
	sqe->priority = below(GMP_NR_PRIORITIES);
	spoil(sqe, sizeof(*sqe));
}

static bool is_ring(const struct slot *s)
{
	return !((s - slots) % 2);
}

static void map_window(const struct slot *s, size_t size, int flags, int fd, uint64_t offset)
{
	tally->calls++;
	if (mmap(s->window, size, PROT_READ | PROT_WRITE, flags | MAP_FIXED, fd, offset) ==
	    MAP_FAILED)
		(void)mmap(s->window, WINDOW, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

static void reopen(const struct slot *s)
{
	struct gmp_go_setup go = { GMP_ABI_VERSION,  0, PROCS,	      MAX_MS,
				   GMP_MIN_SLICE_NS, 0, below(PROCS), 0 };
	struct gmp_ring_setup ring = { .version = GMP_ABI_VERSION, .entries = ENTRIES };
	size_t ring_size = sizeof(struct gmp_ring_indices) +
			   ENTRIES * (sizeof(struct gmp_sqe) + sizeof(struct gmp_cqe));
	int fd = open(GMP_DEVICE, O_RDWR);

	dup2(fd, s->fd);
	close(fd);
	if (is_ring(s))
		call(s, GMP_IOC_RING_SETUP, &ring);
	else
		call(s, GMP_GO_SETUP, &go);
	map_window(s, is_ring(s) ? ring_size : gmp_go_shared_size(PROCS, MAX_MS), MAP_SHARED, s->fd,
		   0);
}

/* Stacks, cut, moved and touched by the kernel, which gets EFAULT for a guard. */
static void map_stacks(const struct slot *s)
{
	size_t size = 4096UL * (1 + below(64));
	char *at = mmap(NULL, size, below(8), below(4) ? MAP_PRIVATE : MAP_SHARED, s->fd,
			gmp_stack_offset(number(4)) + 4096 * number(64));

	tally->calls++;
	if (at == MAP_FAILED)
		return;
	for (int i = 0; i < 4; i++) {
		char *page = at + 4096UL * below(size / 4096);

		if (below(2))
			(void)!pread(files[0], page, 1, 0);
		else
			madvise(page, 4096, below(2) ? MADV_DONTNEED : MADV_POPULATE_READ);
	}
	munmap(at, size);
}

static void call_ring(const struct slot *s)
{
	struct gmp_ring_indices *at = (void *)s->window;
	struct gmp_sqe sqes[4], *mapped = (void *)(at + 1);
	unsigned int n = 1 + below(ARRAY_SIZE(sqes));

	at->cq_head = at->cq_tail;
	for (unsigned int i = 0; i < n; i++)
		make_entry(&sqes[i]);
	switch (below(3)) {
	case 0:
		at->sq_tail = at->sq_head;
		while (n--)
			mapped[at->sq_tail++ % ENTRIES] = sqes[n];
		call(s, GMP_IOC_RING_SUBMIT, NULL);
		break;
	case 1:
		call(s, GMP_IOC_RING_SUBMIT_DIRECT,
		     &(struct gmp_ring_batch){ (uintptr_t)sqes, n, 0 });
		break;
	default:
		/* Asking for none, so that a spoilt timeout seldom matters. */
		call(s, GMP_IOC_RING_WAIT, &(struct gmp_ring_wait){ 0, 0, 0 });
	}
}

static void call_go(const struct slot *s)
{
	static const unsigned long plain[] = { GMP_GO_WAKE, GMP_GO_POKE, GMP_GO_FLUSH, GMP_GO_START,
					       GMP_IOC_VERSION };

	switch (below(8)) {
	case 0:
		call(s, GMP_GO_TIMER, &(struct gmp_go_timer){ number(PROCS), 0, number(20000) });
		break;
	case 1:
		call(s, GMP_GO_WATCH, &(struct gmp_go_watch){ number(PROCS), one_of(files) });
		break;
	case 2:
		call(s, GMP_GO_REGS, &(struct gmp_go_regs){ .tid = getpid() + below(16) });
		break;
	case 3:
		call(s, below(32) ? GMP_GO_WAKE : GMP_GO_RESIZE, (void *)number(PROCS + 1));
		break;
	case 4:
		if (!below(16))
			map_stacks(s);
		break;
	default:
		call(s, one_of(plain), NULL);
	}
}

static void call_pstate(const struct slot *s)
{
	struct gmp_pstate_request req = { number(2), 0, { number(8), number(8) } };

	if (below(2))
		req.range.slowest = req.range.fastest;
	if (below(4))
		call(s, GMP_IOC_PSTATE_STEP + below(4), &req);
	else
		call(s, GMP_IOC_PSTATE_READ, &(struct gmp_pstate_info){ .cpu = number(2) });
}

static void put_attribute(struct nl_msg *msg, int type)
{
	struct nlattr *nest;

	if (type == GMP_A_KNOBS) {
		nest = nla_nest_start(msg, type | NLA_F_NESTED);
		for (int n = 1 + below(3); n--;)
			nla_put(msg, number(GMP_NR_KNOBS + 1), below(4) ? 4 : 0,
				&(uint32_t){ number(below(2) ? 100 : 40000) });
		nla_nest_end(msg, nest);
	} else if (type == GMP_A_THERMAL_ZONE) {
		nla_put_string(msg, type, below(2) ? "gmp_test" : "");
	} else {
		nla_put(msg, type, type == GMP_A_SCHED ? 8 : 4, &(uint64_t){ number(4) });
	}
}

static void call_netlink(void)
{
	static const int takes[][4] = {
		[GMP_CMD_GET_SCHED... GMP_CMD_GET_M] = { GMP_A_SCHED },
		[GMP_CMD_GET_POLICY] = { GMP_A_SCHED },
		[GMP_CMD_SET_POLICY] = { GMP_A_KNOBS, GMP_A_SCHED },
		[GMP_CMD_SET_HOOKS] = { GMP_A_FLOOR, GMP_A_THERMAL_ZONE },
		[GMP_CMD_SET_SCHED] = { GMP_A_SCHED, GMP_A_PROCS },
		[GMP_CMD_SET_PSTATE] = { GMP_A_CPU, GMP_A_REQUEST, GMP_A_RUNG, GMP_A_SLOWEST },
		[GMP_CMD_STEP] = { 0 },
	};
	int cmd = below(ARRAY_SIZE(takes));
	struct nl_msg *msg = nlmsg_alloc();
	char reply[8192];
	struct nlmsghdr *h;

	genlmsg_put(msg, 0, 0, family, 0,
		    NLM_F_REQUEST | (cmd <= GMP_CMD_GET_LADDER ? NLM_F_DUMP : 0), cmd,
		    GMP_GENL_VERSION);
	for (int i = 0; i < 4 && takes[cmd][i]; i++)
		if (below(4))
			put_attribute(msg, below(16) ? takes[cmd][i] : (int)number(GMP_NR_ATTRS));
	h = nlmsg_hdr(msg);
	spoil(nlmsg_data(h), nlmsg_datalen(h)); /* never the header, which names our family */
	tally->calls++;
	send(netlink, h, h->nlmsg_len, MSG_DONTWAIT);
	nlmsg_free(msg);
	while (below(8) && recv(netlink, reply, sizeof(reply), MSG_DONTWAIT) > 0)
		;
}

static void *caller(void *seed)
{
	state = (uintptr_t)seed;
	for (int i = 0; i < SESSION_CALLS / NR_CALLERS; i++) {
		const struct slot *s = &one_of(slots);
		uint32_t what = below(1000);

		if (what < 3)
			reopen(s);
		else if (what < 30)
			call_netlink();
		else if (what < 60)
			call_pstate(s);
		else if (what < 80)
			(void)!(below(2) ? write(one_of(files), arena, 8) :
					   read(one_of(files), arena, 4096));
		else if (is_ring(s) == (what >= 100))
			call_ring(s);
		else
			call_go(s);
	}
	return NULL;
}

/* An M for a while, which blocks, computes and stops the world at will. */
static void act_as_m(const struct slot *s)
{
	call(s, GMP_GO_ATTACH, NULL);
	for (int turns = below(64); turns--;) {
		switch (below(8)) {
		case 0:
			call(s, GMP_GO_STOP, &(struct gmp_go_stop){ below(500000) });
			call(s, GMP_GO_REGS, &(struct gmp_go_regs){ .tid = gettid() });
			call(s, GMP_GO_START, NULL);
			break;
		case 1:
			call(s, GMP_GO_FLUSH, NULL);
			break;
		case 2:
			t_sleep(below(200000));
			break;
		case 3:
			for (int64_t end = t_now() + below(T_MSEC); t_now() < end;)
				;
			break;
		default:
			call(s, below(3) ? GMP_GO_YIELD : GMP_GO_PARK, (void *)number(2));
		}
	}
	call(s, below(16) ? GMP_GO_DETACH : GMP_GO_DISMISS, NULL);
}

/* The low bits of @seed number it. Each ring's first is its keeper. */
static void *sleeper(void *seed)
{
	const struct slot *s = &slots[(uintptr_t)seed % NR_SLOTS];
	bool first = (uintptr_t)seed % NR_SLEEPERS < NR_SLOTS;

	for (state = (uintptr_t)seed;; t_sleep(T_MSEC)) {
		if (is_ring(s) && first)
			call(s, GMP_IOC_RING_KEEP, NULL);
		else if (is_ring(s) && !below(4))
			call(s, below(64) ? GMP_IOC_RING_READY : GMP_IOC_RING_CLOSE, NULL);
		else if (!below(8))
			call(s, GMP_GO_KEEP, &(struct gmp_go_keep){ below(T_MSEC), below(2), 0 });
		else
			act_as_m(&slots[1 + 2 * below(2)]);
	}
	return NULL;
}

static void *scribbler(void *seed)
{
	for (state = (uintptr_t)seed;; t_sleep(200 * T_USEC)) {
		const struct slot *s = &one_of(slots);
		struct gmp_shared *sh = (void *)s->window;

		for (int i = is_ring(s) ? 1 : 16; i--;)
			((uint32_t *)s->window)
				[below(is_ring(s) ? 700 : gmp_go_shared_size(PROCS, MAX_MS) / 4)] =
					number(4);
		if (!is_ring(s)) {
			sh->nr_spinning = !below(8);
			sh->global_len = number(2);
			gmp_go_ms(sh, PROCS)[below(MAX_MS)].in_g = below(4);
		}
	}
	return NULL;
}

static void open_files(void)
{
	struct nl_sock *sock = nl_socket_alloc();

	genl_connect(sock);
	family = genl_ctrl_resolve(sock, GMP_GENL_NAME);
	netlink = nl_socket_get_fd(sock);
	files[0] = memfd_create("fuzz", 0);
	files[1] = memfd_create("fuzz", 0);
	(void)!ftruncate(files[0], 16384);
	(void)!pipe2(&files[2], O_NONBLOCK);
	socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, &files[4]);
	files[6] = eventfd(0, EFD_NONBLOCK);
	files[7] = epoll_create1(0);
	epoll_ctl(files[7], EPOLL_CTL_ADD, files[2], &(struct epoll_event){ .events = EPOLLIN });
	for (int i = 0; i < NR_SLOTS; i++) {
		slots[i].fd = open(GMP_DEVICE, O_RDWR);
		slots[i].window = arena + (2 * i + 2) * WINDOW;
		files[8 + i] = slots[i].fd;
		map_window(&slots[i], WINDOW, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		reopen(&slots[i]);
	}
}

/* It may well crash, as it tells the module to overwrite its memory. */
static void session(uint64_t seed)
{
	pthread_t callers[NR_CALLERS], other;

	state = seed;
	closefrom(0);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ WINDOW, WINDOW });
	signal(SIGXFSZ, SIG_IGN);
	if (below(4))
		t_become_user();
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	alarm(5); /* a spoilt call can wait for ever */
	arena = mmap(NULL, (2 * NR_SLOTS + 2) * WINDOW, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		     0);
	mprotect(arena, WINDOW, PROT_READ | PROT_WRITE);
	open_files();
	for (uintptr_t i = 0; i < NR_SLEEPERS; i++)
		pthread_create(&other, NULL, sleeper, (void *)(t_rand(&state) * NR_SLEEPERS + i));
	pthread_create(&other, NULL, scribbler, (void *)t_rand(&state));
	for (int i = 0; i < NR_CALLERS; i++)
		pthread_create(&callers[i], NULL, caller, (void *)t_rand(&state));
	for (int i = 0; i < NR_CALLERS; i++)
		pthread_join(callers[i], NULL);
	_exit(0);
}

FIXTURE(fuzz){};

FIXTURE_SETUP(fuzz)
{
	tally = shared_memory(sizeof(*tally));
	ASSERT_EQ(0, chmod(GMP_DEVICE, 0666));
	ASSERT_EQ(0, t_insmod("gmp_test_cpufreq", NULL));
}

FIXTURE_TEARDOWN(fuzz)
{
	t_rmmod("gmp_test_cpufreq");
}

TEST_F_TIMEOUT(fuzz, the_kernel_survives, NO_LIMIT)
{
	static const unsigned long must_reach[] = {
		GMP_IOC_RING_SETUP, GMP_IOC_RING_SUBMIT, GMP_IOC_RING_SUBMIT_DIRECT,
		GMP_IOC_RING_WAIT,  GMP_GO_SETUP,	 GMP_GO_TIMER,
		GMP_GO_WAKE,	    GMP_IOC_PSTATE_READ,
	};
	long goal = size_of_run("GMP_FUZZ_CALLS", 30000), sessions = 0;
	uint64_t seed = t_seed();

	while (tally->calls < goal) {
		pid_t pid = fork();

		if (!pid)
			session(seed + sessions);
		ASSERT_EQ(pid, waitpid(pid, NULL, 0));
		if (!(++sessions % 100))
			TH_LOG("%ld calls in %ld sessions", (long)tally->calls, sessions);
	}
	TH_LOG("%ld calls in %ld sessions", (long)tally->calls, sessions);
	for (size_t i = 0; i < ARRAY_SIZE(must_reach); i++)
		EXPECT_GT((long)tally->worked[_IOC_NR(must_reach[i])], 0);
	EXPECT_TRUE(t_eventually(!count_clients()));
	EXPECT_TRUE(module_works());
}

TEST_HARNESS_MAIN
