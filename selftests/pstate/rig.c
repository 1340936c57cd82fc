// SPDX-License-Identifier: GPL-2.0
/* See rig.h. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rig.h"

#define DRIVER "gmp_test_cpufreq"
#define ATTR   "/sys/devices/system/cpu/cpu%d/cpufreq/%s"

const unsigned int rig_khz[RUNGS] = { 3600000, 3500000, 3000000, 2800000,
				      2200000, 2000000, 1400000, 800000 };

static pid_t spinner;

bool rig_pause(int64_t *since)
{
	int64_t rest = 8 * (t_now() - *since);

	t_sleep(rest < T_SEC ? rest : T_SEC);
	*since = t_now();
	return false;
}

bool rig_dump(void)
{
	char text[8192];

	if (t_read(text, sizeof(text), "/proc/gmpsched/pstate") > 0) {
		for (char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n"))
			fprintf(stderr, "# %s\n", line);
	}
	return false;
}

int rig_govern(int cpu, const char *governor)
{
	int err = 0;

	if (!strcmp(governor, "gmpsched") && access("/sys/module/cpufreq_gmpsched", F_OK))
		err = t_insmod("cpufreq_gmpsched", NULL);
	return err ?: t_write(governor, ATTR, cpu, "scaling_governor");
}

int rig_up(const char *params, const char *governor)
{
	int err = t_insmod(DRIVER, params);

	for (int cpu = 0; governor && !err && cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++)
		err = rig_govern(cpu, governor);
	return err ?: gmp_pstate_open();
}

int rig_down(int fd)
{
	rig_rest();
	close(fd);
	rig_set_module("thermal_zone", "\n");
	rig_set_module("thermal_limit", "95");
	rig_set_module("pstate_floor", "1");
	return t_rmmod(DRIVER);
}

int rig_set(const char *param, long value)
{
	char text[32];

	snprintf(text, sizeof(text), "%ld", value);
	return t_write(text, "/sys/module/" DRIVER "/parameters/%s", param);
}

int rig_set_module(const char *param, const char *value)
{
	return t_write(value, "/sys/module/gmpsched/parameters/%s", param);
}

long long rig_attr(int cpu, const char *name)
{
	return t_read_num(ATTR, cpu, name);
}

int rig_set_attr(int cpu, const char *name, long value)
{
	char text[32];

	snprintf(text, sizeof(text), "%ld", value);
	return t_write(text, ATTR, cpu, name);
}

struct gmp_pstate_info rig_info(int fd, int cpu)
{
	struct gmp_pstate_info info;

	gmp_pstate_read(fd, cpu, &info);
	return info;
}

int rig_spin(int cpu)
{
	spinner = fork();
	if (spinner)
		return spinner < 0 ? -errno : 0;
	/* The descriptors would keep the test's requests alive. */
	closefrom(3);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || t_pin(cpu))
		_exit(1);
	for (;;)
		;
}

void rig_rest(void)
{
	if (spinner > 0) {
		kill(spinner, SIGKILL);
		waitpid(spinner, NULL, 0);
	}
	spinner = 0;
}

int rig_log_clear(void)
{
	return t_write("\n", FREQ_LOG_PATH);
}

ssize_t rig_log_read(const struct freq_record **records)
{
	static struct freq_record all[1 << 19];
	int fd = open(FREQ_LOG_PATH, O_RDONLY | O_CLOEXEC);
	ssize_t len;

	*records = all;
	if (fd < 0)
		return -errno;
	len = read(fd, all, sizeof(all));
	len = len < 0 ? -errno : len / (ssize_t)sizeof(*all);
	close(fd);
	return len;
}

static int rung_at(const struct gmp_pstate_info *ladder, unsigned int khz)
{
	for (unsigned int i = 0; i < ladder->nr_rungs; i++) {
		if (ladder->rungs[i].khz == khz)
			return i;
	}
	return -2;
}

struct rig_log rig_log(const struct gmp_pstate_info *ladder)
{
	const struct freq_record *r;
	ssize_t n = rig_log_read(&r);
	struct rig_log log = { .err = n < 0 ? n : 0 };

	for (; n > 0; n--, r++) {
		if (r->event != FREQ_SET || r->cpu != ladder->first_cpu)
			continue;
		if (abs(rung_at(ladder, r->from_khz) - rung_at(ladder, r->to_khz)) != 1)
			log.jumps++;
		else if (r->err)
			log.failures++;
		else
			log.steps++;
		log.by_root_m += r->by_root_m;
	}
	return log;
}
