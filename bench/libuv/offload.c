// SPDX-License-Identifier: MIT
/* nop and read on libuv's thread pool: each completion starts the next operation. */
#include <uv.h>

#include "bench.h"

static uv_work_t works[OFFLOAD_DEPTH];
static uv_fs_t reads[OFFLOAD_DEPTH];
static uv_loop_t *loop;
static long started;
static int fd;

static void start(long slot);

static void nothing(uv_work_t *work)
{
}

static void work_done(uv_work_t *work, int status)
{
	bench_check(!status);
	start(work - works);
}

static void read_done(uv_fs_t *req)
{
	bench_check(req->result == READ_SIZE);
	uv_fs_req_cleanup(req);
	start(req - reads);
}

static void start(long slot)
{
	uv_buf_t buf = { .base = bench_buffers[slot], .len = READ_SIZE };

	if (started == OFFLOAD_OPS)
		return;
	if (fd < 0)
		bench_check(!uv_queue_work(loop, &works[slot], nothing, work_done));
	else
		bench_check(!uv_fs_read(loop, &reads[slot], fd, &buf, 1, bench_read_offset(started),
					read_done));
	started++;
}

static void run(void)
{
	started = 0;
	for (long slot = 0; slot < OFFLOAD_DEPTH; slot++)
		start(slot);
	uv_run(loop, UV_RUN_DEFAULT);
}

int main(int argc, char **argv)
{
	fd = bench_read_file(argc, argv);
	loop = uv_default_loop();
	bench_throughput(run, OFFLOAD_OPS);
}
