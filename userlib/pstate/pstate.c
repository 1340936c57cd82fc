// SPDX-License-Identifier: MIT
/* <gmpuser/pstate.h>: an ioctl for each call. All state is the module's. */
#include <fcntl.h>

#include <gmpuser/pstate.h>

#include "go/os.h"

int gmp_pstate_open(void)
{
	int fd = gmp_fd_aside(gmp_sys(SYS_openat, AT_FDCWD, GMP_DEVICE, O_RDWR | O_CLOEXEC));

	if (fd >= 0 && gmp_sys(SYS_ioctl, fd, GMP_IOC_VERSION) != GMP_ABI_VERSION) {
		gmp_sys(SYS_close, fd);
		return -EPROTO;
	}
	return fd;
}

int gmp_pstate_read(int fd, unsigned int cpu, struct gmp_pstate_info *info)
{
	*info = (struct gmp_pstate_info){ .cpu = cpu };
	return (int)gmp_sys(SYS_ioctl, fd, GMP_IOC_PSTATE_READ, info);
}

static int request(int fd, unsigned long cmd, unsigned int cpu, unsigned int fastest,
		   unsigned int slowest)
{
	struct gmp_pstate_request req = { .cpu = cpu, .range = { fastest, slowest } };

	return (int)gmp_sys(SYS_ioctl, fd, cmd, &req);
}

int gmp_pstate_step(int fd, unsigned int cpu, unsigned int rung)
{
	return request(fd, GMP_IOC_PSTATE_STEP, cpu, rung, rung);
}

int gmp_pstate_walk(int fd, unsigned int cpu, unsigned int rung)
{
	return request(fd, GMP_IOC_PSTATE_WALK, cpu, rung, rung);
}

int gmp_pstate_pin(int fd, unsigned int cpu, unsigned int fastest, unsigned int slowest)
{
	return request(fd, GMP_IOC_PSTATE_PIN, cpu, fastest, slowest);
}

int gmp_pstate_release(int fd, unsigned int cpu)
{
	return request(fd, GMP_IOC_PSTATE_RELEASE, cpu, 0, 0);
}
