# `make fuzz` runs every tests/fuzz/*_fuzz.c under the sanitizers, for FUZZ_SECONDS each.
# `make fuzz-hlo` runs one. What they find is kept under $(BUILD)/fuzz/.

FUZZ_SECONDS ?= 600
FUZZ_FLAGS ?= -max_len=8192 -timeout=60
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_TARGETS := $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_RUNS := $(addprefix fuzz-,$(FUZZ_TARGETS))

.PHONY: fuzz fuzzers $(FUZZ_RUNS)

fuzz: $(FUZZ_RUNS)

$(FUZZ_RUNS): fuzz-%: fuzzers
	$(PYTHON) tests/fuzz/seeds.py $* $(FUZZ_BUILD)/corpus/$*
	$(FUZZ_BUILD)/fuzzers/$* -max_total_time=$(FUZZ_SECONDS) $(FUZZ_FLAGS) \
	    -artifact_prefix=$(FUZZ_BUILD)/$*- $(FUZZ_BUILD)/corpus/$*

fuzzers: | $(filter deps,$(MAKECMDGOALS))
	$(MAKE) BUILD=$(FUZZ_BUILD) CC=clang CFLAGS='-O1 -g1 $(SANITIZERS) -fsanitize=fuzzer-no-link' \
	    $(addprefix $(FUZZ_BUILD)/fuzzers/,$(FUZZ_TARGETS))

$(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/%_fuzz.o $(BUILD)/obj/tests/fuzz/support.o \
    $(BUILD)/obj/cli/arguments.o $(BUILD)/libpodsim.a
	@mkdir -p $(@D)
	$(call step,LINK,$@) $(LINK) -fsanitize=fuzzer -o $@ $^ $(PACKAGE_LIBS) $(LDLIBS)

-include $(wildcard $(BUILD)/obj/tests/fuzz/*.d)
