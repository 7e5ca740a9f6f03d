# The file parsers under libFuzzer.

## make fuzz            fuzz each parser for FUZZ_SECONDS (600) under ASan and UBSan; needs clang
## make check-fuzz      the same for a few thousand seeded inputs
# Debian's numpy and tifffile, which write the seeds, serve Debian's interpreter.
FUZZ_PYTHON ?= /usr/bin/python3
FUZZ_CC ?= clang
FUZZ_SECONDS ?= 600
FUZZERS := mrc star cs picks description tiff
FUZZ := $(abspath $(BUILD))/fuzz
FUZZ_FLAGS := -std=c11 -O1 -g -pthread -fopenmp-simd -fno-sanitize-recover=all \
    -fsanitize=fuzzer,address,undefined $(WARNINGS) -Wno-pass-failed
FUZZ_OBJECTS := $(patsubst %,$(BUILD)/obj/fuzz/%.o,$(COMMON_SOURCES) $(IO_SOURCES) \
    tests/fuzz/exercise.c)

.PHONY: fuzz check-fuzz $(FUZZERS:%=fuzz-%) $(FUZZERS:%=check-fuzz-%)
fuzz: $(FUZZERS:%=fuzz-%)
check-fuzz: $(FUZZERS:%=check-fuzz-%)

$(BUILD)/obj/fuzz/%.c.o: %.c
	@mkdir -p $(@D)
	$(call SHOW,CC,$< for fuzzing) $(FUZZ_CC) $(CRK_CPPFLAGS) $(CPPFLAGS) $(FUZZ_FLAGS) -MMD -MP \
	    -c $< -o $@

$(FUZZ)/bin/mrc $(FUZZ)/bin/tiff: $(BUILD)/obj/fuzz/tests/fuzz/images.c.o
$(FUZZ)/bin/star: $(BUILD)/obj/fuzz/tests/fuzz/star.c.o
$(FUZZ)/bin/cs: $(BUILD)/obj/fuzz/tests/fuzz/cs.c.o
$(FUZZ)/bin/picks: $(BUILD)/obj/fuzz/tests/fuzz/picks.c.o
$(FUZZ)/bin/description: $(BUILD)/obj/fuzz/tests/fuzz/description.c.o
$(FUZZERS:%=$(FUZZ)/bin/%): $(FUZZ_OBJECTS)
	@mkdir -p $(@D)
	$(call SHOW,LINK,$@) $(FUZZ_CC) $(FUZZ_FLAGS) $(LDFLAGS) -o $@ $^ $(IO_LIBS) -lm

$(FUZZ)/seeds/made: tests/fuzz/seeds.py
	$(call SHOW,SEEDS,$(@D)) $(FUZZ_PYTHON) $< $(@D)
	@touch $@

RUN_FUZZER = $(call SHOW,FUZZ,$*) tests/fuzz/run.sh $< $(FUZZ)/seeds/$* $(FUZZ)/$*

$(FUZZERS:%=fuzz-%): fuzz-%: $(FUZZ)/bin/% $(FUZZ)/seeds/made
	$(RUN_FUZZER) -max_total_time=$(FUZZ_SECONDS)

$(FUZZERS:%=check-fuzz-%): check-fuzz-%: $(FUZZ)/bin/% $(FUZZ)/seeds/made
	$(RUN_FUZZER) -seed=1 -runs=5000
