// SPDX-License-Identifier: GPL-2.0
/* Starts insmod's count towards an injected fault just as the next module's own code begins. */
#include <linux/module.h>
#include <linux/sched.h>

static unsigned int nth;
module_param(nth, uint, 0644);

static int on_module(struct notifier_block *nb, unsigned long state, void *module)
{
#ifdef CONFIG_FAULT_INJECTION
	if (state == MODULE_STATE_COMING)
		WRITE_ONCE(current->fail_nth, xchg(&nth, 0));
#endif
	return NOTIFY_OK;
}

static struct notifier_block notifier = { .notifier_call = on_module, .priority = INT_MIN };

static int __init fault_init(void)
{
	return register_module_notifier(&notifier);
}

static void __exit fault_exit(void)
{
	unregister_module_notifier(&notifier);
}

module_init(fault_init);
module_exit(fault_exit);

MODULE_DESCRIPTION("gmpsched test: faults in a module's initialisation");
MODULE_LICENSE("GPL");
