// SPDX-License-Identifier: GPL-2.0
/*
 * A fuzzer for the ioctls, the mappings and netlink. It builds calls that are right,
 * and spoils some of them. A session is a process with a few descriptors, threads that
 * call on them, threads that make the calls which block, and one that scribbles on
 * whatever is mapped. The judge is the kernel's log.
 *
 * An emulator spends its time on interrupts, above all those between CPUs. So a session
 * runs on each CPU, and most keep to theirs, where their threads race by preemption. Every
 * fourth has all CPUs, and eager wake-ups.
 */
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/resource.h>

#include <gmpsched/go.h>
#include <gmpsched/netlink.h>
#include <gmpsched/pstate.h>
#include <kselftest_harness.h>

#include "abuse.h"

#define NR_SLOTS    4
#define NR_CALLERS  2
#define NR_SLEEPERS 8
#define WINDOW	    (1UL << 20)
#define ENTRIES	    32
#define PROCS	    3
#define MAX_MS	    8

#define RING_SIZE                          \
	(sizeof(struct gmp_ring_indices) + \
	 ENTRIES * (sizeof(struct gmp_sqe) + sizeof(struct gmp_cqe)))

/* Far from all else, so that a spoilt address does not overwrite the session or the tally. */
#define ARENA ((char *)(1UL << 37))

/* Even slots hold rings, and odd ones schedulers of goroutines. */
static struct slot {
	int fd;
	char *window; /* always mapped, to something */
} slots[NR_SLOTS];

static int files[8 + NR_SLOTS], family, netlink;
static _Atomic uint64_t known_sched; /* the id in some reply */
static long calls_each;
static uint64_t beat = T_MSEC; /* of the session's timers */
static thread_local uint64_t state;

enum way {
	IOCTL,
	MMAP,
	NETLINK,
	NR_WAYS
};

enum mapping {
	RINGS,
	SHARED,
	STACKS
};

/* Only what is addressed to the module counts: by ioctl number, mapping, or netlink command. */
static struct tally {
	atomic_long calls, successes, sessions, cut_short;
	atomic_bool worked[NR_WAYS][256];
} *tally;

static const struct {
	enum way way;
	unsigned int first, last;
} commands[] = {
	{ IOCTL, _IOC_NR(GMP_IOC_VERSION), _IOC_NR(GMP_IOC_VERSION) },
	{ IOCTL, GMP_NR_RING, _IOC_NR(GMP_IOC_RING_CLOSE) },
	{ IOCTL, GMP_NR_GO, _IOC_NR(GMP_GO_REGS) },
	{ IOCTL, GMP_NR_PSTATE, _IOC_NR(GMP_IOC_PSTATE_RELEASE) },
	{ MMAP, RINGS, STACKS },
	{ NETLINK, GMP_CMD_GET_SCHED, GMP_CMD_WATCH },
};

/* The first command that has yet to succeed, as 0xWCC for way and command; or -1. */
static int unreached(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		for (unsigned int c = commands[i].first; c <= commands[i].last; c++)
			if (!tally->worked[commands[i].way][c])
				return commands[i].way << 8 | c;
	return -1;
}

static bool note(enum way way, uint8_t command, bool worked)
{
	if (worked) {
		tally->successes++;
		tally->worked[way][command] = true;
	}
	return worked;
}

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
	return (uintptr_t)(below(16) ? ARENA : one_of(slots).window) + below(WINDOW);
}

static void spoil(void *data, size_t size)
{
	while (size && !below(6))
		((char *)data)[below(size)] = (char)number(256);
}

static bool call(int fd, unsigned long cmd, void *arg)
{
	size_t size = _IOC_SIZE(cmd);
	char copy[4096];

	if (size) {
		spoil(memcpy(copy, arg, size), size);
		arg = below(32) ? copy : (void *)(uintptr_t)below(4096);
		if (!below(32)) {
			memset(copy + size, !below(4), sizeof(copy) - size);
			cmd = _IOC(_IOC_DIR(cmd), GMP_IOC_TYPE, _IOC_NR(cmd), below(sizeof(copy)));
		}
	}
	tally->calls++;
	return note(IOCTL, _IOC_NR(cmd), ioctl(fd, cmd, arg) >= 0);
}

static void *map(enum mapping what, size_t size, int prot, int flags, int fd, uint64_t offset)
{
	void *at = mmap(NULL, size, prot, flags, fd, offset);

	tally->calls++;
	return note(MMAP, what, at != MAP_FAILED) ? at : NULL;
}

/* Each timer that fires by itself costs an interrupt, so most fall on a common beat. */
static uint64_t duration(void)
{
	return below(64) ? beat - t_now() % beat : number(100000);
}

static void make_entry(struct gmp_sqe *sqe)
{
	void *src = (void *)address(), *dst = (void *)address();
	int fd = one_of(files);
	size_t len = number(below(8) ? 256 : 16384);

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
		gmp_prep_sleep(sqe, duration());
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

static void on_signal(int unused)
{
}

/* Gives a new file a scheduler, and moves its mapping over the window, which is never a hole. */
static bool set_up(const struct slot *s, int fd)
{
	struct gmp_go_setup go = { .version = GMP_ABI_VERSION,
				   .nr_procs = PROCS,
				   .max_ms = MAX_MS,
				   .slice_ns = below(2) * GMP_MIN_SLICE_NS,
				   .preempt_handler = (uintptr_t)on_signal,
				   .nr_live = below(PROCS) };
	struct gmp_ring_setup ring = { .version = GMP_ABI_VERSION, .entries = ENTRIES };
	size_t size = is_ring(s) ? RING_SIZE : gmp_go_shared_size(PROCS, MAX_MS);
	void *at;

	if (is_ring(s))
		call(fd, GMP_IOC_RING_SETUP, &ring);
	else
		call(fd, GMP_GO_SETUP, &go);
	if (!below(4)) {
		size_t odd_size = 4096 * number(4);

		at = map(is_ring(s) ? RINGS : SHARED, odd_size, below(8), below(4), fd,
			 4096 * number(2));
		if (at)
			munmap(at, odd_size);
	}
	at = map(is_ring(s) ? RINGS : SHARED, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	return at && mremap(at, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, s->window) != MAP_FAILED;
}

/* Mostly it insists, since a slot without a scheduler refuses every call at the door. */
static void reopen(const struct slot *s)
{
	for (bool done = false; !done;) {
		int fd = open(GMP_DEVICE, O_RDWR);

		done = set_up(s, fd) || !below(16);
		if (done) {
			call(s->fd, GMP_GO_DISMISS, NULL);
			dup2(fd, s->fd);
		}
		close(fd);
	}
}

/* Stacks, cut, moved and touched by the kernel, which gets EFAULT for a guard. */
static void map_stacks(const struct slot *s)
{
	size_t size = 4096UL * (1 + below(64));
	char *at = map(STACKS, size, below(8), below(4) ? MAP_PRIVATE : MAP_SHARED, s->fd,
		       gmp_stack_offset(number(4)) + 4096 * number(64));

	if (!at)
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
	unsigned int n = below(4) ? 1 : below(ARRAY_SIZE(sqes) + 1);
	bool accepted;

	at->cq_head = at->cq_tail;
	if (!below(3)) {
		call(s->fd, GMP_IOC_RING_WAIT,
		     &(struct gmp_ring_wait){ below(2) * below(T_MSEC), below(128) ? 0 : number(4),
					      0 });
		return;
	}
	for (unsigned int i = 0; i < n; i++)
		make_entry(&sqes[i]);
	if (below(2)) {
		at->sq_tail = at->sq_head;
		while (n--)
			mapped[at->sq_tail++ % ENTRIES] = sqes[n];
		accepted = call(s->fd, GMP_IOC_RING_SUBMIT, NULL);
	} else {
		accepted = call(s->fd, GMP_IOC_RING_SUBMIT_DIRECT,
				&(struct gmp_ring_batch){ (uintptr_t)sqes, n, 0 });
	}
	if (accepted || below(4))
		return;
	/* A full ring needs its Ms to run, and a closed one is of little further use. */
	if (errno == EAGAIN)
		sched_yield();
	else if (errno == ESHUTDOWN && !below(8))
		reopen(s);
}

static void call_go(const struct slot *s)
{
	static const unsigned long plain[] = { GMP_GO_WAKE, GMP_GO_POKE, GMP_GO_FLUSH, GMP_GO_START,
					       GMP_IOC_VERSION };

	switch (below(8)) {
	case 0:
		call(s->fd, GMP_GO_TIMER, &(struct gmp_go_timer){ number(PROCS), 0, duration() });
		break;
	case 1:
		call(s->fd, GMP_GO_WATCH, &(struct gmp_go_watch){ number(PROCS), one_of(files) });
		break;
	case 2:
		call(s->fd, GMP_GO_REGS, &(struct gmp_go_regs){ .tid = getpid() + below(16) });
		break;
	case 3:
		call(s->fd, below(32) ? GMP_GO_WAKE : GMP_GO_RESIZE, (void *)number(PROCS + 1));
		break;
	case 4:
		if (!below(64))
			map_stacks(s);
		break;
	default:
		call(s->fd, one_of(plain), NULL);
	}
}

static void call_pstate(const struct slot *s)
{
	struct gmp_pstate_request req = { number(2), 0, { number(4), number(8) } };

	if (below(4))
		req.range.slowest = req.range.fastest;
	if (below(4))
		call(s->fd, GMP_IOC_PSTATE_STEP + below(4), &req);
	else
		call(s->fd, GMP_IOC_PSTATE_READ, &(struct gmp_pstate_info){ .cpu = number(2) });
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
	} else if (type == GMP_A_SCHED) {
		nla_put_u64(msg, type, below(2) ? known_sched : number(2));
	} else {
		nla_put_u32(msg, type, number(below(2) ? 2 : 4));
	}
}

/* A request's sequence number is its command. Returns false if nothing was waiting. */
static bool read_replies(void)
{
	alignas(struct nlmsghdr) char replies[8192];
	int len = recv(netlink, replies, sizeof(replies), MSG_DONTWAIT);
	bool any = len > 0;

	for (struct nlmsghdr *h = (void *)replies; nlmsg_ok(h, len); h = nlmsg_next(h, &len)) {
		struct nlattr *id;

		if (h->nlmsg_type == NLMSG_ERROR || h->nlmsg_type == NLMSG_DONE) {
			note(NETLINK, h->nlmsg_seq, !*(int *)nlmsg_data(h));
			continue;
		}
		id = nlmsg_find_attr(h, GENL_HDRLEN, GMP_A_SCHED);
		if (id && below(2))
			known_sched = nla_get_u64(id);
	}
	return any;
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
		[GMP_CMD_STEP] = {},
	};
	int cmd = below(8) ? 1 + below(GMP_CMD_WATCH) : below(ARRAY_SIZE(takes));
	struct nl_msg *msg = nlmsg_alloc();
	struct nlmsghdr *h;

	genlmsg_put(msg, 0, 0, family, 0,
		    NLM_F_REQUEST | (cmd <= GMP_CMD_GET_LADDER ? NLM_F_DUMP : NLM_F_ACK), cmd,
		    GMP_GENL_VERSION);
	for (int i = 0; i < 4 && takes[cmd][i]; i++)
		if (below(i < 2 ? 8 : 2))
			put_attribute(msg, below(16) ? takes[cmd][i] : (int)number(GMP_NR_ATTRS));
	h = nlmsg_hdr(msg);
	spoil(nlmsg_data(h), nlmsg_datalen(h)); /* never the header, which names our family */
	h->nlmsg_seq = genlmsg_hdr(h)->cmd;
	if (send(netlink, h, h->nlmsg_len, MSG_DONTWAIT) > 0)
		tally->calls++;
	nlmsg_free(msg);
	while (below(8) && read_replies())
		;
}

static void *caller(void *seed)
{
	/* For netlink and P-states, which are slow, and mostly refused to others. */
	uint32_t admin_share = geteuid() ? 4 : unreached() < 0 ? 48 : 300;

	state = (uintptr_t)seed;
	for (long i = 0; i < calls_each; i++) {
		const struct slot *s = &one_of(slots);

		if (!below(2000))
			reopen(s);
		else if (below(2000) < admin_share)
			call_netlink();
		else if (below(2000) < admin_share)
			call_pstate(s);
		else if (!below(50))
			(void)!(below(2) ? write(one_of(files), ARENA, 8) :
					   read(one_of(files), ARENA, 4096));
		else if (is_ring(s) == !!below(32))
			call_ring(s);
		else
			call_go(s);
	}
	return NULL;
}

/* An M for a while, which blocks, computes and stops the world at will. Closes @fd. */
static void act_as_m(int fd)
{
	call(fd, GMP_GO_ATTACH, NULL);
	for (int turns = below(32); turns--;) {
		switch (below(8)) {
		case 0:
			call(fd, GMP_GO_STOP, &(struct gmp_go_stop){ below(500000) });
			call(fd, GMP_GO_REGS, &(struct gmp_go_regs){ .tid = gettid() });
			call(fd, GMP_GO_START, NULL);
			break;
		case 1:
			call(fd, GMP_GO_FLUSH, NULL);
			break;
		case 2:
			t_sleep(duration() % (2 * T_MSEC));
			break;
		case 3:
			for (int64_t end = t_now() + below(below(8) ? 1000 : 2 * T_MSEC);
			     t_now() < end;)
				;
			break;
		default:
			call(fd, below(3) ? GMP_GO_YIELD : GMP_GO_PARK, (void *)number(2));
		}
	}
	if (!below(16))
		call(fd, GMP_GO_DISMISS, NULL);
	if (below(64))
		call(fd, GMP_GO_DETACH, NULL);
	close(fd);
}

/* The low bits of @seed number it. Each ring's first is its keeper. */
static void *sleeper(void *seed)
{
	const struct slot *s = &slots[(uintptr_t)seed % NR_SLOTS];
	bool first = (uintptr_t)seed % NR_SLEEPERS < NR_SLOTS;

	for (state = (uintptr_t)seed;; t_sleep(below(4 * beat))) {
		if (is_ring(s) && first)
			call(s->fd, GMP_IOC_RING_KEEP, NULL);
		else if (is_ring(s) && !below(4))
			call(s->fd, below(4) ? GMP_IOC_RING_READY : GMP_IOC_RING_CLOSE, NULL);
		else if (!below(8))
			call(s->fd, GMP_GO_KEEP,
			     &(struct gmp_go_keep){ below(T_MSEC), below(2), 0 });
		else
			act_as_m(dup(slots[1 + 2 * below(2)].fd));
	}
	return NULL;
}

static void scribble(const struct slot *s)
{
	size_t size = is_ring(s) ? RING_SIZE : gmp_go_shared_size(PROCS, MAX_MS);
	struct gmp_shared *sh = (void *)s->window;

	for (int i = is_ring(s) ? 1 : 16; i--;)
		((uint32_t *)s->window)[below(size / 4)] = number(4);
	if (!is_ring(s)) {
		sh->nr_spinning = !below(8);
		sh->global_len = number(2);
		gmp_go_ms(sh, PROCS)[below(MAX_MS)].in_g = below(4);
	}
}

static void *scribbler(void *seed)
{
	for (state = (uintptr_t)seed;; t_sleep(below(beat)))
		for (int i = below(32); i--;)
			scribble(&one_of(slots));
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
		slots[i].window = ARENA + (2 * i + 2) * WINDOW;
		files[8 + i] = slots[i].fd;
		mprotect(slots[i].window, WINDOW, PROT_READ | PROT_WRITE);
		reopen(&slots[i]);
	}
}

/* A spoilt call can wait for ever. */
static void join_interrupting(pthread_t thread)
{
	while (pthread_tryjoin_np(thread, NULL)) {
		t_sleep(50 * T_MSEC);
		pthread_kill(thread, SIGUSR1);
	}
}

static void session(long nr, int cpu, long calls)
{
	const struct sigaction interrupt = { .sa_handler = on_signal };
	pthread_t callers[NR_CALLERS], other;

	state = t_seed() + nr;
	calls_each = calls / NR_CALLERS;
	if (nr % 4 == 1) {
		calls_each /= 4;
	} else {
		t_pin(cpu);
		sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){});
		beat = 40 * T_MSEC;
		prctl(PR_SET_TIMERSLACK, beat);
	}
	closefrom(0);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ WINDOW, WINDOW });
	signal(SIGXFSZ, SIG_IGN);
	sigaction(SIGUSR1, &interrupt, NULL);
	sigaction(SIGURG, &interrupt, NULL);
	if (nr % 3)
		t_become_user();
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	alarm(60);
	if (mmap(ARENA, (2 * NR_SLOTS + 2) * WINDOW, PROT_NONE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != ARENA)
		abort();
	mprotect(ARENA, WINDOW, PROT_READ | PROT_WRITE);
	open_files();
	for (uintptr_t i = 0; i < NR_SLEEPERS; i++)
		pthread_create(&other, NULL, sleeper, (void *)(t_rand(&state) * NR_SLEEPERS + i));
	pthread_create(&other, NULL, scribbler, (void *)t_rand(&state));
	for (int i = 0; i < NR_CALLERS; i++)
		pthread_create(&callers[i], NULL, caller, (void *)t_rand(&state));
	for (int i = 0; i < NR_CALLERS; i++)
		join_interrupting(callers[i]);
	_exit(0);
}

/* One session after another. What takes a million calls more to reach is out of reach. */
static void run_sessions(int cpu, long goal)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (tally->calls < goal + (unreached() < 0 ? 0 : 1000000)) {
		long nr = tally->sessions++;
		pid_t pid = fork();
		int status;

		if (!pid)
			session(nr, cpu, MIN(goal / 8, 40000));
		waitpid(pid, &status, 0);
		tally->cut_short += !!status;
		if (nr % 20 == 19)
			dprintf(STDOUT_FILENO, "# %ld calls\n", (long)tally->calls);
	}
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
	for (int cpu = 0; cpu < t_nr_cpus(); cpu++)
		if (!fork())
			run_sessions(cpu, size_of_run("GMP_FUZZ_CALLS", 20000));
	while (wait(NULL) > 0)
		;
	TH_LOG("%ld calls, of which %ld succeeded, in %ld sessions, of which %ld were cut short",
	       (long)tally->calls, (long)tally->successes, (long)tally->sessions,
	       (long)tally->cut_short);
	EXPECT_EQ(-1, unreached()) TH_LOG("%#x never succeeded", unreached());
	EXPECT_TRUE(t_eventually(!count_clients()));
	EXPECT_TRUE(module_works());
}

TEST_HARNESS_MAIN
