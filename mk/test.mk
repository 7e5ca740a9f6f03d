# The Criterion suites. Each folder of tests/ named here becomes one program.
# Two plain programs follow them, which are each linked or compiled in two ways.

## make test            install what is missing, build and run the suites
## make check           the same without installing; TEST_FLAGS go to Criterion
SUITES := compute io cli
TEST_PROGRAMS := $(SUITES:%=$(BUILD)/tests/%)
export CRYOKERN_TOOL := $(abspath $(BUILD)/cryokern)
export CRYOKERN_BENCH := $(abspath $(BUILD)/cryokern-bench)

.PHONY: check $(SUITES:%=check-%) check-planners check-releases
check: $(SUITES:%=check-%) check-planners check-releases

define suite
$(BUILD)/tests/$(1): $(call objects,$(wildcard tests/$(1)/*.c)) $(STATIC_LIBRARY)
	@mkdir -p $$(@D)
	$$(call SHOW,LINK,$$@) $$(LINK) $$(WRAP) -o $$@ $$^ \
	    -lcriterion -ljansson -lpng $(IO_LIBS) $(COMPUTE_LIBS)

check-$(1): $(BUILD)/tests/$(1)
	$$< $$(TEST_FLAGS)
endef
$(foreach name,$(SUITES),$(eval $(call suite,$(name))))

check-cli: $(BUILD)/cryokern

# So that a test can show a plan a lesser GPU: see tests/compute/views.h.
$(BUILD)/tests/compute: private WRAP := $(addprefix -Xlinker --wrap=cuda,DeviceGetAttribute \
    FuncGetAttributes Malloc OccupancyMaxActiveBlocksPerMultiprocessor)

# FFTW's OpenMP libraries have no lock of their own, so there only our threads may plan.
PLANNERS := $(BUILD)/tests/planners
$(PLANNERS)-openmp: private FIRST_LIBS := -lfftw3f_omp -lfftw3_omp
$(PLANNERS) $(PLANNERS)-openmp: $(call objects,tests/fftw/planners.c) $(STATIC_LIBRARY)
	@mkdir -p $(@D)
	$(call SHOW,LINK,$@) $(LINK) -o $@ $^ $(FIRST_LIBS) $(COMPUTE_LIBS)

check-planners: $(PLANNERS) $(PLANNERS)-openmp
	timeout 60 $(PLANNERS) host
	timeout 60 $(PLANNERS)-openmp

RELEASE := tests/releases/1.0
OLD_PROGRAMS := $(BUILD)/tests/1.0-old-headers $(BUILD)/tests/1.0-new-headers
$(BUILD)/tests/1.0-old-headers: private HEADERS := $(RELEASE)/include
$(BUILD)/tests/1.0-new-headers: private HEADERS := include
$(OLD_PROGRAMS): $(RELEASE)/program.c $(STATIC_LIBRARY)
	@mkdir -p $(@D)
	$(call SHOW,LINK,$@) $(LINK) -Wall -Werror -I$(HEADERS) -o $@ $^ $(IO_LIBS) $(COMPUTE_LIBS)

check-releases: $(OLD_PROGRAMS)
	for program in $(abspath $^); do $$program $(RELEASE)/files $$program.mrcs || exit; done
