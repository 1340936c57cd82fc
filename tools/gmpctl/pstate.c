// SPDX-License-Identifier: MIT
/* gmpctl pstate: the ladders, and the administrator's request on them. */
#include <ctype.h>
#include <limits.h>

#include <gmpsched/pstate.h>

#include "gmpctl.h"

static const char *cpu_given, *as_json;

struct order {
	enum gmp_nl_request request;
	long long fastest, slowest;
};

static bool list_has(const char *cpus, long cpu)
{
	for (char *end; *cpus; cpus = end + !!*end) {
		long first = strtol(cpus, &end, 10);
		long last = *end == '-' ? strtol(end + 1, &end, 10) : first;

		if (cpu >= first && cpu <= last)
			return true;
	}
	return false;
}

static json_t *read_ladders(void)
{
	long cpu = cpu_given ? parse_number("--cpu", cpu_given, 0, INT_MAX) : -1;
	json_t *all = read_objects(GMP_CMD_GET_LADDER), *chosen = json_array(), *ladder;

	for_each_item(ladder, all)
		if (cpu < 0 || list_has(str(ladder, "cpus"), cpu))
			json_array_append(chosen, ladder);
	json_decref(all);
	if (cpu >= 0 && !json_array_size(chosen))
		errx(EXIT_FAILURE, "CPU %ld has no cpufreq policy, and so no ladder", cpu);
	return chosen;
}

static long long parse_rung(const char *text)
{
	while (isspace(*text))
		text++;
	return parse_number("a rung", text + (toupper(*text) == 'P'), 0, GMP_PSTATE_MAX_RUNGS - 1);
}

static struct order parse_order(int argc, char **argv)
{
	static const char *const verbs[] = {
		[GMP_NL_RELEASE] = "release",
		[GMP_NL_STEP] = "step",
		[GMP_NL_WALK] = "walk",
		[GMP_NL_PIN] = "pin",
		NULL,
	};
	struct order order = { .request = parse_choice("the action", argv[0], verbs) };
	char *dash;

	if (argc != (order.request == GMP_NL_RELEASE ? 1 : 2))
		usage_error("%s takes %s", verbs[order.request],
			    order.request == GMP_NL_RELEASE ? "no rung" :
			    order.request == GMP_NL_PIN	    ? "a rung or a range, such as P1-P3" :
							      "one rung, such as P2");
	if (order.request == GMP_NL_RELEASE)
		return order;
	dash = order.request == GMP_NL_PIN && *argv[1] ? strchr(argv[1] + 1, '-') : NULL;
	if (dash)
		*dash = '\0';
	order.fastest = parse_rung(argv[1]);
	order.slowest = dash ? parse_rung(dash + 1) : order.fastest;
	if (order.fastest > order.slowest)
		order = (struct order){ order.request, order.slowest, order.fastest };
	return order;
}

static void carry_out(struct order order)
{
	json_t *ladders = read_ladders(), *ladder;
	char what[128];

	if (!json_array_size(ladders))
		errx(EXIT_FAILURE, "this machine has no cpufreq driver, and so no P-states");
	for_each_item(ladder, ladders) {
		size_t rungs = json_array_size(json_object_get(ladder, "rungs"));

		if ((size_t)order.slowest >= rungs)
			errx(EXIT_FAILURE, "the rungs of CPU %s are P0 to P%zu",
			     str(ladder, "cpus"), rungs - 1);
	}
	for_each_item(ladder, ladders) {
		struct nl_msg *request = request_new(GMP_CMD_SET_PSTATE);

		request_put_number(request, GMP_A_CPU, num(ladder, "cpu"));
		request_put_number(request, GMP_A_REQUEST, order.request);
		if (order.request != GMP_NL_RELEASE) {
			request_put_number(request, GMP_A_RUNG, order.fastest);
			request_put_number(request, GMP_A_SLOWEST, order.slowest);
		}
		snprintf(what, sizeof(what), "move CPU %s from P%lld", str(ladder, "cpus"),
			 num(ladder, "rung"));
		request_send(request, what);
	}
	json_decref(ladders);
}

static void print_range(const json_t *ladder, const char *key)
{
	const json_t *range = json_object_get(ladder, key);

	printf(", %s P%lld-P%lld", key, json_integer_value(json_array_get(range, 0)),
	       json_integer_value(json_array_get(range, 1)));
}

static void print_ladder(const json_t *ladder)
{
	const json_t *rungs = json_object_get(ladder, "rungs"), *rung;
	double total = 0;
	json_int_t i = 0;

	printf("CPU %s: %s at P%lld (%s)", str(ladder, "cpus"), str(ladder, "hook"),
	       num(ladder, "rung"), str(ladder, "reason"));
	print_range(ladder, "limits");
	print_range(ladder, "request");
	if (json_object_get(ladder, "temp"))
		printf(", %.0f C", (double)num(ladder, "temp") / 1000);
	putchar('\n');
	for_each_item(rung, rungs)
		total += (double)num(rung, "time_ns");
	for_each_item(rung, rungs) {
		printf("  %c P%-2lld %5lld MHz %5.1f%% of the time %8lld entries\n",
		       i == num(ladder, "rung") ? '*' : ' ', i, num(rung, "khz") / 1000,
		       total ? 100 * (double)num(rung, "time_ns") / total : 0,
		       num(rung, "entries"));
		i++;
	}
}

static int run(int argc, char **argv)
{
	json_t *ladders, *ladder;

	if (argc)
		carry_out(parse_order(argc, argv));
	ladders = read_ladders();
	if (as_json) {
		print_json(ladders, JSON_INDENT(2));
		return EXIT_SUCCESS;
	}
	if (!json_array_size(ladders))
		puts("This machine has no cpufreq driver, and so no P-states.");
	for_each_item(ladder, ladders)
		print_ladder(ladder);
	return EXIT_SUCCESS;
}

const struct command pstate_command = {
	.name = "pstate",
	.operands = "[step RUNG | walk RUNG | pin RUNG[-RUNG] | release]",
	.summary = "show or move the P-state ladders",
	.details = "P0 is the fastest rung. A step goes to a neighbouring rung, and a walk to\n"
		   "any, by way of those between; a pin lets the load choose within a range. Each\n"
		   "needs root, and lasts until it is released or the module is unloaded.\n",
	.flags = {
		{ "cpu", 'c', "N", "only the ladder of that CPU", &cpu_given },
		{ "json", 'j', NULL, "as JSON", &as_json },
	},
	.run = run,
};
