# The Criterion suites. Each folder of tests/ named here becomes one program.

## make test            install what is missing, build and run the suites
## make check           the same without installing; TEST_FLAGS go to Criterion
SUITES := compute io cli
TEST_PROGRAMS := $(SUITES:%=$(BUILD)/tests/%)
export CRYOKERN_TOOL := $(abspath $(BUILD)/cryokern)
export CRYOKERN_BENCH := $(abspath $(BUILD)/cryokern-bench)

.PHONY: check $(SUITES:%=check-%)
check: $(SUITES:%=check-%)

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

# So that a test can show a plan a GPU with no room for a kernel.
$(BUILD)/tests/compute: private WRAP := -Wl,--wrap=cudaOccupancyMaxActiveBlocksPerMultiprocessor
