// SPDX-License-Identifier: MIT
/* time 'COMMAND' times a shell command; time -x PROGRAM [ARG]... leaves out the shell. */
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

static posix_spawn_file_actions_t silence;
static char **command;

static void run(void)
{
	int status;
	pid_t pid;

	bench_check(!posix_spawnp(&pid, command[0], &silence, NULL, command, environ));
	bench_check(waitpid(pid, &status, 0) == pid && !status);
}

int main(int argc, char **argv)
{
	bench_check(argc == 2 || (argc > 2 && !strcmp(argv[1], "-x")));
	command = argc == 2 ? (char *[]){ "/bin/sh", "-c", argv[1], NULL } : argv + 2;
	posix_spawn_file_actions_init(&silence);
	posix_spawn_file_actions_addopen(&silence, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	bench_throughput(run, 1);
}
