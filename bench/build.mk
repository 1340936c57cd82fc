# SPDX-License-Identifier: MIT
#
# Each bench/DIR/NAME.c (or .cc) is a program, $(O)/bench/DIR/NAME, linked with
# bench/lib. The Go peers are one program, $(O)/bench/go/peer. Those of bench/bare
# get a library with tracing and latency sampling compiled out.

$(eval $(call compile_rules,obj/bare,-DGMP_UNOBSERVED))
bare_objects := $(call objects,$(lib_sources),obj/bare)

bench_lib := $(wildcard bench/lib/*.c)
bench_sources := $(filter-out $(bench_lib),$(call find,bench,*.c) $(call find,bench,*.cc))
$(foreach src,$(bench_sources),$(call program,$(O)/$(basename $(src)), \
	$(src) $(bench_lib),$(if $(filter bench/bare/%,$(src)),$(bare_objects),$(libgmpuser))))

$(O)/bench/go/peer: $(wildcard bench/go/*) $(shell command -v go)
	@command -v go >/dev/null || { echo 'The Go peers need Go 1.26 on PATH.' >&2; exit 1; }
	$(call quiet,GO)CGO_ENABLED=0 GOTOOLCHAIN=local \
		go -C bench/go build -buildvcs=false -o $(abspath $@) && touch $@

bench_args = $(if $(QUICK),--quick) $(if $(SAMPLES),--samples $(SAMPLES)) $(BENCH)

.PHONY: benchmarks bench bench-native
benchmarks: $(addprefix $(O)/,$(basename $(bench_sources))) $(O)/bench/go/peer

bench:
	@scripts/deps build userlib bench tools
	@bench/run $(if $(KERNEL),--kernel $(KERNEL)) \
		$(if $(filter file,$(origin CPUS)),,--cpus $(CPUS)) $(bench_args)

bench-native:
	@scripts/deps build userlib bench
	@bench/run --native $(bench_args)
