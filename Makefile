# Sources, tests and data files are found by wildcard: adding one needs no change here.
#
#   make deps       install the Debian packages of mk/packages.txt
#   make            build build/podsim, libpodsim and the Python module
#   make run        build, then simulate an all-reduce on a pod, on two MPI ranks
#   make test       unit and end-to-end tests; `make sanitize` runs them under ASan and UBSan
#   make lint       formatters and linters; `make format` mends the layout
#   make bench      speed and memory
#   make fit        fit the presets' constants to measurements/
#
# V=1 shows each command in full.
# CC, CFLAGS, CPPFLAGS, LDFLAGS, PKG_CONFIG_PATH and MPI_PACKAGE choose a site's own tools.

BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
# Debian's own interpreter is the one that sees Debian's python3-* packages.
PYTHON ?= $(or $(wildcard /usr/bin/python3),python3)
export PKG_CONFIG_PATH

is_silent := $(findstring s,$(firstword -$(MAKEFLAGS)))

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SUFFIXES:
.SECONDARY:
MAKEFLAGS += --no-builtin-rules --no-print-directory

# `$(call step,CC,file) command` prints "  CC      file" in place of the command, unless V is set.
step = $(if $(V),,@$(if $(is_silent),,printf '  %-7s %s\n' $(1) $(2);))

files_under = $(sort $(shell find $(wildcard $(1)) -type f -not -name '.*' -not -name '*~' $(2)))

LIBRARY_LAYERS := include base sim hardware topology collectives workloads traces run analysis \
    web api
# The fitter is a program of its own: see mk/fit.mk.
LIBRARY_SOURCES := $(call files_under,$(LIBRARY_LAYERS),-name '*.c' -not -path 'analysis/fit/*')
CLI_SOURCES := $(call files_under,cli,-name '*.c')
UNIT_SOURCES := $(wildcard tests/unit/*_test.c)
SUPPORT_SOURCES := $(wildcard tests/unit/support/*.c)
DATA_FILES := $(call files_under,$(LIBRARY_LAYERS) measurements,-not -path 'analysis/fit/*' \
    -not -name '*.[ch]' -not -name '*.md' -not -name '*.proto' -not -name '*.d.ts')

# What the files of mk/ may add to:
#   GENERATED_SOURCES, GENERATED_HEADERS   under $(BUILD)/generated/, which is on the include path
#   EXTRA_DATA                             NAME=PATH of a file to embed from outside the tree
GENERATED_SOURCES := $(BUILD)/generated/embedded_files.c
GENERATED_HEADERS :=
EXTRA_DATA :=

# pkg-config is asked once, on first use, since `make deps` may only just have installed it.
once = $(eval $(1) := $(2))$($(1))
PACKAGES := sqlite3 libevent jansson yaml-0.1 zlib libprotobuf-c yajl libmagic expat
MPI_PACKAGE ?= $(call once,MPI_PACKAGE,$(shell for name in ompi-c mpich mpi-c; do \
    $(PKG_CONFIG) --exists $$name && echo $$name && break; done))
ask_about = $(if $(1),$(shell $(PKG_CONFIG) $(2) $(1))$(if $(filter-out 0,$(.SHELLSTATUS)), \
    $(error a library is missing: run `make deps`, or see docs/install.md)))
headers_of = $(patsubst -I%,-isystem %,$(call ask_about,$(1),--cflags))
libraries_of = $(call ask_about,$(1),--libs)
PACKAGE_CFLAGS = $(call once,PACKAGE_CFLAGS,$(call headers_of,$(PACKAGES)))
# iconv is the C library's, unless GNU libiconv's header hides it, as under conda and Spack.
ICONV_LIBS = $(shell $(CC) $(PACKAGE_CFLAGS) $(CPPFLAGS) $(CFLAGS) -E -dM -include iconv.h - \
    </dev/null | grep -q _LIBICONV_VERSION && echo -liconv)
PACKAGE_LIBS = $(call once,PACKAGE_LIBS, \
    $(call libraries_of,$(PACKAGES) $(MPI_PACKAGE)) $(ICONV_LIBS) -lcsv -lm)
MPI_CFLAGS = $(call headers_of,$(MPI_PACKAGE))

COMPILE = $(CC) $(LANGUAGE) $(SHAREABLE) $(PACKAGE_CFLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) \
    $(FILE_CFLAGS)
LINK = $(CC) -pthread $(CFLAGS) $(LDFLAGS)

include $(sort $(wildcard mk/*.mk))

objects_of = $(patsubst %.c,$(BUILD)/obj/%.o,$(patsubst $(BUILD)/%,%,$(1)))
LIBRARY_OBJECTS := $(call objects_of,$(LIBRARY_SOURCES) $(GENERATED_SOURCES))
CLI_OBJECTS := $(call objects_of,$(CLI_SOURCES))
SUPPORT_OBJECTS := $(call objects_of,$(SUPPORT_SOURCES))
OBJECTS := $(LIBRARY_OBJECTS) $(CLI_OBJECTS) $(SUPPORT_OBJECTS) $(call objects_of,$(UNIT_SOURCES))
UNIT_PROGRAMS := $(UNIT_SOURCES:tests/unit/%.c=$(BUILD)/tests/%)

# In `make -j deps run`, nothing is compiled until the packages are there.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

.PHONY: all run clean deps generated-headers FORCE

all: $(BUILD)/podsim

run: $(BUILD)/podsim
	OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 \
	    mpirun -n 2 $< collective all-reduce --system tpu-v5p:16x16x24 --size 1GiB

deps:
	@mk/deps.sh build test $(filter lint bench fuzz deb,$(MAKECMDGOALS))

generated-headers: $(AFTER_DEPS) $(GENERATED_HEADERS)

clean:
	rm -rf $(BUILD)

# From the objects: out of the archive, a name defined twice would silently resolve to either.
$(BUILD)/podsim: $(CLI_OBJECTS) $(LIBRARY_OBJECTS) $(BUILD)/file-list
	$(call step,LINK,$@) $(LINK) -o $@ $(filter %.o,$^) $(PACKAGE_LIBS) $(LDLIBS)

$(BUILD)/$(SONAME): $(LIBRARY_OBJECTS) $(BUILD)/file-list
	$(call step,LINK,$@) $(LINK) -shared -Wl,-soname,$(SONAME) -Wl,--exclude-libs,ALL -o $@ \
	    $(LIBRARY_OBJECTS) $(PACKAGE_LIBS) $(LDLIBS)

$(BUILD)/libpodsim.a: $(LIBRARY_OBJECTS) $(BUILD)/file-list
	@rm -f $@
	$(call step,AR,$@) $(AR) qcs $@ $(LIBRARY_OBJECTS)

$(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(SUPPORT_OBJECTS) $(BUILD)/libpodsim.a
	@mkdir -p $(@D)
	$(call step,LINK,$@) $(LINK) -o $@ $^ $(call libraries_of,cmocka) $(PACKAGE_LIBS) $(LDLIBS)

$(BUILD)/obj/%.o: %.c mk/flags.mk | $(AFTER_DEPS) $(GENERATED_HEADERS)
	@mkdir -p $(@D)
	$(call step,CC,$<) $(COMPILE) -MMD -MP -c -o $@ $<

# Link-time optimisation would lose the labels of the embedded files.
$(BUILD)/obj/generated/%.o: $(BUILD)/generated/%.c mk/flags.mk \
    | $(AFTER_DEPS) $(GENERATED_HEADERS)
	@mkdir -p $(@D)
	$(call step,CC,$<) $(COMPILE) -w -fno-lto -MMD -MP -c -o $@ $<

$(BUILD)/obj/sim/ranks.o: FILE_CFLAGS = $(MPI_CFLAGS)
$(BUILD)/obj/tests/%.o: FILE_CFLAGS = $(call headers_of,cmocka)

$(BUILD)/generated/embedded_files.c: mk/embed.sh $(DATA_FILES) $(BUILD)/file-list | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@mk/embed.sh $(DATA_FILES) $(EXTRA_DATA) >$@

# Rewritten only when it differs, so that removing a file rebuilds what held it.
$(BUILD)/file-list: FORCE
	@mkdir -p $(@D)
	@echo '$(LIBRARY_SOURCES) $(CLI_SOURCES) $(DATA_FILES) $(EXTRA_DATA)' >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

-include $(wildcard $(OBJECTS:.o=.d))
