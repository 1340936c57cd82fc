// SPDX-License-Identifier: MIT
/* gmpctl doctor: what stands between this user and the module, and the command that fixes it. */
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <tracefs.h>
#include <unistd.h>

#include <gmpsched/abi.h>

#include "trace.h"

#define GROUP	   "gmpsched"
#define PARAMETERS "/sys/module/gmpsched/parameters"

/* A goroutine that blocks needs a thread; under this many, a burst of them has to queue. */
#define FEW_THREADS 1024

enum verdict {
	OK,
	NOTE,
	WARN,
	FAIL
};

static struct utsname host;
static bool failed;

#define printf_like(n) __attribute__((format(printf, n, (n) + 1)))

static printf_like(3) void say(enum verdict verdict, const char *topic, const char *format, ...)
{
	static const char *const words[] = { "ok", "note", "WARN", "FAIL" };
	va_list args;

	failed |= verdict == FAIL;
	printf("%-5s %-8s ", words[verdict], topic);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
}

static printf_like(1) void fix(const char *format, ...)
{
	va_list args;

	printf("%15sfix: ", "");
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
}

/* -1 for a file that is missing or says "max". */
static long long number_in(const char *text)
{
	return text && *text >= '0' && *text <= '9' ? strtoll(text, NULL, 10) : -1;
}

static void check_kernel(void)
{
	if (strverscmp(host.release, "6.1") < 0) {
		say(FAIL, "kernel", "Linux %s is older than 6.1", host.release);
	} else if (strstr(host.version, "PREEMPT_RT")) {
		say(FAIL, "kernel", "Linux %s is a PREEMPT_RT kernel", host.release);
	} else {
		say(OK, "kernel", "Linux %s", host.release);
		return;
	}
	fix("sudo apt install linux-image-$(dpkg --print-architecture), and boot it");
}

static void explain_missing_module(void)
{
	const char *text = read_file("/lib/modules/%s/modules.dep", host.release);
	bool installed = text && strstr(text, "/gmpsched.ko");

	say(FAIL, "module", "not %s; goroutines use the embedded backend, and rings do not open",
	    installed ? "loaded" : "installed for this kernel");
	if (!installed && !read_file("/lib/modules/%s/build/Makefile", host.release))
		fix("sudo apt install linux-headers-%s", host.release);
	if (!installed)
		fix("make && sudo make install, in gmpsched's source");
	text = read_file("/sys/kernel/security/lockdown");
	if ((text && !strstr(text, "[none]")) ||
	    *(read_file("/sys/module/module/parameters/sig_enforce") ?: "") == 'Y')
		fix("sign the module, and enrol the key with sudo mokutil --import KEY.der");
	fix("sudo modprobe gmpsched");
}

static bool check_module(void)
{
	if (!module_connect()) {
		say(OK, "module", "loaded");
		return true;
	}
	explain_missing_module();
	return false;
}

static bool is_listed_in(const struct group *group, const char *user)
{
	for (char **member = group->gr_mem; *member; member++)
		if (!strcmp(*member, user))
			return true;
	return false;
}

static void explain_denial(const struct stat *device)
{
	const struct passwd *me = getpwuid(getuid());
	const char *user = me ? me->pw_name : "$USER";
	const struct group *group = getgrnam(GROUP);

	if (!group)
		fix("sudo groupadd --system " GROUP);
	if (!group || device->st_gid != group->gr_gid || (device->st_mode & 060) != 060)
		fix("sudo chgrp " GROUP " " GMP_DEVICE " && sudo chmod 660 " GMP_DEVICE);
	if (group && group_member(group->gr_gid))
		return;
	if (!group || !is_listed_in(group, user))
		fix("sudo usermod -aG " GROUP " %s", user);
	fix("log in again, or: newgrp " GROUP);
}

static void check_device(void)
{
	int fd = open(GMP_DEVICE, O_RDWR | O_CLOEXEC), error = errno;
	int version = fd < 0 ? -1 : ioctl(fd, GMP_IOC_VERSION);
	struct stat device;

	if (fd < 0) {
		say(FAIL, "device", "cannot open " GMP_DEVICE ": %s", strerror(error));
		if (error == EACCES && !stat(GMP_DEVICE, &device))
			explain_denial(&device);
		else
			fix("in a container, pass it in: docker run --device " GMP_DEVICE);
		return;
	}
	close(fd);
	if (version == GMP_ABI_VERSION) {
		say(OK, "device", GMP_DEVICE " opens, ABI version %d", version);
		return;
	}
	say(FAIL, "device", "the module has ABI version %d and this release has %d", version,
	    GMP_ABI_VERSION);
	fix("sudo modprobe -r gmpsched && sudo modprobe gmpsched");
}

static void check_cpufreq(void)
{
	json_t *ladders = read_objects(GMP_CMD_GET_LADDER), *ladder;
	size_t governed = 0;

	if (!json_array_size(ladders)) {
		say(NOTE, "cpufreq",
		    "no driver, as in most virtual machines; only P-states need one");
		return;
	}
	for_each_item(ladder, ladders) {
		governed += !strcmp(str(ladder, "hook"), "governor");
		if (num(json_object_get(ladder, "steps"), "failed")) {
			say(WARN, "cpufreq", "the driver has refused steps on CPU %s",
			    str(ladder, "cpus"));
			fix("sudo dmesg | grep -i cpufreq");
		}
	}
	say(governed ? OK : NOTE, "cpufreq", "the gmpsched governor sets %zu of %zu policies%s",
	    governed, json_array_size(ladders), governed ? "" : "; a backlog raises their floor");
	if (!governed)
		fix("sudo modprobe cpufreq_gmpsched && sudo cpupower frequency-set -g gmpsched");
}

/* Returns whether all is well. */
static bool check_quota(const char *parameter, const char *what, long long used)
{
	long long cap = number_in(read_file(PARAMETERS "/%s", parameter));

	if (cap < 0 || used < cap - cap / 10)
		return true;
	say(used >= cap ? FAIL : WARN, "limits", "you have %lld %s of the %lld allowed", used, what,
	    cap);
	fix("echo %lld | sudo tee " PARAMETERS "/%s", 2 * cap + 16, parameter);
	return false;
}

static bool check_clients(void)
{
	json_t *scheds = read_scheds(&(struct selection){}, MAY_BE_EMPTY), *s;
	long long mine = 0, kthreads = 0;
	bool well = true;

	for_each_item(s, scheds) {
		if (num(s, "id") && num(s, "uid") == getuid()) {
			mine++;
			kthreads += strcmp(str(s, "kind"), "ring") ? 0 : num(s, "threads");
		}
		if (!num(s, "capped"))
			continue;
		well = false;
		say(WARN, "limits", "scheduler %lld (pid %lld) has run out of threads %lld times",
		    num(s, "id"), num(s, "pid"), num(s, "capped"));
		if (!strcmp(str(s, "kind"), "go"))
			fix("start it with GMP_MAXTHREADS above %lld, and room in pids.max",
			    num(s, "maxthreads"));
	}
	well &= check_quota("user_schedulers", "schedulers", mine);
	return check_quota("user_kthreads", "kernel threads", kthreads) && well;
}

static bool check_pids_max(void)
{
	const char *line = strstr(read_file("/proc/self/cgroup") ?: "", "0::/");
	char *cgroup = must(line ? strndup(line + 3, strcspn(line + 3, "\n")) : strdup(""));
	bool well = true;

	/* Up to the root, which in a container has a limit too. */
	for (char *end = strchr(cgroup, '\0'); end; end = strrchr(cgroup, '/')) {
		long long max;

		*end = '\0';
		max = number_in(read_file("/sys/fs/cgroup%s/pids.max", cgroup));
		if (max >= 0 && max < FEW_THREADS) {
			say(WARN, "limits",
			    "pids.max is %lld, and a blocked goroutine needs a thread", max);
			fix("echo 16384 | sudo tee /sys/fs/cgroup%s/pids.max", cgroup);
			well = false;
		}
	}
	free(cgroup);
	return well;
}

static bool check_process_limits(void)
{
	struct rlimit limit;
	bool well = check_pids_max();

	if (!getrlimit(RLIMIT_NPROC, &limit) && limit.rlim_cur < FEW_THREADS && getuid()) {
		say(WARN, "limits", "you may have %lu threads, and a blocked goroutine needs one",
		    limit.rlim_cur);
		fix("ulimit -u 16384");
		well = false;
	}
	if (!getrlimit(RLIMIT_AS, &limit) && limit.rlim_cur != RLIM_INFINITY) {
		say(WARN, "limits",
		    "address space is limited to %lu MiB, and stacks are reserved whole",
		    limit.rlim_cur >> 20);
		fix("ulimit -v unlimited");
		well = false;
	}
	if (number_in(read_file("/proc/sys/vm/overcommit_memory")) == 2) {
		say(WARN, "limits", "without overcommit, each goroutine's whole stack is charged");
		fix("sudo sysctl vm.overcommit_memory=0");
		well = false;
	}
	return well;
}

static void check_tracing(void)
{
	char *stale;

	if (geteuid()) {
		say(NOTE, "tracing", "'gmpctl trace' needs root");
	} else if (tracefs_tracing_dir_is_mounted(false, NULL) <= 0) {
		say(WARN, "tracing", "tracefs is not mounted");
		fix("sudo mount -t tracefs tracefs /sys/kernel/tracing");
	} else {
		stale = record_find_stale();
		say(stale ? WARN : OK, "tracing", "%s",
		    stale ? "a killed gmpctl has left its trace running" : "tracefs is mounted");
		if (stale)
			fix("sudo rmdir %s", stale);
		free(stale);
	}
}

static void check_environment(void)
{
	const char *backend = getenv("GMP_BACKEND");

	if (backend && is_word(backend, "embedded")) {
		say(WARN, "backend", "GMP_BACKEND keeps goroutines off the module");
		fix("unset GMP_BACKEND");
	}
}

static int run(int argc, char **argv)
{
	bool within_limits = true;

	uname(&host);
	check_kernel();
	if (check_module()) {
		check_device();
		check_cpufreq();
		check_tracing();
		within_limits = check_clients();
	}
	if (check_process_limits() && within_limits)
		say(OK, "limits", "none is near");
	check_environment();
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "check this machine, and say how to fix what is wrong",
	.details =
		"Run it as the user who will run the programs. The status is 1 after any FAIL.\n",
	.run = run,
};
