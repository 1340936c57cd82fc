# SPDX-License-Identifier: MIT
ldlibs-examples/coldread = -llmdb

# A goroutine takes an argument whether it needs one or not.
cflags-examples/coldread = -Wno-unused-parameter
