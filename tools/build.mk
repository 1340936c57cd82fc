# SPDX-License-Identifier: MIT
#
# Each tools/NAME.c or tools/NAME/*.c is a program, $(O)/bin/NAME.

tools := $(addprefix $(O)/bin/,$(call programs_in,tools))
$(foreach name,$(notdir $(tools)),$(call program,$(O)/bin/$(name), \
	$(wildcard tools/$(name).c tools/$(name)/*.c),$(libgmpuser)))

.PHONY: tools
tools: $(tools)

$(call objects,$(call find,tools,*.c)): | tool-libraries

.PHONY: tool-libraries
tool-libraries:
	@pkg-config --exists --print-errors $(tool_libs) || { \
		echo 'The tools need more libraries. On Debian, scripts/deps tools installs them.'; \
		echo 'To go without the tools: make modules lib'; exit 1; } >&2
