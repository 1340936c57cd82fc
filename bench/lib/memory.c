// SPDX-License-Identifier: MIT
/* Memory figures, from /proc. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench.h"

/* Where the key is on several lines, their sum. */
long bench_proc_field(const char *path, const char *key)
{
	FILE *file = fopen(path, "r");
	bool found = false;
	char line[256];
	long sum = 0;

	if (!file)
		return -1;
	while (fgets(line, sizeof(line), file)) {
		const char *word = line + strspn(line, " ");

		if (!strncmp(word, key, strlen(key))) {
			sum += atol(word + strlen(key));
			found = true;
		}
	}
	fclose(file);
	return found ? sum : -1;
}

long bench_resident_bytes(void)
{
	return 1024 * (bench_proc_field("/proc/self/smaps_rollup", "Rss:") +
		       bench_proc_field("/proc/self/status", "VmPTE:"));
}

/* MemFree lags, and leaves out the megabytes on each CPU's own free lists. */
static long free_pages(void)
{
	FILE *refresh = fopen("/proc/sys/vm/stat_refresh", "w");

	bench_check(refresh && fputs("1", refresh) >= 0 && !fclose(refresh));
	return bench_proc_field("/proc/zoneinfo", "pages free") +
	       bench_proc_field("/proc/zoneinfo", "count:");
}

long bench_free_bytes(void)
{
	long before, now = free_pages();

	do {
		bench_block(300 * MS);
		before = now;
		now = free_pages();
	} while (labs(now - before) > 4);
	return now * getpagesize();
}
