# SPDX-License-Identifier: MIT

# Callbacks have the parameters that their tables give them.
cflags-userlib/go += -Wno-unused-parameter
cflags-userlib/go/embedded += -Wno-unused-parameter
