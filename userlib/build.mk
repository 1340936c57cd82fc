# SPDX-License-Identifier: MIT
#
# libgmpuser, shared and static, and a static copy with GMP_CHAOS for the tests.
# The runtime must never enter the dynamic loader, hence eager binding and
# initial-exec TLS; its threads outlive any dlclose(), hence nodelete.

arch := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
soname := libgmpuser.so.1
libgmpuser := $(O)/lib/libgmpuser.a
libgmpuser_chaos := $(O)/lib/libgmpuser-chaos.a

lib_sources := $(filter-out userlib/arch/%,$(call find,userlib,*.c)) \
	$(call find,userlib/arch/$(arch),*.[cS])
lib_maps := $(call find,userlib,*.map)

cflags-userlib += -Iuserlib -DGMP_NO_INLINE -fPIC -fno-lto -fno-plt -fno-semantic-interposition \
	-ftls-model=initial-exec
# Prefetching for a write; processors that lack it ignore it.
cflags-userlib += $(if $(filter x86_64,$(arch)),-mprfchw)

.PHONY: lib
lib: $(libgmpuser) $(O)/lib/libgmpuser.so

# The directories are prerequisites so that a deleted source leaves the library.
$(libgmpuser): $(call objects,$(lib_sources))
$(libgmpuser_chaos): $(call objects,$(lib_sources),chaos)
$(libgmpuser) $(libgmpuser_chaos): $(sort $(dir $(lib_sources)))
	$(call quiet,AR)mkdir -p $(@D) && rm -f $@ && $(AR) qcs $@ $(filter %.o,$^)

$(O)/lib/$(soname): $(libgmpuser) $(lib_maps)
	$(call quiet,LD)$(CC) $(CFLAGS) -shared -pthread -Wl,-soname,$(soname) \
		-Wl,-z,now,-z,nodelete,-z,noexecstack,-Bsymbolic-functions,--build-id \
		$(lib_maps:%=-Wl,--version-script=%) $(LDFLAGS) -o $@ \
		-Wl,--whole-archive $< -Wl,--no-whole-archive $(ldlibs-userlib)

$(O)/lib/libgmpuser.so: $(O)/lib/$(soname)
	@ln -sf $(soname) $@
