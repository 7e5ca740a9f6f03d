# cryokern-bench, and its comparison with other programs.

BENCH_SOURCES := $(wildcard bench/*.c) \
    $(if $(filter 1,$(CUDA)),$(wildcard bench/cuda/*.c bench/cuda/*.cu))

all check-cli: $(BUILD)/cryokern-bench

$(BUILD)/cryokern-bench: $(call objects,$(BENCH_SOURCES)) $(STATIC_LIBRARY)
	$(call SHOW,LINK,$@) $(LINK) -o $@ $^ -ljansson $(IO_LIBS) $(COMPUTE_LIBS)

## make bench           time every operation and the installed peers, into BUILD/bench;
##                      BENCH_BOXES (all) are the shapes, and PYTHON runs the peers
BENCH_BOXES ?= all
BENCH_RESULTS := $(BUILD)/bench
PEERS = $(PYTHON) -B bench/peers --build $(BUILD)
BENCH_REPORT = $(PYTHON) -B bench/peers/report.py $(BENCH_RESULTS)/*.json
with_module = if $(PYTHON) -c 'import $(1)' 2>/dev/null; then $(2); \
    else echo "$(PYTHON) has no $(1), so $(3); PYTHON may name another interpreter."; fi

.PHONY: bench
bench: all
	@rm -rf $(BENCH_RESULTS)
	@mkdir -p $(BENCH_RESULTS)
	$(BUILD)/cryokern-bench --boxes $(BENCH_BOXES) --report $(BENCH_RESULTS)/cryokern.json
	@$(call with_module,numpy,$(PEERS) --boxes $(BENCH_BOXES) \
	    --report $(BENCH_RESULTS)/peers.json,no peer is timed)
	@$(call with_module,matplotlib,$(BENCH_REPORT) --chart $(BENCH_RESULTS)/chart.png \
	    >/dev/null,no chart is drawn)
	$(BENCH_REPORT) >$(BENCH_RESULTS)/tables.md
