# SPDX-License-Identifier: GPL-2.0

ccflags-y := -I$(src)/uapi -I$(src)/kmod -Werror

obj-m := gmpsched.o
gmpsched-y := $(addprefix kmod/, main.o dev.o sched.o procs.o m.o handoff.o choose.o backlog.o)
gmpsched-y += $(addprefix kmod/, hook.o probe.o policy.o quota.o stat.o shared.o topology.o)
gmpsched-y += $(addprefix kmod/, trace.o batch.o)
gmpsched-y += $(addprefix kmod/, netlink.o netlink_event.o netlink_policy.o netlink_sched.o)
gmpsched-$(CONFIG_CPU_FREQ) += kmod/netlink_pstate.o

include $(addprefix $(src)/kmod/, $(addsuffix /Kbuild.mk, kthread ring go pstate))

# For scripts/coverage. gcov derives most counts from others, so none may be lost to a race.
ifeq ($(GMP_COVERAGE),1)
GCOV_PROFILE := y
KCSAN_SANITIZE := n
ccflags-y += -fprofile-update=atomic
endif

ifeq ($(GMP_SELFTESTS),1)
obj-m += $(patsubst $(src)/%.c,%.o,$(filter-out %.mod.c,$(wildcard $(src)/selftests/modules/*.c)))
endif
include $(if $(GMP_BENCH),$(src)/bench/modules/Kbuild.mk)
