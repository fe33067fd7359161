#include "traces/hlo/module.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define MAX_NUMBER (UINT64_C(1) << 53)

void module_free(struct hlo_module *module) {
    free(module->computations.at);
    numbering_free(&module->names);
    numbering_free(&module->words);
    arena_free(&module->arena);
}

const char *attribute_of(const struct instruction *instruction, const char *key) {
    for (uint32_t i = 0; i < instruction->attribute_count; i++)
        if (same_text(instruction->attributes[i].key, key))
            return instruction->attributes[i].value;
    return NULL;
}

const char *target_of(const struct instruction *instruction) {
    const char *target = attribute_of(instruction, "custom_call_target");
    return target && has_opcode(instruction, "custom-call") ? target : "";
}

bool has_opcode(const struct instruction *instruction, const char *opcode) {
    return same_text(instruction->opcode, opcode);
}

bool has_opcode_among(const struct instruction *instruction, const char *opcodes) {
    return has_word(opcodes, instruction->opcode);
}

double shape_elements(const struct hlo_shape *shape) {
    double elements = 1;
    for (uint32_t i = 0; i < shape->rank; i++)
        elements *= (double)shape->dims[i];
    return elements;
}

bool module_find(const struct hlo_module *module, const char *name, uint32_t *computation,
                 struct error *err) {
    name += *name == '%';
    size_t length = strcspn(name, ",} \n");
    *computation = numbering_find(&module->names, name, length);
    return *computation != NO_NUMBER ||
           FAIL_INPUT(err, "there is no computation named '%.*s'", (int)length, name);
}

bool module_callee(const struct hlo_module *module, const struct instruction *instruction,
                   const char *key, uint32_t *computation, struct error *err) {
    const char *name = attribute_of(instruction, key);
    if (!name)
        return FAIL_INPUT(err, "%s lacks its attribute '%s'", instruction->opcode, key);
    return module_find(module, name + (*name == '{'), computation, err);
}

bool take_number(const char **text, uint64_t *number) {
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    *number = strtoull(*text, &end, 10);
    if (*number > MAX_NUMBER)
        return false;
    *text = end;
    return true;
}

bool take_listed_number(const char **text, uint64_t *number) {
    *text += strcspn(*text, "0123456789}])");
    return take_number(text, number);
}

const char *value_of(const char *text, const char *key) {
    for (const char *at = text; at && (at = strstr(at, key)); at++) {
        const char *after = at + strlen(key);
        after += strspn(after, "\\\" ");
        if (at > text && strchr("\"{, ", at[-1]) && (*after == ':' || *after == '='))
            return after + strspn(after, "\\\":= ");
    }
    return NULL;
}

const char *config_value(const struct instruction *instruction, const char *key) {
    return value_of(attribute_of(instruction, "backend_config"), key);
}

uint64_t number_at(const char *text, uint64_t fallback) {
    uint64_t number;
    return text && take_number(&text, &number) ? number : fallback;
}
