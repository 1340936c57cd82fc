// SPDX-License-Identifier: MIT
/* Options: the caller's, then the environment's, then the defaults. A bad one is named. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "go/pool.h"

#define DEFAULT_THREADS 10000
#define DEFAULT_STACK	(256UL << 10)
#define MIN_STACK	(16UL << 10)
#define MAX_STACK	(1UL << 30)

/*
 * Copies a variable in lower case, without the space around it and with '?' for
 * what cannot be printed. Returns its length, 0 if it is unset.
 */
int gmp_config_word(const char *variable, char *word, size_t size)
{
	const char *value = secure_getenv(variable) ?: "";
	size_t len;

	while (isspace((unsigned char)*value))
		value++;
	for (len = strlen(value); len && isspace((unsigned char)value[len - 1]);)
		len--;
	if (len >= size)
		len = size - 1;
	for (size_t i = 0; i < len; i++)
		word[i] = (char)(isprint((unsigned char)value[i]) ? tolower(value[i]) : '?');
	word[len] = '\0';
	return (int)len;
}

/* How far "k", "mb", " gib" and the like shift a number, or -1. */
static int unit_shift(const char *unit)
{
	static const char prefixes[] = "kmg";
	const char *prefix;

	unit += strspn(unit, " ");
	if (!*unit || !strcmp(unit, "b"))
		return 0;
	prefix = strchr(prefixes, *unit++);
	if (!prefix || (*unit && strcmp(unit, "b") != 0 && strcmp(unit, "ib") != 0))
		return -1;
	return 10 * (int)(prefix - prefixes + 1);
}

/* Settles *@value, which the caller's field gave, from @variable or else @fallback. */
static int setting(const char *variable, uint64_t *value, uint64_t fallback, uint64_t max,
		   bool is_size)
{
	char word[64], *end;
	int shift;

	if (!gmp_config_word(variable, word, sizeof(word))) {
		*value = *value ?: fallback;
		return *value <= max ? 0 : -EINVAL;
	}
	*value = strtoull(word, &end, 10);
	shift = is_size ? unit_shift(end) : -(*end != '\0');
	if (shift >= 0 && *value && *value <= max >> shift) {
		*value <<= shift;
		/* A bare 512 may well be meant in KiB; do not make a tiny stack of it. */
		if (!is_size || *value >= MIN_STACK)
			return 0;
	}
	if (is_size)
		gmp_warn("%s is \"%s\"; it takes a size such as 512K or 8M, from 16K to 1G",
			 variable, word);
	else
		gmp_warn("%s is \"%s\"; it takes a whole number from 1 to %llu", variable, word,
			 (unsigned long long)max);
	return -EINVAL;
}

int gmp_config_load(struct gmp_opts *opts, const struct gmp_opts *given)
{
	static const struct gmp_opts zero;
	uint64_t procs, threads, stack;
	int err;

	*opts = given ? *given : zero;
	if (opts->flags & ~(uint64_t)GMP_PIN_THREADS ||
	    (opts->slice_ns && opts->slice_ns < GMP_MIN_SLICE_NS) ||
	    opts->slice_ns > GMP_MAX_SLICE_NS ||
	    memcmp(opts->reserved, zero.reserved, sizeof(zero.reserved)) != 0)
		return -EINVAL;

	procs = opts->procs;
	threads = opts->max_threads;
	stack = opts->stack_size;
	err = setting("GMP_MAXPROCS", &procs, 0, GMP_MAX_PROCS, false);
	err = err ?: setting("GMP_MAXTHREADS", &threads, DEFAULT_THREADS, GMP_MAX_THREADS, false);
	err = err ?: setting("GMP_STACKSIZE", &stack, DEFAULT_STACK, MAX_STACK, true);
	opts->procs = (unsigned int)procs;
	opts->max_threads = (unsigned int)threads;
	opts->stack_size = stack;
	return err;
}
