# Settings, compiler flags and the rules that compile one file.

## BUILD=DIR            where everything is written (build)
## CUDA=0               leave CUDA out, as happens when there is no nvcc
## NVCC=PATH            the CUDA compiler (nvcc on PATH, else /usr/local/cuda/bin/nvcc)
## CUDA_ARCHS="80 90"   GPU machine code (each major generation that nvcc knows)
## CUDA_PTX=75          PTX for all other GPUs (the oldest generation; empty for none)
## WERROR=1             treat warnings as errors
## SANITIZE=address     build the host code with these sanitizers
## DATA_DIR=DIR         the public sample files that tests read (../shared/data)
BUILD ?= build
CFLAGS ?= -O3 -g
NVCCFLAGS ?= -O3
DATA_DIR ?= ../shared/data
export CRYOKERN_DATA_DIR ?= $(abspath $(DATA_DIR))

version_part = $(shell sed -n 's/^.define CRK_VERSION_$(1) //p' include/cryokern.h)
VERSION_MAJOR := $(call version_part,MAJOR)
VERSION := $(VERSION_MAJOR).$(call version_part,MINOR).$(call version_part,PATCH)

ifndef NVCC
NVCC := $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
endif
CUDA ?= $(if $(NVCC),1,0)

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wvla $(if $(WERROR),-Werror)
SANITIZER_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all \
    -fno-omit-frame-pointer)
CRK_CPPFLAGS := -I. -Iinclude -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64
# Zones are defined to the bit, so no compiler may contract a multiply and an add on its own.
# An `omp simd` that clang declines is no fault.
CRK_CFLAGS := -std=c11 -fPIC -fvisibility=hidden -fopenmp -pthread -ffp-contract=off \
    -fno-math-errno $(WARNINGS) -Wpedantic -Wstrict-prototypes -Wmissing-prototypes \
    -Wno-pass-failed $(SANITIZER_FLAGS)

ifeq ($(CUDA),1)
# NVIDIA, conda and Debian each lay the toolkit out differently, and its nvcc knows how.
TOOLKIT_FLAGS := $(subst ",,$(shell $(NVCC) -dryrun -c -x cu /dev/null 2>&1 | \
    sed -nE 's/^.. (INCLUDES|LIBRARIES)=//p'))
toolkit_folders = $(realpath $(patsubst $(1)%,%,$(filter $(1)%,$(TOOLKIT_FLAGS))))
CUDA_LIBDIR := $(firstword $(filter-out %/stubs,$(call toolkit_folders,-L)))
# Machine code runs on every later GPU of its own generation, so the first of each is enough.
KNOWN_ARCHS := $(shell $(NVCC) --list-gpu-code | sed -n 's/^sm_\([0-9]*\)$$/\1/p' | sort -n)
GENERATIONS := $(shell printf '%s\n' $(KNOWN_ARCHS) | awk '$$1 >= 60 && !seen[int($$1 / 10)]++')
CUDA_ARCHS ?= $(GENERATIONS)
CUDA_PTX ?= $(firstword $(GENERATIONS))
BUILT_FOR := $(strip $(CUDA_ARCHS:%=sm_%) $(CUDA_PTX:%=compute_%))
# All generations share one pass of the compiler's slow front end. Only these sources have another
# form for sm_90, where they were tuned, and a pass of their own for it.
HOPPER_SOURCES := kernels/cuda/two_pass/% kernels/cuda/fft/hopper% kernels/cuda/runtime/device.cu
oldest = $(firstword $(shell printf '%s\n' $(1) | sort -n))
CUDA_BASE := $(call oldest,$(filter-out 90,$(CUDA_ARCHS) $(CUDA_PTX)))
CUDA_BASE_OF_90 := $(call oldest,90 $(CUDA_BASE))
base_of_90 = $(if $(filter $(HOPPER_SOURCES),$(1)),90,$(CUDA_BASE_OF_90))
front_end = $(if $(filter %_90,$(1)),$(call base_of_90,$(2)),$(CUDA_BASE))
gencodes = $(foreach code,$(BUILT_FOR),-gencode arch=compute_$(call front_end,$(code),$(1)),code=$(code))
CRK_CPPFLAGS += -DCRK_WITH_CUDA $(patsubst %,-isystem %,$(call toolkit_folders,-I))
CUDA_DEFINES := -DCRK_BUILT_FOR='"$(BUILT_FOR)"' -DCRK_OLDEST_ARCH=$(firstword $(GENERATIONS)) \
    -DCRK_NEWEST_ARCH=$(lastword $(KNOWN_ARCHS))
# Random123's SSE types bring in gcc's intrinsics, which CUDA 12.1 cannot parse beside __half.
CRK_NVCCFLAGS := -std=c++17 $(CUDA_DEFINES) -DR123_USE_SSE=0 -Xptxas -v -Xfatbin -compress-all \
    $(addprefix -Xcompiler ,-fPIC -fvisibility=hidden -ffp-contract=off \
    -fno-threadsafe-statics $(WARNINGS)) $(if $(WERROR),-Werror all-warnings)
CUDA_LIBS := $(if $(CUDA_LIBDIR),-L$(CUDA_LIBDIR) -Xlinker -rpath=$(CUDA_LIBDIR)) -lcufft \
    -lcudart_static -lstdc++ -ldl -lrt
endif

FFTW_LIBS := -lfftw3f_threads -lfftw3f -lfftw3_threads -lfftw3
COMPUTE_LIBS := $(CUDA_LIBS) $(FFTW_LIBS) -fopenmp -pthread -lm
IO_LIBS := -ltiff -lz

COMPILE_C = $(CC) $(CRK_CPPFLAGS) $(CPPFLAGS) $(CRK_CFLAGS) $(CFLAGS)
COMPILE_CUDA = $(NVCC) $(CRK_CPPFLAGS) $(CPPFLAGS) $(CRK_NVCCFLAGS) $(NVCCFLAGS)
LINK = $(CC) $(SANITIZER_FLAGS) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed

# The objects of a list of sources.
objects = $(patsubst %,$(BUILD)/obj/%.o,$(1))

# A file that holds a command line and is rewritten when that changes, so that what depends on it
# is rebuilt.
define remember
ifneq ($$(file <$(BUILD)/obj/$(1).flags),$$($(1)))
$$(shell mkdir -p $(BUILD)/obj)
$$(file >$(BUILD)/obj/$(1).flags,$$($(1)))
endif
$(BUILD)/obj/$(1).flags: ;
endef
$(eval $(call remember,COMPILE_C))
$(eval $(call remember,COMPILE_CUDA))

SHOW = $(if $(V),,@echo "  $(1) $(2)";)

$(BUILD)/obj/%.c.o: %.c $(BUILD)/obj/COMPILE_C.flags
	@mkdir -p $(@D)
	$(call SHOW,CC,$<) $(COMPILE_C) $(EXTRA_FLAGS) -MMD -MP -c $< -o $@

# The compiler's report of registers and spills is kept beside the object, for check-kernels.
$(BUILD)/obj/%.cu.o: %.cu $(BUILD)/obj/COMPILE_CUDA.flags
	@mkdir -p $(@D)
	$(call SHOW,NVCC,$<) $(COMPILE_CUDA) $(call gencodes,$<) $(EXTRA_FLAGS) -MMD -MP \
	    -c $< -o $@ 2>$(@:.o=.report); \
	    status=$$?; grep -v -e '^ptxas info' -e 'bytes stack frame' $(@:.o=.report) >&2; exit $$status
