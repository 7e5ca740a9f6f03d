# Installation, the source archive and the Python package, each with its check.

## make install         install under PREFIX (/usr/local); honours DESTDIR, BINDIR, LIBDIR,
##                      INCLUDEDIR and MANDIR
## make uninstall       remove that again, given the same settings
## make dist            write a source archive of the latest commit
## make python          put the Python package with its library in BUILD/python
## make check-python    run its tests with PYTHON (python3), which needs NumPy and pytest
## make check-install   install this build, the archive and a clone, and use each
## make check-pip       install the Python package from git, the tree, a wheel, the sdist and the
##                      archive, and use each
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man
PKG_CONFIG ?= pkg-config
PYTHON ?= python3

.PHONY: install uninstall dist python python-library check-python check-install check-pip

# A static library's users may link with another compiler, nvcc included, whose -fopenmp means
# another runtime or nothing. So name the runtime that this compiler links.
OPENMP_RUNTIME = $(firstword $(shell $(LINK) -fopenmp -shared -Wl,--trace -xc /dev/null \
    -o /dev/null | grep 'omp5\?\.so$$'))
OPENMP_LIBS = $(foreach runtime,$(OPENMP_RUNTIME),-L$(realpath $(dir $(runtime))) \
    $(patsubst lib%.so,-l%,$(notdir $(runtime))))
# Lerc, one of libtiff's codecs, is C++, which Debian's pkg-config files do not say.
STATIC_IO_LIBS = $(patsubst -pthread,-lpthread,$(patsubst -lLerc,-lLerc -lstdc++, \
    $(or $(shell $(PKG_CONFIG) --static --libs libtiff-4 zlib),$(IO_LIBS))))

INSTALL_SETTINGS := BUILD VERSION DESTDIR PREFIX BINDIR LIBDIR INCLUDEDIR MANDIR
quoted_settings = $(foreach name,$(1),$(name)='$(subst ','\'',$(strip $($(name))))')

install: all
	@$(call quoted_settings,$(INSTALL_SETTINGS) MPI CUDA CUDA_LIBS FFTW_LIBS OPENMP_LIBS IO_LIBS \
	    STATIC_IO_LIBS) packaging/install.sh install

uninstall:
	@$(call quoted_settings,$(INSTALL_SETTINGS)) packaging/install.sh uninstall

DIST := cryokern-$(VERSION)

dist:
	@test -e .git || { echo "make dist needs a git checkout, and this is not one" >&2; exit 1; }
	@git diff --quiet HEAD || echo "Changes that are not committed are left out." >&2
	@mkdir -p $(BUILD)
	git archive --prefix=$(DIST)/ -o $(BUILD)/$(DIST).tar.gz HEAD

# packaging/wheel_hooks.py asks for this.
python-library: $(SHARED_LIBRARY)
	install -m 755 $< python/cryokern/

python: $(SHARED_LIBRARY)
	@rm -rf $(BUILD)/python
	@mkdir -p $(BUILD)/python/cryokern
	cp python/cryokern/*.py python/cryokern/py.typed $< $(BUILD)/python/cryokern/

check-python: python
	PYTHONPATH=$(abspath $(BUILD)/python) $(PYTHON) -m pytest

# Of these two, the one that runs first compiles the latest commit with gcc for both.
SHARED_OBJECTS = $(abspath $(BUILD)/install-checks)

check-install: all
	+@$(call quoted_settings,MAKE CUDA NVCC) tests/install/this_build.sh
	@$(call quoted_settings,SHARED_OBJECTS) tests/install/from_source.sh

check-pip:
	@$(call quoted_settings,PYTHON SHARED_OBJECTS) tests/install/pip.sh
