// SPDX-License-Identifier: MIT
/* Schedulers with their Ps and Ms inside, put together from three dumps. */
#include <limits.h>

#include "gmpctl.h"

bool is_selected(const struct selection *selection, const json_t *sched)
{
	json_int_t pid = selection->pid ? parse_number("--pid", selection->pid, 1, INT_MAX) : -1;
	json_int_t id = selection->sched ? parse_number("--sched", selection->sched, 0, LLONG_MAX) :
					   -1;

	return (pid < 0 || num(sched, "pid") == pid) && (id < 0 || num(sched, "id") == id);
}

/* In an array of objects that is in order of @key, which may be NULL. */
json_t *find_by(const json_t *sorted, const char *key, json_int_t value)
{
	size_t low = 0, high = json_array_size(sorted);

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		json_t *item = json_array_get(sorted, middle);

		if (num(item, key) == value)
			return item;
		if (num(item, key) < value)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

static int by_number(const void *a, const void *b, void *key)
{
	json_int_t x = num(*(json_t *const *)a, key), y = num(*(json_t *const *)b, key);

	return (x > y) - (x < y);
}

/* Gives each scheduler an array called @list of its own objects from @cmd, in order of @key. */
static void attach(json_t *scheds, enum gmp_cmd cmd, const char *list, char *key)
{
	json_t *objects = read_objects(cmd), *item;
	size_t n = 0;
	json_t **sorted = must(calloc(json_array_size(objects) + 1, sizeof(*sorted)));

	for_each_item(item, scheds)
		json_object_set_new(item, list, json_array());
	for_each_item(item, objects)
		sorted[n++] = item;
	qsort_r(sorted, n, sizeof(*sorted), by_number, key);
	for (size_t i = 0; i < n; i++) {
		json_t *sched = find_by(scheds, "id", num(sorted[i], "id"));

		json_object_del(sorted[i], "id");
		if (sched)
			json_array_append(json_object_get(sched, list), sorted[i]);
	}
	free(sorted);
	json_decref(objects);
}

json_t *read_scheds(const struct selection *selection, unsigned int flags)
{
	json_t *all, *scheds = json_array(), *sched;

	is_selected(selection, NULL); /* a wrong value is reported first */
	all = read_objects(GMP_CMD_GET_SCHED);
	for_each_item(sched, all)
		if (is_selected(selection, sched))
			json_array_append(scheds, sched);
	json_decref(all);
	if (!json_array_size(scheds) && !(flags & MAY_BE_EMPTY)) {
		if (selection->sched)
			errx(EXIT_FAILURE, "there is no scheduler %s that you may see",
			     selection->sched);
		errx(EXIT_FAILURE,
		     "process %s has no scheduler that you may see; the embedded backend makes none",
		     selection->pid);
	}
	if (flags & WITH_PS)
		attach(scheds, GMP_CMD_GET_P, "ps", "p");
	if (flags & WITH_MS)
		attach(scheds, GMP_CMD_GET_M, "ms", "m");
	return scheds;
}

/* Says which scheduler it is, for people. */
void print_heading(FILE *out, const json_t *sched)
{
	fprintf(out, "%s %lld", str(sched, "kind"), num(sched, "id"));
	if (num(sched, "id")) {
		fputs(": ", out);
		print_tame(out, str(sched, "comm"));
		fprintf(out, " (pid %lld)", num(sched, "pid"));
	}
}
