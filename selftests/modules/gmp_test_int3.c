// SPDX-License-Identifier: GPL-2.0
/*
 * For emulated x86 guests. The kernel patches its code by way of a temporary int3.
 * QEMU before 8.1 can translate that on one CPU just as another replaces it, and
 * keep the translation, so that the kernel oopses on a breakpoint that is not there.
 * A write to the byte makes QEMU translate it again.
 */
#include <linux/kdebug.h>
#include <linux/module.h>

#ifdef CONFIG_X86
#include <asm/text-patching.h>

static int on_trap(struct notifier_block *nb, unsigned long why, void *data)
{
	struct pt_regs *regs = ((struct die_args *)data)->regs;
	unsigned long cr0 = read_cr0();
	u8 *code;

	if (why != DIE_INT3 || user_mode(regs))
		return NOTIFY_DONE;
	code = (u8 *)regs->ip - INT3_INSN_SIZE;
	if (READ_ONCE(*code) == INT3_INSN_OPCODE)
		return NOTIFY_DONE;
	asm volatile("mov %1, %%cr0; lock orb $0, %0; mov %2, %%cr0"
		     : "+m"(*code)
		     : "r"(cr0 & ~X86_CR0_WP), "r"(cr0));
	regs->ip = (unsigned long)code;
	return NOTIFY_STOP;
}

static struct notifier_block notifier = { .notifier_call = on_trap };

static int __init int3_init(void)
{
	return register_die_notifier(&notifier);
}

module_init(int3_init); /* and it stays */
#endif

MODULE_DESCRIPTION("gmpsched test: survive QEMU's stale breakpoints");
MODULE_LICENSE("GPL");
