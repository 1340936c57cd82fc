// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "go/os.h"

/* Pauses double up to 2^SPIN_ROUNDS; then the CPU is offered; then we sleep. */
#define SPIN_ROUNDS  7
#define YIELD_ROUNDS 8

/* The barrier keeps even link-time optimisation from deciding that the result never changes. */
noinline int *gmp_errno_location(void)
{
	barrier();
	return __errno_location();
}

long gmp_sys6(long nr, long a, long b, long c, long d, long e, long f)
{
	int *err = __errno_location(), saved = *err;
	long ret = syscall(nr, a, b, c, d, e, f);

	if (ret == -1) {
		ret = -*err;
		*err = saved;
	}
	return ret;
}

void *gmp_map(size_t size, int flags, int fd, uint64_t offset)
{
	int saved = errno;
	void *at = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, (off_t)offset);

	errno = saved;
	return at == MAP_FAILED ? NULL : at;
}

int gmp_fd_aside(long fd)
{
	long moved;

	if (fd < 0 || fd > STDERR_FILENO)
		return (int)fd;
	moved = gmp_sys(SYS_fcntl, fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	gmp_sys(SYS_close, fd);
	return (int)moved;
}

int gmp_thread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*fn)(void *), void *arg)
{
	sigset_t all, old;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	err = pthread_create(thread, attr, fn, arg);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return -err;
}

bool gmp_read_text(const char *path, char *text, size_t size)
{
	long fd = gmp_sys(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
	long len = fd < 0 ? fd : gmp_sys(SYS_read, fd, text, size - 1);

	if (fd >= 0)
		gmp_sys(SYS_close, fd);
	text[len > 0 ? len : 0] = '\0';
	return len > 0;
}

int64_t gmp_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

bool gmp_futex_wait(uint32_t *word, uint32_t value, int64_t deadline)
{
	struct timespec until = { deadline / NSEC_PER_SEC, deadline % NSEC_PER_SEC };

	return deadline > 0 && gmp_sys(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, value,
				       deadline == GMP_FOREVER ? NULL : &until, NULL,
				       FUTEX_BITSET_MATCH_ANY) != -ETIMEDOUT;
}

void gmp_futex_wake(uint32_t *word)
{
	gmp_sys(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void gmp_warn(const char *fmt, ...)
{
	char line[512] = "gmpsched: ";
	size_t len = strlen(line);
	va_list args;

	va_start(args, fmt);
	(void)vsnprintf(line + len, sizeof(line) - len, fmt, args);
	va_end(args);
	len = strlen(line);
	line[len++] = '\n';
	gmp_sys(SYS_write, STDERR_FILENO, line, len);
}

void gmp_backoff(unsigned int *round)
{
	/* sched_yield() alone never lets a thread of lower priority finish. */
	static const struct timespec nap = { 0, 20 * NSEC_PER_USEC };
	unsigned int n = (*round)++;

	if (n < SPIN_ROUNDS)
		gmp_pause(2U << n);
	else if (n < SPIN_ROUNDS + YIELD_ROUNDS)
		gmp_sys(SYS_sched_yield);
	else
		gmp_sys(SYS_nanosleep, &nap);
}

void gmp_lock_slow(struct gmp_lock *lock)
{
	unsigned int round = 0;

	do {
		gmp_backoff(&round);
	} while (gmp_load(&lock->held) || __atomic_exchange_n(&lock->held, 1, __ATOMIC_ACQUIRE));
}

#ifdef GMP_CHAOS

void gmp_chaos(void)
{
	static const struct timespec nap = { 0, 30 * NSEC_PER_USEC };
	uint64_t dice = gmp_random_below(1024);

	if (!dice)
		gmp_sys(SYS_nanosleep, &nap);
	else if (dice < 4)
		gmp_sys(SYS_sched_yield);
	else if (dice < 32)
		gmp_pause((unsigned int)dice);
}

bool gmp_chaos_fail(void)
{
	return !gmp_random_below(64);
}

#endif
