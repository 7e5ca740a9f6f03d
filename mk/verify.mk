# The proofs of docs/verification.md that need a build or a tool of their own.

## make check-faults    plant faults in the back ends, and see which guard catches each
## make check-alloc     fail each allocation in turn, and see that nothing leaks
## make check-kernels   refuse spills, stack frames, printf and kernels over their register budget
## make check-drivers   the messages for a missing and an old driver (needs nvcc, but no GPU)
## make check-archs     on a GPU: a build for FOREIGN_ARCH (80) is refused, one with only PTX works
## make check-huge      on a GPU with 40 GB to itself: over 2^32 pixels, and no memory left
## make sanitize-gpu    on a GPU: compute-sanitizer's four tools over every kernel
FOREIGN_ARCH ?= 80
VERIFY := $(BUILD)/tests
HARNESS := $(call objects,$(addprefix tests/compute/,buffer.c cases.c compare.c fixture.c \
    particle_cases.c run.c))
SUITE_HARNESS := $(HARNESS) $(call objects,tests/compute/suite.c)
VERIFIED := $(call objects,$(filter-out $(IO_SOURCES),$(LIBRARY_SOURCES)))

.PHONY: check-faults check-alloc check-kernels check-drivers check-archs check-huge sanitize-gpu \
    faults-program archs-programs needs-cuda

# The suites run side by side, so a thread that spins while it waits only holds up another.
check-compute check-faults check-alloc: export OMP_WAIT_POLICY ?= passive

needs-cuda:
	@test "$(CUDA)" = 1 || { echo "This target needs a build with CUDA." >&2; exit 1; }

$(VERIFY)/alloc: $(call objects,$(wildcard tests/alloc/*.c)) $(SUITE_HARNESS) $(BUILD)/obj/wrapped.o
$(VERIFY)/workload: $(call objects,tests/gpu/workload.c) $(HARNESS) $(VERIFIED)
$(VERIFY)/probe: $(call objects,tests/gpu/probe.c) $(HARNESS) $(VERIFIED)
$(addprefix $(VERIFY)/,alloc workload probe):
	@mkdir -p $(@D)
	$(call SHOW,LINK,$@) $(LINK) -o $@ $^ -lcriterion $(COMPUTE_LIBS)

# The faults are planted in a copy of the sources, where this makefile then builds the next two.
FAULTS := $(abspath $(BUILD))/faults
FAULTY_PROGRAMS := $(VERIFY)/faults $(VERIFY)/cryokern-faulty
$(VERIFY)/faults: $(call objects,tests/faults/test_faults.c) $(SUITE_HARNESS)
$(VERIFY)/cryokern-faulty: $(call objects,$(TOOL_SOURCES) cli/run/ranks_single.c)
$(FAULTY_PROGRAMS): $(call objects,tests/faults/switch.c) $(STATIC_LIBRARY)
	@mkdir -p $(@D)
	$(call SHOW,LINK,$@) $(LINK) -Wl,--wrap=crk_run -o $@ $(filter %.o,$^) $(STATIC_LIBRARY) \
	    -lcriterion $(TOOL_LIBS)

faults-program:
	@$(PYTHON) tests/faults/plant.py $(FAULTS)/source
	@$(MAKE) --no-print-directory -C $(FAULTS)/source BUILD=$(FAULTS) WERROR= \
	    CPPFLAGS="$(CPPFLAGS) -w -include tests/faults/switch.h" \
	    $(FAULTY_PROGRAMS:$(BUILD)/%=$(FAULTS)/%)

check-faults: faults-program
	CRYOKERN_FAULTY_TOOL=$(FAULTS)/tests/cryokern-faulty $(FAULTS)/tests/faults $(TEST_FLAGS)

# Wrapping in a partial link reaches the library's own calls, and not the CUDA runtime's or the
# test's. An allocator that tests/alloc/wrap.c does not know stops the build.
WRAPPED = $(shell nm $(call objects,tests/alloc/wrap.c) | sed -n 's/.* T __wrap_//p')
$(BUILD)/obj/wrapped.o: $(VERIFIED) $(call objects,tests/alloc/wrap.c)
	$(call SHOW,LD,$@) $(LD) -r $(WRAPPED:%=--wrap=%) -o $@ $(VERIFIED)
	@! nm -u $@ | grep -v ' __[a-z]*_' | grep -E '[Aa]lloc($$|[A-Z_])|memalign|dup$$|Create|fftwf?_plan_[dmg]' \
	    || { echo "Add these to tests/alloc/wrap.c." >&2; exit 1; }

check-alloc: $(VERIFY)/alloc
	$< $(TEST_FLAGS)

BAD_KERNELS := $(call objects,tests/gpu/bad_kernels.cu)
check-kernels: needs-cuda $(call objects,$(CUDA_SOURCES)) $(if $(CUDA_SOURCES),$(BAD_KERNELS))
	@tests/gpu/test_check_kernels.sh "$(CUDA_ARCHS)" $(BAD_KERNELS:.o=.report)
	@tests/gpu/check_kernels.sh kernels/cuda/budgets.txt "$(CUDA_ARCHS)" \
	    "$(wildcard kernels/cuda/*/*.cu kernels/cuda/*/*.cuh kernels/shared/*.h common/*.h)" \
	    $(CUDA_SOURCES:%=$(BUILD)/obj/%.report)

# A library with no functions at all reads as no driver, also on a machine that has one.
$(VERIFY)/old-driver/libcuda.so.1: tests/gpu/old_driver.c
$(VERIFY)/no-driver/libcuda.so.1: /dev/null
$(VERIFY)/%-driver/libcuda.so.1:
	@mkdir -p $(@D)
	$(call SHOW,CC,$@) $(CC) -shared -fPIC -x c $^ -o $@

check-drivers: needs-cuda $(VERIFY)/probe $(VERIFY)/no-driver/libcuda.so.1 \
    $(VERIFY)/old-driver/libcuda.so.1
	LD_LIBRARY_PATH=$(VERIFY)/no-driver:$$LD_LIBRARY_PATH $(VERIFY)/probe CRK_ERROR_NO_DRIVER driver
	LD_LIBRARY_PATH=$(VERIFY)/old-driver:$$LD_LIBRARY_PATH $(VERIFY)/probe CRK_ERROR_OLD_DRIVER 10.2

archs-programs: needs-cuda
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/foreign CUDA_ARCHS=$(FOREIGN_ARCH) CUDA_PTX= \
	    $(BUILD)/foreign/tests/probe
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/ptx CUDA_ARCHS= CUDA_PTX=$(firstword $(GENERATIONS)) \
	    $(BUILD)/ptx/tests/probe

check-archs: archs-programs
	$(BUILD)/foreign/tests/probe CRK_ERROR_ARCHITECTURE sm_$(FOREIGN_ARCH) CUDA_ARCHS
	$(BUILD)/ptx/tests/probe CRK_OK

check-huge: $(VERIFY)/compute
	CRYOKERN_HUGE=1 CRYOKERN_REQUIRE_GPU=1 $< --jobs 1 --filter 'huge/*' $(TEST_FLAGS)

sanitize-gpu: needs-cuda $(VERIFY)/workload
	tests/gpu/sanitize.sh $(VERIFY)/workload
