// SPDX-License-Identifier: GPL-2.0
/* What only sockets do: connections, datagrams, flags and control data. */
#include <sys/un.h>
#include <sys/wait.h>

#include "iotest.h"

#define ADDR(a) (struct sockaddr *)&(a), sizeof(a)

static void *accept_one(void *fd)
{
	return (void *)(long)gmp_accept((int)(long)fd, NULL, NULL, GMP_FOREVER);
}

GO_TEST(accept_and_connect_meet_and_change_no_flags)
{
	struct sockaddr_in addr, peer = {}, own = {};
	int listener = tcp_listener(&addr, 8), client, server;
	socklen_t len = sizeof(peer);
	struct gmp_task *acceptor;

	EXPECT_EQ(-ETIMEDOUT, gmp_accept(listener, NULL, NULL, SOON()));
	acceptor = parked(accept_one, listener, NULL);
	client = dial(&addr);
	server = (int)finish(acceptor);
	EXPECT_EQ(FD_CLOEXEC, fcntl(server, F_GETFD));
	EXPECT_EQ(O_RDWR, fcntl(server, F_GETFL));
	EXPECT_EQ(O_RDWR, fcntl(client, F_GETFL));
	EXPECT_EQ(O_RDWR, fcntl(listener, F_GETFL));
	EXPECT_EQ(-EISCONN, gmp_connect(client, ADDR(addr), GMP_FOREVER));

	client = dial(&addr);
	EXPECT_EQ(-EINVAL, gmp_accept4(listener, NULL, NULL, 1, GMP_FOREVER));
	server = gmp_accept4(listener, (struct sockaddr *)&peer, &len, SOCK_NONBLOCK, t_deadline());
	EXPECT_EQ(0, fcntl(server, F_GETFD));
	EXPECT_EQ(O_RDWR | O_NONBLOCK, fcntl(server, F_GETFL));
	getsockname(client, (struct sockaddr *)&own, &len);
	EXPECT_EQ(own.sin_port, peer.sin_port);

	acceptor = parked(accept_one, listener, NULL);
	EXPECT_EQ(0, gmp_close(listener));
	EXPECT_EQ(-EBADF, finish(acceptor));
	EXPECT_EQ(-ECONNREFUSED,
		  gmp_connect(socket(AF_INET, SOCK_STREAM, 0), ADDR(addr), t_deadline()));
}

GO_TEST(a_connect_that_timed_out_can_be_resumed)
{
	struct sockaddr_in addr;
	int listener = tcp_listener(&addr, 0), late = socket(AF_INET, SOCK_STREAM, 0);

	dial(&addr);
	EXPECT_EQ(POLLIN, gmp_wait_fd(listener, POLLIN, t_deadline()));
	EXPECT_EQ(-ETIMEDOUT, gmp_connect(late, ADDR(addr), SOON()));
	EXPECT_EQ(O_RDWR, fcntl(late, F_GETFL));
	EXPECT_LE(0, gmp_accept(listener, NULL, NULL, t_deadline()));
	EXPECT_EQ(0, gmp_connect(late, ADDR(addr), t_deadline()));
}

static struct sockaddr_un unix_addr = { .sun_family = AF_UNIX };

static int unix_bound(int type)
{
	int fd = socket(AF_UNIX, type, 0);

	snprintf(unix_addr.sun_path + 1, 32, "net_test.%d.%d", getpid(), type);
	EXPECT_EQ(0, bind(fd, ADDR(unix_addr)));
	return fd;
}

static void *connect_unix(void *fd)
{
	return (void *)(long)gmp_connect((int)(long)fd, ADDR(unix_addr), t_deadline());
}

static void *send_unix(void *fd)
{
	return (void *)gmp_sendto((int)(long)fd, "x", 1, 0, ADDR(unix_addr), t_deadline());
}

/* In both cases the socket polls as writable all along, so the caller must be seen to nap. */
GO_TEST(a_full_unix_target_is_waited_for_without_spinning)
{
	int listener = unix_bound(SOCK_STREAM), fd = socket(AF_UNIX, SOCK_STREAM, 0), target;
	struct gmp_task *connector, *sender;

	EXPECT_EQ(0, listen(listener, 0));
	EXPECT_EQ(0, gmp_connect(socket(AF_UNIX, SOCK_STREAM, 0), ADDR(unix_addr), GMP_FOREVER));
	EXPECT_EQ(-ETIMEDOUT, gmp_connect(fd, ADDR(unix_addr), t_now() + 20 * T_MSEC));
	connector = spawn(connect_unix, (void *)(long)fd, NULL);
	await_state("sleep", 1);
	EXPECT_LE(0, gmp_accept(listener, NULL, NULL, GMP_FOREVER));
	EXPECT_EQ(0, finish(connector));

	target = unix_bound(SOCK_DGRAM);
	fd = socket(AF_UNIX, SOCK_DGRAM, 0);
	while (gmp_sendto(fd, "x", 1, 0, ADDR(unix_addr), GMP_NOWAIT) == 1)
		;
	sender = spawn(send_unix, (void *)(long)fd, NULL);
	await_state("sleep", 1);
	EXPECT_EQ('x', (long)read_byte((void *)(long)target));
	EXPECT_EQ(1, finish(sender));
}

#define ACCEPTORS 4
#define CLIENTS	  50

static int shared_listener;

/* Greets clients. A race lost in a blocking accept() would keep it from seeing its cancellation. */
static void greet(void *unused)
{
	int listener = gmp_id() % 2 ? shared_listener : dup(shared_listener), fd;

	while ((fd = gmp_accept(listener, NULL, NULL, GMP_FOREVER)) >= 0) {
		put(fd, 'g');
		gmp_close(fd);
	}
	EXPECT_EQ(-ECANCELED, fd);
}

static void *start_greeters(void *unused)
{
	go_many(ACCEPTORS, greet, NULL);
	return NULL;
}

TEST(acceptors_in_two_processes_share_a_blocking_listener)
{
	struct gmp_scope *scope = gmp_scope_new();
	struct sockaddr_in addr;
	struct link done;
	int status;
	pid_t child;

	expect_in(_metadata);
	done = pipe_link();
	shared_listener = tcp_listener(&addr, 16);
	child = fork();
	START();
	finish(spawn(start_greeters, NULL, ATTR(.scope = scope)));
	for (int i = 0; child && i < CLIENTS; i++) {
		long fd = dial(&addr);

		EXPECT_EQ('g', (long)read_byte((void *)fd));
		gmp_close((int)fd);
	}
	if (child)
		put(done.out, 1);
	else
		read_byte((void *)(long)done.in);
	gmp_scope_cancel(scope);
	STOP();
	gmp_scope_free(scope);
	if (!child)
		_exit(_metadata->exit_code);
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(0, status);
}

GO_TEST(running_out_of_descriptors_is_an_error_and_old_connections_carry_on, .procs = 4)
{
	struct sockaddr_in addr;
	int listener = tcp_listener(&addr, 8), clients[2], server, spare = -1, fd;
	struct gmp_task *reader;

	for (int i = 0; i < 2; i++) {
		clients[i] = socket(AF_INET, SOCK_STREAM, 0);
		EXPECT_EQ(0, connect(clients[i], ADDR(addr)));
	}
	server = gmp_accept(listener, NULL, NULL, t_deadline());
	EXPECT_EQ(0, setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, 64 }));
	while ((fd = dup(listener)) >= 0)
		spare = fd;

	EXPECT_EQ(-EMFILE, gmp_accept(listener, NULL, NULL, GMP_FOREVER));
	for (int i = 0; i < 20; i++) {
		reader = parked(read_byte, server, NULL);
		put(clients[0], 'a');
		EXPECT_EQ('a', finish(reader));
	}
	close(spare);
	EXPECT_EQ(spare, gmp_accept(listener, NULL, NULL, GMP_NOWAIT));
}

GO_TEST(a_peer_that_has_gone_gives_an_error_and_no_signal)
{
	struct link links[] = { tcp_link(), unix_link() };
	struct iovec iov[] = { { "a", 1 }, { "b", 1 } };

	for (size_t i = 0; i < ARRAY_SIZE(links); i++) {
		gmp_close(links[i].in);
		while (gmp_write(links[i].out, "x", 1, t_deadline()) == 1)
			;
		EXPECT_EQ(-EPIPE, gmp_write(links[i].out, "x", 1, GMP_FOREVER));
		EXPECT_EQ(-EPIPE, gmp_writev(links[i].out, iov, 2, GMP_FOREVER));
	}
}

static void *udp_echo(void *arg)
{
	struct sockaddr_in from;
	socklen_t len = sizeof(from);
	int fd = (int)(long)arg;
	char buf[64];
	ssize_t n;

	while ((n = gmp_recvfrom(fd, buf, sizeof(buf), 0, (struct sockaddr *)&from, &len,
				 GMP_FOREVER)) >= 0)
		EXPECT_EQ(n, gmp_sendto(fd, buf, n, 0, (struct sockaddr *)&from, len, GMP_FOREVER));
	return (void *)n;
}

GO_TEST(datagrams_keep_their_bounds_and_their_sender)
{
	struct sockaddr_in addr;
	int server = bound_socket(SOCK_DGRAM, &addr), client = socket(AF_INET, SOCK_DGRAM, 0);
	struct gmp_task *echo = parked(udp_echo, server, NULL);
	char buf[8];
	struct iovec iov = { buf, 2 };
	struct msghdr msg = { .msg_iov = &iov, .msg_iovlen = 1 };

	EXPECT_EQ(0, gmp_connect(client, ADDR(addr), GMP_FOREVER));
	EXPECT_EQ(-EAGAIN, gmp_recv(client, buf, sizeof(buf), MSG_DONTWAIT, GMP_FOREVER));
	for (ssize_t len = 0; len < 5; len++) {
		EXPECT_EQ(len, gmp_write(client, "abcd", len, GMP_FOREVER));
		EXPECT_EQ(len, gmp_recv(client, buf, sizeof(buf), MSG_PEEK, t_deadline()));
		EXPECT_EQ(len, gmp_recv(client, buf, sizeof(buf), MSG_WAITALL, t_deadline()));
	}
	EXPECT_EQ(4, gmp_send(client, "abcd", 4, 0, GMP_FOREVER));
	EXPECT_EQ(2, gmp_recvmsg(client, &msg, 0, t_deadline()));
	EXPECT_EQ(MSG_TRUNC, msg.msg_flags);

	await_state("descriptor", 1); /* a call that began later could find the number reused */
	gmp_close(server);
	EXPECT_EQ(-EBADF, finish(echo));
	put(client, 'x');
	EXPECT_EQ(-ECONNREFUSED, gmp_read(client, buf, 1, t_deadline()));
}

static void *receive_four(void *fd)
{
	uint32_t word = 0;

	EXPECT_EQ(4, gmp_recv((int)(long)fd, &word, 4, MSG_WAITALL, t_deadline()));
	return (void *)(long)ntohl(word);
}

GO_TEST(waitall_gathers_a_stream_and_keeps_what_came_by_the_deadline)
{
	struct link link = unix_link();
	struct gmp_task *reader = parked(receive_four, link.in, NULL);
	char buf[4];

	for (char i = 1; i <= 4; i++) {
		await_state("descriptor", 1);
		put(link.out, i);
	}
	EXPECT_EQ(0x01020304, finish(reader));
	put(link.out, 'z');
	EXPECT_EQ(1, gmp_recv(link.in, buf, 4, MSG_WAITALL, SOON()));
}

static char bulk[MIB];

struct rights {
	struct cmsghdr header;
	int fds[2];
};

static void *send_with_rights(void *fd)
{
	struct rights rights = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS }, { 2 } };
	struct iovec iov = { bulk, sizeof(bulk) };
	struct msghdr msg = { NULL, 0, &iov, 1, &rights, sizeof(rights), 0 };

	return (void *)gmp_sendmsg((int)(long)fd, &msg, 0, t_deadline());
}

GO_TEST(a_message_sent_in_pieces_passes_its_descriptor_once)
{
	struct link link = unix_link();
	struct gmp_task *sender = parked(send_with_rights, link.out, NULL);
	ssize_t n = 1, total = 0, passed = 0;
	static char buf[64 * KIB];

	while (n > 0 && total < MIB) {
		struct rights rights;
		struct iovec iov = { buf, sizeof(buf) };
		struct msghdr msg = { NULL, 0, &iov, 1, &rights, sizeof(rights), 0 };

		n = gmp_recvmsg(link.in, &msg, 0, t_deadline());
		total += n;
		passed += !!msg.msg_controllen;
	}
	EXPECT_EQ(MIB, finish(sender));
	EXPECT_EQ(MIB, total);
	EXPECT_EQ(1, passed);
}

#define CONNECTIONS 16
#define TRIPS	    40

static void echo_stream(void *arg)
{
	int fd = (int)(long)arg;
	char buf[256];
	ssize_t n;

	while ((n = gmp_read(fd, buf, sizeof(buf), GMP_FOREVER)) > 0)
		EXPECT_EQ(n, gmp_write(fd, buf, n, GMP_FOREVER));
	EXPECT_EQ(0, n);
	gmp_close(fd);
}

static void converse(void *unused)
{
	uint64_t seed = t_seed() + gmp_id();
	struct link link = gmp_id() % 2 ? tcp_link() : unix_link();
	char out[250], in[250];

	EXPECT_EQ(0, gmp_go(echo_stream, (void *)(long)link.in));
	for (int i = 0; i < TRIPS; i++) {
		ssize_t len = 1 + t_rand_below(&seed, sizeof(out));

		t_rand_fill(&seed, out, len);
		EXPECT_EQ(len, gmp_write(link.out, out, len, t_deadline()));
		EXPECT_EQ(len, gmp_recv(link.out, in, len, MSG_WAITALL, t_deadline()));
		EXPECT_EQ(0, memcmp(in, out, len));
		if (!t_rand_below(&seed, 32))
			t_sleep(100 * T_USEC);
	}
	gmp_close(link.out);
}

GO_TEST(many_conversations_stay_apart, .procs = 3)
{
	go_many(CONNECTIONS, converse, NULL);
}

TEST_HARNESS_MAIN
