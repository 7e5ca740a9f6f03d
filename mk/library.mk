# The static and shared libraries.

## make                 build the libraries and tools
COMMON_SOURCES := $(wildcard common/*.c)
HOST_SOURCES := $(wildcard host/*.c)
IO_SOURCES := $(wildcard host/io/*.c)
CPU_SOURCES := $(wildcard kernels/cpu/*.c)
REFERENCE_SOURCES := $(wildcard cpu_ref/*.c)
CUDA_SOURCES := $(if $(filter 1,$(CUDA)),$(wildcard kernels/cuda/*.cu))
LIBRARY_SOURCES := $(CUDA_SOURCES) $(COMMON_SOURCES) $(HOST_SOURCES) $(IO_SOURCES) \
    $(CPU_SOURCES) $(REFERENCE_SOURCES)

STATIC_LIBRARY := $(BUILD)/libcryokern.a
SHARED_LIBRARY := $(BUILD)/libcryokern.so
SONAME := libcryokern.so.$(VERSION_MAJOR)

all: $(STATIC_LIBRARY) $(SHARED_LIBRARY)
ifneq ($(CUDA),1)
	@echo "Built without CUDA$(if $(NVCC),, as nvcc was not found): only the CPU back ends are in."
endif

# Appending keeps the members that share a name, as each back end's mask.c does.
$(STATIC_LIBRARY): $(call objects,$(LIBRARY_SOURCES))
	@rm -f $@
	$(call SHOW,AR,$@) $(AR) qcs $@ $^

$(SHARED_LIBRARY): $(call objects,$(LIBRARY_SOURCES)) mk/exports.map
	$(call SHOW,LINK,$@) $(LINK) -shared -Wl,-soname,$(SONAME) \
	    -Wl,--version-script,mk/exports.map -o $@ $(filter %.o,$^) $(IO_LIBS) $(COMPUTE_LIBS)
	@ln -sf $(@F) $(BUILD)/$(SONAME)
