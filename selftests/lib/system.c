// SPDX-License-Identifier: GPL-2.0
/* The guest as an administrator sees it: CPUs, tasks, cgroups and modules. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "testlib.h"

#define KTHREADD 2

int t_nr_cpus(void)
{
	cpu_set_t set;

	return sched_getaffinity(0, sizeof(set), &set) ? -errno : CPU_COUNT(&set);
}

int t_pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return sched_setaffinity(0, sizeof(set), &set) ? -errno : 0;
}

int t_set_cpu_online(int cpu, bool online)
{
	return t_write(online ? "1" : "0", "/sys/devices/system/cpu/cpu%d/online", cpu);
}

/* The number after @field and @mark, at the start of any line of @text but the first. */
static long long field_of(const char *text, const char *field, char mark)
{
	char key[64];
	const char *at;

	snprintf(key, sizeof(key), "\n%s%c", field, mark);
	at = strstr(text, key);
	return at ? strtoll(at + strlen(key), NULL, 10) : -ENOENT;
}

long long t_task_status(pid_t pid, const char *field)
{
	char text[4096];
	ssize_t len = t_read(text, sizeof(text), "/proc/%d/status", pid ?: getpid());

	return len < 0 ? len : field_of(text, field, ':');
}

long long t_meminfo(const char *field)
{
	char text[4096];
	ssize_t len = t_read(text, sizeof(text), "/proc/meminfo");

	return len < 0 ? len : field_of(text, field, ':');
}

int t_count_threads(pid_t pid)
{
	return (int)t_task_status(pid, "Threads");
}

int t_task_state(pid_t pid)
{
	char text[256];
	ssize_t len = t_read(text, sizeof(text), "/proc/%d/stat", pid ?: getpid());
	const char *name_end = strrchr(text, ')');

	return name_end ? name_end[2] : len < 0 ? (int)len : -ESRCH;
}

int t_find_kthreads(const char *prefix, pid_t *pids, int max)
{
	DIR *dir = opendir("/proc");
	const struct dirent *entry;
	int n = 0;

	if (!dir)
		return -errno;
	while ((entry = readdir(dir))) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		char name[128];

		if (!pid || t_read(name, sizeof(name), "/proc/%d/comm", pid) < 0 ||
		    strncmp(name, prefix, strlen(prefix)) != 0 ||
		    t_task_status(pid, "PPid") != KTHREADD)
			continue;
		if (n < max)
			pids[n] = pid;
		n++;
	}
	closedir(dir);
	return n;
}

int t_cgroup_make(const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), T_CGROUP "/%s", name);
	return mkdir(path, 0755) ? -errno : 0;
}

int t_cgroup_enter(const char *name, pid_t pid)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", pid);
	return t_write(text, T_CGROUP "/%s/cgroup.procs", name);
}

long long t_cgroup_stat(const char *name, const char *file, const char *key)
{
	char text[4096] = "\n";
	ssize_t len = t_read(text + 1, sizeof(text) - 1, T_CGROUP "/%s/%s", name, file);

	return len < 0 ? len : field_of(text, key, ' ');
}

int t_cgroup_remove(const char *name)
{
	char path[PATH_MAX];
	int err;

	snprintf(path, sizeof(path), T_CGROUP "/%s", name);
	t_eventually((err = rmdir(path) ? -errno : 0) != -EBUSY);
	return err;
}

int t_insmod(const char *name, const char *params)
{
	char path[PATH_MAX];
	int fd, err;

	snprintf(path, sizeof(path), "%s/%s.ko", getenv("GMP_MODULES") ?: ".", name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	err = syscall(SYS_finit_module, fd, params ?: "", 0) ? -errno : 0;
	close(fd);
	return err;
}

int t_rmmod(const char *name)
{
	return syscall(SYS_delete_module, name, O_NONBLOCK) ? -errno : 0;
}
