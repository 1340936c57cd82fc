# SPDX-License-Identifier: GPL-2.0

gmpsched-y += $(addprefix kmod/kthread/, g.o worker.o keeper.o observe.o root.o)
