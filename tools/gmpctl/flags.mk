# SPDX-License-Identifier: MIT

gmpctl_libs := libnl-genl-3.0 jansson ncursesw libdw libtracefs libtraceevent libseccomp
tool_libs += $(gmpctl_libs)

cflags-tools/gmpctl = -DGMPCTL_VERSION='"$(VERSION)"' -Iuserlib \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I $(gmpctl_libs)))
# The C++ support library has the demangler.
ldlibs-tools/gmpctl = $(shell pkg-config --libs $(gmpctl_libs)) -lsupc++
