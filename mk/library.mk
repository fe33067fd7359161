# libpodsim, and the Python module over it. `PYTHONPATH=build/python` finds the one just built.

# The number rises only if a program built against an older podsim.h would break.
SONAME := libpodsim.so.1
MODULE_FILES := $(wildcard python/podsim/*.py) python/podsim/py.typed
BUILT_MODULE := $(addprefix $(BUILD)/,$(MODULE_FILES) python/podsim/libpodsim.so)

all: $(BUILD)/libpodsim.so $(BUILT_MODULE)

$(BUILD)/libpodsim.so: $(BUILD)/$(SONAME)
	@ln -sf $(SONAME) $@

$(BUILD)/python/podsim/libpodsim.so: $(BUILD)/$(SONAME)
	@mkdir -p $(@D)
	@ln -sf ../../$(SONAME) $@

$(BUILD)/python/%: python/%
	@install -D -m 644 $< $@
