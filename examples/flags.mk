# SPDX-License-Identifier: MIT

ldlibs-examples/blocking = -lsqlite3
