# SPDX-License-Identifier: MIT
#
# Each bench/DIR/NAME.c (or .cc) is a program, $(O)/bench/DIR/NAME, linked with
# bench/lib. The Go peers are one program, $(O)/bench/go/peer. Those of bench/bare
# get a library with tracing and latency sampling compiled out. Each of bench/ours
# can also be had as shared/NAME, with the shared library, and as counted/NAME, with
# one that reports its writes to counted/count.c.

$(eval $(call compile_rules,obj/bare,-DGMP_UNOBSERVED))
bare_objects := $(call objects,$(lib_sources),obj/bare)

bench_lib := $(wildcard bench/lib/*.c)
bench_sources := $(filter-out $(bench_lib) bench/counted/% bench/modules/%, \
	$(call find,bench,*.c) $(call find,bench,*.cc))
$(foreach src,$(bench_sources),$(call program,$(O)/$(basename $(src)), \
	$(src) $(bench_lib),$(if $(filter bench/bare/%,$(src)),$(bare_objects),$(libgmpuser))))

$(eval $(call compile_rules,obj/counted,-fsanitize=thread -Wno-tsan \
	--param tsan-instrument-func-entry-exit=0))
counted_objects := $(call objects,bench/counted/count.c) $(call objects,$(lib_sources),obj/counted)

$(foreach src,$(wildcard bench/ours/*.c), \
	$(call program,$(src:bench/ours/%.c=$(O)/bench/shared/%),$(src) $(bench_lib), \
		$(O)/lib/$(soname)) \
	$(call program,$(src:bench/ours/%.c=$(O)/bench/counted/%),$(src) $(bench_lib), \
		$(counted_objects)))
$(O)/bench/shared/%: private override LDFLAGS += -Wl,-rpath,$(abspath $(O)/lib)
$(O)/bench/counted/%: private override LDFLAGS += -no-pie -Wl,--wrap=bench_throughput

$(O)/bench/go/peer: $(wildcard bench/go/*) $(shell command -v go)
	@command -v go >/dev/null || { echo 'The Go peers need Go 1.26 on PATH.' >&2; exit 1; }
	$(call quiet,GO)CGO_ENABLED=0 GOTOOLCHAIN=local \
		go -C bench/go build -buildvcs=false -ldflags=-funcalign=128 -o $(abspath $@) && \
		touch $@

bench_args = $(if $(QUICK),--quick) $(if $(SAMPLES),--samples $(SAMPLES)) \
	$(if $(CASES),--cases '$(CASES)') $(BENCH)

.PHONY: benchmarks bench bench-native bench-scaling
benchmarks: $(addprefix $(O)/,$(basename $(bench_sources))) $(O)/bench/go/peer

bench:
	@scripts/deps build userlib bench tools
	@bench/run $(if $(KERNEL),--kernel $(KERNEL)) \
		$(if $(filter file,$(origin CPUS)),,--cpus $(CPUS)) $(bench_args)

bench-native:
	@scripts/deps build userlib bench
	@bench/run --native $(bench_args)

bench-scaling:
	@scripts/deps build userlib bench
	@bench/scaling $(if $(filter file,$(origin CPUS)),,--cpus '$(CPUS)') $(BENCH)
