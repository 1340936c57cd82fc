# SPDX-License-Identifier: GPL-2.0

# A goroutine takes an argument whether it needs one or not.
cflags-selftests/go += -Wno-unused-parameter

cflags-selftests/go/stack_test = -fstack-clash-protection
cflags-selftests/go/sched_test = -frounding-math
ldlibs-selftests/go/library_test = -lsqlite3 -lssl -lcrypto -llmdb -lgmp
ldlibs-selftests/go/cxx_test = -lgmp
cflags-selftests/go/header_test = -std=c11 -pedantic -U_GNU_SOURCE
ldlibs-selftests/go/header_test = -lgmp
cflags-selftests/go/header_cxx_test = -std=c++17 -pedantic
ldlibs-selftests/go/header_cxx_test = -lgmp
