// SPDX-License-Identifier: MIT
/* gmpctl policy: the knobs of the machine or of a scheduler, and the P-state hooks. */
#include <linux/thermal.h>

#include "gmpctl.h"

static struct selection selection;
static const char *floor_given, *zone_given, *as_json;

/* NULL if nothing is to change. */
static struct nl_msg *hooks_request(void)
{
	static const char *const switches[] = { "off", "on", "0", "1", "no", "yes", NULL };
	int floor = floor_given ? parse_choice("--floor", floor_given, switches) % 2 : 0;
	struct nl_msg *request;

	if (zone_given && strlen(zone_given) >= THERMAL_NAME_LENGTH)
		usage_error(
			"--thermal-zone takes a name from /sys/class/thermal/*/type, or 'none'");
	if (!floor_given && !zone_given)
		return NULL;
	request = request_new(GMP_CMD_SET_HOOKS);
	if (floor_given)
		request_put_number(request, GMP_A_FLOOR, floor);
	if (zone_given)
		request_put_string(request, GMP_A_THERMAL_ZONE,
				   is_word(zone_given, "none") ? "" : zone_given);
	return request;
}

/* @subject is a scheduler, or an empty object for the machine. */
static struct nl_msg *request_about(enum gmp_cmd cmd, const json_t *subject)
{
	struct nl_msg *request = request_new(cmd);

	if (json_object_size(subject))
		request_put_number(request, GMP_A_SCHED, num(subject, "id"));
	return request;
}

static json_t *read_policy(const json_t *subject)
{
	json_t *policy = json_object();

	json_object_set(policy, "id", json_object_get(subject, "id"));
	json_object_set(policy, "pid", json_object_get(subject, "pid"));
	json_object_update(policy,
			   json_array_get(request_read(request_about(GMP_CMD_GET_POLICY, subject)),
					  0));
	if (!json_object_size(subject))
		json_object_update(policy, json_array_get(read_objects(GMP_CMD_GET_HOOKS), 0));
	return policy;
}

static void print_policy(const json_t *policy)
{
	const json_t *knobs = json_object_get(policy, "policy");
	bool of_sched = json_object_get(policy, "id");

	print_fields(of_sched ? "SCHED" : "MACHINE", policy);
	for (int i = 0; i < (of_sched ? GMP_NR_SCHED_KNOBS : GMP_NR_KNOBS); i++)
		printf("  %s=%lld\n", gmp_knobs[i].name, num(knobs, gmp_knobs[i].name));
}

static int run(int argc, char **argv)
{
	struct knobs knobs = parse_knobs(argc, argv);
	struct nl_msg *hooks = hooks_request();
	json_t *policies = json_array(), *item;
	json_t *subjects = selection.pid || selection.sched ? read_scheds(&selection, 0) :
							      json_pack("[{}]");

	for_each_item(item, argc ? subjects : NULL) {
		struct nl_msg *request = request_about(GMP_CMD_SET_POLICY, item);

		request_put_knobs(request, &knobs);
		request_send(request, "change the policy");
	}
	if (hooks)
		request_send(hooks, "change the P-state hooks");

	for_each_item(item, subjects)
		json_array_append_new(policies, read_policy(item));
	if (as_json)
		print_json(policies, JSON_INDENT(2));
	for_each_item(item, as_json ? NULL : policies)
		print_policy(item);
	return EXIT_SUCCESS;
}

const struct command policy_command = {
	.name = "policy",
	.operands = "[KNOB=VALUE | KNOB=default]...",
	.summary = "show or set the policy of the machine, or of a scheduler",
	.details = "Changes need root. One command's knobs take effect together, or not at all.\n"
		   "A scheduler follows the machine in each knob that it has not been given.\n",
	.flags = {
		{ "floor", 'f', "on|off", "raise the minimum clock on a backlog", &floor_given },
		{ "thermal-zone", 'z', "NAME", "what caps P-states, or 'none'", &zone_given },
		SELECTION_FLAGS(selection),
		{ "json", 'j', NULL, "as JSON", &as_json },
	},
	.run = run,
};
