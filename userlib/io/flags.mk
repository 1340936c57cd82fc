# SPDX-License-Identifier: MIT

# Callbacks have the parameters that their callers give them.
cflags-userlib/io += -Wno-unused-parameter
