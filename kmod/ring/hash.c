// SPDX-License-Identifier: GPL-2.0
/*
 * CRC32C and SHA-256, of memory or of a range of a file.
 *
 * The kernel's accelerated code is in modules that we must not depend on, so we
 * ask for them at load time. As the RAID code does, we then time what the crypto
 * API ranks best against the plain C version: where vector instructions are
 * emulated or microcoded, plain C wins several times over. On stock kernels even
 * the API's plain CRC32C is a module, so for that we use the built-in table.
 *
 * Vector code cannot take a page fault, so input goes through the bounce buffer.
 */
#include <crypto/hash.h>
#include <crypto/sha2.h>
#include <linux/bvec.h>
#include <linux/crc32.h>
#include <linux/kmod.h>
#include <linux/moduleparam.h>
#include <linux/nospec.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uio.h>

#include "ring/internal.h"

#define TRIALS 8

struct hash {
	union {
		u8 sum[SHA256_DIGEST_SIZE];
		u32 crc;
	};
	bool finished;
	struct shash_desc desc; /* last: the algorithm's state follows */
};

static struct algorithm {
	const char *name;
	const char *plain;
	unsigned int size;
	char driver[CRYPTO_MAX_ALG_NAME]; /* the administrator's choice, and then ours */
	struct crypto_shash *tfm;	  /* NULL: the table for CRC32C, and no SHA-256 */
} algorithms[GMP_NR_DIGESTS] = {
	[GMP_DIGEST_SHA256] = { "sha256", "sha256-generic", SHA256_DIGEST_SIZE },
	[GMP_DIGEST_CRC32C] = { "crc32c", NULL, sizeof(u32) },
};

module_param_string(sha256_driver, algorithms[GMP_DIGEST_SHA256].driver, CRYPTO_MAX_ALG_NAME, 0444);
MODULE_PARM_DESC(sha256_driver, "SHA-256 driver from /proc/crypto (default: the fastest)");
module_param_string(crc32c_driver, algorithms[GMP_DIGEST_CRC32C].driver, CRYPTO_MAX_ALG_NAME, 0444);
MODULE_PARM_DESC(crc32c_driver, "CRC32C driver from /proc/crypto (default: the fastest)");

static int hash_init(struct hash *hash, struct crypto_shash *tfm)
{
	hash->crc = ~0U;
	hash->finished = false;
	hash->desc.tfm = tfm;
	return tfm ? crypto_shash_init(&hash->desc) : 0;
}

static struct hash *hash_new(struct crypto_shash *tfm)
{
	struct hash *hash;

	hash = kmalloc(sizeof(*hash) + (tfm ? crypto_shash_descsize(tfm) : 0), GFP_KERNEL_ACCOUNT);
	if (hash && hash_init(hash, tfm)) {
		kfree(hash);
		return NULL;
	}
	return hash;
}

static int hash_update(struct hash *hash, const void *data, size_t len)
{
	if (hash->desc.tfm)
		return crypto_shash_update(&hash->desc, data, len);
	hash->crc = __crc32c_le(hash->crc, data, len);
	return 0;
}

static int hash_finish(struct hash *hash, enum gmp_digest algo)
{
	int err = 0;

	hash->finished = true;
	if (!hash->desc.tfm) {
		hash->crc = ~hash->crc;
	} else {
		err = crypto_shash_final(&hash->desc, hash->sum);
		if (algo == GMP_DIGEST_CRC32C)
			le32_to_cpus(&hash->crc);
	}
	return err;
}

/* The next bytes of the input: how many, or 0 at its end. */
static ssize_t fetch(const struct gmp_op_args *a, void *bounce)
{
	struct bio_vec vec = { .bv_page = virt_to_page(bounce), .bv_len = GMP_BOUNCE_SIZE };
	size_t want = gmp_op_chunk(a, GMP_BOUNCE_SIZE);
	loff_t pos = a->src + a->done;
	struct iov_iter iter;
	ssize_t n;

	if (!want)
		return 0;
	if (!a->file)
		return copy_from_user(bounce, u64_to_user_ptr((u64)pos), want) ? -EFAULT : want;
	/* Direct I/O needs pages, not an address, and reads whole blocks. */
	iov_iter_bvec(&iter, READ, &vec, 1, a->file->f_flags & O_DIRECT ? PAGE_ALIGN(want) : want);
	n = vfs_iter_read(a->file, &iter, &pos, 0);
	if (!n && signal_pending(current))
		return -EINTR;
	return min_t(ssize_t, n, want);
}

static s64 hash_advance(struct hash *hash, struct gmp_op_args *a, void *bounce)
{
	u64 end = a->done + GMP_OP_STEP;
	int err = 0;

	while (!err && !hash->finished) {
		ssize_t n;

		if (a->done >= end)
			return GMP_OP_YIELD;
		n = fetch(a, bounce);
		if (n < 0)
			return n;
		a->done += n;
		err = n ? hash_update(hash, bounce, n) : hash_finish(hash, a->arg);
	}
	if (err)
		return err;
	if (copy_to_user(u64_to_user_ptr(a->dst), hash->sum, algorithms[a->arg].size))
		return -EFAULT;
	return a->done;
}

/* All in one step and with nothing allocated. After a failure it starts again. */
static s64 hash_briefly(const struct gmp_op_args *args, void *bounce)
{
	u8 room[sizeof(struct hash) + HASH_MAX_DESCSIZE] __aligned(__alignof__(struct hash));
	struct hash *hash = (struct hash *)room;
	struct gmp_op_args a = *args;

	return hash_init(hash, algorithms[a.arg].tfm) ?: hash_advance(hash, &a, bounce);
}

s64 gmp_hash_step(struct gmp_ring_m *m, struct gmp_ring_g *g)
{
	struct gmp_op_args *a = &g->args;
	void *bounce = gmp_client_bounce(m);

	if (!bounce)
		return -ENOMEM;
	if (g->brief)
		return hash_briefly(a, bounce);
	if (!a->state)
		a->state = hash_new(algorithms[a->arg].tfm);
	return a->state ? hash_advance(a->state, a, bounce) : -ENOMEM;
}

static int algorithm_check(struct gmp_op_args *a)
{
	if (a->arg >= GMP_NR_DIGESTS)
		return -EINVAL;
	a->arg = array_index_nospec(a->arg, GMP_NR_DIGESTS);
	if (!algorithms[a->arg].tfm && a->arg != GMP_DIGEST_CRC32C)
		return -EOPNOTSUPP;
	return access_ok(u64_to_user_ptr(a->dst), algorithms[a->arg].size) ? 0 : -EFAULT;
}

int gmp_hash_check(struct gmp_ring_g *g)
{
	struct gmp_op_args *a = &g->args;

	a->arg = g->op == GMP_OP_SHA256 ? GMP_DIGEST_SHA256 : GMP_DIGEST_CRC32C;
	gmp_op_check_overlap(g, algorithms[a->arg].size);
	return access_ok(u64_to_user_ptr(a->src), a->len) ? algorithm_check(a) : -EFAULT;
}

int gmp_digest_check(struct gmp_ring_g *g)
{
	return gmp_file_check(g->args.file, FMODE_READ, g->args.src) ?: algorithm_check(&g->args);
}

/* Stores NULL if there is no such driver. Only a lack of memory is an error. */
static int tfm_get(const char *name, struct crypto_shash **to)
{
	struct crypto_shash *tfm = name ? crypto_alloc_shash(name, 0, 0) : NULL;

	*to = IS_ERR(tfm) ? NULL : tfm;
	return PTR_ERR_OR_ZERO(tfm) == -ENOMEM ? -ENOMEM : 0;
}

/* Nanoseconds to hash a page, at best. */
static u64 tfm_time(struct crypto_shash *tfm)
{
	struct hash *hash = hash_new(tfm);
	u64 best = U64_MAX;
	int i;

	for (i = 0; hash && i < TRIALS; i++) {
		u64 start = ktime_get_ns();

		hash_update(hash, page_address(ZERO_PAGE(0)), PAGE_SIZE);
		best = min(best, ktime_get_ns() - start);
	}
	kfree(hash);
	return best;
}

static int algorithm_choose(struct algorithm *algo)
{
	struct crypto_shash *other;
	int err = tfm_get(algo->name, &algo->tfm) ?: tfm_get(algo->plain, &other);

	if (err)
		return err;
	if (algo->tfm && (other || !algo->plain) && tfm_time(other) < tfm_time(algo->tfm))
		swap(algo->tfm, other);
	crypto_free_shash(other);
	if (algo->tfm)
		strscpy(algo->driver, crypto_shash_driver_name(algo->tfm), sizeof(algo->driver));
	return 0;
}

static int algorithm_init(struct algorithm *algo)
{
	int err;

	/* The crypto API loads nothing if it has any implementation, however slow. */
	request_module("crypto-%s", algo->name);
	if (!*algo->driver)
		return algorithm_choose(algo);
	err = tfm_get(algo->driver, &algo->tfm);
	if (err)
		return err;
	if (algo->tfm && !strcmp(crypto_shash_alg_name(algo->tfm), algo->name))
		return 0;
	pr_err("gmpsched: there is no %s driver \"%s\"\n", algo->name, algo->driver);
	return -EINVAL;
}

/* After a failure too, call gmp_hash_exit(). */
int gmp_hash_init(void)
{
	BUILD_BUG_ON(sizeof(struct hash) + sizeof(struct sha256_state) > GMP_OP_STATE_MAX);
	return algorithm_init(&algorithms[GMP_DIGEST_SHA256]) ?:
		       algorithm_init(&algorithms[GMP_DIGEST_CRC32C]);
}

void gmp_hash_exit(void)
{
	unsigned int i;

	for (i = 0; i < GMP_NR_DIGESTS; i++)
		crypto_free_shash(algorithms[i].tfm);
}
