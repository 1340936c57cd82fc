# SPDX-License-Identifier: MIT
#
# Manual pages, in $(O)/man. Section 3 has one for each public header, made from
# it, and a link to that for each call.

summary-chan := channels, select and timers
summary-debug := list goroutines and read the counters of their scheduler
summary-go := start, wait for and cancel goroutines
summary-io := wait for descriptors without holding a thread
summary-memory := allocate small objects, and stop the world
summary-pstate := read and move CPU P-state ladders
summary-ring := run operations on kernel threads
summary-sync := wait groups and locks for goroutines

man_topics := $(notdir $(basename $(wildcard userlib/include/gmpuser/*.h)))
man_written := $(notdir $(wildcard man/*.[147]))

.PHONY: man
man: $(O)/man/.stamp

$(O)/man/.stamp: $(wildcard man/* userlib/include/gmpuser/*.h)
	$(call quiet,MAN)rm -rf $(@D) && mkdir -p $(addprefix $(@D)/man,1 3 4 7)
	@for page in $(man_written); do \
		sed 's/@VERSION@/$(VERSION)/' man/$$page >$(@D)/man$${page##*.}/$$page; done
	@$(foreach topic,$(man_topics),awk -v page=gmpuser-$(topic) -v version=$(VERSION) \
		-v include=gmpuser$(if $(filter ring pstate,$(topic)),/$(topic)).h \
		-v summary='$(summary-$(topic))' -f man/header.awk \
		userlib/include/gmpuser/$(topic).h >$(@D)/man3/gmpuser-$(topic).3 &&) :
	@cd $(@D)/man3 && for page in gmpuser-*.3; do \
		for call in $$(sed '/^.SH SYNOPSIS/q' $$page | grep -o '^gmp_[a-z0-9_]*'); do \
			ln -s $$page $$call.3; done; done
	@touch $@
