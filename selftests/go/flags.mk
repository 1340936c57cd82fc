# SPDX-License-Identifier: GPL-2.0

# These are slow under emulation, and have no race for injected delays to widen.
no_chaos += $(addprefix selftests/go/,cxx_test.cc library_test.c process_test.c signal_test.c \
	stack_test.c)

cflags-selftests/go/sched_test = -frounding-math
ldlibs-selftests/go/library_test = -lsqlite3 -lssl -lcrypto -llmdb -lgmp
ldlibs-selftests/go/cxx_test = -lgmp
cflags-selftests/go/header_test = -std=c11 -pedantic -U_GNU_SOURCE
ldlibs-selftests/go/header_test = -lgmp
cflags-selftests/go/header_cxx_test = -std=c++17 -pedantic
ldlibs-selftests/go/header_cxx_test = -lgmp
ldlibs-selftests/go/debug_test = -rdynamic
