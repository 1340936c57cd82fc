// SPDX-License-Identifier: MIT
/* gmpctl procs: how many Ps each scheduler uses. */
#include <gmpsched/go.h>

#include "gmpctl.h"

static struct selection selection;

static void resize(const char *text)
{
	long long count = is_word(text, "default") ? 0 :
						     parse_number("COUNT, unless it is 'default',",
								  text, 1, GMP_MAX_PROCS);
	json_t *scheds, *sched;

	if (!selection.pid && !selection.sched)
		usage_error("say whose Ps to change, with --pid or --sched");
	scheds = read_scheds(&selection, 0);
	/* Check them all first, so that a process is not left half changed. */
	for_each_item(sched, scheds)
		if (count > num(sched, "maxprocs"))
			errx(EXIT_FAILURE, "scheduler %lld can have 1 to %lld Ps", num(sched, "id"),
			     num(sched, "maxprocs"));
	for_each_item(sched, scheds) {
		struct nl_msg *request = request_new(GMP_CMD_SET_SCHED);

		request_put_number(request, GMP_A_SCHED, num(sched, "id"));
		request_put_number(request, GMP_A_PROCS, count);
		request_send(request, "change the number of Ps");
	}
	json_decref(scheds);
}

static int run(int argc, char **argv)
{
	json_t *scheds, *sched;

	if (argc > 1)
		usage_error("procs takes one COUNT; name a process with --pid");
	if (argc)
		resize(argv[0]);
	scheds = read_scheds(&selection, argc ? MAY_BE_EMPTY : 0);
	printf("%5s %-4s %7s %5s %5s %7s  %s\n", "ID", "KIND", "PID", "PROCS", "MAX", "THREADS",
	       "COMMAND");
	for_each_item(sched, scheds) {
		printf("%5lld %-4s %7lld %5lld %5lld %7lld  ", num(sched, "id"), str(sched, "kind"),
		       num(sched, "pid"), num(sched, "procs"), num(sched, "maxprocs"),
		       num(sched, "threads"));
		print_tame(stdout, *str(sched, "comm") ? str(sched, "comm") : "-");
		putchar('\n');
	}
	return EXIT_SUCCESS;
}

const struct command procs_command = {
	.name = "procs",
	.operands = "[COUNT | default]",
	.summary = "show or set how many Ps a scheduler uses",
	.details = "Setting it needs root. MAX is the most that a scheduler has room for.\n",
	.flags = { SELECTION_FLAGS(selection) },
	.run = run,
};
