# A checksum of the sources and presets, by which a sweep knows the points that it need not run
# again. It is the same in every program that links them, whichever compiler built it.

GENERATED_SOURCES += $(BUILD)/generated/build_id.c

$(BUILD)/generated/build_id.c: $(call files_under,$(LIBRARY_LAYERS),-name '*.[ch]') $(DATA_FILES) \
    $(BUILD)/file-list
	@mkdir -p $(@D)
	@printf 'const char podsim_build_id[] = "sources %s";\n' \
	    "$$(cat $(filter-out $(BUILD)/%,$^) | sha256sum | cut -c 1-32)" >$@
