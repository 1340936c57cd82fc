// SPDX-License-Identifier: GPL-2.0
/* See helpers.h. */
#include <linux/userfaultfd.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "helpers.h"

void give_up(const char *file, int line, const char *what)
{
	fprintf(stderr, "# %s:%d: not so: %s (errno: %m)\n", file, line, what);
	abort();
}

struct gmp_ring *ring_new(unsigned int entries)
{
	struct gmp_ring *ring;

	errno = -gmp_ring_open(&ring, entries);
	must(ring);
	return ring;
}

struct gmp_sqe *ring_add(struct gmp_ring *ring, uint64_t user_data)
{
	struct gmp_sqe *sqe = gmp_ring_sqe(ring);

	must(sqe);
	sqe->user_data = user_data;
	return sqe;
}

struct gmp_cqe ring_next(struct gmp_ring *ring)
{
	struct gmp_cqe cqe;

	must(gmp_ring_submit(ring) >= 0);
	must(gmp_ring_reap(ring, &cqe, 1, 1, t_deadline()) == 1);
	return cqe;
}

void ring_collect(struct gmp_ring *ring, int64_t *res, unsigned int n)
{
	for (unsigned int i = 0; i < n; i++)
		res[i] = INT64_MIN;
	for (unsigned int i = 0; i < n; i++) {
		struct gmp_cqe cqe = ring_next(ring);

		must(cqe.user_data < n && res[cqe.user_data] == INT64_MIN);
		res[cqe.user_data] = cqe.res;
	}
}

bool ring_stays_pending(struct gmp_ring *ring)
{
	gmp_prep_sleep(ring_add(ring, UINT64_MAX), 10 * T_MSEC);
	return ring_next(ring).user_data == UINT64_MAX;
}

int ring_ms(pid_t pid, pid_t *ms, int max)
{
	char prefix[32];

	snprintf(prefix, sizeof(prefix), "gmp%lld/", t_stat_of(pid, "ring", "id"));
	return t_find_kthreads(prefix, ms, max);
}

uint8_t *pages_then_hole(size_t len)
{
	size_t size = (len + PAGE - 1) / PAGE * PAGE;
	uint8_t *map = mmap(NULL, size + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);

	must(map != MAP_FAILED && !mprotect(map + size, PAGE, PROT_NONE));
	return map;
}

uint8_t *random_bytes(size_t len)
{
	uint8_t *bytes = pages_then_hole(len);
	uint64_t state = t_seed() + len;

	t_rand_fill(&state, bytes, len);
	return bytes;
}

int file_in(const char *dir, const void *data, size_t len)
{
	char path[256];
	int fd;

	snprintf(path, sizeof(path), "%s/ring-XXXXXX", dir);
	fd = mkstemp(path);
	must(fd >= 0 && !unlink(path));
	must(write(fd, data, len) == (ssize_t)len);
	return fd;
}

bool file_holds(int fd, const void *data, size_t len)
{
	uint8_t *seen = pages_then_hole(len + 1);

	return pread(fd, seen, len + 1, 0) == (ssize_t)len && !memcmp(seen, data, len);
}

int reopen(int fd, int flags)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	fd = open(path, flags);
	must(fd >= 0);
	return fd;
}

const char *mount_private(const char *source, const char *type, const char *options)
{
	const char *dir = "/tmp/ring-mount";

	must(!unshare(CLONE_NEWNS) && !mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL));
	must(!mkdir(dir, 0755) || errno == EEXIST);
	must(!mount(source, dir, type, 0, options));
	return dir;
}

struct trap trap_new(void)
{
	struct trap trap = { (int)syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK),
			     pages_then_hole(PAGE) };
	struct uffdio_api api = { .api = UFFD_API, .features = UFFD_FEATURE_THREAD_ID };
	struct uffdio_register range = { .range = { (uintptr_t)trap.page, PAGE },
					 .mode = UFFDIO_REGISTER_MODE_MISSING };

	must(!ioctl(trap.fd, UFFDIO_API, &api) && !ioctl(trap.fd, UFFDIO_REGISTER, &range));
	return trap;
}

pid_t trap_await_victim(const struct trap *trap)
{
	struct uffd_msg msg;

	must(t_eventually(read(trap->fd, &msg, sizeof(msg)) == sizeof(msg)));
	return (pid_t)msg.arg.pagefault.feat.ptid;
}

void trap_release(const struct trap *trap)
{
	struct uffdio_zeropage zero = { .range = { (uintptr_t)trap->page, PAGE } };

	must(!ioctl(trap->fd, UFFDIO_ZEROPAGE, &zero));
}

static int ready_fd;

pid_t child_start(void (*fn)(void *arg), void *arg)
{
	int fds[2];
	pid_t pid;
	char byte;

	must(!pipe2(fds, O_CLOEXEC));
	pid = fork();
	must(pid >= 0);
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		ready_fd = fds[1];
		fn(arg);
		_exit(0);
	}
	close(fds[1]);
	must(read(fds[0], &byte, 1) == 1);
	close(fds[0]);
	return pid;
}

void child_ready(void)
{
	must(write(ready_fd, "", 1) == 1);
}

int child_finish(pid_t pid)
{
	int status;

	must(waitpid(pid, &status, 0) == pid);
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
