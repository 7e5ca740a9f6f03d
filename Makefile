# `make` builds the libraries and tools into build/ and installs nothing. `make help` lists the
# other targets and the settings, which may also stand in a file named local.mk.

-include local.mk

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SUFFIXES:

include mk/config.mk
include mk/library.mk
include $(filter-out mk/config.mk mk/library.mk,$(sort $(wildcard mk/*.mk)))

.PHONY: all clean help

clean:
	rm -rf $(BUILD)

# Prints the lines of the makefiles that begin with two hashes.
help:
	@sed -n 's/^## //p' $(filter %.mk,$(MAKEFILE_LIST))

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
