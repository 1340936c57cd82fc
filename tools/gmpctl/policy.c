// SPDX-License-Identifier: MIT
/* gmpctl policy: the P-state settings, and each goroutine scheduler's time slice. */
#include <linux/thermal.h>

#include <gmpsched/go.h>
#include <gmpsched/pstate.h>

#include "gmpctl.h"

static struct selection selection;
static const char *floor_given, *zone_given, *limit_given, *slice_given, *as_json;

/* NULL if nothing is to change. */
static struct nl_msg *pstate_request(void)
{
	static const char *const switches[] = { "off", "on", "0", "1", "no", "yes", NULL };
	int floor = floor_given ? parse_choice("--floor", floor_given, switches) % 2 : 0;
	long long limit = 0;
	struct nl_msg *request;

	if (limit_given)
		limit = parse_number("--thermal-limit", limit_given, GMP_THERMAL_LIMIT_MIN,
				     GMP_THERMAL_LIMIT_MAX);
	if (zone_given && strlen(zone_given) >= THERMAL_NAME_LENGTH)
		usage_error(
			"--thermal-zone takes a name from /sys/class/thermal/*/type, or 'none'");
	if (!floor_given && !zone_given && !limit_given)
		return NULL;
	request = request_new(GMP_CMD_SET_POLICY);
	if (floor_given)
		request_put_number(request, GMP_A_FLOOR, floor);
	if (zone_given)
		request_put_string(request, GMP_A_THERMAL_ZONE,
				   is_word(zone_given, "none") ? "" : zone_given);
	if (limit_given)
		request_put_number(request, GMP_A_THERMAL_LIMIT, limit);
	return request;
}

/* The selected schedulers that have a slice. */
static json_t *read_slices(void)
{
	json_t *scheds = read_scheds(&selection, 0), *slices = json_array(), *s;

	for_each_item(s, scheds)
		if (num(s, "slice_ns"))
			json_array_append_new(slices,
					      json_pack("{sI sI ss sI}", "id", num(s, "id"), "pid",
							num(s, "pid"), "comm", str(s, "comm"),
							"slice_ns", num(s, "slice_ns")));
	json_decref(scheds);
	return slices;
}

static void set_slices(int64_t ns)
{
	json_t *slices = read_slices(), *sched;

	if (!json_array_size(slices))
		errx(EXIT_FAILURE, "only a scheduler of goroutines has a time slice");
	for_each_item(sched, slices) {
		struct nl_msg *request = request_new(GMP_CMD_SET_SCHED);

		request_put_number(request, GMP_A_SCHED, num(sched, "id"));
		request_put_number(request, GMP_A_SLICE_NS, ns);
		request_send(request, "change the time slice");
	}
	json_decref(slices);
}

static int run(int argc, char **argv)
{
	json_t *pstate, *slices, *sched;
	struct nl_msg *request;
	int64_t slice = 0;

	if (slice_given)
		slice = parse_time("--slice", slice_given, MSEC, GMP_MIN_SLICE_NS,
				   GMP_MAX_SLICE_NS);
	if (slice && !selection.pid && !selection.sched)
		usage_error("say whose slice to change, with --pid or --sched");
	request = pstate_request();
	if (slice)
		set_slices(slice);
	slices = read_slices();
	if (request)
		request_send(request, "change the P-state policy");

	pstate = json_array_get(read_objects(GMP_CMD_GET_POLICY), 0);
	if (as_json) {
		print_json(json_pack("{so? so}", "pstate", pstate, "schedulers", slices),
			   JSON_INDENT(2));
		return EXIT_SUCCESS;
	}
	if (pstate)
		print_fields("PSTATE", pstate);
	for_each_item(sched, slices)
		print_fields("SCHED", sched);
	return EXIT_SUCCESS;
}

const struct command policy_command = {
	.name = "policy",
	.summary = "show or set the P-state policy and time slices",
	.details = "Changes need root.\n",
	.flags = {
		{ "floor", 'f', "on|off", "raise the minimum clock on a backlog", &floor_given },
		{ "thermal-zone", 'z', "NAME", "what caps P-states, or 'none'", &zone_given },
		{ "thermal-limit", 'l', "CELSIUS", "from which they step down", &limit_given },
		{ "slice", 't', "MS", "how long a goroutine runs while others wait", &slice_given },
		SELECTION_FLAGS(selection),
		{ "json", 'j', NULL, "as JSON", &as_json },
	},
	.run = run,
};
