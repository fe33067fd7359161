#include "workloads/training/stack.h"

#include "base/document/document.h"
#include "base/files/embedded.h"
#include "base/suggest.h"

#include <string.h>

#define PRESET_FOLDER "workloads/training/stacks/"

static const char *const best_stack_for[] = {
    [CHIP_IDEAL] = "ideal",
    [CHIP_SYSTOLIC] = "maxtext",
    [CHIP_GPU] = "nemo",
};

#define FIELD(member) offsetof(struct stack, member)

static const struct stack_key {
    const char *name;
    size_t offset;
    enum unit unit; /* of a figure, as are its least and its most */
    double least, most;
    bool is_switch;
    bool optional; /* false or 0 if it is left out */
} stack_keys[] = {
    {"sequence_parallel", FIELD(sequence_parallel), .is_switch = true},
    {"shards_optimizer", FIELD(shards_optimizer), .is_switch = true},
    {"overlaps_tensor", FIELD(overlaps_tensor), .is_switch = true},
    {"overlaps_gradients", FIELD(overlaps_gradients), .is_switch = true},
    {"overlaps_pipeline", FIELD(overlaps_pipeline), .is_switch = true},
    {"prunes_recomputation", FIELD(prunes_recomputation), .is_switch = true},
    {"relays_tokens", FIELD(relays_tokens), .is_switch = true, .optional = true},
    {"offload", FIELD(offload_bytes), UNIT_BYTES, 0, 0x1p50, .optional = true},
    {"matmul_speed", FIELD(matmul_speed), UNIT_FRACTION, 0.01, 1},
    {"attention_speed", FIELD(attention_speed), UNIT_FRACTION, 0.01, 2},
    {"expert_speed", FIELD(expert_speed), UNIT_FRACTION, 0.01, 1},
    {"vector_traffic", FIELD(vector_traffic), UNIT_NUMBER, 0, 100},
    {"routing_traffic", FIELD(routing_traffic), UNIT_NUMBER, 0, 100},
    {"launch", FIELD(launch_s), UNIT_SECONDS, 0, 1},
    {"interference", FIELD(interference), UNIT_FRACTION, 0, 1},
    {"noise", FIELD(noise), UNIT_FRACTION, 0, 1},
};

static bool read_key(const struct item *item, const struct stack_key *key, struct stack *stack,
                     struct error *err) {
    void *field = (char *)stack + key->offset;
    if (key->is_switch)
        return item_switch(item, field, err);
    double *value = field;
    if (!item_quantity(item, key->unit, value, err))
        return false;
    if (*value < key->least || *value > key->most)
        return FAIL_AT(item, err, "%s is not between %s and %s", item->text,
                       format_quantity(key->least, key->unit).text,
                       format_quantity(key->most, key->unit).text);
    return true;
}

static bool read_stack(const struct item *root, struct stack *stack, struct error *err) {
    const char *names[COUNT_OF(stack_keys)];
    for (size_t i = 0; i < COUNT_OF(stack_keys); i++)
        names[i] = stack_keys[i].name;
    if (!item_check_keys(root, names, COUNT_OF(names), err))
        return false;
    for (size_t i = 0; i < COUNT_OF(stack_keys); i++) {
        if (stack_keys[i].optional && !item_find(root, names[i]))
            continue;
        const struct item *item = item_require(root, names[i], err);
        if (!item || !read_key(item, &stack_keys[i], stack, err))
            return false;
    }
    return true;
}

const char **stack_preset_names(struct arena *arena, size_t *count) {
    return preset_names(arena, PRESET_FOLDER, count);
}

/* A preset's name is put in its own spelling. */
static const char *find_file(struct arena *arena, const char **name, struct error *err) {
    if (strpbrk(*name, "./"))
        return *name;
    size_t count = 0, index = 0;
    const char **names = stack_preset_names(arena, &count);
    if (!find_name("stack", *name, names, count, &index, err))
        return NULL;
    *name = names[index];
    return preset_path(arena, PRESET_FOLDER, "stack", *name, err);
}

bool stack_load(struct arena *arena, const char *name, const struct chip *chip, struct stack *stack,
                struct error *err) {
    *stack =
        (struct stack){.name = arena_format(arena, "%s", name ? name : best_stack_for[chip->kind])};
    const char *path = find_file(arena, &stack->name, err);
    const struct item *root = path ? document_load(arena, path, err) : NULL;
    return root && read_stack(root, stack, err);
}
