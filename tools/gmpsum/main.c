// SPDX-License-Identifier: MIT
/* The command line, which is sha256sum's with two more options. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "gmpsum.h"

struct options options = { .verbosity = SAY_RESULTS };
int exit_status;

static const char help[] =
	"Usage: gmpsum [OPTION]... [FILE]...\n"
	"Print or check SHA-256 checksums as sha256sum does, several files at a time.\n"
	"A FILE of -, or none, is standard input.\n"
	"\n"
	"  -r, --recursive       hash the regular files under each directory (default: .)\n"
	"  -b, --binary          put * before each name\n"
	"  -t, --text            put a space there (the default)\n"
	"      --tag             print SHA256 (NAME) = CHECKSUM\n"
	"  -z, --zero            end lines with NUL, and leave names unescaped\n"
	"      --no-progress     show no progress line on a terminal\n"
	"\n"
	"  -c, --check           verify the files that each FILE lists\n"
	"      --ignore-missing  pass over listed files that do not exist\n"
	"      --quiet           print failures only\n"
	"      --status          print no results; see the exit status\n"
	"      --strict          fail if a line is malformed\n"
	"  -w, --warn            name each malformed line\n"
	"\n"
	"      --help, --version\n"
	"\n"
	"The gmpsched module does the hashing if it can be used, and threads otherwise.\n"
	"Set GMP_BACKEND to kernel or embedded to insist on one or the other.\n";

enum {
	TAG = 256,
	NO_PROGRESS,
	IGNORE_MISSING,
	QUIET,
	STATUS,
	STRICT,
	HELP,
	VERSION
};

static const struct option long_options[] = {
	{ "binary", no_argument, NULL, 'b' },
	{ "check", no_argument, NULL, 'c' },
	{ "ignore-missing", no_argument, NULL, IGNORE_MISSING },
	{ "no-progress", no_argument, NULL, NO_PROGRESS },
	{ "quiet", no_argument, NULL, QUIET },
	{ "recursive", no_argument, NULL, 'r' },
	{ "status", no_argument, NULL, STATUS },
	{ "strict", no_argument, NULL, STRICT },
	{ "tag", no_argument, NULL, TAG },
	{ "text", no_argument, NULL, 't' },
	{ "warn", no_argument, NULL, 'w' },
	{ "zero", no_argument, NULL, 'z' },
	{ "help", no_argument, NULL, HELP },
	{ "version", no_argument, NULL, VERSION },
	{},
};

static _Noreturn void usage_error(void)
{
	fputs("Try 'gmpsum --help' for more information.\n", stderr);
	exit(EXIT_FAILURE);
}

static _Noreturn void print_and_exit(const char *text)
{
	fputs(text, stdout);
	output_close();
	exit(exit_status);
}

static void refuse(bool given, const char *why)
{
	if (given) {
		complain("%s", why);
		usage_error();
	}
}

#define ONLY_TO_CHECK(option) "the " option " option is meaningful only when verifying checksums"

static void refuse_conflicts(bool mode_given)
{
	refuse(options.tag && !options.binary, "--tag does not support --text mode");
	if (options.check) {
		refuse(options.zero, "the --zero option is not supported when verifying checksums");
		refuse(options.tag, "the --tag option is meaningless when verifying checksums");
		refuse(mode_given,
		       "the --binary and --text options are meaningless when verifying checksums");
		refuse(options.recursive,
		       "the --recursive option is meaningless when verifying checksums");
	} else {
		refuse(options.ignore_missing, ONLY_TO_CHECK("--ignore-missing"));
		refuse(options.verbosity == SAY_NOTHING, ONLY_TO_CHECK("--status"));
		refuse(options.verbosity == SAY_BAD_LINES, ONLY_TO_CHECK("--warn"));
		refuse(options.verbosity == SAY_FAILURES, ONLY_TO_CHECK("--quiet"));
		refuse(options.strict, ONLY_TO_CHECK("--strict"));
	}
}

static void parse_options(int argc, char **argv)
{
	bool mode_given = false;
	int opt;

	argv[0] = "gmpsum"; /* for getopt's own messages */
	while ((opt = getopt_long(argc, argv, "bcrtwz", long_options, NULL)) != -1) {
		switch (opt) {
		case 'b':
		case 't':
			options.binary = opt == 'b';
			mode_given = true;
			break;
		case TAG:
			options.tag = true;
			options.binary = true;
			break;
		case 'c':
			options.check = true;
			break;
		case 'r':
			options.recursive = true;
			break;
		case 'z':
			options.zero = true;
			break;
		case NO_PROGRESS:
			options.no_progress = true;
			break;
		case IGNORE_MISSING:
			options.ignore_missing = true;
			break;
		case STRICT:
			options.strict = true;
			break;
		case STATUS:
			options.verbosity = SAY_NOTHING;
			break;
		case QUIET:
			options.verbosity = SAY_FAILURES;
			break;
		case 'w':
			options.verbosity = SAY_BAD_LINES;
			break;
		case HELP:
			print_and_exit(help);
		case VERSION:
			print_and_exit("gmpsum (gmpsched) " GMPSUM_VERSION "\n");
		default:
			usage_error();
		}
	}
	refuse_conflicts(mode_given);
}

static void report_sum(const struct job *job)
{
	if (job->err)
		fail_on(job->name, job->err);
	else
		print_sum(job->name, job->digest);
}

static void do_argument(const char *name)
{
	static const struct job sum = { .report = report_sum };

	if (options.check)
		check(name);
	else if (!options.recursive || !strcmp(name, "-") || !walk(&sum, name))
		queue_path(&sum, name);
}

int main(int argc, char **argv)
{
	output_init();
	parse_options(argc, argv);
	engine_init();
	if (!options.no_progress && options.verbosity != SAY_NOTHING)
		progress_init();

	if (optind == argc)
		do_argument(options.recursive ? "." : "-");
	for (int i = optind; i < argc; i++)
		do_argument(argv[i]);
	queue_finish();
	output_close();
	return exit_status;
}
