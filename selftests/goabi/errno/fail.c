// SPDX-License-Identifier: GPL-2.0
/* A system call that fails in a known way, straight after a wait. */
#include <unistd.h>

#include <gmpuser.h>

/* Returns errno. */
int fail_with(int error)
{
	errno = 0;
	gmp_yield();
	if (error == EBADF)
		close(-1);
	else
		(void)!access("", error == ENOENT ? F_OK : -1);
	return errno;
}
