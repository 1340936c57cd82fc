// SPDX-License-Identifier: MIT
/* gmpctl stat: one reading of everything, as key=value lines or as JSON. */
#include <gmpsched/shared.h>

#include "gmpctl.h"

static struct selection selection;
static const char *as_json, *threads, *histogram;

static void print_members(json_t *members, const char *key, char letter)
{
	json_t *member;
	char lead[32];

	for_each_item(member, members) {
		snprintf(lead, sizeof(lead), "%c%lld", letter, num(member, key));
		json_object_del(member, key);
		print_fields(lead, member);
	}
}

static void print_histogram(const json_t *latency)
{
	static const char bar[] = "########################################";
	json_int_t tallest = 0;
	size_t first = 0, end = 0;
	char bound[16];

	for (size_t i = 0; i < json_array_size(latency); i++) {
		json_int_t n = json_integer_value(json_array_get(latency, i));

		if (n && !end)
			first = i;
		if (n)
			end = i + 1;
		if (n > tallest)
			tallest = n;
	}
	for (size_t i = first; i < end; i++) {
		json_int_t n = json_integer_value(json_array_get(latency, i));
		int width = (int)((double)n / (double)tallest * (sizeof(bar) - 1));
		bool last = i == GMP_LATENCY_BUCKETS - 1;

		printf("  %c %5s %9lld%s%.*s\n", last ? '>' : '<',
		       show_time(bound, histogram_bound(i - last)), n, width ? " " : "", width,
		       bar);
	}
}

static void add_quantile(json_t *sched, const char *key, double quantile)
{
	int64_t ns = histogram_quantile(json_object_get(sched, "latency"), NULL, quantile);

	if (ns)
		json_object_set_new(sched, key, json_integer(ns));
}

static int run(int argc, char **argv)
{
	json_t *scheds = read_scheds(&selection, WITH_PS | (threads ? WITH_MS : 0)), *sched;

	for_each_item(sched, scheds) {
		add_quantile(sched, "latency_p50_ns", 0.5);
		add_quantile(sched, "latency_p99_ns", 0.99);
	}
	if (as_json) {
		print_json(json_pack("{so so}", "schedulers", scheds, "ladders",
				     read_objects(GMP_CMD_GET_LADDER)),
			   JSON_INDENT(2));
		return EXIT_SUCCESS;
	}
	for_each_item(sched, scheds) {
		print_fields("SCHED", sched);
		print_members(json_object_get(sched, "ps"), "p", 'P');
		print_members(json_object_get(sched, "ms"), "m", 'M');
		if (histogram)
			print_histogram(json_object_get(sched, "latency"));
	}
	return EXIT_SUCCESS;
}

const struct command stat_command = {
	.name = "stat",
	.summary = "print each scheduler and its Ps",
	.flags = {
		{ "json", 'j', NULL, "as JSON, with the P-state ladders", &as_json },
		{ "threads", 't', NULL, "its Ms too", &threads },
		{ "latency", 'l', NULL, "draw the waits from runnable to running", &histogram },
		SELECTION_FLAGS(selection),
	},
	.run = run,
};
