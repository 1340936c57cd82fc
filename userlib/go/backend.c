// SPDX-License-Identifier: MIT
/* Choosing the backend: the module if it is there for us, unless GMP_BACKEND says otherwise. */
#include <fcntl.h>
#include <string.h>

#include "go/runtime.h"

struct choice {
	const struct gmp_backend *backend;
	const char *reason;
	int err; /* why it cannot be opened, as far as is known without trying */
};

static const char *running_reason;

static struct choice probe_module(void)
{
	long fd = gmp_sys(SYS_openat, AT_FDCWD, GMP_DEVICE, O_RDWR | O_CLOEXEC);
	struct choice choice = { &gmp_kernel_backend, "the module is loaded", 0 };

	if (fd >= 0) {
		if (gmp_sys(SYS_ioctl, fd, GMP_IOC_VERSION) != GMP_ABI_VERSION) {
			choice.reason = GMP_DEVICE " has another ABI version than this library";
			choice.err = -EPROTO;
		}
		gmp_sys(SYS_close, fd);
	} else if (fd == -ENOENT || fd == -ENODEV || fd == -ENXIO) {
		choice.reason = GMP_DEVICE " is missing: the gmpsched module is not loaded";
		choice.err = (int)fd;
	} else if (fd == -EACCES || fd == -EPERM) {
		choice.reason = "permission denied for " GMP_DEVICE ": join the gmpsched group";
		choice.err = (int)fd;
	}
	return choice;
}

static struct choice choose(void)
{
	struct choice choice;
	char word[32];

	if (!gmp_config_word("GMP_BACKEND", word, sizeof(word))) {
		choice = probe_module();
		return choice.err ? (struct choice){ &gmp_embedded_backend, choice.reason, 0 } :
				    choice;
	}
	if (!strcmp(word, "kernel"))
		return probe_module();
	if (!strcmp(word, "embedded"))
		return (struct choice){ &gmp_embedded_backend, "GMP_BACKEND asks for it", 0 };
	return (struct choice){ &gmp_embedded_backend,
				"GMP_BACKEND must be \"kernel\" or \"embedded\"", -EINVAL };
}

int gmp_backend_open(unsigned int nr_live, struct gmp_shared **shared)
{
	struct choice choice = choose();
	int err;

	if (choice.err) {
		gmp_warn("%s", choice.reason);
		return choice.err;
	}
	gmp_rt.backend = choice.backend;
	running_reason = choice.reason;
	err = choice.backend->open(&gmp_rt.opts, nr_live, shared);
	if (err)
		gmp_warn("cannot start the %s backend: %s", choice.backend->name, strerror(-err));
	return err;
}

static struct choice current_choice(void)
{
	if (gmp_load_acquire(&gmp_rt.phase) != GMP_RUNNING)
		return choose();
	return (struct choice){ gmp_rt.backend, running_reason, 0 };
}

const char *gmp_backend(void)
{
	return current_choice().backend->name;
}

const char *gmp_backend_reason(void)
{
	return current_choice().reason;
}
