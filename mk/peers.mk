# The tool beside the programs that its users already run.

## make test-relion     compare with RELION, mrcfile and tifffile; PYTEST_FLAGS go to pytest
.PHONY: test-relion

# Debian's pytest, mrcfile and tifffile serve Debian's interpreter.
test-relion: PYTHON = /usr/bin/python3
test-relion: $(BUILD)/cryokern
	$(PYTHON) -B -m pytest -c tests/peers/pytest.ini tests/peers $(PYTEST_FLAGS)

## make check-frameworks  the Python package with PyTorch and JAX, .cs files with cryosparc-tools,
##                      and the manual's recipes and links; installs those packages from PyPI into
##                      BUILD/frameworks, which takes 6 GB
.PHONY: check-frameworks
FRAMEWORKS := $(BUILD)/frameworks

# uv unpacks these in a third of pip's time.
$(FRAMEWORKS)/installed: scripts/framework-requirements.txt
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check uv==0.14.0
	$(@D)/bin/uv pip install --quiet --no-cache --python $(@D)/bin/python -r $<
	@touch $@

# The tests skip a package that does not load, so the first line sees that all do.
check-frameworks: export PYTHONPATH := $(abspath $(BUILD)/python)
check-frameworks: $(FRAMEWORKS)/installed python $(BUILD)/cryokern $(BUILD)/cryokern-bench
	$(FRAMEWORKS)/bin/python -c 'import cryosparc.dataset, jax, torch, yaml'
	$(FRAMEWORKS)/bin/python -m pytest $(PYTEST_FLAGS)
	$(FRAMEWORKS)/bin/python -m pytest -c tests/peers/pytest.ini tests/peers/test_cryosparc.py
	$(FRAMEWORKS)/bin/python -m pytest -q -o filterwarnings= tests/bench -k 'pytorch or loaders'
	$(FRAMEWORKS)/bin/python -m pytest -q tests/manual
