// SPDX-License-Identifier: GPL-2.0
/*
 * Copy and fill. The kernel has no copy from one user address to another, so the
 * bytes pass through the M's bounce buffer, a page at a time to keep it in the
 * first-level cache.
 */
#include <linux/mm.h>
#include <linux/uaccess.h>

#include "ring/internal.h"

int gmp_copy_check(struct gmp_ring_g *g)
{
	const struct gmp_op_args *a = &g->args;

	if (!access_ok(u64_to_user_ptr(a->src), a->len) ||
	    !access_ok(u64_to_user_ptr(a->dst), a->len))
		return -EFAULT;
	gmp_op_check_overlap(g, a->len);
	return 0;
}

/*
 * A piece ends at a page boundary of the destination, so a fault leaves it
 * unwritten. Were it half written, an overlapping source could not be read again.
 */
s64 gmp_copy_step(struct gmp_ring_m *m, struct gmp_ring_g *g)
{
	struct gmp_op_args *a = &g->args;
	u64 end = a->done + gmp_op_chunk(a, GMP_OP_STEP);
	bool backward = a->dst - a->src < a->len;
	void *bounce = gmp_client_bounce(m);

	if (!bounce)
		return -ENOMEM;
	while (a->done < end) {
		u64 at = backward ? a->len - a->done : a->done;
		size_t n;

		if (backward) {
			n = gmp_op_chunk(a, offset_in_page(a->dst + at - 1) + 1);
			at -= n;
		} else {
			n = gmp_op_chunk(a, PAGE_SIZE - offset_in_page(a->dst + at));
		}
		if (copy_from_user(bounce, u64_to_user_ptr(a->src + at), n) ||
		    copy_to_user(u64_to_user_ptr(a->dst + at), bounce, n))
			return -EFAULT;
		a->done += n;
	}
	return gmp_op_progress(a);
}

int gmp_fill_check(struct gmp_ring_g *g)
{
	if (g->args.arg > U8_MAX)
		return -EINVAL;
	return access_ok(u64_to_user_ptr(g->args.dst), g->args.len) ? 0 : -EFAULT;
}

s64 gmp_fill_step(struct gmp_ring_m *m, struct gmp_ring_g *g)
{
	struct gmp_op_args *a = &g->args;
	u64 end = a->done + gmp_op_chunk(a, GMP_OP_STEP);
	void *bounce = gmp_client_bounce(m);

	if (!bounce)
		return -ENOMEM;
	memset(bounce, a->arg, gmp_op_chunk(a, PAGE_SIZE));
	while (a->done < end) {
		size_t n = gmp_op_chunk(a, PAGE_SIZE);

		if (copy_to_user(u64_to_user_ptr(a->dst + a->done), bounce, n))
			return -EFAULT;
		a->done += n;
	}
	return gmp_op_progress(a);
}
