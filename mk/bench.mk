# cryokern-bench, and its comparison with other programs.

BENCH_SOURCES := $(wildcard bench/*.c) \
    $(if $(filter 1,$(CUDA)),$(wildcard bench/cuda/*.c bench/cuda/*.cu))

BENCH := $(BUILD)/cryokern-bench
FAULTY_BENCH := $(BUILD)/tests/faulty-bench
export CRYOKERN_FAULTY_BENCH := $(abspath $(FAULTY_BENCH))

all: $(BENCH)
check-cli: $(BENCH) $(FAULTY_BENCH)

$(FAULTY_BENCH): $(call objects,tests/bench/faulty_run.c)
$(FAULTY_BENCH): private WRAP := -Wl,--wrap=crk_run
$(BENCH) $(FAULTY_BENCH): $(call objects,$(BENCH_SOURCES)) $(STATIC_LIBRARY)
	@mkdir -p $(@D)
	$(call SHOW,LINK,$@) $(LINK) $(WRAP) -o $@ $(filter %.o,$^) $(STATIC_LIBRARY) -ljansson \
	    $(IO_LIBS) $(COMPUTE_LIBS)

## make bench           time every operation and the installed peers, into BUILD/bench;
##                      BENCH_BOXES (all) are the shapes, and PYTHON runs the peers
BENCH_BOXES ?= all
BENCH_RESULTS := $(BUILD)/bench
PEERS = $(PYTHON) -B bench/peers --build $(BUILD)
BENCH_REPORT = $(PYTHON) -B bench/peers/report.py $(BENCH_RESULTS)/*.json
with_module = if $(PYTHON) -c 'import $(1)' 2>/dev/null; then $(2); \
    else echo "$(PYTHON) has no $(1), so $(3); PYTHON may name another interpreter."; fi

.PHONY: bench check-bench
bench: all python
	@rm -rf $(BENCH_RESULTS)
	@mkdir -p $(BENCH_RESULTS)
	$(BENCH) --boxes $(BENCH_BOXES) --report $(BENCH_RESULTS)/cryokern.json
	@$(call with_module,numpy,$(PEERS) --boxes $(BENCH_BOXES) \
	    --report $(BENCH_RESULTS)/peers.json,no peer is timed)
	@$(call with_module,matplotlib,$(BENCH_REPORT) --chart $(BENCH_RESULTS)/chart.png \
	    >/dev/null,no chart is drawn)
	$(BENCH_REPORT) >$(BENCH_RESULTS)/tables.md

## make check-bench     test those comparisons and the set-up script; needs RELION, and pytest,
##                      SciPy and Matplotlib in PYTHON
check-bench: $(BENCH) $(BUILD)/cryokern python
	$(PYTHON) -B -m pytest -q -o filterwarnings= tests/bench
