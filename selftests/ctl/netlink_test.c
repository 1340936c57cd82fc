// SPDX-License-Identifier: GPL-2.0
/* The netlink family, as a program that has only its header would use it. */
#include <linux/capability.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <poll.h>
#include <sched.h>
#include <sys/wait.h>
#include <sys/syscall.h>

#include <gmpsched/go.h>
#include <gmpsched/netlink.h>
#include <gmpuser/ring.h>
#include <kselftest_harness.h>

#include "ctltest.h"

/* More of each than one read of a dump can hold. */
#define MANY_PS	     600
#define MANY_THREADS 700
#define MANY_RINGS   8

static int family;

/* What has been received: the command of each message, and its numbers; -1 if absent. */
static struct message {
	int cmd;
	long long attr[GMP_NR_ATTRS];
} got[1024];
static int nr_got;

static struct nl_sock *sock_open(void)
{
	struct nl_sock *sock = nl_socket_alloc();

	genl_connect(sock);
	family = genl_ctrl_resolve(sock, GMP_GENL_NAME);
	return sock;
}

/* Reads one datagram. Returns 1 if more is to come, else 0 or the kernel's error. */
static int receive(struct nl_sock *sock)
{
	static char buffer[32768] __attribute__((aligned(8)));
	int left, len = (int)recv(nl_socket_get_fd(sock), buffer, sizeof(buffer), 0);
	struct nlmsghdr *h = (void *)buffer;
	struct nlattr *a;

	if (len < 0)
		return -errno;
	for (; nlmsg_ok(h, len); h = nlmsg_next(h, &len)) {
		struct message *m = &got[nr_got++ % ARRAY_SIZE(got)];

		if (h->nlmsg_type == NLMSG_ERROR || h->nlmsg_type == NLMSG_DONE) {
			nr_got--;
			return *(int *)nlmsg_data(h);
		}
		memset(m, -1, sizeof(*m));
		m->cmd = genlmsg_hdr(h)->cmd;
		nlmsg_for_each_attr(a, h, GENL_HDRLEN, left)
			if (nla_len(a) == 4 || nla_len(a) == 8)
				m->attr[nla_type(a)] = nla_len(a) == 4 ? nla_get_u32(a) :
									 nla_get_u64(a);
	}
	return 1;
}

struct attr {
	int type, len;
	uint64_t value;
};

#define U32(name, value) { GMP_A_##name, 4, value }
#define U64(name, value) { GMP_A_##name, 8, value }

static int send_attrs(struct nl_sock *sock, int cmd, const struct attr *attr)
{
	struct nl_msg *msg = nlmsg_alloc();
	int ret;

	genlmsg_put(msg, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0,
		    cmd <= GMP_CMD_GET_LADDER ? NLM_F_DUMP : 0, cmd, GMP_GENL_VERSION);
	for (; attr->type; attr++) {
		if (attr->len == 4)
			nla_put_u32(msg, attr->type, (uint32_t)attr->value);
		else
			nla_put_u64(msg, attr->type, attr->value);
	}
	nl_send_auto(sock, msg);
	nlmsg_free(msg);
	nr_got = 0;
	while ((ret = receive(sock)) == 1)
		;
	return ret;
}

#define ask(sock, cmd, ...) send_attrs(sock, GMP_CMD_##cmd, (struct attr[5]){ __VA_ARGS__ })

/* Events are sent before the call that causes them returns. */
static int drain(struct nl_sock *sock)
{
	struct pollfd readable = { nl_socket_get_fd(sock), POLLIN, 0 };
	int ret = 1;

	nr_got = 0;
	while (ret >= 0 && poll(&readable, 1, 0) > 0)
		ret = receive(sock);
	return ret < 0 ? ret : nr_got;
}

static long long sched_of(struct nl_sock *sock, pid_t pid)
{
	ask(sock, GET_SCHED);
	for (int i = 0; i < nr_got; i++)
		if (got[i].attr[GMP_A_PID] == pid)
			return got[i].attr[GMP_A_SCHED];
	return -1;
}

static void open_and_close_ring(void)
{
	struct gmp_ring *ring = NULL;

	gmp_ring_open(&ring, 1);
	gmp_ring_close(ring);
}

static int gate[2], nr_at_gate;

static void block_thread(void *arg)
{
	char byte;

	__atomic_fetch_add(&nr_at_gate, 1, __ATOMIC_SEQ_CST);
	if (read(gate[0], &byte, 1))
		abort();
}

TEST(long_dumps_have_everything_once)
{
	struct nl_sock *sock = sock_open();
	bool seen[GMP_MAX_PROCS] = { false };
	struct gmp_ring *ring;
	long long id;

	ASSERT_EQ(0, gmp_start(&(struct gmp_opts){ .procs = MANY_PS }));
	id = sched_of(sock, getpid());
	for (int i = 0; i < MANY_RINGS; i++)
		ASSERT_EQ(0, gmp_ring_open(&ring, 1));
	ASSERT_EQ(0, ask(sock, GET_SCHED));
	EXPECT_EQ(2 + MANY_RINGS, nr_got);
	ASSERT_EQ(0, ask(sock, GET_P, U64(SCHED, id)));
	ASSERT_EQ(MANY_PS, nr_got);
	for (int i = 0; i < MANY_PS; i++)
		ASSERT_EQ(i, got[i].attr[GMP_A_P]);
	ASSERT_EQ(0, ask(sock, GET_P));
	EXPECT_EQ(MANY_PS + (1 + MANY_RINGS) * t_nr_cpus(), nr_got);
	ASSERT_EQ(0, gmp_stop(GMP_FOREVER, NULL));

	ASSERT_EQ(0, pipe(gate));
	ASSERT_EQ(0, gmp_start(&(struct gmp_opts){ .procs = 1, .max_threads = MANY_THREADS }));
	for (int i = 0; i < MANY_THREADS; i++)
		ASSERT_EQ(0, gmp_go(block_thread, NULL));
	/* The stat file counts a new thread a moment before a dump can list it. */
	ASSERT_TRUE(t_eventually(__atomic_load_n(&nr_at_gate, __ATOMIC_SEQ_CST) == MANY_THREADS));
	ASSERT_EQ(MANY_THREADS, t_stat("go", "threads"));
	ASSERT_EQ(0, ask(sock, GET_M, U64(SCHED, t_stat("go", "id"))));
	ASSERT_EQ(MANY_THREADS, nr_got);
	for (int i = 0; i < MANY_THREADS; i++) {
		ASSERT_FALSE(seen[got[i].attr[GMP_A_M]]);
		seen[got[i].attr[GMP_A_M]] = true;
		ASSERT_EQ(0, tgkill(getpid(), got[i].attr[GMP_A_TID], 0));
	}
}

TEST(a_bad_request_is_refused_and_changes_nothing)
{
	struct nl_sock *sock = sock_open();
	long long id;

	ASSERT_TRUE(t_eventually(t_count_scheds("go") + t_count_scheds("ring") == 0));
	ASSERT_EQ(0, gmp_start(&(struct gmp_opts){ .procs = 3 }));
	id = sched_of(sock, getpid());
	EXPECT_EQ(-EINVAL, ask(sock, SET_SCHED, U32(PROCS, 1)));
	EXPECT_EQ(-ESRCH, ask(sock, SET_SCHED, U64(SCHED, id + 1), U32(PROCS, 1)));
	EXPECT_EQ(-EINVAL, ask(sock, SET_SCHED, U32(SCHED, id), U32(PROCS, 1)));
	EXPECT_EQ(-EINVAL, ask(sock, SET_SCHED, U64(SCHED, id), U32(PROCS, 1), U32(CPU, 0)));
	EXPECT_EQ(-ERANGE, ask(sock, SET_SCHED, U64(SCHED, id), U32(PROCS, GMP_MAX_PROCS + 1)));
	EXPECT_EQ(-EINVAL, ask(sock, SET_POLICY, U64(SCHED, id)));
	/* Nests of one attribute, whose length is in the low half of the first word. */
	EXPECT_EQ(-ERANGE, ask(sock, SET_POLICY, { GMP_A_KNOBS | NLA_F_NESTED, 8, 1 << 16 | 8 }));
	EXPECT_EQ(-EINVAL, ask(sock, SET_POLICY, { GMP_A_KNOBS | NLA_F_NESTED, 8, 99 << 16 | 8 }));
	EXPECT_EQ(-EINVAL, ask(sock, SET_POLICY, { GMP_A_KNOBS | NLA_F_NESTED, 8, 1 << 16 | 6 }));
	EXPECT_EQ(-EINVAL, ask(sock, GET_P, U32(PID, 1)));
	EXPECT_EQ(-EINVAL, ask(sock, WATCH, U32(PID, 1)));
	EXPECT_EQ(-ERANGE, ask(sock, SET_HOOKS, U32(FLOOR, 2)));
	EXPECT_EQ(-ERANGE, ask(sock, SET_PSTATE, U32(CPU, 0), U32(REQUEST, GMP_NL_PIN + 1)));
	EXPECT_EQ(-ENODEV, ask(sock, SET_PSTATE, U32(CPU, -1), U32(REQUEST, GMP_NL_RELEASE)));
	EXPECT_EQ(-EOPNOTSUPP, ask(sock, CREATED));

	ASSERT_EQ(0, ask(sock, GET_HOOKS));
	EXPECT_EQ(1, got[0].attr[GMP_A_FLOOR]);
	ASSERT_EQ(0, ask(sock, GET_SCHED));
	ASSERT_EQ(2, nr_got);
	EXPECT_EQ(t_nr_cpus(), got[0].attr[GMP_A_PROCS]);
	EXPECT_EQ(3, got[1].attr[GMP_A_PROCS]);
	EXPECT_EQ(got[0].attr[GMP_A_SNAPSHOT], got[1].attr[GMP_A_SNAPSHOT]);
}

static void expect_no_changes(struct __test_metadata *_metadata, struct nl_sock *sock)
{
	EXPECT_EQ(-EPERM, ask(sock, SET_SCHED, U64(SCHED, 0), U32(PROCS, 1)));
	EXPECT_EQ(-EPERM, ask(sock, SET_POLICY));
	EXPECT_EQ(-EPERM, ask(sock, SET_HOOKS, U32(FLOOR, 0)));
	EXPECT_EQ(-EPERM, ask(sock, SET_PSTATE, U32(CPU, 0), U32(REQUEST, GMP_NL_RELEASE)));
}

TEST(changes_need_cap_sys_admin)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct caps[2] = { { 1 << CAP_NET_ADMIN, 1 << CAP_NET_ADMIN, 0 } };
	struct nl_sock *sock = sock_open();

	ASSERT_EQ(0, syscall(SYS_capset, &header, caps));
	expect_no_changes(_metadata, sock);
}

TEST(a_user_sees_only_their_own_even_as_root_of_a_namespace)
{
	pid_t theirs = subject_start("stuck", 0), mine = subject_start("stuck", AS_USER);
	long long hidden = sched_of(sock_open(), theirs), own = sched_of(sock_open(), mine);

	ASSERT_GT(hidden, 0);
	ASSERT_GT(own, 0);
	/* Only root can take root's subject down, so the rest is left to a child. */
	if (fork()) {
		wait(NULL);
		return;
	}
	ASSERT_EQ(0, t_become_user());
	for (int contained = 0; contained < 2; contained++) {
		struct nl_sock *sock = sock_open();

		for (int cmd = GMP_CMD_GET_SCHED; cmd <= GMP_CMD_GET_M; cmd++) {
			int owned = 0;

			ASSERT_EQ(0, send_attrs(sock, cmd, (struct attr[1]){}));
			for (int i = 0; i < nr_got; i++) {
				ASSERT_NE(hidden, got[i].attr[GMP_A_SCHED]);
				owned += got[i].attr[GMP_A_SCHED] == own;
			}
			EXPECT_GT(owned, 0);
			ASSERT_EQ(0, send_attrs(sock, cmd, (struct attr[2]){ U64(SCHED, hidden) }));
			EXPECT_EQ(0, nr_got);
		}
		EXPECT_EQ(-ESRCH, ask(sock, GET_POLICY, U64(SCHED, hidden)));
		expect_no_changes(_metadata, sock);
		if (!contained)
			ASSERT_EQ(0, unshare(CLONE_NEWUSER | CLONE_NEWNET));
	}
}

TEST(events_go_only_to_those_who_may_see_them)
{
	struct nl_sock *root = sock_open(), *watcher = sock_open(), *group = sock_open(), *user;
	pid_t pid;

	ASSERT_TRUE(t_eventually(t_count_scheds("go") + t_count_scheds("ring") == 0));
	ASSERT_EQ(0, seteuid(T_UID));
	user = sock_open();
	ASSERT_EQ(0, ask(user, WATCH));
	ASSERT_EQ(0, seteuid(0));
	ASSERT_EQ(0, ask(watcher, WATCH));
	ASSERT_EQ(0, ask(watcher, WATCH));
	ASSERT_EQ(0, nl_socket_add_membership(group, genl_ctrl_resolve_grp(group, GMP_GENL_NAME,
									   GMP_GENL_GROUP)));

	open_and_close_ring();
	ASSERT_EQ(2, drain(watcher));
	EXPECT_EQ(GMP_CMD_CREATED, got[0].cmd);
	EXPECT_EQ(GMP_CMD_CLOSED, got[1].cmd);
	EXPECT_EQ(getpid(), got[1].attr[GMP_A_PID]);
	EXPECT_EQ(0, drain(user));

	pid = subject_start("stuck", AS_USER);
	ASSERT_EQ(0, ask(root, SET_SCHED, U64(SCHED, sched_of(root, pid)), U32(PROCS, 1)));
	ASSERT_EQ(2, drain(user));
	EXPECT_EQ(T_UID, got[0].attr[GMP_A_UID]);
	EXPECT_EQ(GMP_CMD_RESIZED, got[1].cmd);
	EXPECT_EQ(1, got[1].attr[GMP_A_PROCS]);
	EXPECT_EQ(2, drain(watcher));
	EXPECT_EQ(0, drain(group));
	subject_stop(pid);

	ASSERT_EQ(0, t_insmod("gmp_test_cpufreq", NULL));
	drain(group);
	EXPECT_EQ(0, ask(root, SET_PSTATE, U32(CPU, 0), U32(REQUEST, GMP_NL_WALK), U32(RUNG, 5)));
	EXPECT_EQ(2, drain(group));
	EXPECT_EQ(GMP_CMD_STEP, got[1].cmd);
	EXPECT_EQ(6, got[1].attr[GMP_A_FROM_RUNG]);
	EXPECT_EQ(5, got[1].attr[GMP_A_RUNG]);
	EXPECT_EQ(2000000, got[1].attr[GMP_A_KHZ]);
	EXPECT_EQ(0, t_rmmod("gmp_test_cpufreq"));
}

TEST(a_watcher_that_does_not_read_stalls_nobody_and_is_told)
{
	struct nl_sock *watcher = sock_open(), *root = sock_open();

	ASSERT_EQ(0, gmp_start(&(struct gmp_opts){ .procs = 2 }));
	ASSERT_EQ(0, nl_socket_set_buffer_size(watcher, 4096, 0));
	ASSERT_EQ(0, ask(watcher, WATCH));
	for (int i = 0; i < 100; i++)
		ASSERT_EQ(0, ask(root, SET_SCHED, U64(SCHED, sched_of(root, getpid())),
				 U32(PROCS, 1 + i % 2)));
	EXPECT_EQ(-ENOBUFS, drain(watcher));
}

TEST(watchers_are_capped_and_end_with_their_socket)
{
	struct nl_sock *last = NULL, *extra = sock_open();

	for (int i = 0; i < GMP_MAX_WATCHERS; i++) {
		last = sock_open();
		ASSERT_EQ(0, ask(last, WATCH));
	}
	EXPECT_EQ(-EMFILE, ask(extra, WATCH));
	nl_socket_free(last);
	EXPECT_EQ(0, ask(extra, WATCH));
}

TEST_HARNESS_MAIN
