# SPDX-License-Identifier: MIT
#
# The kernel modules. Before 6.13 kbuild writes next to the sources, so each
# kernel gets a tree of symbolic links to them, $(O)/kmod/<release>.

krelease := $(if $(wildcard $(KDIR)/include/generated/utsrelease.h),$(shell \
	cut -d'"' -f2 $(KDIR)/include/generated/utsrelease.h),$(KVER))
kout := $(O)/kmod/$(krelease)
module_sources = $(wildcard Kbuild) $(call find,kmod uapi selftests/modules bench/modules,*)

.PHONY: modules module-tree
module-tree:
	@test -e $(KDIR)/Makefile || { \
		echo 'No kernel headers in $(KDIR). You can:'; \
		echo '  install them          apt install linux-headers-$(KVER)'; \
		echo '  name another kernel   make KVER=release, or make KDIR=tree'; \
		echo '  skip the modules      make lib tools'; \
		echo '  try it in a guest     make demo'; exit 1; } >&2
	@mkdir -p $(kout) && find $(kout) -xtype l -delete
	@for ko in $$(find $(kout)/selftests -name '*.ko' 2>/dev/null); do \
		test -e $${ko%.ko}.c || rm $$ko; done
	@for file in $(module_sources); do \
		test $(kout)/$$file -ef $$file || \
		{ mkdir -p $$(dirname $(kout)/$$file) && ln -sf $(CURDIR)/$$file $(kout)/$$file; }; \
	done

# The kernel chooses its own compiler and flags, so ours are not passed down.
modules: MAKEOVERRIDES =
modules: module-tree
ifneq ($(wildcard Kbuild),)
	+@env -u O -u CC -u CFLAGS -u LDFLAGS $(MAKE) -C $(KDIR) M=$(abspath $(kout)) \
		CONFIG_DEBUG_INFO_BTF_MODULES= $(KBUILD_ARGS) modules
endif
