/* placement_text.c - reading and writing a placement, as in "tp=x:2+y:2,fsdp=z". */
#include "workloads/placement/placer.h"

#include "base/integers.h"
#include "base/suggest.h"
#include "base/units.h"

#include <string.h>

static bool find_dimension(const struct machine *machine, const char *name, size_t *dimension,
                           struct error *err) {
    const char *names[MAX_DIMENSIONS];
    for (uint32_t d = 0; d < machine->dimension_count; d++)
        names[d] = machine->dimensions[d].name;
    if (machine->dimension_count == 0)
        return FAIL_INPUT(err, "one chip has no dimension '%s'", name);
    return find_name("dimension", name, names, machine->dimension_count, dimension, err);
}

/* `part` is "x" or "x:2". */
static bool read_part(struct placer *placer, struct arena *arena, struct mesh_axis *axis,
                      const char *part, struct error *err) {
    size_t name_length = strcspn(part, ":"), index = 0;
    const char *name = arena_trim(arena, part, name_length);
    if (!find_dimension(placer->machine, name, &index, err))
        return false;
    uint32_t dimension = (uint32_t)index, left = placer_room(placer, dimension);
    uint64_t factor = left;
    if (part[name_length] && !parse_whole(part + name_length + 1, UNIT_COUNT, &factor, err))
        return false;
    if (factor == 0 || left % factor != 0)
        return FAIL_INPUT(err, "'%s' does not divide the %u that are left of %s", part, left, name);
    if (placer->machine->chips %
            digit_end(placer_next_digit(placer, dimension, (uint32_t)factor)) !=
        0)
        return FAIL_INPUT(err, "%u chips fill '%s' unevenly; give %s without dimensions",
                          placer->machine->chips, part, axis->name);
    placer_take(placer, axis, dimension, (uint32_t)factor);
    return true;
}

static bool read_dimensions(struct placer *placer, struct arena *arena, struct mesh_axis *axis,
                            const char *text, struct error *err) {
    size_t count = 0;
    const char **parts = arena_split(arena, text, "+*", &count);
    if (count == 0)
        return FAIL_INPUT(err, "give dimensions after '%s=', or leave out the '='", axis->name);
    for (size_t i = 0; i < count; i++)
        if (!read_part(placer, arena, axis, parts[i], err))
            return false;
    if (digits_size(&axis->digits) != axis->size)
        return FAIL_INPUT(err, "%s is %u, but '%s' holds %u chips; take part of a dimension as x:2",
                          axis->name, axis->size, text, digits_size(&axis->digits));
    return true;
}

static bool read_entries(struct placer *placer, struct arena *arena, struct mesh_axis *axes,
                         uint32_t count, const char *override, struct error *err) {
    const char *names[MAX_MESH_AXES];
    for (uint32_t i = 0; i < count; i++)
        names[i] = axes[i].name;
    size_t entry_count = 0;
    const char **entries = arena_split(arena, override, ", ", &entry_count);
    for (size_t i = 0; i < entry_count; i++) {
        size_t name_length = strcspn(entries[i], "="), index = 0;
        const char *name = arena_trim(arena, entries[i], name_length);
        if (!find_name("axis", name, names, count, &index, err))
            return false;
        if (placer_is_ordered(placer, &axes[index]))
            return FAIL_INPUT(err, "%s is listed twice", name);
        placer->order[placer->count++] = &axes[index];
        if (entries[i][name_length] &&
            !read_dimensions(placer, arena, &axes[index], entries[i] + name_length + 1, err))
            return false;
    }
    return true;
}

bool placer_read_override(struct placer *placer, struct mesh_axis *axes, uint32_t count,
                          const char *override, struct error *err) {
    struct arena arena = {0};
    bool understood = read_entries(placer, &arena, axes, count, override, err);
    arena_free(&arena);
    return understood || FAIL_WITHIN(err, "--placement %s", override);
}

/* Add "=x+y:2" for the axis. False if it does not continue the dimensions evenly from `taken`. */
static bool describe_dimensions(struct placer *placer, const struct mesh_axis *axis,
                                struct text *text) {
    const struct machine *machine = placer->machine;
    struct mesh_axis spelled = {.size = axis->size};
    for (uint32_t d = 0; d < machine->dimension_count; d++) {
        struct digit whole = machine->dimensions[d].digit;
        uint32_t start = placer_next_digit(placer, d, 1).stride, end = start;
        for (uint32_t i = 0; i < axis->digits.count; i++) {
            struct digit digit = axis->digits.at[i];
            if (digit.stride <= end && end < digit_end(digit))
                end = min_u32(digit_end(digit), digit_end(whole));
        }
        if (end == start)
            continue;
        if (end % start != 0 || digit_end(whole) % end != 0 || machine->chips % end != 0)
            return false;
        text_printf(text, "%c%s", spelled.digits.count ? '+' : '=', machine->dimensions[d].name);
        if (end / start != whole.size)
            text_printf(text, ":%u", end / start);
        placer_take(placer, &spelled, d, end / start);
    }
    return digits_size(&spelled.digits) == axis->size;
}

/* The axis to describe next: one that can be spelled out, else the innermost. */
static uint32_t next_to_describe(const struct placer *placer, const struct mesh_axis *axes,
                                 uint32_t count, const bool *done) {
    uint32_t next = count;
    for (uint32_t i = 0; i < count; i++) {
        if (done[i] || axes[i].size == 1)
            continue;
        struct placer trial = *placer;
        struct text scratch = {0};
        bool even = describe_dimensions(&trial, &axes[i], &scratch);
        text_free(&scratch);
        if (even)
            return i;
        if (next == count || axes[i].digits.at[0].stride < axes[next].digits.at[0].stride)
            next = i;
    }
    return next;
}

void placement_describe(const struct machine *machine, const struct mesh_axis *axes, uint32_t count,
                        struct text *text) {
    struct placer placer = placer_begin(machine);
    bool done[MAX_MESH_AXES] = {false};
    const char *separator = "";
    for (uint32_t i; (i = next_to_describe(&placer, axes, count, done)) < count; done[i] = true) {
        text_printf(text, "%s%s", separator, axes[i].name);
        separator = ",";
        size_t bare_length = text->length;
        struct placer trial = placer;
        if (describe_dimensions(&trial, &axes[i], text))
            placer = trial;
        else
            text_truncate(text, bare_length);
    }
}
