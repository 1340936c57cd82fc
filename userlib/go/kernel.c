// SPDX-License-Identifier: MIT
/* The kernel backend: each call of the seam is one ioctl. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "go/runtime.h"

static int device = -1;
static void *mapping;
static size_t mapping_size;

/* These fail only if the program has closed our descriptor, and nothing could be woken again. */
static int call(unsigned long cmd, const void *arg)
{
	int ret = (int)gmp_sys(SYS_ioctl, device, cmd, arg);

	if (ret == -EBADF || ret == -ENOTTY)
		gmp_fatal("descriptor %d, " GMP_DEVICE ", was closed under the runtime", device);
	return ret;
}

static void kernel_close(bool forked)
{
	if (mapping && !forked)
		munmap(mapping, mapping_size);
	close(device);
	mapping = NULL;
	device = -1;
}

static int kernel_open(const struct gmp_opts *opts, unsigned int nr_live,
		       struct gmp_shared **shared)
{
	const struct gmp_go_setup setup = {
		.version = GMP_ABI_VERSION,
		.nr_procs = opts->procs,
		.nr_live = nr_live,
		.max_ms = opts->max_threads,
		.slice_ns = (uint64_t)opts->slice_ns,
		.preempt_handler = (uintptr_t)gmp_on_preempt,
	};
	int err;

	device = gmp_fd_aside(gmp_sys(SYS_openat, AT_FDCWD, GMP_DEVICE, O_RDWR | O_CLOEXEC));
	if (device < 0)
		return device;
	err = (int)gmp_sys(SYS_ioctl, device, GMP_GO_SETUP, &setup);
	if (!err) {
		mapping_size = gmp_go_shared_size(setup.nr_procs, setup.max_ms);
		mapping = gmp_map(mapping_size, MAP_SHARED, device, 0);
		err = mapping ? 0 : -ENOMEM;
	}
	if (err)
		kernel_close(false);
	*shared = mapping;
	return err;
}

static int kernel_attach(struct gmp_m *m)
{
	return call(GMP_GO_ATTACH, NULL);
}

static void kernel_detach(struct gmp_m *m)
{
	call(GMP_GO_DETACH, NULL);
}

static int kernel_park(struct gmp_m *m)
{
	return call(GMP_GO_PARK, NULL);
}

static void kernel_yield(struct gmp_m *m, bool preempted)
{
	call(GMP_GO_YIELD, preempted ? (void *)1 : NULL);
}

static void kernel_flush(void)
{
	call(GMP_GO_FLUSH, NULL);
}

static void kernel_wake(void)
{
	call(GMP_GO_WAKE, NULL);
}

static void kernel_poke(void)
{
	call(GMP_GO_POKE, NULL);
}

static void kernel_resize(unsigned int nr_live)
{
	call(GMP_GO_RESIZE, (void *)(uintptr_t)nr_live);
}

static void kernel_arm(struct gmp_p *p, int64_t deadline)
{
	const struct gmp_go_timer timer = { .p = p->id, .ns = gmp_time_left(deadline) };

	call(GMP_GO_TIMER, &timer);
}

static int kernel_watch(struct gmp_p *p, int epoll_fd)
{
	const struct gmp_go_watch watch = { .p = p->id, .fd = epoll_fd };

	return call(GMP_GO_WATCH, &watch);
}

static bool kernel_keep(int64_t deadline, bool failed)
{
	const struct gmp_go_keep keep = {
		.timeout_ns = deadline == GMP_FOREVER ? -1 : gmp_time_left(deadline),
		.failed = failed,
	};

	return call(GMP_GO_KEEP, &keep) > 0;
}

static void kernel_dismiss(void)
{
	call(GMP_GO_DISMISS, NULL);
}

static int kernel_stop(int64_t deadline)
{
	int err;

	do {
		err = call(GMP_GO_STOP, &(struct gmp_go_stop){ gmp_time_left(deadline) });
	} while (err == -EINTR);
	return err;
}

static void kernel_start(void)
{
	call(GMP_GO_START, NULL);
}

static int kernel_regs(struct gmp_go_regs *regs)
{
	return call(GMP_GO_REGS, regs);
}

static void *kernel_map_stacks(unsigned int order, size_t size)
{
	return gmp_map(size, MAP_PRIVATE | MAP_NORESERVE, device, gmp_stack_offset(order));
}

const struct gmp_backend gmp_kernel_backend = {
	.name = "kernel",
	.open = kernel_open,
	.close = kernel_close,
	.attach = kernel_attach,
	.detach = kernel_detach,
	.park = kernel_park,
	.yield = kernel_yield,
	.flush = kernel_flush,
	.wake = kernel_wake,
	.poke = kernel_poke,
	.resize = kernel_resize,
	.arm = kernel_arm,
	.watch = kernel_watch,
	.stop = kernel_stop,
	.start = kernel_start,
	.regs = kernel_regs,
	.keep = kernel_keep,
	.dismiss = kernel_dismiss,
	.map_stacks = kernel_map_stacks,
};
