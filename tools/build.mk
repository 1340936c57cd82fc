# SPDX-License-Identifier: MIT
#
# Each tools/NAME.c or tools/NAME/*.c is a program, $(O)/bin/NAME.

tools := $(addprefix $(O)/bin/,$(call programs_in,tools))
$(foreach name,$(notdir $(tools)),$(call program,$(O)/bin/$(name), \
	$(wildcard tools/$(name).c tools/$(name)/*.c),$(libgmpuser)))

.PHONY: tools
tools: $(tools)
