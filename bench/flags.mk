# SPDX-License-Identifier: MIT
cflags-bench = -Ibench/lib
ldlibs-bench/fiber = -lboost_fiber -lboost_context
ldlibs-bench/libuv = -luv
ldlibs-bench/onetbb = -ltbb
ldlibs-bench/uring = -luring
