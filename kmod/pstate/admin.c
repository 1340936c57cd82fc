// SPDX-License-Identifier: GPL-2.0
/*
 * Administrators' requests, and the ioctls. <gmpsched/pstate.h> has the contract.
 *
 * A request is carried out in the caller's context rather than by a G: the caller
 * may sleep, and has to wait for the driver's answer in any case.
 */
#include <linux/capability.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "pstate/ladder.h"
#include "pstate/pstate.h"

static_assert(sizeof(struct gmp_pstate_request) == 16);
static_assert(sizeof(struct gmp_pstate_info) == 112 + 24 * GMP_PSTATE_MAX_RUNGS);

/* On all ladders together. Mostly none, and then closing the device looks at no ladder. */
static atomic_t nr_requests;

static struct gmp_request *request_of(struct gmp_ladder *l, const void *owner)
{
	struct gmp_request *req;

	list_for_each_entry(req, &l->requests, node) {
		if (req->owner == owner)
			return req;
	}
	return NULL;
}

static void request_add(struct gmp_ladder *l, struct gmp_request *req)
{
	atomic_inc(&nr_requests);
	spin_lock_irq(&l->lock);
	list_add(&req->node, &l->requests);
	spin_unlock_irq(&l->lock);
}

/* @req may be NULL. */
static void request_free(struct gmp_ladder *l, struct gmp_request *req)
{
	if (!req)
		return;
	spin_lock_irq(&l->lock);
	list_del(&req->node);
	spin_unlock_irq(&l->lock);
	atomic_dec(&nr_requests);
	kfree(req);
}

/* Goes to exactly @rung, or says why not. */
static int go_to(struct gmp_ladder *l, enum gmp_request_kind kind, unsigned int rung)
{
	struct gmp_pstate_range limits = gmp_ladder_limits(l);

	limits.fastest = min(max(limits.fastest, gmp_sample_decide(l).heat_cap), limits.slowest);
	if (gmp_pstate_clamp(rung, limits) != rung)
		return -ERANGE;
	if (kind == GMP_REQUEST_STEP)
		return gmp_ladder_step(l, rung, GMP_PSTATE_REQUEST);
	return gmp_ladder_walk(l, rung, GMP_PSTATE_REQUEST);
}

static int request_make_locked(struct gmp_ladder *l, const void *owner, enum gmp_request_kind kind,
			       struct gmp_pstate_range range)
{
	struct gmp_request *old = request_of(l, owner);
	struct gmp_request *req = kmalloc(sizeof(*req), GFP_KERNEL_ACCOUNT);
	int err = req ? gmp_ladder_obey(l) : -ENOMEM;

	if (!err && kind != GMP_REQUEST_PIN)
		err = go_to(l, kind, range.fastest);
	if (err) {
		kfree(req);
		return err;
	}
	req->owner = owner;
	req->range = range;
	req->caps = kind == GMP_REQUEST_PIN;
	request_add(l, req);
	err = gmp_ladder_drive(l);
	request_free(l, err ? req : old);
	return err;
}

/* Replaces @owner's request on @l. The caller has checked the privilege. May sleep. */
int gmp_request_make(struct gmp_ladder *l, const void *owner, enum gmp_request_kind kind,
		     struct gmp_pstate_range range)
{
	int err;

	if (kind != GMP_REQUEST_PIN && range.fastest != range.slowest)
		return -EINVAL;
	/* A step that is wrong already need not queue for the lock. */
	if (kind == GMP_REQUEST_STEP && gmp_ladder_check(l, range.fastest))
		return -EINVAL;
	if (range.fastest > range.slowest || range.slowest >= l->nr_rungs)
		return -EINVAL;

	gmp_sample_heat(l);
	down_write(&l->policy->rwsem);
	err = request_make_locked(l, owner, kind, range);
	gmp_sample_review(l);
	up_write(&l->policy->rwsem);
	return err;
}

/* May sleep, but only if @owner has a request. */
void gmp_request_withdraw(struct gmp_ladder *l, const void *owner)
{
	bool has_one;

	spin_lock_irq(&l->lock);
	has_one = request_of(l, owner);
	spin_unlock_irq(&l->lock);
	if (!has_one)
		return;

	down_write(&l->policy->rwsem);
	request_free(l, request_of(l, owner));
	gmp_ladder_drive(l);
	gmp_sample_review(l);
	up_write(&l->policy->rwsem);
}

/* For a ladder that nobody can reach any more. */
void gmp_request_free_all(struct gmp_ladder *l)
{
	while (gmp_ladder_request(l))
		request_free(l, gmp_ladder_request(l));
}

void gmp_pstate_release(struct file *file)
{
	struct gmp_ladder *l;

	if (!atomic_read(&nr_requests))
		return;
	gmp_for_each_ladder(l)
		gmp_request_withdraw(l, file);
}

static int read_into(struct gmp_pstate_info *info, void __user *arg, size_t size)
{
	int err = copy_struct_from_user(info, sizeof(*info), arg, size);
	unsigned int cpu = info->cpu;
	struct gmp_ladder *l;

	if (err)
		return err;
	l = gmp_ladder_get(cpu);
	if (!l)
		return -ENODEV;
	memset(info, 0, sizeof(*info));
	info->cpu = cpu;
	gmp_ladder_read(l, info);
	gmp_ladder_put(l);
	return copy_to_user(arg, info, min(size, sizeof(*info))) ? -EFAULT : 0;
}

static int ioctl_read(void __user *arg, size_t size)
{
	struct gmp_pstate_info *info;
	int err;

	if (size < sizeof(*info))
		return -EINVAL;
	info = kzalloc(sizeof(*info), GFP_KERNEL);
	if (!info)
		return -ENOMEM;
	err = read_into(info, arg, size);
	kfree(info);
	return err;
}

static int ioctl_request(struct file *file, unsigned int nr, void __user *arg, size_t size)
{
	struct gmp_pstate_request req;
	struct gmp_ladder *l;
	int err;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (size < sizeof(req))
		return -EINVAL;
	err = copy_struct_from_user(&req, sizeof(req), arg, size);
	if (err)
		return err;
	if (req.flags)
		return -EINVAL;
	l = gmp_ladder_get(req.cpu);
	if (!l)
		return -ENODEV;

	if (nr == _IOC_NR(GMP_IOC_PSTATE_STEP))
		err = gmp_request_make(l, file, GMP_REQUEST_STEP, req.range);
	else if (nr == _IOC_NR(GMP_IOC_PSTATE_WALK))
		err = gmp_request_make(l, file, GMP_REQUEST_WALK, req.range);
	else if (nr == _IOC_NR(GMP_IOC_PSTATE_PIN))
		err = gmp_request_make(l, file, GMP_REQUEST_PIN, req.range);
	else if (req.range.fastest || req.range.slowest)
		err = -EINVAL;
	else
		gmp_request_withdraw(l, file);
	gmp_ladder_put(l);
	return err;
}

long gmp_pstate_ioctl(struct file *file, unsigned int cmd, void __user *arg)
{
	switch (_IOC_NR(cmd)) {
	case _IOC_NR(GMP_IOC_PSTATE_READ):
		return ioctl_read(arg, _IOC_SIZE(cmd));
	case _IOC_NR(GMP_IOC_PSTATE_STEP):
	case _IOC_NR(GMP_IOC_PSTATE_WALK):
	case _IOC_NR(GMP_IOC_PSTATE_PIN):
	case _IOC_NR(GMP_IOC_PSTATE_RELEASE):
		return ioctl_request(file, _IOC_NR(cmd), arg, _IOC_SIZE(cmd));
	default:
		return -ENOTTY;
	}
}
