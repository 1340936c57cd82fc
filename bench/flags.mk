# SPDX-License-Identifier: MIT
cflags-bench = -Ibench/lib -Wno-missing-field-initializers
cflags-bench/counted = -Iuserlib
ldlibs-bench/fiber = -lboost_fiber -lboost_context
ldlibs-bench/libuv = -luv
ldlibs-bench/onetbb = -ltbb
ldlibs-bench/ring = -lisal -lnettle -luring -luv
ldlibs-bench/uring = -luring

$(foreach dir,libuv ours threads,$(eval cflags-bench/$(dir)/kv = -Wno-unused-parameter) \
	$(eval ldlibs-bench/$(dir)/kv = -lsqlite3))
