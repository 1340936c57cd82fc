// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a ring: setup, the mapping, the ioctls, and closing.
 *
 * Closing cancels every G and sends the keeper away; when the last M has gone,
 * what is left completes without running. Besides the ioctl and the last close of
 * the file, the last munmap does it too. That is how a ring hears that its client
 * has exited while the file lives on: in a forked child, or queued on a socket
 * that one of the ring's own Gs holds.
 */
#include <linux/log2.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "ring/internal.h"
#include "ring/ring.h"

/* How many Gs may be blocked at once before the rest wait. */
#define RING_SPARES 256

static struct kmem_cache *slab;

static void ring_close(struct gmp_ring *ring)
{
	lockdep_assert_held(&ring->lock);
	if (ring->closed)
		return;
	ring->closed = true;
	gmp_index_for_each(ring, gmp_cancel);
	gmp_keeper_close(&ring->ks);
}

static void ring_release(struct gmp_sched *s)
{
	struct gmp_ring *ring = gmp_ring_of(s);

	mutex_lock(&ring->lock);
	ring_close(ring);
	mutex_unlock(&ring->lock);
}

static long ring_keep(struct gmp_ring *ring)
{
	int err = gmp_keeper_run(&ring->ks);

	if (err)
		return err;
	gmp_client_evict_stuck(ring);
	return READ_ONCE(ring->ks.closed) ? 0 : -ERESTARTNOINTR;
}

/* 0 if the Ms are up, -EINPROGRESS if they may yet be, or else why they will not. */
static int ring_readiness(struct gmp_ksched *ks)
{
	if (READ_ONCE(ks->closed))
		return -ESHUTDOWN;
	if (gmp_keeper_staffed(ks))
		return 0;
	return READ_ONCE(ks->error) ?: -EINPROGRESS;
}

static long ring_await_ms(struct gmp_ksched *ks)
{
	int err, state;

	err = wait_event_interruptible(ks->sched.keeper,
				       (state = ring_readiness(ks)) != -EINPROGRESS);
	return err ?: state;
}

static long ring_ioctl(struct gmp_sched *s, unsigned int cmd, void __user *arg)
{
	struct gmp_ring *ring = gmp_ring_of(s);
	struct gmp_ring_batch batch;
	struct gmp_ring_wait wait;

	switch (_IOC_NR(cmd)) {
	case _IOC_NR(GMP_IOC_RING_SUBMIT):
		return gmp_submit_mapped(ring);
	case _IOC_NR(GMP_IOC_RING_SUBMIT_DIRECT):
		if (_IOC_SIZE(cmd) < offsetofend(struct gmp_ring_batch, flags))
			return -EINVAL;
		return copy_struct_from_user(&batch, sizeof(batch), arg, _IOC_SIZE(cmd)) ?:
			       gmp_submit_direct(ring, &batch);
	case _IOC_NR(GMP_IOC_RING_WAIT):
		if (_IOC_SIZE(cmd) < offsetofend(struct gmp_ring_wait, flags))
			return -EINVAL;
		return copy_struct_from_user(&wait, sizeof(wait), arg, _IOC_SIZE(cmd)) ?:
			       gmp_cq_wait(ring, &wait);
	case _IOC_NR(GMP_IOC_RING_KEEP):
		return ring_keep(ring);
	case _IOC_NR(GMP_IOC_RING_READY):
		return ring_await_ms(&ring->ks);
	case _IOC_NR(GMP_IOC_RING_CLOSE):
		ring_release(s);
		/* Pairs with ring_deserted(). */
		return wait_event_interruptible(s->keeper, smp_load_acquire(&ring->drained));
	default:
		return -ENOTTY;
	}
}

static void ring_vm_open(struct vm_area_struct *vma)
{
	struct gmp_ring *ring = vma->vm_private_data;

	mutex_lock(&ring->lock);
	ring->mappings++;
	mutex_unlock(&ring->lock);
}

static void ring_vm_close(struct vm_area_struct *vma)
{
	struct gmp_ring *ring = vma->vm_private_data;

	mutex_lock(&ring->lock);
	if (!--ring->mappings)
		ring_close(ring);
	mutex_unlock(&ring->lock);
}

static vm_fault_t ring_vm_fault(struct vm_fault *vmf)
{
	struct gmp_ring *ring = vmf->vma->vm_private_data;

	if (vmf->pgoff >= ring->map_size >> PAGE_SHIFT)
		return VM_FAULT_SIGBUS;
	vmf->page = vmalloc_to_page((void *)ring->indices + (vmf->pgoff << PAGE_SHIFT));
	get_page(vmf->page);
	return 0;
}

static const struct vm_operations_struct ring_vm_ops = {
	.open = ring_vm_open,
	.close = ring_vm_close,
	.fault = ring_vm_fault,
};

static int ring_mmap(struct gmp_sched *s, struct vm_area_struct *vma)
{
	struct gmp_ring *ring = gmp_ring_of(s);

	if (!(vma->vm_flags & VM_SHARED) || vma->vm_pgoff ||
	    vma->vm_end - vma->vm_start != ring->map_size)
		return -EINVAL;
	gmp_vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_ops = &ring_vm_ops;
	vma->vm_private_data = ring;
	ring_vm_open(vma);
	return 0;
}

static void g_drop_caller(struct gmp_ring_g *g)
{
	gmp_caller_put(g->caller);
}

static void ring_free(struct gmp_sched *s)
{
	struct gmp_ring *ring = gmp_ring_of(s);

	hrtimer_cancel(&ring->sleepers.timer);
	mutex_lock(&ring->lock);
	gmp_index_for_each(ring, g_drop_caller);
	gmp_caller_put(ring->caller);
	mutex_unlock(&ring->lock);
	gmp_g_cache_flush(&ring->ks, &ring->gfree);
	kvfree(ring->index);
	vfree(ring->indices);
	gmp_ksched_destroy(&ring->ks);
	kfree(ring);
}

static const struct gmp_sched_ops ring_sched_ops = {
	.kind = "ring",
	.resident = true,
	.blocked = gmp_worker_blocked,
	.resumed = gmp_worker_resumed,
	.ioctl = ring_ioctl,
	.mmap = ring_mmap,
	.poll = gmp_cq_poll,
	.release = ring_release,
	.free = ring_free,
};

/* Checks the request in @setup, and fills in the answer. */
static int ring_plan(struct gmp_ring_setup *setup)
{
	BUILD_BUG_ON(sizeof(struct gmp_sqe) != 64 || sizeof(struct gmp_cqe) != 16);
	BUILD_BUG_ON(sizeof(struct gmp_ring_indices) != 2 * GMP_CACHE_LINE);

	if (setup->version != GMP_ABI_VERSION)
		return -EPROTO;
	if (setup->flags || !setup->entries || setup->entries > GMP_RING_MAX_ENTRIES)
		return -EINVAL;
	setup->entries = roundup_pow_of_two(setup->entries);
	setup->nr_ops = GMP_NR_OPS;
	setup->sq_offset = sizeof(struct gmp_ring_indices);
	setup->cq_offset = setup->sq_offset + setup->entries * sizeof(struct gmp_sqe);
	setup->map_size = PAGE_ALIGN(setup->cq_offset + setup->entries * sizeof(struct gmp_cqe));
	return 0;
}

/* A P on each CPU that the caller may use. The quota is charged for the ring at its fullest. */
static int ring_init_sched(struct gmp_ring *ring)
{
	size_t per_g = sizeof(struct gmp_ring_g) + sizeof(*ring->index) + GMP_OP_STATE_MAX +
		       sizeof(struct gmp_caller);
	struct gmp_sched_params params = { .ops = &ring_sched_ops, .client = true };
	cpumask_var_t cpus;
	int err;

	if (!alloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;
	cpumask_and(cpus, &current->cpus_mask, cpu_present_mask);
	params.cpus = cpus;
	params.max_ms = cpumask_weight(cpus) + RING_SPARES;
	params.bytes = sizeof(*ring) + ring->map_size +
		       (ring->entries + cpumask_weight(cpus) * GMP_G_CACHE_MAX) * per_g;
	err = gmp_ksched_init(&ring->ks, &params, &gmp_ring_ksched_ops, slab);
	free_cpumask_var(cpus);
	return err;
}

struct gmp_sched *gmp_ring_create(void __user *arg, size_t size)
{
	struct gmp_ring_setup setup;
	struct gmp_ring *ring;
	int err;

	if (size < offsetofend(struct gmp_ring_setup, cq_offset))
		return ERR_PTR(-EINVAL);
	err = copy_struct_from_user(&setup, sizeof(setup), arg, size) ?: ring_plan(&setup);
	if (err)
		return ERR_PTR(err);
	if (copy_to_user(arg, &setup, min(size, sizeof(setup))))
		return ERR_PTR(-EFAULT);

	ring = kzalloc(sizeof(*ring), GFP_KERNEL_ACCOUNT);
	if (!ring)
		return ERR_PTR(-ENOMEM);
	ring->entries = setup.entries;
	ring->map_size = setup.map_size;
	err = ring_init_sched(ring);
	if (err)
		goto free;
	ring->indices = __vmalloc(ring->map_size, GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN);
	if (!ring->indices) {
		err = -ENOMEM;
		goto destroy;
	}
	ring->sqes = (void *)ring->indices + setup.sq_offset;
	ring->cqes = (void *)ring->indices + setup.cq_offset;
	mutex_init(&ring->lock);
	mutex_init(&ring->cgroup_lock);
	gmp_cq_init(&ring->cq);
	gmp_sleepers_init(&ring->sleepers);
	return &ring->ks.sched;

destroy:
	gmp_ksched_destroy(&ring->ks);
free:
	kfree(ring);
	return ERR_PTR(err);
}

int gmp_ring_init(void)
{
	int err;

	slab = KMEM_CACHE(gmp_ring_g, SLAB_HWCACHE_ALIGN | SLAB_ACCOUNT);
	if (!slab)
		return -ENOMEM;
	err = gmp_hash_init();
	if (err)
		gmp_ring_exit();
	return err;
}

void gmp_ring_exit(void)
{
	gmp_hash_exit();
	kmem_cache_destroy(slab);
}
