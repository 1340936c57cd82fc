// SPDX-License-Identifier: MIT
/*
 * ops WAY: each operation of a ring, done in one of five ways. A round starts a
 * batch and waits for all of it. The files `in` and `out` hold MEMORY bytes each.
 */
#include <fcntl.h>
#include <isa-l/crc.h>
#include <liburing.h>
#include <nettle/sha2.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>
#include <uv.h>

#include <gmpuser/ring.h>

#include "bench.h"

#define KIB	     1024L
#define MIB	     (1024 * KIB)
#define MEMORY	     (64 * MIB)
#define BATCH	     64
#define BATCH_BYTES  (2 * MIB)
#define NAP	     (10 * US)
#define BIT(op)	     (1U << GMP_OP_##op)
#define COUNT(array) (sizeof(array) / sizeof(*(array)))

/* The case in hand. Entry i of a batch has the ith stretch of each buffer and file. */
static enum gmp_op op;
static long size, depth, result;

static char *from, *to;
static uint8_t sums[BATCH][SHA256_DIGEST_SIZE];
static uint32_t crcs[BATCH];
static int in, out, readable[2];

/* gmpsched, by the mapped ring or from an array */

static struct gmp_ring *ring;

static void gmp_prepare(struct gmp_sqe *sqe, long i)
{
	const long at = i * size;

	switch (op) {
	case GMP_OP_COPY:
		return gmp_prep_copy(sqe, to + at, from + at, size);
	case GMP_OP_FILL:
		return gmp_prep_fill(sqe, to + at, 'x', size);
	case GMP_OP_CRC32C:
		return gmp_prep_crc32c(sqe, from + at, size, &crcs[i]);
	case GMP_OP_SHA256:
		return gmp_prep_sha256(sqe, from + at, size, sums[i]);
	case GMP_OP_READ:
		return gmp_prep_read(sqe, in, to + at, size, at);
	case GMP_OP_WRITE:
		return gmp_prep_write(sqe, out, from + at, size, at);
	case GMP_OP_COPY_FILE:
		return gmp_prep_copy_file(sqe, in, at, out, at, size);
	case GMP_OP_DIGEST:
		return gmp_prep_digest(sqe, in, at, size, GMP_DIGEST_SHA256, sums[i]);
	case GMP_OP_FSYNC:
		return gmp_prep_fsync(sqe, in, 0);
	case GMP_OP_SLEEP:
		return gmp_prep_sleep(sqe, NAP);
	case GMP_OP_POLL:
		return gmp_prep_poll(sqe, readable[0], POLLIN);
	case GMP_OP_CANCEL:
		return gmp_prep_cancel(sqe, 1);
	default:
		return gmp_prep_nop(sqe);
	}
}

static void gmp_collect(int submitted)
{
	struct gmp_cqe cqes[BATCH];

	bench_check(submitted == depth);
	bench_check(gmp_ring_reap(ring, cqes, depth, depth, GMP_FOREVER) == depth);
	for (long i = 0; i < depth; i++)
		bench_check(cqes[i].res == result);
}

static void mapped_round(void)
{
	for (long i = 0; i < depth; i++)
		gmp_prepare(gmp_ring_sqe(ring), i);
	gmp_collect(gmp_ring_submit(ring));
}

static void direct_round(void)
{
	static struct gmp_sqe sqes[BATCH];

	for (long i = 0; i < depth; i++)
		gmp_prepare(&sqes[i], i);
	gmp_collect(gmp_ring_submit_direct(ring, sqes, depth));
}

static void gmp_open(void)
{
	bench_check(!gmp_ring_open(&ring, OFFLOAD_DEPTH));
}

static void gmp_shut(void)
{
	gmp_ring_close(ring);
}

/* io_uring: on its workers, except what it can wait for without a thread */

static struct io_uring uring;

static void uring_prepare(struct io_uring_sqe *sqe, long i)
{
	static struct __kernel_timespec nap = { .tv_nsec = NAP };
	const long at = i * size;

	switch (op) {
	case GMP_OP_SLEEP:
		return io_uring_prep_timeout(sqe, &nap, 0, 0);
	case GMP_OP_POLL:
		return io_uring_prep_poll_add(sqe, readable[0], POLLIN);
	case GMP_OP_CANCEL:
		return io_uring_prep_cancel64(sqe, 1, 0);
	case GMP_OP_READ:
		io_uring_prep_read(sqe, in, to + at, size, at);
		break;
	case GMP_OP_WRITE:
		io_uring_prep_write(sqe, out, from + at, size, at);
		break;
	case GMP_OP_FSYNC:
		io_uring_prep_fsync(sqe, in, 0);
		break;
	default:
		io_uring_prep_nop(sqe);
	}
	io_uring_sqe_set_flags(sqe, IOSQE_ASYNC);
}

static void uring_round(void)
{
	struct io_uring_cqe *cqe;

	for (long i = 0; i < depth; i++)
		uring_prepare(io_uring_get_sqe(&uring), i);
	bench_check(io_uring_submit_and_wait(&uring, depth) == depth);
	for (long i = 0; i < depth; i++) {
		bench_check(!io_uring_wait_cqe(&uring, &cqe));
		bench_check(cqe->res == (op == GMP_OP_SLEEP ? -ETIME : result));
		io_uring_cqe_seen(&uring, cqe);
	}
}

static void uring_open(void)
{
	bench_check(!io_uring_queue_init(OFFLOAD_DEPTH, &uring,
					 IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN));
}

static void uring_shut(void)
{
	io_uring_queue_exit(&uring);
}

/* The C library, nettle and ISA-L: inline, or on libuv's pool */

static unsigned int (*crc32c)(unsigned char *buf, int len, unsigned int crc);

static int64_t crc32c_time(void)
{
	int64_t start = bench_now();

	crc32c((void *)from, 256 * KIB, ~0U);
	return bench_now() - start;
}

/* Emulated, a table beats the CRC instruction. The module makes the same choice. */
static void crc32c_choose(void)
{
	int64_t table;

	crc32c = crc32_iscsi_base;
	crc32c_time();
	table = crc32c_time();
	crc32c = crc32_iscsi;
	crc32c_time();
	if (crc32c_time() > table)
		crc32c = crc32_iscsi_base;
}

static long sha256(long i, bool of_file)
{
	struct sha256_ctx ctx;
	uint8_t buf[64 * KIB];

	sha256_init(&ctx);
	if (!of_file)
		sha256_update(&ctx, size, (void *)(from + i * size));
	for (long done = 0, n; of_file && done < size; done += n) {
		n = pread(in, buf, size < 64 * KIB ? size : 64 * KIB, i * size + done);
		bench_check(n > 0);
		sha256_update(&ctx, n, buf);
	}
	sha256_digest(&ctx, sizeof(*sums), sums[i]);
	return size;
}

static long perform(long i)
{
	off_t at = i * size, out_at = at;

	switch (op) {
	case GMP_OP_COPY:
		memcpy(to + at, from + at, size);
		return size;
	case GMP_OP_FILL:
		memset(to + at, 'x', size);
		return size;
	case GMP_OP_CRC32C:
		crcs[i] = ~crc32c((void *)(from + at), size, ~0U);
		return size;
	case GMP_OP_SHA256:
	case GMP_OP_DIGEST:
		return sha256(i, op == GMP_OP_DIGEST);
	case GMP_OP_READ:
		return pread(in, to + at, size, at);
	case GMP_OP_WRITE:
		return pwrite(out, from + at, size, at);
	case GMP_OP_COPY_FILE:
		return copy_file_range(in, &at, out, &out_at, size, 0);
	case GMP_OP_FSYNC:
		return fsync(in);
	default:
		return 0;
	}
}

static void inline_round(void)
{
	for (long i = 0; i < depth; i++)
		bench_check(perform(i) == result);
}

static uv_work_t works[BATCH];

static void libuv_work(uv_work_t *work)
{
	bench_check(perform(work - works) == result);
}

static void libuv_round(void)
{
	for (long i = 0; i < depth; i++)
		bench_check(!uv_queue_work(uv_default_loop(), &works[i], libuv_work, NULL));
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

#define WAITS (BIT(SLEEP) | BIT(POLL) | BIT(CANCEL))

static const struct way {
	const char *name;
	unsigned int ops;
	void (*round)(void), (*open)(void), (*close)(void);
} ways[] = {
	{ "mapped", ~0U, mapped_round, gmp_open, gmp_shut },
	{ "direct", ~0U, direct_round, gmp_open, gmp_shut },
	{ "uring", BIT(NOP) | BIT(READ) | BIT(WRITE) | BIT(FSYNC) | WAITS, uring_round, uring_open,
	  uring_shut },
	{ "libuv", ~WAITS, libuv_round, crc32c_choose },
	{ "inline", ~WAITS & ~BIT(NOP), inline_round, crc32c_choose },
}, *way;

static void rounds(long n)
{
	while (n--)
		way->round();
}

static void reopen(long n)
{
	while (n--) {
		way->close();
		way->open();
		rounds(bench_arg);
	}
}

static void measure(const char *name, enum gmp_op which, long batch, long expected)
{
	op = which;
	depth = batch;
	result = expected;
	if (way->ops & 1U << op)
		bench_case(&(struct bench_case){ name, rounds, 0, depth });
}

/* A batch is BATCH_BYTES, but has something for every CPU if MEMORY allows. */
static void measure_sizes(const char *verb, enum gmp_op which)
{
	for (size = 64; size <= MEMORY; size *= 16) {
		const long unit = size < KIB ? 1 : size < MIB ? KIB : MIB;
		const long batch = MAX(BATCH_BYTES / size, bench_cpus());
		char name[64];

		snprintf(name, sizeof(name), "%s %ld %sB", verb, size / unit,
			 unit == MIB ? "Mi" :
			 unit == KIB ? "Ki" :
				       "");
		measure(name, which, MIN(batch, MIN(BATCH, MEMORY / size)), size);
	}
}

int main(int argc, char **argv)
{
	for (way = ways; argc != 2 || strcmp(way->name, argv[1]); way++)
		bench_check(way < ways + COUNT(ways) - 1);
	from = mmap(NULL, 2 * MEMORY, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	to = from + MEMORY;
	in = open("in", O_RDONLY);
	out = open("out", O_WRONLY);
	bench_check(from != MAP_FAILED && in >= 0 && out >= 0);
	bench_check(!pipe(readable) && write(readable[1], "", 1) == 1);
	way->open();

	measure("nop, alone", GMP_OP_NOP, 1, 0);
	if (way->close) {
		bench_case(&(struct bench_case){ "open and close", reopen, 0 });
		bench_case(&(struct bench_case){ "open, nop and close", reopen, 1 });
	}
	measure("nop", GMP_OP_NOP, BATCH, 0);
	measure("fsync, clean", GMP_OP_FSYNC, BATCH, 0);
	measure("sleep 10 us", GMP_OP_SLEEP, BATCH, 0);
	measure("poll, ready", GMP_OP_POLL, BATCH, POLLIN);
	measure("cancel, no match", GMP_OP_CANCEL, BATCH, -ENOENT);
	measure_sizes("copy", GMP_OP_COPY);
	measure_sizes("fill", GMP_OP_FILL);
	measure_sizes("crc32c", GMP_OP_CRC32C);
	measure_sizes("sha256", GMP_OP_SHA256);
	measure_sizes("digest", GMP_OP_DIGEST);
	measure_sizes("read", GMP_OP_READ);
	measure_sizes("write", GMP_OP_WRITE);
	measure_sizes("copy_file", GMP_OP_COPY_FILE);
}
