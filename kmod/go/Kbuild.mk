# SPDX-License-Identifier: GPL-2.0

gmpsched-y += $(addprefix kmod/go/, go.o mmap.o records.o tick.o watch.o world.o)
