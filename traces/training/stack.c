#include "traces/training/stack.h"

#include "base/document.h"
#include "base/preset.h"
#include "base/suggest.h"

#include <string.h>

#define PRESET_FOLDER "traces/training/stacks/"

static const char *const best_stack_for[] = {
    [CHIP_IDEAL] = "ideal",
    [CHIP_SYSTOLIC] = "maxtext",
    [CHIP_GPU] = "nemo",
};

static const struct stack_key {
    const char *name;
    size_t offset;
    bool is_switch;
    enum unit unit;
    double least, most;
} stack_keys[] = {
#define SWITCH(field)                                                                              \
    { #field, offsetof(struct stack, field), true, UNIT_NUMBER, 0, 1 }
#define FIGURE(name, field, unit, least, most)                                                     \
    { name, offsetof(struct stack, field), false, unit, least, most }
    SWITCH(sequence_parallel),
    SWITCH(shards_optimizer),
    SWITCH(overlaps_tensor),
    SWITCH(overlaps_gradients),
    SWITCH(overlaps_pipeline),
    SWITCH(prunes_recomputation),
    FIGURE("matmul_speed", matmul_speed, UNIT_FRACTION, 0.01, 1),
    FIGURE("attention_speed", attention_speed, UNIT_FRACTION, 0.01, 2),
    FIGURE("expert_speed", expert_speed, UNIT_FRACTION, 0.01, 1),
    FIGURE("vector_traffic", vector_traffic, UNIT_NUMBER, 0, 100),
    FIGURE("routing_traffic", routing_traffic, UNIT_NUMBER, 0, 100),
    FIGURE("launch", launch_s, UNIT_SECONDS, 0, 1),
    FIGURE("interference", interference, UNIT_FRACTION, 0, 1),
    FIGURE("noise", noise, UNIT_FRACTION, 0, 1),
#undef SWITCH
#undef FIGURE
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
        const struct item *item = item_require(root, names[i], err);
        if (!item || !read_key(item, &stack_keys[i], stack, err))
            return false;
    }
    return true;
}

/* A preset's name is put in its own spelling. */
static const char *find_file(struct arena *arena, const char **name, struct error *err) {
    if (strpbrk(*name, "./"))
        return *name;
    size_t count = 0, index = 0;
    const char **names = preset_names(arena, PRESET_FOLDER, &count);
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
