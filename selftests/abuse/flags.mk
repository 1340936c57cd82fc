# SPDX-License-Identifier: GPL-2.0

cflags-selftests/abuse = $(cflags-selftests/ctl)
ldlibs-selftests/abuse/fuzz_test = $(shell pkg-config --libs libnl-genl-3.0)
