# Layout and static checks of all the code, tests included.

## make lint            run clang-format, clang-tidy, ruff, mypy and shellcheck
## make format          lay out the C, CUDA and Python code as lint wants it
## TIDY_NODES=N         the states that clang-tidy's analyser explores in a function (225000)
TIDY_NODES ?= 225000
CLANG_FORMAT ?= clang-format
CLANG_TIDY ?= clang-tidy
CODE_FOLDERS := .ci bench cli common cpu_ref examples host include kernels packaging python \
    scripts tests
CODE_FILES := $(sort $(shell find $(wildcard $(CODE_FOLDERS)) -type f))
FORMATTED := $(filter %.c %.h %.cpp %.cu %.cuh,$(CODE_FILES))
PYTHON_FILES := $(filter %.py,$(CODE_FILES))
SHELL_FILES := .ci/run $(filter %.sh,$(CODE_FILES))

# A target for each file, so that -j shares them out. Headers are checked where they are included.
TIDIED := $(filter %.c %.cpp %.cu,$(CODE_FILES))
ifneq ($(CUDA),1)
TIDIED := $(filter-out %.cu bench/cuda/% $(shell grep -l 'include <cuda' $(TIDIED)),$(TIDIED))
endif
TIDY_TARGETS := $(TIDIED:%=tidy/%)
# One of the CPU's sources stands for all in the other instruction sets, for the sake of their headers.
TIDY_SETS := $(filter-out baseline,$(VECTOR_SETS))
tidy/%.c: TIDY_FLAGS = -std=c11 -fopenmp -Wpedantic $(MPI_CPPFLAGS)
tidy/%.cpp: TIDY_FLAGS = -std=c++17
tidy/%.cu: TIDY_FLAGS = -std=c++17 -x cuda --cuda-host-only -nocudalib \
    --cuda-path=$(dir $(realpath $(shell command -v $(NVCC)))).. \
    $(patsubst %,-isystem %/cccl,$(call toolkit_folders,-I)) \
    -Xclang -fcuda-allow-variadic-functions \
    -Wno-unknown-cuda-version -Iscripts/tidy-cuda $(CUDA_DEFINES)
# In CUDA every thread index is unsigned, and each kernel declares its own dynamic shared memory and
# takes its arguments by value.
tidy/%.cu: TIDY_CHECKS = '--checks=-bugprone-narrowing-conversions, \
    -readability-redundant-declaration, -performance-unnecessary-value-param'

# ruff and mypy come from PyPI, into a folder of their own.
LINT_TOOLS := $(BUILD)/lint

.PHONY: lint lint-format lint-tidy lint-python lint-shell format $(TIDY_TARGETS) \
    $(TIDY_SETS:%=tidy-%)
lint: lint-format lint-python lint-shell lint-tidy
lint-tidy: $(TIDY_TARGETS) $(TIDY_SETS:%=tidy-%)

lint-format:
	$(call SHOW,FORMAT,$(words $(FORMATTED)) files) $(CLANG_FORMAT) --dry-run -Werror $(FORMATTED)

$(TIDY_TARGETS): tidy/%:
	$(call SHOW,TIDY,$*) $(CLANG_TIDY) --quiet $(TIDY_CHECKS) $* -- -fno-caret-diagnostics \
	    -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES) $(CRK_CPPFLAGS) $(WARNINGS) \
	    $(TIDY_FLAGS)

$(TIDY_SETS:%=tidy-%): tidy-%:
	$(call SHOW,TIDY,kernels/cpu/vector/$*.h) $(CLANG_TIDY) --quiet kernels/cpu/invert.c -- \
	    -fno-caret-diagnostics $(CRK_CPPFLAGS) $(WARNINGS) -std=c11 -fopenmp $(VECTOR_FLAGS_$*)

$(LINT_TOOLS)/installed: scripts/lint-requirements.txt
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

lint-python: $(LINT_TOOLS)/installed
	$(call SHOW,RUFF,$(words $(PYTHON_FILES)) files) $(LINT_TOOLS)/bin/ruff check $(PYTHON_FILES)
	@$(LINT_TOOLS)/bin/ruff format --check $(PYTHON_FILES)
	$(call SHOW,MYPY,the Python source) $(LINT_TOOLS)/bin/mypy --cache-dir $(LINT_TOOLS)/cache \
	    $(filter-out tests/% python/tests/%,$(PYTHON_FILES))

lint-shell:
	$(call SHOW,SHELLCHECK,$(words $(SHELL_FILES)) files) shellcheck -x $(SHELL_FILES)

format: $(LINT_TOOLS)/installed
	$(CLANG_FORMAT) -i $(FORMATTED)
	$(LINT_TOOLS)/bin/ruff format $(PYTHON_FILES)
