# The decoder of Chakra traces is generated from their schema.

CHAKRA_DECODER := $(BUILD)/generated/traces/chakra/chakra.pb-c
GENERATED_SOURCES += $(CHAKRA_DECODER).c
GENERATED_HEADERS += $(CHAKRA_DECODER).h

# A pattern rule makes both files in one run.
$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: %.proto | $(filter deps,$(MAKECMDGOALS))
	@mkdir -p $(@D)
	$(call step,PROTO,$<) protoc-c --c_out=$(BUILD)/generated $<
