// SPDX-License-Identifier: GPL-2.0
/* Children, for what would end or change the test's own process. */
#include <errno.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "testlib.h"

int t_run_child(struct t_child *child, int (*fn)(void *arg), void *arg)
{
	/* Not a pipe, which would have to be drained while we wait. */
	int err_fd = memfd_create("stderr", MFD_CLOEXEC);
	int status = 0, ret = 0;
	ssize_t len;
	pid_t pid;

	if (err_fd < 0)
		return -errno;
	fflush(NULL);
	pid = fork();
	if (!pid) {
		dup2(err_fd, STDERR_FILENO);
		exit(fn(arg));
	}
	if (pid < 0) {
		ret = -errno;
	} else if (!t_eventually(waitpid(pid, &status, WNOHANG) == pid)) {
		kill(pid, SIGKILL);
		waitpid(pid, &status, 0);
		ret = -ETIMEDOUT;
	}
	child->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	len = pread(err_fd, child->err, sizeof(child->err) - 1, 0);
	child->err[len > 0 ? len : 0] = '\0';
	close(err_fd);
	return ret;
}

int t_become_user(void)
{
	if (setgroups(0, NULL) || setresgid(T_UID, T_UID, T_UID) || setresuid(T_UID, T_UID, T_UID))
		return -errno;
	/* A change of user gives /proc/self to root. */
	return prctl(PR_SET_DUMPABLE, 1) ? -errno : 0;
}
