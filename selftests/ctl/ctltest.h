/* SPDX-License-Identifier: GPL-2.0 */
/* Programs to look at, and a way to run gmpctl on them. */
#ifndef CTLTEST_H
#define CTLTEST_H

#include <jansson.h>
#include <string.h>

#include <gmpuser.h>

#include "testlib.h"

/* Quotes, a terminal command in both spellings, and a byte that is not UTF-8. */
#define ODD_NAME	 "a\"b\\\033[2J\xc2\x9b\xff文"
#define ODD_NAME_AS_TEXT "a\"b\\?[2J??文"

#define NR_LEAKED    300
#define SUBJECT_PS   3
#define SUBJECT_TAG  0x1234
#define SUBJECT_COMM "x \"y\"\\\n\xff"

/*
 * Each runs until it is killed.
 *
 * stuck: on SUBJECT_PS Ps, NR_LEAKED goroutines in leak(), waiting on a channel; one called
 *	ODD_NAME, asleep; "reader" in read(); "poller" in epoll_wait(), which exits the
 *	process on EINTR; and "hog" in spin(). Its comm is SUBJECT_COMM.
 * busy: on two Ps, "sleeper" keeps calling nanosleep(); one called ODD_NAME keeps
 *	starting brief(); two called "hog" compute.
 * storm: two goroutines yield to each other as fast as they can.
 * ring: keeps submitting SHA-256 Gs with SUBJECT_TAG.
 */
enum {
	AS_USER = 1,
	EMBEDDED = 2,
	STRIPPED = 4, /* from a stripped copy of the program, which is then deleted */
};

/* Returns once it is in place, or -1. It dies with the caller. */
pid_t subject_start(const char *name, unsigned int flags);
void subject_stop(pid_t pid);

/* What the last sh() printed, on both streams. */
extern char *output;

/* Runs a shell command, and returns its status. */
__attribute__((format(printf, 1, 2))) int sh(const char *format, ...);

#define AS_GMPTEST "setpriv --reuid=gmptest --regid=gmptest --clear-groups "

#define EXPECT_SH(status, ...) EXPECT_EQ(status, sh(__VA_ARGS__)) TH_LOG("%s", output)
#define ASSERT_SH(status, ...) ASSERT_EQ(status, sh(__VA_ARGS__)) TH_LOG("%s", output)
#define EXPECT_SAID(text) \
	EXPECT_NE(NULL, strstr(output, text)) TH_LOG("no '%s' in:\n%s", text, output)

static inline json_t *get(const json_t *object, const char *key)
{
	return json_object_get(object, key);
}

static inline long long num(const json_t *object, const char *key)
{
	return get(object, key) ? json_integer_value(get(object, key)) : -1;
}

static inline const char *str(const json_t *object, const char *key)
{
	return json_string_value(get(object, key)) ?: "";
}

/* The first object of @array whose @key is @value, or NULL. */
json_t *find(const json_t *array, const char *key, const char *value);

#endif
