# The targets that take a fresh Debian or Ubuntu machine all the way. No others install anything.

## make demo            install what is missing, build, and process and time a sample stack
BUILD_PACKAGES := gcc libc6-dev libfftw3-dev libtiff-dev zlib1g-dev librandom123-dev \
    libjansson-dev libpng-dev $(if $(filter 1,$(CUDA)),g++) \
    $(if $(findstring clang,$(CC)),clang libomp-dev)
TEST_PACKAGES := $(BUILD_PACKAGES) libcriterion-dev
CI_PACKAGES := $(TEST_PACKAGES) g++ git cmake pkg-config clang clang-format clang-tidy \
    libclang-rt-dev libomp-dev shellcheck libopenmpi-dev openmpi-bin relion libxml2-utils \
    python3-venv python3-numpy python3-scipy python3-matplotlib python3-mrcfile python3-tifffile \
    python3-pytest

.PHONY: demo test setup setup-ci

setup:
	@scripts/install-packages.sh \
	    $(if $(filter-out demo,$(MAKECMDGOALS)),$(TEST_PACKAGES),$(BUILD_PACKAGES))

setup-ci:
	@scripts/install-packages.sh $(CI_PACKAGES)

ifneq ($(filter demo test,$(MAKECMDGOALS)),)
ifeq ($(MAKE_RESTARTS)$(findstring n,$(firstword -$(MAKEFLAGS))),)
# Remaking an included file has make start again, so that the packages are in before config.mk asks
# nvcc, which needs gcc, for its folders. A dry run would remake it too, so it is left out there.
$(file >$(BUILD)/obj/restart.mk)
include $(BUILD)/obj/restart.mk
$(BUILD)/obj/restart.mk: setup
	@touch $@
else ifeq ($(MAKELEVEL)$(filter-out demo test,$(MAKECMDGOALS)),0)
# Use every core, unless other targets need their order. A -j on the command line still wins.
MAKEFLAGS += -j$(shell nproc)
endif
endif

test: all check

DEMO := $(BUILD)/demo

demo: all
	@mkdir -p $(DEMO)
	$(BUILD)/cryokern process data/particles.mrcs $(DEMO)/particles.mrcs --lowpass 12A --normalize \
	    --mask-diameter 200A --verify --preview $(DEMO)/preview.png
	@echo
	$(BUILD)/cryokern-bench data/particles.mrcs --ops mask,normalize,lowpass,chain
	@echo
	@echo "$(DEMO)/preview.png shows the particles before and after."
