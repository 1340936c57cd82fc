// SPDX-License-Identifier: GPL-2.0
/* /proc/gmpsched/stat, read afresh for each question. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "testlib.h"

#define ANY (-1)

struct answer {
	long long value; /* in the last scheduler that matched */
	int nr_scheds;
};

static const char *value_of(const char *line, const char *field)
{
	size_t len = strlen(field);

	while ((line = strchr(line, ' '))) {
		line++;
		if (!strncmp(line, field, len) && line[len] == '=')
			return line + len + 1;
	}
	return NULL;
}

static long long number(const char *line, const char *field)
{
	const char *value = value_of(line, field);

	if (value && *value == 'P')
		value++;
	return value && *value >= '0' && *value <= '9' ? strtoll(value, NULL, 10) : -ENOENT;
}

static bool is_sched(const char *line, pid_t pid, const char *kind)
{
	const char *value = value_of(line, "kind");

	return value && !strncmp(value, kind, strlen(kind)) &&
	       (pid == ANY || !strcmp(kind, "root") || number(line, "pid") == pid);
}

static struct answer ask(pid_t pid, const char *kind, int cpu, const char *field)
{
	FILE *file = fopen("/proc/gmpsched/stat", "re");
	struct answer answer = { .value = -ESRCH };
	bool match = false;
	char line[1024];

	if (!file)
		return answer;
	while (fgets(line, sizeof(line), file)) {
		long long n = number(line, field);

		if (!strncmp(line, "SCHED ", 6)) {
			match = is_sched(line, pid, kind);
			answer.nr_scheds += match;
			if (match)
				answer.value = cpu == ANY ? n : -ENOENT;
		} else if (match && n >= 0 && (cpu == ANY || number(line, "cpu") == cpu)) {
			answer.value = answer.value < 0 ? n : answer.value + n;
		}
	}
	fclose(file);
	return answer;
}

long long t_stat_of(pid_t pid, const char *kind, const char *field)
{
	return ask(pid, kind, ANY, field).value;
}

long long t_stat(const char *kind, const char *field)
{
	return t_stat_of(getpid(), kind, field);
}

long long t_stat_cpu(const char *kind, int cpu, const char *field)
{
	return ask(getpid(), kind, cpu, field).value;
}

int t_count_scheds(const char *kind)
{
	return ask(ANY, kind, ANY, "id").nr_scheds;
}
