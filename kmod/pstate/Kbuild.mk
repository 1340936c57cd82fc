# SPDX-License-Identifier: GPL-2.0

ifdef CONFIG_CPU_FREQ
gmpsched-y += $(addprefix kmod/pstate/, \
	admin.o heat.o ladder.o policy.o proc.o sample.o stepper.o)

obj-m += cpufreq_gmpsched.o
cpufreq_gmpsched-y := kmod/pstate/governor.o
endif
