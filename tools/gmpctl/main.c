// SPDX-License-Identifier: MIT
/* Choosing the command. */
#include <locale.h>
#include <unistd.h>

#include "gmpctl.h"

static const struct command *const commands[] = {
	&stat_command,	 &top_command,	   &goroutines_command, &trace_command,
	&events_command, &metrics_command, &procs_command,	&pstate_command,
	&policy_command, &replay_command,  &doctor_command,
};

static void print_help(FILE *out)
{
	fputs("Usage: gmpctl COMMAND [OPTION]...\n"
	      "See and steer the gmpsched scheduler.\n\nCommands:\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-12s%s\n", commands[i]->name, commands[i]->summary);
	fputs("\nOptions:\n"
	      "  -h, --help     show this; after a command, its options\n"
	      "  -V, --version  show the version\n\n"
	      "Exit status: 0 if all went well, 1 on a failure, 2 on a wrong command line.\n",
	      out);
}

static const struct command *find_command(const char *name)
{
	const char *names[ARRAY_SIZE(commands) + 1] = { NULL };

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		names[i] = commands[i]->name;
	return commands[parse_choice("the command", name, names)];
}

static int dispatch(int argc, char **argv)
{
	const char *word = argv[1];

	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	if (is_word(word, "help") && argc > 2)
		return command_run(find_command(argv[2]), 2, (char *[]){ argv[2], "--help", NULL });
	if (is_word(word, "help") || !strcmp(word, "--help") || !strcmp(word, "-h"))
		print_help(stdout);
	else if (!strcmp(word, "--version") || !strcmp(word, "-V"))
		puts("gmpctl " GMPCTL_VERSION);
	else if (*word == '-')
		usage_error("unknown option '%s'; before a command there are --help and --version",
			    word);
	else
		return command_run(find_command(word), argc - 1, argv + 1);
	return EXIT_SUCCESS;
}

void *must(void *allocated)
{
	if (!allocated)
		errx(EXIT_FAILURE, "out of memory");
	return allocated;
}

static void *must_malloc(size_t size)
{
	return must(malloc(size));
}

int main(int argc, char **argv)
{
	int status;

	/* Names are UTF-8 whatever the locale, and numbers have a point. */
	setlocale(LC_CTYPE, "C.UTF-8");
	json_set_alloc_funcs(must_malloc, free);
	status = dispatch(argc, argv);
	if (fflush(stdout) || ferror(stdout))
		err(EXIT_FAILURE, "cannot write the output");
	return status;
}
