# `make fit` fits every command's constants to measurements/, and writes them and their held-out
# errors into the tree. `make fit FIT=train FIT_FLAGS=--reuse` fits one; docs/fitting.md has more.

# In this order, since each command's times rest on the constants of those before it.
FIT ?= matmul collective train infer
FIT_FLAGS ?=
FITTER_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard analysis/fit/*.c))

.PHONY: fit

fit:
	@mkdir -p $(BUILD)/slopes measurements/held-out measurements/expected-error
	@set -e; for command in $(FIT); do $(MAKE) $(BUILD)/podsim-fit; \
	    $(BUILD)/podsim-fit $$command --slopes $(BUILD)/slopes $(FIT_FLAGS); done
	@$(MAKE) all

$(BUILD)/podsim-fit: $(FITTER_OBJECTS) $(BUILD)/libpodsim.a
	$(call step,LINK,$@) $(LINK) -o $@ $^ $(call libraries_of,gsl) $(PACKAGE_LIBS) $(LDLIBS)

$(FITTER_OBJECTS): FILE_CFLAGS = $(call headers_of,gsl)

test-e2e: $(BUILD)/podsim-fit

-include $(wildcard $(FITTER_OBJECTS:.o=.d))
