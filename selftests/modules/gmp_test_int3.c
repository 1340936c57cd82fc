// SPDX-License-Identifier: GPL-2.0
/*
 * For emulated x86 guests. The kernel patches its code by way of a temporary int3.
 * QEMU before 8.1 can translate that on one CPU just as another replaces it, and
 * keep the translation, so that the kernel traps on a breakpoint that is not there.
 * A write to the byte makes QEMU translate it again.
 *
 * Linux 6.12 offers such a trap to the die notifiers, and then oopses. In 6.1 it gets
 * no further than kprobes, which goes back to the instruction, and so loops for ever.
 */
#include <linux/ftrace.h>
#include <linux/kdebug.h>
#include <linux/module.h>

#ifdef CONFIG_X86
#include <asm/text-patching.h>

/* False if the breakpoint is real. */
static bool retranslate(struct pt_regs *regs)
{
	u8 *code = (u8 *)regs->ip - INT3_INSN_SIZE;
	unsigned long cr0 = read_cr0();

	if (user_mode(regs) || READ_ONCE(*code) == INT3_INSN_OPCODE)
		return false;
	asm volatile("mov %1, %%cr0; lock orb $0, %0; mov %2, %%cr0"
		     : "+m"(*code)
		     : "r"(cr0 & ~X86_CR0_WP), "r"(cr0));
	return true;
}

static int on_trap(struct notifier_block *nb, unsigned long why, void *data)
{
	struct pt_regs *regs = ((struct die_args *)data)->regs;

	if (why != DIE_INT3 || !retranslate(regs))
		return NOTIFY_DONE;
	regs->ip -= INT3_INSN_SIZE;
	return NOTIFY_STOP;
}

static struct notifier_block notifier = { .notifier_call = on_trap };

#if defined(CONFIG_KPROBES) && defined(CONFIG_DYNAMIC_FTRACE_WITH_REGS)
static void before_kprobes(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			   struct ftrace_regs *fregs)
{
	retranslate((struct pt_regs *)regs_get_kernel_argument(ftrace_get_regs(fregs), 0));
}

static int __init watch_kprobes(void)
{
	static struct ftrace_ops ops = { .func = before_kprobes, .flags = FTRACE_OPS_FL_SAVE_REGS };
	unsigned char name[] = "kprobe_int3_handler";

	return ftrace_set_filter(&ops, name, sizeof(name) - 1, 0) ?: register_ftrace_function(&ops);
}
#else
static int __init watch_kprobes(void)
{
	return 0;
}
#endif

static int __init int3_init(void)
{
	return watch_kprobes() ?: register_die_notifier(&notifier);
}

module_init(int3_init); /* and it stays */
#endif

MODULE_DESCRIPTION("gmpsched test: survive QEMU's stale breakpoints");
MODULE_LICENSE("GPL");
