# SPDX-License-Identifier: MIT
#
# The modules are described by Kbuild, everything else by the build.mk of its
# directory. Sources are found by wildcard, and all output goes under $(O).
# `make help` lists the goals; docs/testing.md explains them.

VERSION := 0.1.0

O ?= build
KVER ?= $(shell uname -r)
KDIR ?= /lib/modules/$(KVER)/build
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
UDEVDIR ?= /lib/udev/rules.d

ifeq ($(abspath $(or $(O),.)),$(CURDIR))
$(error O= must name a directory other than the source tree)
endif

.PHONY: all clean help
all: modules lib tools man

include scripts/rules.mk
include scripts/modules.mk
include userlib/build.mk tools/build.mk examples/build.mk selftests/build.mk man/build.mk
include scripts/install.mk
-include bench/build.mk scripts/lint.mk

.PHONY: deb demo
deb:
	@scripts/deb

demo:
	@scripts/guest scripts/demo

clean:
	rm -rf $(addprefix $(O)/,address arm64 bench bin chaos coverage deb kmod kselftest lib lint logs \
		man obj selftests settings thread)

help:
	@echo 'all (modules, lib, tools, man)         [KVER=release | KDIR=tree] [O=build]'
	@echo 'install, install-user, uninstall       [DESTDIR=] [PREFIX=/usr/local]'
	@echo 'examples, deb                          into build/bin and build/deb'
	@echo 'demo                                   hash a real tree in a guest'
	@echo "test, test-native, test-debug          [KERNELS=6.12] [CPUS=2] [TESTS='ring/*']"
	@echo 'test-model, test-tools, test-install, test-packages, test-arm64, soak, coverage'
	@echo "bench, bench-native, bench-scaling     [BENCH=nop] [CASES=regex] [QUICK=1] [SAMPLES=5]"
	@echo 'lint, format, clean'

-include $(call find,$(O)/obj $(O)/chaos,*.d)
