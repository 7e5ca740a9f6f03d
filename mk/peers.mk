# The tool beside the programs that its users already run.

## make test-relion     compare with RELION, mrcfile and tifffile; PYTEST_FLAGS go to pytest
.PHONY: test-relion

# Debian's pytest, mrcfile and tifffile serve Debian's interpreter.
test-relion: PYTHON = /usr/bin/python3
test-relion: $(BUILD)/cryokern
	$(PYTHON) -B -m pytest -c tests/peers/pytest.ini tests/peers $(PYTEST_FLAGS)
