# SPDX-License-Identifier: MIT
#
# `make install` is install-modules and install-user, which needs no kernel headers.

moddir = $(DESTDIR)/lib/modules/$(krelease)/updates
datadir = $(DESTDIR)$(DATADIR)
gdb_autoload = $(datadir)/gdb/auto-load$(LIBDIR)/$(soname)-gdb.py
modules := gmpsched.ko cpufreq_gmpsched.ko
completion = $(datadir)/bash-completion/completions/gmpctl
udev_rule := 60-gmpsched.rules
headers = $(patsubst userlib/include/%,%,$(call find,userlib/include,*.h)) \
	$(patsubst uapi/%,%,$(call find,uapi,*.h))
# Only when installing for this machine; a staged tree is its packager's business.
live = $(if $(DESTDIR),,$(1))
ldconfig = $(call live,if [ "$$(id -u)" = 0 ]; then ldconfig; fi)

.PHONY: install install-modules install-user uninstall
install: install-modules install-user

# A kernel without cpufreq gets no governor.
install-modules: modules
	install -D -m 644 -t $(moddir) $$(ls $(addprefix $(kout)/,$(modules)) 2>/dev/null)
	install -D -m 644 -t $(DESTDIR)$(UDEVDIR) scripts/$(udev_rule)
	$(call live,groupadd --system --force gmpsched)
	$(call live,depmod $(krelease))

install-user: lib tools man
	install -D -m 755 -t $(DESTDIR)$(BINDIR) $(tools)
	install -D -m 644 tools/gmpctl/gmpctl.bash $(completion)
	install -D -m 644 -t $(DESTDIR)$(LIBDIR) $(libgmpuser) $(O)/lib/$(soname)
	ln -sf $(soname) $(DESTDIR)$(LIBDIR)/libgmpuser.so
	install -d $(DESTDIR)$(INCLUDEDIR) $(DESTDIR)$(LIBDIR)/pkgconfig
	for dir in userlib/include uapi; do (cd $$dir && find . -name '*.h' -exec \
		install -D -m 644 {} $(abspath $(DESTDIR)$(INCLUDEDIR))/{} \;); done
	sed -e '/^#/d' -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|' \
		-e 's|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@VERSION@|$(VERSION)|' gmpuser.pc.in | \
		install -m 644 /dev/stdin $(DESTDIR)$(LIBDIR)/pkgconfig/gmpuser.pc
	install -D -m 644 -t $(datadir)/gmpsched tools/gdb/gmpuser-gdb.py
	install -d $(dir $(gdb_autoload)) $(datadir)/man
	ln -sfr $(datadir)/gmpsched/gmpuser-gdb.py $(gdb_autoload)
	umask 022 && cp -RP --no-preserve=mode $(O)/man/man* $(datadir)/man
	for page in $(call find,docs,*); do install -D -m 644 $$page $(datadir)/doc/gmpsched/$${page#docs/}; done
	$(ldconfig)

uninstall: man
	cd $(O)/man && for page in man*/*; do rm -f $(abspath $(datadir))/man/$$page; done
	rm -rf $(datadir)/gmpsched $(datadir)/doc/gmpsched $(gdb_autoload)
	rm -f $(addprefix $(moddir)/,$(modules)) $(DESTDIR)$(UDEVDIR)/$(udev_rule)
	rm -f $(addprefix $(DESTDIR)$(BINDIR)/,$(notdir $(tools))) $(completion)
	rm -f $(addprefix $(DESTDIR)$(LIBDIR)/,$(soname) libgmpuser.so libgmpuser.a pkgconfig/gmpuser.pc)
	rm -f $(addprefix $(DESTDIR)$(INCLUDEDIR)/,$(headers))
	rm -df $(addprefix $(DESTDIR)$(INCLUDEDIR)/,gmpuser/inline gmpuser gmpsched)
	$(call live,if [ -d $(moddir) ]; then depmod $(krelease); fi)
	$(ldconfig)
