// SPDX-License-Identifier: GPL-2.0
/* Time, seeded random numbers, and the small files of /proc and /sys. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "testlib.h"

int64_t t_now(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * T_SEC + ts.tv_nsec;
}

void t_sleep(int64_t ns)
{
	struct timespec left = { .tv_sec = ns / T_SEC, .tv_nsec = ns % T_SEC };

	while (nanosleep(&left, &left) && errno == EINTR)
		;
}

uint64_t t_seed(void)
{
	const char *seed = getenv("GMP_SEED");

	return seed ? strtoull(seed, NULL, 0) : 1;
}

/* SplitMix64: neighbouring seeds give unrelated streams, so a thread may use seed + its index. */
uint64_t t_rand(uint64_t *state)
{
	uint64_t x = *state += 0x9e3779b97f4a7c15ULL;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
	x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
	return x ^ x >> 31;
}

void t_rand_fill(uint64_t *state, void *buf, size_t len)
{
	for (size_t at = 0; at < len; at += sizeof(uint64_t)) {
		uint64_t x = t_rand(state);

		memcpy((char *)buf + at, &x, len - at < sizeof(x) ? len - at : sizeof(x));
	}
}

#define format_path(name, fmt)                      \
	do {                                        \
		va_list ap;                         \
		va_start(ap, fmt);                  \
		vsnprintf(name, PATH_MAX, fmt, ap); \
		va_end(ap);                         \
	} while (0)

ssize_t t_read(char *buf, size_t size, const char *path, ...)
{
	char name[PATH_MAX];
	ssize_t len = 0, n;
	int fd;

	format_path(name, path);
	buf[0] = '\0';
	fd = open(name, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	while ((n = read(fd, buf + len, size - 1 - len)) > 0)
		len += n;
	if (n < 0)
		n = -errno;
	close(fd);
	if (len && buf[len - 1] == '\n')
		len--;
	buf[len] = '\0';
	return n < 0 ? n : len;
}

long long t_read_num(const char *path, ...)
{
	char name[PATH_MAX], text[64], *end;
	long long num;
	ssize_t len;

	format_path(name, path);
	len = t_read(text, sizeof(text), "%s", name);
	if (len < 0)
		return len;
	num = strtoll(text, &end, 10);
	return end == text ? -EINVAL : num;
}

int t_write(const char *text, const char *path, ...)
{
	char name[PATH_MAX];
	int fd, err;

	format_path(name, path);
	fd = open(name, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	err = write(fd, text, strlen(text)) < 0 ? -errno : 0;
	close(fd);
	return err;
}
