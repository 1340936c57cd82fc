# SPDX-License-Identifier: MIT

# The library tells TSan what it orders (go/sanitize.h). Instrumented, every switch would be a race.
cflags-userlib += $(if $(findstring -fsanitize=thread,$(CFLAGS)),-fno-sanitize=thread)

# A goroutine that ends gives up ASan's frames while the library's last calls are still in progress.
real_frames = $(if $(findstring clang,$(CC)),-fsanitize-address-use-after-return=never, \
	--param asan-use-after-return=0)
cflags-userlib += $(if $(findstring -fsanitize=address,$(CFLAGS)),$(real_frames))
