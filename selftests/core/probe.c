// SPDX-License-Identifier: GPL-2.0
/* The programs' side of the test modules. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "modules/probe.h"
#include "testlib.h"

int probe_open(const char *name)
{
	char path[64];
	int fd, err;

	t_rmmod(name); /* a test that failed has left it loaded */
	err = t_insmod(name, NULL);
	if (err)
		return err;
	snprintf(path, sizeof(path), "/proc/%s", name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int probe_close(const char *name, int fd)
{
	close(fd);
	return t_rmmod(name);
}

struct probe_run probe_run(int fd, enum probe_source source, enum probe_task task, __u32 nr_gs)
{
	struct probe_run run = { .source = source, .task = task, .nr_gs = nr_gs };

	if (ioctl(fd, PROBE_RUN, &run))
		perror("PROBE_RUN");
	return run;
}
