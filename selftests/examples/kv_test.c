// SPDX-License-Identifier: GPL-2.0
/* The kv example, as its clients see it: Redis's own tools, and raw bytes. */
#include <fcntl.h>
#include <kselftest_harness.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "testlib.h"

#define MIB (1 << 20)

FIXTURE(kv)
{
	char dir[32];
	pid_t pid;
	int port;
	int fd; /* a connection */
};

static int dial(int port)
{
	struct sockaddr_in addr = { .sin_family = AF_INET, .sin_port = htons(port) };
	struct timeval patience = { T_PATIENCE / T_SEC, 0 };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;

	addr.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	return connect(fd, (struct sockaddr *)&addr, sizeof(addr)) ? -1 : fd;
}

static bool start(FIXTURE_DATA(kv) * self)
{
	char line[64] = "";
	int out[2];

	if (pipe2(out, O_CLOEXEC))
		return false;
	self->pid = fork();
	if (!self->pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		setenv("GMP_BACKEND", "kernel", 0);
		dup2(out[1], STDOUT_FILENO);
		execlp("kv", "kv", "db", "0", NULL);
		_exit(127);
	}
	close(out[1]);
	if (read(out[0], line, sizeof(line) - 1) <= 0)
		return false;
	close(out[0]);
	self->port = (int)strtol(strchr(line, ':') + 1, NULL, 10);
	self->fd = dial(self->port);
	return self->fd >= 0;
}

static void stop(FIXTURE_DATA(kv) * self)
{
	kill(self->pid, SIGKILL);
	waitpid(self->pid, NULL, 0);
}

FIXTURE_SETUP(kv)
{
	strcpy(self->dir, "/tmp/kv-XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->dir));
	ASSERT_EQ(0, chdir(self->dir));
	ASSERT_TRUE(start(self));
}

FIXTURE_TEARDOWN(kv)
{
	stop(self);
	unlink("db");
	unlink("db-wal");
	unlink("db-shm");
	rmdir(self->dir);
}

static bool say(int fd, const char *text)
{
	return send(fd, text, strlen(text), MSG_NOSIGNAL) == (ssize_t)strlen(text);
}

/* The next @len bytes, or what came before the connection ended. */
static const char *hear(int fd, size_t len)
{
	static char text[4096];
	ssize_t n = recv(fd, text, len, MSG_WAITALL);

	text[n > 0 ? n : 0] = '\0';
	return text;
}

#define EXPECT_REPLY(fd, request, reply)                      \
	do {                                                  \
		EXPECT_TRUE(say(fd, request));                \
		EXPECT_STREQ(reply, hear(fd, strlen(reply))); \
	} while (0)

/* What a shell command prints, with $PORT set; or "failed". */
static const char *output_of(int port, const char *command)
{
	static char text[4096];
	FILE *pipe;

	snprintf(text, sizeof(text), "%d", port);
	setenv("PORT", text, 1);
	pipe = popen(command, "r");
	text[fread(text, 1, sizeof(text) - 1, pipe)] = '\0';
	return pclose(pipe) ? "failed" : text;
}

TEST_F(kv, commands_work_typed_pipelined_and_byte_by_byte)
{
	static const char request[] = "*3\r\n$3\r\nSET\r\n$0\r\n\r\n$4\r\na\r\nb\r\n"
				      "*2\r\n$3\r\nGET\r\n$0\r\n\r\n";
	int fd = self->fd;

	EXPECT_REPLY(fd, "\r\n\n  pInG\t\nECHO hi\r\n*0\r\n", "+PONG\r\n$2\r\nhi\r\n");
	EXPECT_REPLY(fd, "GET a\nSET a 1\nINCR a\nINCR b\n", "$-1\r\n+OK\r\n:2\r\n:1\r\n");
	EXPECT_REPLY(fd, "MSET c x d y\nMGET c e a\n",
		     "+OK\r\n*3\r\n$1\r\nx\r\n$-1\r\n$1\r\n2\r\n");
	EXPECT_REPLY(fd, "EXISTS a e b\nDEL a a e\nDBSIZE\n", ":2\r\n:1\r\n:3\r\n");
	EXPECT_REPLY(fd, "INCR c\n", "-ERR value is not an integer or out of range\r\n");
	EXPECT_REPLY(fd, "SET c 9223372036854775807\nINCR c\n",
		     "+OK\r\n-ERR increment would overflow\r\n");
	EXPECT_REPLY(fd, "MSET f 1 g\nEXISTS f\n", "-ERR wrong number of arguments\r\n:0\r\n");
	EXPECT_REPLY(fd, "GET\nNOPE\n",
		     "-ERR wrong number of arguments\r\n-ERR unknown command\r\n");
	EXPECT_REPLY(fd, "*3\r\n$3\r\nSET\r\n$1\r\nh\r\n$0\r\n\r\nGET h\n", "+OK\r\n$0\r\n\r\n");

	for (const char *at = request; *at; at++) {
		EXPECT_EQ(1, write(fd, at, 1));
		t_sleep(200 * T_USEC);
	}
	EXPECT_REPLY(fd, "QUIT\nPING\n", "+OK\r\n$4\r\na\r\nb\r\n+OK\r\n");
	EXPECT_STREQ("", hear(fd, 1));
}

TEST_F(kv, the_redis_tools_work)
{
	EXPECT_STREQ("OK\nv w\n", output_of(self->port, "printf '%s\\n' 'SET k \"v w\"' 'GET k' | "
							"redis-cli -p $PORT 2>&1"));
	EXPECT_NE(NULL,
		  strstr(output_of(self->port, "exec redis-benchmark -p $PORT -q -n 160 -c 10 "
					       "-P 4 -t ping,set,get,incr,mset 2>&1"),
			 "MSET (10 keys): "));
	EXPECT_REPLY(self->fd, "MGET key:__rand_int__ counter:__rand_int__\n", "*2\r\n$3\r\n");
	hear(self->fd, 5);
	EXPECT_STREQ("$3\r\n160\r\n", hear(self->fd, 9));
}

TEST_F(kv, a_bad_request_gets_an_error_and_harms_nobody_else)
{
	static char line[70000];
	const char *const bad[] = {
		"*x\r\n",
		"*\n",
		"*-2\r\n",
		"*1\n",
		"*4097\r\n",
		"*99999999999999999999999999",
		"*1\r\n:1\r\n",
		"*1\r\n\n",
		"*1\r\n$-1\r\n",
		"*1\r\n$16777217\r\n",
		"*1\r\n$9223372036854775808\r\n",
		"*1\r\n$2\r\nPING\r\n",
		"SET k \"a b\"\n",
		"POST / HTTP/1.1\r\n\r\nSET k web\r\n",
		memset(line, 'x', sizeof(line) - 1),
	};
	int halfway = dial(self->port);

	EXPECT_TRUE(say(halfway, "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$9\r\nabc"));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		int fd = dial(self->port);

		EXPECT_TRUE(say(fd, "PING\n"));
		EXPECT_REPLY(fd, bad[i], "+PONG\r\n-ERR Protocol error: ");
		EXPECT_GT(100, strlen(hear(fd, 100)));
		close(fd);
	}
	close(halfway);
	EXPECT_REPLY(self->fd, "DBSIZE\n", ":0\r\n");
}

TEST_F(kv, a_large_value_returns_whole_while_a_client_that_never_reads_waits)
{
	static char value[MIB], back[MIB];
	int deaf = dial(self->port);
	uint64_t seed = t_seed();

	t_rand_fill(&seed, value, MIB);
	EXPECT_TRUE(say(self->fd, "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$1048576\r\n"));
	EXPECT_EQ(MIB, write(self->fd, value, MIB));
	EXPECT_REPLY(self->fd, "\r\n", "+OK\r\n");
	for (int i = 0; i < 200; i++)
		EXPECT_TRUE(say(deaf, "GET k\n"));
	EXPECT_REPLY(self->fd, "GET k\n", "$1048576\r\n");
	EXPECT_EQ(MIB, recv(self->fd, back, MIB, MSG_WAITALL));
	EXPECT_EQ(0, memcmp(value, back, MIB));
	EXPECT_GT(64 * 1024, t_task_status(self->pid, "VmHWM"));
}

TEST_F(kv, every_acknowledged_write_survives_sigkill)
{
	int clients[4], acknowledged[ARRAY_SIZE(clients)] = {};
	char text[64], reply[32];

	for (size_t c = 0; c < ARRAY_SIZE(clients); c++) {
		clients[c] = dial(self->port);
		for (int i = 0; i < 200; i++) {
			snprintf(text, sizeof(text), "SET %zu.%03d %03d\n", c, i, i);
			EXPECT_TRUE(say(clients[c], text));
		}
	}
	EXPECT_EQ(1, recv(clients[ARRAY_SIZE(clients) - 1], text, 1, MSG_PEEK));
	stop(self);
	for (size_t c = 0; c < ARRAY_SIZE(clients); c++)
		while (!strcmp(hear(clients[c], 5), "+OK\r\n"))
			acknowledged[c]++;
	EXPECT_LT(0, acknowledged[ARRAY_SIZE(clients) - 1]);

	ASSERT_TRUE(start(self));
	for (size_t c = 0; c < ARRAY_SIZE(clients); c++) {
		for (int i = 0; i < acknowledged[c]; i++) {
			snprintf(text, sizeof(text), "GET %zu.%03d\n", c, i);
			snprintf(reply, sizeof(reply), "$3\r\n%03d\r\n", i);
			EXPECT_REPLY(self->fd, text, reply);
		}
	}
}

TEST_F(kv, clients_beyond_the_descriptor_limit_are_served_when_others_leave)
{
	int clients[40];

	EXPECT_REPLY(self->fd, "SET k v\nGET k\n", "+OK\r\n$1\r\nv\r\n");
	ASSERT_EQ(0, prlimit(self->pid, RLIMIT_NOFILE, &(struct rlimit){ 48, 48 }, NULL));
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		clients[i] = dial(self->port);
	EXPECT_TRUE(t_eventually(t_read((char[8]){}, 8, "/proc/%d/fdinfo/47", self->pid) > 0));
	EXPECT_REPLY(self->fd, "SET k w\nGET k\n", "+OK\r\n$1\r\nw\r\n");
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++) {
		EXPECT_REPLY(clients[i], "PING\n", "+PONG\r\n");
		close(clients[i]);
	}
}

TEST_HARNESS_MAIN
