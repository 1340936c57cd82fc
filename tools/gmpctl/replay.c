// SPDX-License-Identifier: MIT
/*
 * gmpctl replay: recorded decisions, made again by the module's own code with some
 * knobs changed. Each starts from the state that was recorded with it.
 */
#include "gmpctl.h"

static const char *show_all;

struct replay {
	const char *name;
	size_t line;
	struct knobs knobs;
	size_t nr_decisions, nr_different;
};

[[noreturn]] static void fail(const struct replay *r, const char *what, const char *why)
{
	fputs("gmpctl: ", stderr);
	print_tame(stderr, r->name);
	fprintf(stderr, ", line %zu: %s", r->line, what);
	print_tame(stderr, why);
	fputc('\n', stderr);
	exit(EXIT_FAILURE);
}

static void change(const struct replay *r, struct gmp_policy *policy)
{
	for (int i = 0; i < GMP_NR_KNOBS; i++)
		if (r->knobs.set[i] || r->knobs.unset[i])
			policy->knob[i] = r->knobs.set[i] ? r->knobs.value[i] :
							    gmp_knobs[i].standard;
	if (gmp_policy_conflict(policy))
		fail(r, "with those knobs, ", gmp_policy_conflict(policy));
}

/* Counts a decision, and begins its line if it is to have one. */
static bool tally(struct replay *r, const json_t *event, bool differs)
{
	r->nr_decisions++;
	r->nr_different += differs;
	if (differs || show_all)
		printf("line %zu, snapshot %lld: ", r->line, num(event, "snapshot"));
	return differs || show_all;
}

static void replay_resize(struct replay *r, const json_t *event)
{
	struct gmp_procs_decision was, now;
	struct gmp_procs_record record;
	const char *wrong = procs_record_parse(event, &record);

	if (wrong)
		fail(r, "this is missing or wrong: ", wrong);
	was = gmp_procs_decide(&record.policy, &record.sample);
	change(r, &record.policy);
	now = gmp_procs_decide(&record.policy, &record.sample);
	if (tally(r, event, now.procs != was.procs))
		printf("scheduler %lld went to %u Ps (%s), and would go to %u (%s)\n",
		       num(event, "id"), was.procs, was.reason, now.procs, now.reason);
}

static void replay_step(struct replay *r, const json_t *event)
{
	struct gmp_pstate_decision was, now;
	struct gmp_pstate_record record;
	const char *wrong = pstate_record_parse(event, &record);

	if (wrong)
		fail(r, "this is missing or wrong: ", wrong);
	was = gmp_pstate_decide(&record);
	change(r, &record.policy);
	now = gmp_pstate_decide(&record);
	if (!tally(r, event, now.target != was.target))
		return;
	fputs("CPU ", stdout);
	print_tame(stdout, str(event, "cpus"));
	printf(" at P%lld made for P%u (%s), and would for P%u (%s)\n", num(event, "from"),
	       was.target, gmp_pstate_reason_name(was.reason), now.target,
	       gmp_pstate_reason_name(now.reason));
}

static void replay_line(struct replay *r, const char *line, size_t len)
{
	size_t bom = r->line == 1 && !strncmp(line, "\xef\xbb\xbf", 3) ? 3 : 0;
	json_error_t error;
	const char *name;
	json_t *event;

	if (bom + strspn(line + bom, " \t\r\n") == len)
		return;
	event = json_loadb(line + bom, len - bom, JSON_REJECT_DUPLICATES, &error);
	name = str(event, "event");
	if (!*name)
		fail(r, "not from 'gmpctl events --json': ", event ? "no \"event\"" : error.text);
	if (is_word(name, "resized"))
		replay_resize(r, event);
	else if (is_word(name, "step"))
		replay_step(r, event);
	else if (is_word(name, "lost"))
		printf("line %zu: some events were lost here\n", r->line);
	else if (!is_word(name, "created") && !is_word(name, "closed"))
		fail(r, "there is no such event as ", name);
	json_decref(event);
}

static int run(int argc, char **argv)
{
	struct replay r = { .name = argv[0] };
	char *line = NULL;
	size_t size = 0;
	FILE *in;

	if (!argc)
		usage_error(
			"replay needs a FILE from 'gmpctl events --json', or - for standard input");
	r.knobs = parse_knobs(argc - 1, argv + 1);
	in = strcmp(r.name, "-") ? fopen(r.name, "r") : stdin;
	for (ssize_t len; in && (len = getline(&line, &size, in)) > 0;) {
		r.line++;
		replay_line(&r, line, len);
	}
	if (!in || !feof(in))
		fail(&r, "cannot read: ", strerror(errno));
	free(line);
	fclose(in);
	printf("%zu of %zu steps and resizes would differ\n", r.nr_different, r.nr_decisions);
	return EXIT_SUCCESS;
}

const struct command replay_command = {
	.name = "replay",
	.operands = "FILE [KNOB=VALUE]...",
	.summary = "show what another policy would have decided",
	.details = "FILE is the output of 'gmpctl events --json'. This needs no module.\n",
	.flags = { { "all", 'a', NULL, "also those that would be the same", &show_all } },
	.run = run,
};
