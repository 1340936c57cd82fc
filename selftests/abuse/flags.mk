# SPDX-License-Identifier: GPL-2.0

cflags-selftests/abuse = $(cflags-selftests/ctl)
ldlibs-selftests/abuse/fuzz_test = $(shell pkg-config --libs libnl-genl-3.0)

# Stuck files and faults come from the tests of rings.
$(O)/selftests/abuse/isolation_test $(O)/selftests/abuse/growth_test: \
	$(call objects,selftests/ring/helpers.c selftests/ring/slow_file.c)
