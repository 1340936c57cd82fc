# SPDX-License-Identifier: MIT

cflags-userlib/sync += -Wno-unused-parameter
