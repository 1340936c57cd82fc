# SPDX-License-Identifier: MIT

# The library tells TSan what it orders (go/sanitize.h). Instrumented, every switch would be a race.
cflags-userlib += $(if $(findstring -fsanitize=thread,$(CFLAGS)),-fno-sanitize=thread)
