# SPDX-License-Identifier: GPL-2.0

cflags-selftests/ctl = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I libnl-3.0))
ldlibs-selftests/ctl = $(shell pkg-config --libs libnl-genl-3.0 jansson)
# Unwinding these frames needs a register that /proc does not show.
cflags-selftests/ctl/subject = -fno-omit-frame-pointer -fno-optimize-sibling-calls
