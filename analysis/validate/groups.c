#include "analysis/validate/groups.h"

#include "base/numbering.h"
#include "base/statistics.h"
#include "run/session/session.h"

#include <math.h>
#include <stdlib.h>

/* Below this size, measurements of one kind of machine differ among themselves up to twofold. */
#define LARGE_COLLECTIVE_BYTES (16 * 0x1p20)

const char *error_group_of(const struct scenario *scenario) {
    const char *command = scenario_command(scenario)->name;
    if (!same_text(command, "collective"))
        return command;
    return scenario_number(scenario, "size") >= LARGE_COLLECTIVE_BYTES
               ? "collective, 16 MiB and more"
               : "collective, below 16 MiB";
}

struct selection {
    const char *name;
    struct comparison *comparisons;
    size_t count;
};

typedef const char *trait(const struct comparison *comparison);

static const char *by_group(const struct comparison *comparison) {
    return comparison->group;
}

static const char *by_family(const struct comparison *comparison) {
    return comparison->family;
}

static const char *by_key(const struct comparison *comparison) {
    return comparison->key;
}

static const char *by_source(const struct comparison *comparison) {
    return comparison->row->source;
}

/* One selection for each value of the trait, in the order first met; ended by a NULL name. */
static struct selection *split(struct arena *arena, const struct comparison *all, size_t count,
                               trait *trait_of) {
    struct selection *parts = arena_allocate(arena, count + 1, sizeof *parts);
    size_t *part_of = arena_allocate(arena, count, sizeof *part_of);
    struct numbering names = {0};
    for (size_t i = 0; i < count; i++) {
        const char *name = trait_of(&all[i]);
        part_of[i] = numbering_add_text(&names, name);
        parts[part_of[i]].name = name;
        parts[part_of[i]].count++;
    }
    numbering_free(&names);
    for (struct selection *part = parts; part->name; part++) {
        part->comparisons = arena_allocate(arena, part->count, sizeof *all);
        part->count = 0;
    }
    for (size_t i = 0; i < count; i++)
        parts[part_of[i]].comparisons[parts[part_of[i]].count++] = all[i];
    return parts;
}

static json_t *figures_of(const struct selection *selection) {
    size_t count = selection->count, rows = 0;
    double *errors = allocate(count, sizeof *errors), *deviations = allocate(count, sizeof *errors);
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        const struct comparison *comparison = &selection->comparisons[i];
        rows += i == 0 || comparison->row != comparison[-1].row;
        deviations[i] = comparison->deviation;
        errors[i] = fabs(comparison->deviation);
        sum += errors[i];
    }
    sort_numbers(errors, count);
    sort_numbers(deviations, count);
    json_t *figures = json_pack("{sI so so so so so}", "rows", (json_int_t)rows, "median_error",
                                number_to_json(quantile(errors, count, 0.5)), "p90_error",
                                number_to_json(quantile(errors, count, 0.9)), "mean_error",
                                number_to_json(sum / (double)count), "max_error",
                                number_to_json(errors[count - 1]), "bias",
                                number_to_json(quantile(deviations, count, 0.5)));
    free(errors);
    free(deviations);
    return figures;
}

static json_t *list_parts(struct arena *arena, const struct selection *group, trait *trait_of) {
    json_t *list = json_array();
    for (const struct selection *part = split(arena, group->comparisons, group->count, trait_of);
         part->name; part++) {
        json_t *entry = json_pack("{so}", "name", text_to_json(part->name));
        json_object_update_new(entry, figures_of(part));
        json_array_append_new(list, entry);
    }
    return list;
}

void show_groups(const struct session *session, const struct comparison *comparisons,
                 size_t count) {
    struct arena arena = {0};
    for (const struct selection *group = split(&arena, comparisons, count, by_group); group->name;
         group++) {
        struct result *result = result_new(NULL);
        result_set_text(result, "group", group->name);
        json_object_update_new(result->values, figures_of(group));
        for (const struct selection *family =
                 split(&arena, group->comparisons, group->count, by_family);
             family->name; family++)
            result_set_json(result, family->name, figures_of(family));
        result_set_json(result, "keys", list_parts(&arena, group, by_key));
        result_set_json(result, "sources", list_parts(&arena, group, by_source));
        session_show(session, result);
    }
    arena_free(&arena);
}
