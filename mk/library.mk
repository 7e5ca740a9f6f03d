# The static and shared libraries. All three have the interface of cryokern.h:
#   libcryokern            everything
#   libcryokern_compute    no files, so no libtiff or zlib
#   libcryokern_cuda       no files and no CPU back ends, so no FFTW either; an archive only

## make                 build the libraries and tools
COMMON_SOURCES := $(wildcard common/*.c)
HOST_SOURCES := $(wildcard host/*.c host/maps/*.c host/ops/*.c)
IO_SOURCES := $(wildcard host/io/*.c host/io/*/*.c)
# The sources directly in kernels/cpu are compiled once for each instruction set.
VECTOR_SETS := baseline $(if $(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null)),avx2 avx512)
VECTOR_FLAGS_avx2 := -DCRK_VECTORS_avx2 -mavx2
VECTOR_FLAGS_avx512 := -DCRK_VECTORS_avx512 -mavx512f -mavx512vl -mavx512dq -mavx512bw -mbmi2
CPU_SOURCES := $(wildcard kernels/cpu/*/*.c) \
    $(foreach set,$(VECTOR_SETS),$(addprefix $(set)/,$(wildcard kernels/cpu/*.c)))
REFERENCE_SOURCES := $(wildcard cpu_ref/*.c)
CUDA_SOURCES := $(if $(filter 1,$(CUDA)),$(wildcard kernels/cuda/*/*.cu))
CORE_SOURCES := $(CUDA_SOURCES) $(COMMON_SOURCES) $(HOST_SOURCES)
COMPUTE_SOURCES := $(CORE_SOURCES) $(CPU_SOURCES) $(REFERENCE_SOURCES)
LIBRARY_SOURCES := $(COMPUTE_SOURCES) $(IO_SOURCES)

STATIC_LIBRARY := $(BUILD)/libcryokern.a
SHARED_LIBRARY := $(BUILD)/libcryokern.so
COMPUTE_ARCHIVE := $(BUILD)/libcryokern_compute.a
COMPUTE_LIBRARY := $(BUILD)/libcryokern_compute.so
CUDA_ARCHIVE := $(if $(filter 1,$(CUDA)),$(BUILD)/libcryokern_cuda.a)
ARCHIVES := $(STATIC_LIBRARY) $(COMPUTE_ARCHIVE) $(CUDA_ARCHIVE)
SHARED_LIBRARIES := $(SHARED_LIBRARY) $(COMPUTE_LIBRARY)

all: $(ARCHIVES) $(SHARED_LIBRARIES)
ifneq ($(CUDA),1)
	@echo "Built without CUDA$(if $(NVCC),, as nvcc was not found): only the CPU back ends are in."
endif

$(STATIC_LIBRARY) $(SHARED_LIBRARY): $(call objects,$(LIBRARY_SOURCES))
$(COMPUTE_ARCHIVE) $(COMPUTE_LIBRARY): $(call objects,$(COMPUTE_SOURCES))
$(CUDA_ARCHIVE): $(call objects,$(patsubst host/choose.c,cuda-only/choose.c,$(CORE_SOURCES)))

$(call objects,cuda-only/choose.c): host/choose.c $(BUILD)/obj/COMPILE_C.flags
	@mkdir -p $(@D)
	$(call SHOW,CC,$< (CUDA only)) $(COMPILE_C) -DCRK_CUDA_ONLY -MMD -MP -c $< -o $@

# GCC makes vector code of a loop with a choice in it only if its arithmetic cannot trap.
$(call objects,host/interval.c): private EXTRA_FLAGS := -fno-trapping-math

define vector_set
$(BUILD)/obj/$(1)/%.c.o: %.c $(BUILD)/obj/COMPILE_C.flags
	@mkdir -p $$(@D)
	$$(call SHOW,CC,$$< ($(1))) $$(COMPILE_C) $$(VECTOR_FLAGS_$(1)) -MMD -MP -c $$< -o $$@
endef
$(foreach set,$(VECTOR_SETS),$(eval $(call vector_set,$(set))))

# Appending keeps the members that share a name, as each back end's mask.c does.
$(ARCHIVES):
	@rm -f $@
	$(call SHOW,AR,$@) $(AR) qcs $@ $^

# Sanitizers leave their own symbols for the program to bring.
SHARED_FLAGS := -shared -Wl,--version-script,mk/exports.map $(if $(SANITIZE),,-z defs)

$(SHARED_LIBRARIES): mk/exports.map
	$(call SHOW,LINK,$@) $(LINK) $(SHARED_FLAGS) -Wl,-soname,$(@F).$(VERSION_MAJOR) -o $@ \
	    $(filter %.o,$^) $(if $(filter $(SHARED_LIBRARY),$@),$(IO_LIBS)) $(COMPUTE_LIBS)
	@ln -sf $(@F) $@.$(VERSION_MAJOR)
