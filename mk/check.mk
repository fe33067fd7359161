# Tests, benchmarks and linters. `make test-e2e PYTEST_FLAGS='-k sweep'` picks tests by name.

PYTEST_FLAGS ?= --numprocesses=auto --maxprocesses=8
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
C_FILES := $(call files_under,$(LIBRARY_LAYERS) cli tests,-name '*.[ch]')
UNIT_RUNS := $(UNIT_SOURCES:tests/unit/%_test.c=unit-%)

.PHONY: test test-unit test-e2e $(UNIT_RUNS) sanitize bench
.PHONY: lint lint-format lint-tidy lint-scripts format

test: test-unit test-e2e

test-unit: $(UNIT_RUNS)

# `make unit-units` builds and runs tests/unit/units_test.c.
$(UNIT_RUNS): unit-%: $(BUILD)/tests/%_test
	$<

test-e2e: $(BUILD)/podsim all $(BUILD)/tests/random_programs_test
	PODSIM=$(abspath $<) $(PYTHON) -m pytest $(PYTEST_FLAGS)

# Instrumented code makes gcc see conversions that are not there, so warnings stay warnings.
sanitize:
	$(MAKE) BUILD=$(BUILD)/sanitize CFLAGS='-O1 -g1 $(SANITIZERS)' WERROR= test

$(BUILD)/bench/simgrid_all_reduce: tests/bench/simgrid_all_reduce.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(call step,CC,$<) $(COMPILE) -o $@ $< $(LDFLAGS) -lsimgrid

$(BUILD)/bench/partition: $(BUILD)/obj/tests/bench/partition.o $(BUILD)/libpodsim.a
	@mkdir -p $(@D)
	$(call step,LINK,$@) $(LINK) -o $@ $^ $(PACKAGE_LIBS) $(LDLIBS)

# `make bench BENCH_FLAGS=engine` runs tests/bench/bench_engine.py alone.
bench: $(BUILD)/podsim all $(BUILD)/bench/simgrid_all_reduce $(BUILD)/bench/partition
	PODSIM=$(abspath $<) $(PYTHON) tests/bench/run.py $(BENCH_FLAGS)

lint: lint-format lint-scripts lint-tidy

format:
	@clang-format -i $(C_FILES)

lint-format: | $(filter deps,$(MAKECMDGOALS))
	@clang-format --dry-run --Werror $(C_FILES)

lint-scripts: | $(filter deps,$(MAKECMDGOALS))
	$(PYTHON) -m pyflakes tests python mk/*.py examples
	$(PYTHON) -m mypy --cache-dir=$(BUILD)/mypy
	shellcheck $(shell grep -rlE --exclude-dir=node_modules \
	    '^#!.*(/| )(ba)?sh$$' $(wildcard .ci mk tests examples))

lint-tidy: $(addprefix tidy/,$(filter %.c,$(C_FILES)))

# `make tidy/base/units.c` checks one file, with clang's own warnings as well.
tidy/%.c: FORCE | generated-headers
	@clang-tidy --quiet $*.c -- $(LANGUAGE) $(PACKAGE_CFLAGS) $(MPI_CFLAGS) $(WARNINGS) \
	    -fno-caret-diagnostics
