# SPDX-License-Identifier: GPL-2.0

gmpsched-y += $(addprefix kmod/ring/, ring.o submit.o run.o cq.o cancel.o client.o \
	ops.o mem.o file.o hash.o wait.o)
