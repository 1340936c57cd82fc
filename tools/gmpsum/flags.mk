# SPDX-License-Identifier: MIT

tool_libs += nettle

cflags-tools/gmpsum = -DGMPSUM_VERSION='"$(VERSION)"'
ldlibs-tools/gmpsum = -lnettle
