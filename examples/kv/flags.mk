# SPDX-License-Identifier: MIT

# Commands have the parameters that their table gives them.
cflags-examples/kv = -Wno-unused-parameter
ldlibs-examples/kv = -lsqlite3
