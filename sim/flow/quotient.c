#include "sim/flow/quotient.h"

#include "base/numbering.h"

#include <stdlib.h>

uint32_t quotient_participant(const struct quotient *quotient, uint32_t pattern,
                              uint32_t chip_class) {
    struct index_range range = quotient->patterns[pattern].participants;
    while (range.end - range.first > 1) {
        uint32_t middle = (range.first + range.end) / 2;
        *(quotient->participants.at[middle].chip_class <= chip_class ? &range.first : &range.end) =
            middle;
    }
    return range.first;
}

/* Lasts from pattern to pattern. */
struct coflow_merger {
    struct quotient *quotient;
    struct index_range *classes_of_role;
    uint32_t *stamps; /* by class: the last list that it was put on */
    uint32_t stamp;
    LIST_OF(uint32_t) key;     /* the count of sending classes, those, and the receiving ones */
    LIST_OF(double) totals_ps; /* by merged coflow of the pattern: the longest time alone */
};

static void list_participants(struct coflow_merger *merger, uint32_t number) {
    struct quotient *quotient = merger->quotient;
    struct index_range roles = quotient->coflows->patterns.at[number].roles;
    quotient->patterns[number].participants.first = (uint32_t)quotient->participants.count;
    for (uint32_t i = roles.first; i < roles.end; i++) {
        struct index_range classes = merger->classes_of_role[quotient->coflows->roles[i].role];
        for (uint32_t chip_class = classes.first; chip_class < classes.end; chip_class++)
            LIST_ADD(quotient->participants, (struct participant){chip_class});
    }
    quotient->patterns[number].participants.end = (uint32_t)quotient->participants.count;
}

/* Append the classes of these members to the key, each once and in order. */
static void add_classes(struct coflow_merger *merger, struct index_range members) {
    const struct quotient *quotient = merger->quotient;
    size_t first = merger->key.count;
    merger->stamp++;
    for (uint32_t i = members.first; i < members.end; i++) {
        uint32_t chip_class = quotient->classes.of_chip[quotient->coflows->members.at[i]];
        if (merger->stamps[chip_class] != merger->stamp)
            LIST_ADD(merger->key, chip_class);
        merger->stamps[chip_class] = merger->stamp;
    }
    if (merger->key.count - first > 1)
        qsort(merger->key.at + first, merger->key.count - first, sizeof(uint32_t), compare_u32);
}

static struct index_range add_side(struct coflow_merger *merger, uint32_t pattern, size_t first,
                                   size_t end) {
    struct quotient *quotient = merger->quotient;
    struct index_range range = {.first = (uint32_t)quotient->indices.count};
    for (size_t i = first; i < end; i++) {
        uint32_t participant = quotient_participant(quotient, pattern, merger->key.at[i]);
        quotient->participants.at[participant].awaited++;
        LIST_ADD(quotient->indices, participant);
    }
    range.end = (uint32_t)quotient->indices.count;
    return range;
}

static void add_merged(struct coflow_merger *merger, uint32_t pattern) {
    struct quotient *quotient = merger->quotient;
    struct merged_coflow merged = {
        .pattern = pattern, .first_stage = (uint32_t)quotient->stages.count, .lead_ps = INFINITY};
    merged.senders = add_side(merger, pattern, 1, 1 + merger->key.at[0]);
    merged.receivers = add_side(merger, pattern, 1 + merger->key.at[0], merger->key.count);
    LIST_ADD(quotient->merged, merged);
    LIST_ADD(merger->totals_ps, 0);
    for (uint32_t i = 0; i < quotient->coflows->patterns.at[pattern].stage_count; i++)
        LIST_ADD(quotient->stages, (struct flow_kind){0});
}

static void take_in(struct coflow_merger *merger, const struct coflow *coflow, uint32_t number) {
    struct quotient *quotient = merger->quotient;
    struct merged_coflow *merged = &quotient->merged.at[number];
    const struct coflow_stage *stages = coflow_stages(quotient->coflows, coflow);
    double time_ps = coflow->lead_ps;
    for (uint32_t i = 0; i < quotient->coflows->patterns.at[merged->pattern].stage_count; i++) {
        struct flow_kind *kind = &quotient->stages.at[merged->first_stage + i];
        kind->alone_ps = fmax(kind->alone_ps, stages[i].busy_ps);
        time_ps += stages[i].busy_ps;
    }
    double *total_ps =
        &merger->totals_ps.at[number - quotient->patterns[merged->pattern].coflows.first];
    *total_ps = fmax(*total_ps, time_ps);
    merged->lead_ps = fmin(merged->lead_ps, coflow->lead_ps);
    merged->shape = coflow->shape;
    merged->lag_ps = fmax(merged->lag_ps, coflow->lag_ps);
}

/* A slow link hides part of a lead, so the longest lead and the longest stages do not add up. */
static void settle_leads(const struct coflow_merger *merger, uint32_t pattern) {
    const struct quotient *quotient = merger->quotient;
    struct index_range range = quotient->patterns[pattern].coflows;
    for (uint32_t i = range.first; i < range.end; i++) {
        struct merged_coflow *merged = &quotient->merged.at[i];
        double left_ps = merger->totals_ps.at[i - range.first];
        for (uint32_t k = 0; k < quotient->coflows->patterns.at[pattern].stage_count; k++)
            left_ps -= quotient->stages.at[merged->first_stage + k].alone_ps;
        merged->lead_ps = fmax(merged->lead_ps, left_ps);
    }
}

/* For each participant, list the merged coflows that it sends. */
static void list_starts(struct quotient *quotient, struct merged_pattern pattern) {
    struct participant *participants = quotient->participants.at;
    for (uint32_t i = pattern.participants.first; i < pattern.participants.end; i++) {
        participants[i].starts.first = participants[i].starts.end =
            (uint32_t)quotient->indices.count;
        for (uint32_t k = 0; k < participants[i].awaited; k++)
            LIST_ADD(quotient->indices, 0);
    }
    for (uint32_t i = pattern.coflows.first; i < pattern.coflows.end; i++) {
        struct index_range senders = quotient->merged.at[i].senders;
        for (uint32_t k = senders.first; k < senders.end; k++)
            quotient->indices.at[participants[quotient->indices.at[k]].starts.end++] = i;
    }
}

static void merge_pattern(struct coflow_merger *merger, uint32_t number) {
    struct quotient *quotient = merger->quotient;
    struct index_range range = quotient->coflows->patterns.at[number].coflows;
    struct merged_pattern *pattern = &quotient->patterns[number];
    struct numbering keys = {0};
    list_participants(merger, number);
    pattern->coflows.first = (uint32_t)quotient->merged.count;
    merger->totals_ps.count = 0;
    for (uint32_t i = range.first; i < range.end; i++) {
        const struct coflow *coflow = &quotient->coflows->all.at[i];
        quotient->merged_of_coflow[i] = NO_NUMBER;
        if (coflow->shape == COFLOW_SEND && coflow->receivers.first == coflow->receivers.end)
            continue; /* it only receives */
        merger->key.count = 0;
        LIST_ADD(merger->key, 0);
        add_classes(merger, coflow->senders);
        merger->key.at[0] = (uint32_t)merger->key.count - 1;
        add_classes(merger, coflow->receivers);
        uint32_t merged =
            pattern->coflows.first +
            numbering_add(&keys, merger->key.at, merger->key.count * sizeof(uint32_t));
        if (merged == quotient->merged.count)
            add_merged(merger, number);
        take_in(merger, coflow, merged);
        quotient->merged_of_coflow[i] = merged;
    }
    pattern->coflows.end = (uint32_t)quotient->merged.count;
    numbering_free(&keys);
    settle_leads(merger, number);
    list_starts(quotient, *pattern);
}

void quotient_build(struct quotient *quotient, const struct coflows *coflows,
                    struct chip_classes classes) {
    *quotient = (struct quotient){.coflows = coflows, .classes = classes};
    quotient->patterns =
        arena_allocate(&quotient->arena, coflows->patterns.count, sizeof *quotient->patterns);
    quotient->merged_of_coflow =
        arena_allocate(&quotient->arena, coflows->all.count, sizeof(uint32_t));
    struct coflow_merger merger = {.quotient = quotient,
                                   .classes_of_role = classes_of_roles(coflows, classes),
                                   .stamps = allocate(classes.count, sizeof(uint32_t))};
    for (uint32_t i = 0; i < coflows->patterns.count; i++)
        merge_pattern(&merger, i);
    free(merger.classes_of_role);
    free(merger.stamps);
    free(merger.key.at);
    free(merger.totals_ps.at);
    quotient_find_resources(quotient);
}

void quotient_free(struct quotient *quotient) {
    free(quotient->participants.at);
    free(quotient->merged.at);
    free(quotient->indices.at);
    free(quotient->stages.at);
    free(quotient->users.first);
    free(quotient->users.at);
    free(quotient->users.bytes);
    arena_free(&quotient->arena);
}
