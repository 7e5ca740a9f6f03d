# cryokern-bench, and its comparison with other programs.

BENCH_SOURCES := $(wildcard bench/*.c) \
    $(if $(filter 1,$(CUDA)),$(wildcard bench/cuda/*.c bench/cuda/*.cu))

all check-cli: $(BUILD)/cryokern-bench

$(BUILD)/cryokern-bench: $(call objects,$(BENCH_SOURCES)) $(STATIC_LIBRARY)
	$(call SHOW,LINK,$@) $(LINK) -o $@ $^ -ljansson $(IO_LIBS) $(COMPUTE_LIBS)
