/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tests that run goroutines.
 *
 * ASSERT jumps to the main thread's stack, so goroutines use only EXPECT. Many
 * tests are built so that a wrong scheduler never finishes; the harness's time
 * limit is then the assertion.
 */
#ifndef GOTEST_H
#define GOTEST_H

#include <dirent.h>
#include <gmpuser.h>
#include <kselftest_harness.h>
#include <sys/resource.h>
#include <time.h>

#include "testlib.h"

/* The harness's own casts to its argument's type, which clang refuses if that is atomic. */
#undef is_signed_type
#define is_signed_type(var) (!!((__typeof__((void)0, var))(-1) < (__typeof__((void)0, var))1))

#define KIB 1024L
#define MIB (1024 * KIB)

/* The longest there is. For tests that preemption must not help, or disturb. */
#define LONG_SLICE T_SEC

/* What EXPECT uses outside the body of a TEST. */
static struct __test_metadata *_metadata;

static inline int go_start(struct __test_metadata *test, const struct gmp_opts *opts)
{
	int err = gmp_start(opts);

	_metadata = test;
	if (!err)
		EXPECT_STREQ(getenv("GMP_BACKEND"), gmp_backend());
	return err;
}

#define OPTS(...)  (&(const struct gmp_opts){ __VA_ARGS__ })
#define ATTR(...)  (&(const struct gmp_attr){ __VA_ARGS__ })
#define START(...) ASSERT_EQ(0, go_start(_metadata, OPTS(__VA_ARGS__)))
#define STOP()	   ASSERT_EQ(0, gmp_stop(t_deadline(), stderr))

/* A test whose body is a goroutine. The other arguments are fields of struct gmp_opts. */
#define GO_TEST(name, ...)                               \
	static void name##_body(void *unused);           \
	TEST(name)                                       \
	{                                                \
		START(__VA_ARGS__);                      \
		ASSERT_EQ(0, gmp_go(name##_body, NULL)); \
		STOP();                                  \
	}                                                \
	static void name##_body(void *unused)

static inline void go_many(long n, void (*fn)(void *), void *arg)
{
	while (n--)
		EXPECT_EQ(0, gmp_go(fn, arg));
}

static inline struct gmp_task *spawn(void *(*fn)(void *), void *arg, const struct gmp_attr *attr)
{
	struct gmp_task *task = NULL;

	EXPECT_EQ(0, gmp_spawn(&task, fn, arg, attr));
	return task;
}

/* Joins and releases @task, and returns its result. */
static inline long finish(struct gmp_task *task)
{
	void *result = NULL;

	EXPECT_EQ(0, gmp_join(task, &result, GMP_FOREVER));
	gmp_task_release(task);
	return (long)result;
}

/* A goroutine: sets the flag, an atomic_bool. */
static inline void set_flag(void *flag)
{
	__atomic_store_n((bool *)flag, true, __ATOMIC_SEQ_CST);
}

/*
 * A goroutine: computes, with no call of any kind, until the flag is set. Under TSan an
 * acquiring load takes a read lock, and a few threads that spin on one shut out the store.
 */
static inline void spin_until(void *flag)
{
	while (!__atomic_load_n((bool *)flag, __ATOMIC_RELAXED))
		;
	(void)__atomic_load_n((bool *)flag, __ATOMIC_ACQUIRE);
}

/* A goroutine: adds one to the counter, an atomic_long. */
static inline void count(void *counter)
{
	__atomic_fetch_add((long *)counter, 1, __ATOMIC_SEQ_CST);
}

/* Computes for @ns, nearly all of it in user mode. */
static inline void compute(int64_t ns)
{
	for (int64_t end = t_now() + ns; t_now() < end;)
		for (volatile int i = 0; i < 1000; i++)
			;
}

struct census {
	const char *state;
	long count;
};

static inline void census_add(const struct gmp_info *info, void *arg)
{
	struct census *census = (struct census *)arg;

	census->count += !strcmp(info->state, census->state);
}

/* How many goroutines gmp_each() shows in @state. */
static inline long count_in_state(const char *state)
{
	struct census census = { state, 0 };

	gmp_each(census_add, &census);
	return census.count;
}

/* Leaves out /proc and /sys, where the keeper may be reading a file just now. */
static inline int count_descriptors(void)
{
	DIR *dir = opendir("/proc/self/fd");
	const struct dirent *entry;
	int n = 0;

	while ((entry = readdir(dir))) {
		char path[8] = "";

		n += readlinkat(dirfd(dir), entry->d_name, path, sizeof(path) - 1) > 0 &&
		     strncmp(path, "/proc/", 6) != 0 && strncmp(path, "/sys/", 5) != 0;
	}
	closedir(dir);
	return n;
}

/* How often the calling thread, or for RUSAGE_SELF any thread, has gone to sleep. */
static inline long count_sleeps(int who)
{
	struct rusage usage;

	getrusage(who, &usage);
	return usage.ru_nvcsw;
}

/* The size of the calling goroutine's stack, from where its guard is. Call it near the top. */
static inline long stack_size(void)
{
	const char *here = (const char *)__builtin_frame_address(0);
	long size = 16 * KIB;

	while (!access(here - size - 8 * KIB, F_OK) || errno != EFAULT)
		size *= 2;
	return size;
}

#define EXPECT_HAS(text, part) \
	EXPECT_TRUE(!!strstr(text, part)) TH_LOG("no \"%s\" in: %s", part, text)

#endif
