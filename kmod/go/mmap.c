// SPDX-License-Identifier: GPL-2.0
/*
 * What a program maps: the scheduler's shared memory, and stacks.
 *
 * Guards made with mprotect() take two mappings for each stack, which stops a
 * process near 32,000. Here the fault handler refuses the guard pages instead,
 * judging by file offset alone, so splitting or moving the mapping changes
 * nothing. Every other page becomes anonymous memory by copy-on-write, and is
 * charged, swapped and forked as such.
 */
#include <linux/pfn_t.h>

#include "compat.h"
#include "go/client.h"

#define ORDER_SHIFT (GMP_STACK_OFFSET_SHIFT - PAGE_SHIFT)

static bool is_stack(pgoff_t pgoff)
{
	unsigned long order = (pgoff >> ORDER_SHIFT) - 1;
	unsigned long guard = gmp_stack_guard(PAGE_SIZE) >> PAGE_SHIFT;

	if (order >= GMP_STACK_ORDERS)
		return false;
	pgoff &= BIT(ORDER_SHIFT) - 1;
	return pgoff % (guard + (gmp_stack_size(order, PAGE_SIZE) >> PAGE_SHIFT)) >= guard;
}

static vm_fault_t stack_fault(struct vm_fault *vmf)
{
	struct gmp_go *go = vmf->vma->vm_private_data;

	if (!is_stack(vmf->pgoff))
		return VM_FAULT_SIGSEGV;
	/* Leave a hole in a core file for a page that was never touched. */
	if (current->flags & PF_DUMPCORE)
		return VM_FAULT_SIGBUS;
	if (!(vmf->flags & FAULT_FLAG_WRITE))
		return vmf_insert_mixed(vmf->vma, vmf->address,
					pfn_to_pfn_t(my_zero_pfn(vmf->address)));

	/* It is locked while it is copied, so CPUs do not share one and clients never do. */
	vmf->page = go->p[raw_smp_processor_id() % go->sched.nr_procs].blank;
	get_page(vmf->page);
	return 0;
}

/* Nothing to map ahead; but without this method every fault retries under mmap_lock. */
static vm_fault_t map_no_pages(struct vm_fault *vmf, pgoff_t first, pgoff_t last)
{
	return 0;
}

static const struct vm_operations_struct stack_vm_ops = {
	.fault = stack_fault,
	.map_pages = map_no_pages,
};

static int map_stacks(struct gmp_sched *s, struct vm_area_struct *vma)
{
	unsigned long order = (vma->vm_pgoff >> ORDER_SHIFT) - 1;

	if (order >= GMP_STACK_ORDERS || vma->vm_flags & VM_MAYSHARE ||
	    !is_cow_mapping(vma->vm_flags))
		return -EINVAL;
	gmp_vm_flags_set(vma, VM_DONTEXPAND);
	vma->vm_ops = &stack_vm_ops;
	/* The mapping holds the file, and the file holds this. */
	vma->vm_private_data = gmp_go_of(s);
	return 0;
}

static vm_fault_t shared_fault(struct vm_fault *vmf)
{
	struct gmp_sched *s = vmf->vma->vm_private_data;

	if (vmf->pgoff >= s->nr_pages)
		return VM_FAULT_SIGBUS;
	vmf->page = gmp_shared_page(s, vmf->pgoff);
	if (!vmf->page)
		return VM_FAULT_OOM;
	get_page(vmf->page);
	return 0;
}

static const struct vm_operations_struct shared_vm_ops = {
	.fault = shared_fault,
	.map_pages = map_no_pages,
};

static int map_shared(struct gmp_sched *s, struct vm_area_struct *vma)
{
	if (!(vma->vm_flags & VM_SHARED) || vma_pages(vma) != s->nr_pages)
		return -EINVAL;
	gmp_vm_flags_set(vma, VM_DONTEXPAND | VM_DONTCOPY);
	vma->vm_ops = &shared_vm_ops;
	vma->vm_private_data = s;
	return 0;
}

int gmp_go_mmap(struct gmp_sched *s, struct vm_area_struct *vma)
{
	return vma->vm_pgoff ? map_stacks(s, vma) : map_shared(s, vma);
}
