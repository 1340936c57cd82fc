# SPDX-License-Identifier: MIT
#
# Each examples/NAME.c or examples/NAME/*.c is a program, $(O)/bin/NAME.

examples := $(addprefix $(O)/bin/,$(call programs_in,examples))
$(foreach name,$(notdir $(examples)),$(call program,$(O)/bin/$(name), \
	$(wildcard examples/$(name).c examples/$(name)/*.c),$(libgmpuser)))

.PHONY: examples
examples: $(examples)
