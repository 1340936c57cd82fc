// SPDX-License-Identifier: MIT
/* gmpctl events: a line for each, as it happens. */
#include <limits.h>
#include <time.h>

#include "gmpctl.h"

static const char *as_json, *count_given;

static void print_event(json_t *event)
{
	json_int_t ns = num(event, "time_ns");
	time_t seconds = ns ? ns / SEC : time(NULL);
	char lead[64];
	size_t len = strftime(lead, sizeof(lead), "%T", localtime(&seconds));

	snprintf(lead + len, sizeof(lead) - len, ".%03lld %s", ns % SEC / MSEC,
		 str(event, "event"));
	json_object_del(event, "time_ns");
	json_object_del(event, "event");
	print_fields(lead, event);
}

static int run(int argc, char **argv)
{
	long long left = count_given ? parse_number("--count", count_given, 1, INT_MAX) : LLONG_MAX;
	struct nl_sock *watch = watch_open();

	warnx("watching");
	while (left > 0 && !fflush(stdout)) {
		json_t *events = watch_read(watch), *event;

		for_each_item(event, events) {
			if (!strcmp(str(event, "event"), "unloaded"))
				errx(EXIT_FAILURE, "the gmpsched module has been unloaded");
			if (left-- <= 0)
				break;
			if (as_json)
				print_json(event, JSON_COMPACT);
			else
				print_event(event);
		}
		json_decref(events);
	}
	return EXIT_SUCCESS;
}

const struct command events_command = {
	.name = "events",
	.summary = "follow schedulers as they come and go, and P-state steps",
	.details = "The events are created, closed, resized and step; and lost, after a gap.\n",
	.flags = {
		{ "json", 'j', NULL, "as JSON, an object on each line", &as_json },
		{ "count", 'n', "N", "exit after N events", &count_given },
	},
	.run = run,
};
