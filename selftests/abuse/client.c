// SPDX-License-Identifier: GPL-2.0
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>

#include "client.h"

#define DEPTH	    16
#define BLOCK	    4096L
#define BUFFER_SIZE (DEPTH * BLOCK)
#define NAP	    (50 * T_USEC)

#define check(right) ((right) ? (void)0 : (void)(self->wrong = __LINE__))

static struct client *self;
static atomic_bool finishing;
static struct gmp_chan *done;
static int connection; /* to an echo server, for as long as the client lives */

static void echo(void *arg)
{
	int fd = (int)(long)arg;
	uint64_t word;

	while (gmp_recv(fd, &word, sizeof(word), MSG_WAITALL, GMP_FOREVER) > 0)
		check(gmp_write(fd, &word, sizeof(word), GMP_FOREVER) == sizeof(word));
	gmp_close(fd);
}

static void converse(int fd)
{
	uint64_t said = gmp_id(), heard = 0;

	check(gmp_write(fd, &said, sizeof(said), GMP_FOREVER) == sizeof(said));
	gmp_recv(fd, &heard, sizeof(heard), MSG_WAITALL, GMP_FOREVER);
	check(heard == said);
}

static void connect_to_echo(void)
{
	struct sockaddr_in at = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t len = sizeof(at);

	connection = socket(AF_INET, SOCK_STREAM, 0);
	check(!bind(listener, (void *)&at, len) && !listen(listener, 1) &&
	      !getsockname(listener, (void *)&at, &len) &&
	      !gmp_connect(connection, (void *)&at, len, GMP_FOREVER) &&
	      !gmp_go(echo, (void *)(long)gmp_accept(listener, NULL, NULL, GMP_FOREVER)));
	gmp_close(listener);
}

static void converse_anew(void)
{
	int pair[2];

	check(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair) && !gmp_go(echo, (void *)(long)pair[1]));
	converse(pair[0]);
	gmp_close(pair[0]);
}

static void await_timer(void)
{
	struct gmp_timer *timer = gmp_timer_new();
	int64_t due = gmp_now() + NAP, fired;

	check(timer && gmp_timer_set(timer, due, NAP) >= 0 &&
	      !gmp_chan_recv(gmp_timer_chan(timer), &fired) && gmp_now() >= due);
	gmp_timer_free(timer);
}

static void worker(void *nr)
{
	switch ((long)nr) {
	case 0:
		converse(connection);
		break;
	case 1:
		converse_anew();
		break;
	case 2:
		/* Now and then for long enough to be preempted. */
		for (int64_t end = t_now() + (gmp_id() % 7 ? NAP : 5 * T_MSEC); t_now() < end;)
			;
		break;
	case 3 ... 5:
		t_sleep(NAP);
		break;
	case 6 ... 8:
		await_timer();
		break;
	default:
		check(!gmp_sleep(NAP));
	}
	check(!gmp_chan_send(done, &nr));
}

static void drive_goroutines(void *unused)
{
	done = gmp_chan_new(sizeof(long), 0);
	connect_to_echo();
	for (; !finishing; self->goroutines += DEPTH) {
		long nr, seen = 0;

		for (nr = 0; nr < DEPTH; nr++)
			check(!gmp_go(worker, (void *)nr));
		for (int i = 0; i < DEPTH && !gmp_chan_recv(done, &nr); i++)
			seen |= 1L << nr;
		check(seen == (1 << DEPTH) - 1);
		check(gmp_chan_recv_until(done, &nr, GMP_NOWAIT) == -ETIMEDOUT);
	}
	gmp_close(connection);
}

static void send_descriptor(int fd)
{
	alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fd))] = {};
	struct msghdr msg = { .msg_control = control, .msg_controllen = sizeof(control) };

	*CMSG_FIRSTHDR(&msg) = (struct cmsghdr){ CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(CMSG_FIRSTHDR(&msg)), &fd, sizeof(fd));
	check(!sendmsg(self->passage[0], &msg, 0));
}

/* With PROT_NONE it is munmap(), except that no other thread's mapping can land in the hole. */
static void map_over(void *at, size_t size, int prot)
{
	check(mmap(at, size, prot, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == at);
}

static void grant(enum wish wish, struct gmp_ring *ring, void *sqe, char *buffer)
{
	int status;

	switch (wish) {
	case FORK:
		if (!fork())
			_exit(gmp_ring_submit(ring) != -ECHILD);
		check(wait(&status) > 0 && !status);
		break;
	case EXEC:
		execl("/bin/busybox", "true", NULL);
		break;
	case PASS_RING:
		send_descriptor(gmp_ring_fd(ring));
		break;
	case UNMAP_BUFFER:
		map_over(buffer, BUFFER_SIZE, PROT_NONE);
		break;
	case UNMAP_RING: /* and the next look at it is fatal */
		map_over((char *)sqe - (uintptr_t)sqe % BLOCK, BLOCK, PROT_NONE);
		break;
	case EAT_MEMORY:
		for (;;)
			memset(shared_memory(256 * BLOCK), 1, 256 * BLOCK);
	case FINISH:
		finishing = true;
		break;
	case NOTHING:
		break;
	}
}

/* One round. A G's user_data says which block of @buffer it writes, and with what. */
static void drive_ring(struct gmp_ring *ring, char *buffer, int file)
{
	uint64_t first = self->kernel_gs, seen = 0;
	struct gmp_cqe cqes[DEPTH];
	struct gmp_sqe *sqe = NULL;
	enum wish wish;

	for (int i = 0; i < DEPTH; i++) {
		sqe = gmp_ring_sqe(ring);
		if (i % 4 == 0)
			gmp_prep_sleep(sqe, 2 * NAP);
		else if (i % 4 == 1)
			gmp_prep_read(sqe, file, buffer + i * BLOCK, BLOCK, 0);
		else
			gmp_prep_fill(sqe, buffer + i * BLOCK, first + i, BLOCK);
		sqe->user_data = first + i;
	}
	check(gmp_ring_submit(ring) == DEPTH);
	wish = atomic_exchange(&self->wish, NOTHING);
	grant(wish, ring, sqe, buffer);
	check(gmp_ring_reap(ring, cqes, DEPTH, DEPTH, GMP_FOREVER) == DEPTH);
	for (const struct gmp_cqe *cqe = cqes; cqe < cqes + DEPTH; cqe++) {
		uint64_t i = (cqe->user_data - first) % DEPTH;

		seen |= (uint64_t)(cqe->user_data == first + i) << i;
		if (wish == UNMAP_BUFFER) {
			check(cqe->res >= 0 || cqe->res == -EFAULT);
			continue;
		}
		check(cqe->res == (i % 4 ? BLOCK : 0));
		check(buffer[i * BLOCK + BLOCK - 1] == (i % 4 < 2 ? 0 : (char)cqe->user_data));
	}
	check(seen == (1 << DEPTH) - 1);
	if (wish == UNMAP_BUFFER)
		map_over(buffer, BUFFER_SIZE, PROT_READ | PROT_WRITE);
	self->kernel_gs += DEPTH;
}

static int client_main(void)
{
	char *buffer = shared_memory(BUFFER_SIZE);
	int file = memfd_create("client", 0);
	struct gmp_ring *ring;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_DUMPABLE, 0);
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); /* or its size would move in steps of 2 MiB */
	if (ftruncate(file, BLOCK) || t_cgroup_enter(self->cgroup, 0) ||
	    gmp_ring_open(&ring, DEPTH) || gmp_start(NULL) || gmp_go(drive_goroutines, NULL))
		return 1;
	while (!finishing)
		drive_ring(ring, buffer, file);
	gmp_ring_close(ring);
	return !!gmp_stop(t_deadline(), stderr);
}

struct client *client_new(const char *cgroup)
{
	struct client *c = shared_memory(sizeof(*c));

	c->cgroup = cgroup;
	return socketpair(AF_UNIX, SOCK_DGRAM, 0, c->passage) || t_cgroup_make(cgroup) ? NULL : c;
}

void client_free(struct client *c)
{
	t_write("1", T_CGROUP "/%s/cgroup.kill", c->cgroup);
	t_cgroup_remove(c->cgroup);
}

bool client_start(struct client *c)
{
	pid_t pid = fork();

	if (!pid) {
		self = c;
		_exit(client_main());
	}
	c->pid = pid;
	return pid > 0 && client_goes_on(c);
}

bool client_goes_on(const struct client *c)
{
	long kernel_gs = c->kernel_gs + DEPTH, goroutines = c->goroutines + DEPTH;
	bool moved = t_eventually(c->kernel_gs > kernel_gs && c->goroutines > goroutines);

	if (c->wrong)
		fprintf(stderr, "# %s:%d: not so\n", __FILE__, c->wrong);
	return moved && !c->wrong;
}

bool client_wish(struct client *c, enum wish wish)
{
	c->wish = wish;
	return t_eventually(c->wish == NOTHING);
}

bool client_finish(struct client *c)
{
	int status;

	return client_wish(c, FINISH) &&
	       t_eventually(waitpid(c->pid, &status, WNOHANG) == c->pid) && !status && !c->wrong;
}
