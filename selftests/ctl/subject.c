// SPDX-License-Identifier: GPL-2.0
/* The programs that ctltest.h describes. Each is the test program, run again with $SUBJECT set. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <gmpsched/abi.h>
#include <gmpuser/ring.h>

#include "ctltest.h"

#define READY_FD 99
#define FRAME	 __attribute__((noinline, noclone))

static volatile unsigned long spins;
static pid_t reader_tid, poller_tid;

static void ready(void)
{
	if (write(READY_FD, "", 1) != 1)
		exit(1);
}

static void named(const char *name, void *(*fn)(void *))
{
	const struct gmp_attr attr = { .name = name };

	if (gmp_spawn(NULL, fn, NULL, &attr))
		exit(1);
}

static FRAME void spin(unsigned long n)
{
	while (n--)
		spins++;
}

static FRAME void *hog(void *arg)
{
	spin(-1UL);
	return NULL;
}

static FRAME void await_reply(struct gmp_chan *chan)
{
	char reply;

	gmp_chan_recv(chan, &reply);
}

static FRAME void leak(void *chan)
{
	await_reply(chan);
}

static FRAME void *dormant(void *arg)
{
	gmp_sleep(3600 * T_SEC);
	return NULL;
}

static FRAME void fetch(int fd)
{
	char byte;

	exit(2 + (int)read(fd, &byte, 1));
}

static FRAME void *reader(void *arg)
{
	int ends[2];

	__atomic_store_n(&reader_tid, gettid(), __ATOMIC_RELAXED);
	fetch(pipe(ends) ?: ends[0]);
	return NULL;
}

static FRAME void *poller(void *arg)
{
	struct epoll_event event;

	__atomic_store_n(&poller_tid, gettid(), __ATOMIC_RELAXED);
	exit(2 + epoll_pwait(epoll_create1(0), &event, 1, -1, NULL));
}

static bool is_in(const pid_t *tid, long nr)
{
	return t_read_num("/proc/self/task/%d/syscall", __atomic_load_n(tid, __ATOMIC_RELAXED)) ==
	       nr;
}

static void count_waiting(const struct gmp_info *info, void *count)
{
	*(int *)count += !strcmp(info->state, "chan receive") || !strcmp(info->state, "sleep");
}

static bool is_stuck(void)
{
	int waiting = 0;

	gmp_each(count_waiting, &waiting);
	return waiting == NR_LEAKED + 1 && spins && is_in(&reader_tid, SYS_read) &&
	       is_in(&poller_tid, SYS_epoll_pwait);
}

static FRAME void stuck(void)
{
	struct gmp_chan *chan = gmp_chan_new(1, 0);

	prctl(PR_SET_NAME, SUBJECT_COMM);
	for (int i = 0; i < NR_LEAKED; i++)
		gmp_go(leak, chan);
	named(ODD_NAME, dormant);
	named("reader", reader);
	named("poller", poller);
	named("hog", hog);
	if (!t_eventually(is_stuck()))
		exit(1);
}

static void *sleeper(void *arg)
{
	for (;;) {
		t_sleep(2 * T_MSEC);
		gmp_yield(); /* for a P, or it would have none to hand off again */
	}
	return NULL;
}

static FRAME void brief(void *wg)
{
	spin(20000);
	gmp_wg_done(wg);
}

static void *starter(void *arg)
{
	for (;;) {
		struct gmp_wg wg = {};

		gmp_wg_add(&wg, 16);
		for (int i = 0; i < 16; i++)
			gmp_go(brief, &wg);
		gmp_wg_wait(&wg);
	}
	return NULL;
}

static void busy(void)
{
	named("sleeper", sleeper);
	named(ODD_NAME, starter);
	named("hog", hog);
	named("hog", hog);
	if (!t_eventually(t_stat("go", "completed") > 500 && t_stat("go", "preempts") > 0))
		exit(1);
}

static void *yielder(void *arg)
{
	for (;;)
		gmp_yield();
	return NULL;
}

static void hash_for_ever(void)
{
	static uint8_t data[16384], digests[16][32];
	struct gmp_cqe cqes[16];
	struct gmp_ring *ring;

	if (gmp_ring_open(&ring, 16))
		exit(1);
	for (unsigned long round = 0;; round++) {
		for (int i = 0; i < 16; i++) {
			struct gmp_sqe *sqe = gmp_ring_sqe(ring);

			gmp_prep_sha256(sqe, data, sizeof(data), digests[i]);
			sqe->user_data = SUBJECT_TAG;
		}
		if (gmp_ring_submit(ring) != 16 ||
		    gmp_ring_reap(ring, cqes, 16, 16, GMP_FOREVER) != 16)
			exit(1);
		if (round == 15)
			ready();
	}
}

__attribute__((constructor)) static void run_subject(void)
{
	const char *name = getenv("SUBJECT");
	struct gmp_opts opts = { .procs = SUBJECT_PS };

	if (!name)
		return;
	if (getenv("SUBJECT_AS_USER") && t_become_user())
		exit(1);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	if (!strcmp(name, "ring"))
		hash_for_ever();
	if (strcmp(name, "stuck"))
		opts.procs = !strcmp(name, "busy") ? 2 : 1;
	if (gmp_start(&opts))
		exit(1);
	if (!strcmp(name, "stuck")) {
		stuck();
	} else if (!strcmp(name, "busy")) {
		busy();
	} else {
		named("one", yielder);
		named("other", yielder);
	}
	ready();
	for (;;)
		pause();
}

pid_t subject_start(const char *name, unsigned int flags)
{
	const char *program = flags & STRIPPED ? "/tmp/stripped-subject" : "/proc/self/exe";
	int ends[2];
	char byte;
	pid_t pid;

	if (flags & STRIPPED && sh("strip -o %s /proc/%d/exe", program, getpid()))
		return -1;
	if (pipe2(ends, O_CLOEXEC) || chmod(GMP_DEVICE, 0666))
		return -1;
	pid = fork();
	if (!pid) {
		dup2(ends[1], READY_FD);
		setenv("SUBJECT", name, 1);
		setenv("GMP_BACKEND", flags & EMBEDDED ? "embedded" : "kernel", 1);
		if (flags & AS_USER)
			setenv("SUBJECT_AS_USER", "1", 1);
		execl(program, "subject", NULL);
		_exit(1);
	}
	close(ends[1]);
	if (read(ends[0], &byte, 1) != 1)
		pid = -1;
	close(ends[0]);
	chmod(GMP_DEVICE, 0600);
	if (flags & STRIPPED)
		unlink(program);
	return pid;
}

void subject_stop(pid_t pid)
{
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
}
