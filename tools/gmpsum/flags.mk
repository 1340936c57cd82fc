# SPDX-License-Identifier: MIT

cflags-tools/gmpsum = -DGMPSUM_VERSION='"$(VERSION)"'
ldlibs-tools/gmpsum = -lnettle
