#include "sim/flow/coflows.h"

#include "base/hash.h"
#include "base/numbering.h"

#include <stdlib.h>

/* Give each range room for the count that is in its `end`, and leave it empty. */
static uint32_t lay_out_range(struct index_range *range, uint32_t first) {
    uint32_t end = first + range->end;
    *range = (struct index_range){first, first};
    return end;
}

static void list_chips(struct coflows *coflows) {
    const struct program *program = coflows->engine->program;
    uint32_t roles = program_role_count(program);
    coflows->chips_of_role = arena_allocate(&coflows->arena, roles, sizeof(struct index_range));
    for (uint32_t role = 0; role < roles; role++) {
        coflows->chips_of_role[role].end = program_role(program, role)->chips;
        coflows->chip_count = lay_out_range(&coflows->chips_of_role[role], coflows->chip_count);
    }
    coflows->chips = arena_allocate(&coflows->arena, coflows->chip_count, sizeof(uint32_t));
    for (uint32_t chip = 0; chip < coflows->engine->fabric->chips; chip++) {
        uint32_t role = program_role_of(program, chip);
        if (role < roles)
            coflows->chips[coflows->chips_of_role[role].end++] = chip;
    }
}

/* The transfers of the roles that some chip plays, role by role. */
typedef LIST_OF(struct pattern_role) transfer_list;

static transfer_list list_transfers(struct coflows *coflows) {
    const struct program *program = coflows->engine->program;
    transfer_list transfers = {0};
    for (uint32_t number = 0; number < program_role_count(program); number++) {
        const struct role *role = program_role(program, number);
        for (uint32_t i = 0; role->chips && i < role->op_count; i++)
            if (role->ops[i].schedule) {
                LIST_ADD(transfers, ((struct pattern_role){number, &role->ops[i]}));
                coflows->tag_count = max_u32(coflows->tag_count, role->ops[i].tag + 1);
            }
    }
    return transfers;
}

/* Returns, for each tag, whether it is the first of its pattern. */
static bool *number_patterns(struct coflows *coflows, const transfer_list *transfers) {
    uint64_t *hashes = allocate(coflows->tag_count, sizeof *hashes);
    for (size_t i = 0; i < transfers->count; i++) {
        const struct op *op = transfers->at[i].op;
        hashes[op->tag] +=
            hash_add(hash_add(transfers->at[i].role, op->label), (uintptr_t)op->schedule);
    }
    bool *is_first = allocate(coflows->tag_count, sizeof *is_first);
    struct numbering numbers = {0};
    coflows->pattern_of_tag = arena_allocate(&coflows->arena, coflows->tag_count, sizeof(uint32_t));
    for (uint32_t tag = 0; tag < coflows->tag_count; tag++) {
        uint32_t number = numbering_add(&numbers, &hashes[tag], sizeof *hashes);
        is_first[tag] = number == coflows->patterns.count;
        if (is_first[tag])
            LIST_ADD(coflows->patterns, (struct transfer_pattern){0});
        coflows->patterns.at[number].uses++;
        coflows->pattern_of_tag[tag] = number;
    }
    numbering_free(&numbers);
    free(hashes);
    return is_first;
}

static void find_patterns(struct coflows *coflows) {
    transfer_list transfers = list_transfers(coflows);
    bool *is_first = number_patterns(coflows, &transfers);
    struct transfer_pattern *patterns = coflows->patterns.at;
    for (size_t i = 0; i < transfers.count; i++) {
        uint32_t tag = transfers.at[i].op->tag;
        patterns[coflows->pattern_of_tag[tag]].roles.end += is_first[tag];
    }
    uint32_t count = 0;
    for (size_t i = 0; i < coflows->patterns.count; i++)
        count = lay_out_range(&patterns[i].roles, count);
    coflows->roles = arena_allocate(&coflows->arena, count, sizeof *coflows->roles);
    for (size_t i = 0; i < transfers.count; i++) {
        uint32_t tag = transfers.at[i].op->tag;
        if (is_first[tag])
            coflows->roles[patterns[coflows->pattern_of_tag[tag]].roles.end++] = transfers.at[i];
    }
    free(is_first);
    free(transfers.at);
}

struct chip_in_coflow {
    uint32_t chip, coflow;
};

/* `coflow_of_leader` holds one more than the coflow that a chip last led. */
static void split_pattern(struct coflows *coflows, struct transfer_pattern *pattern,
                          uint32_t *coflow_of_leader, struct chip_in_coflow *places) {
    uint32_t count = 0;
    pattern->coflows.first = (uint32_t)coflows->all.count;
    for (uint32_t i = pattern->roles.first; i < pattern->roles.end; i++) {
        const struct schedule *schedule = coflows->roles[i].op->schedule;
        struct index_range chips = coflows->chips_of_role[coflows->roles[i].role];
        for (uint32_t k = chips.first; schedule->phases && k < chips.end; k++) {
            uint32_t chip = coflows->chips[k];
            uint32_t *known =
                &coflow_of_leader[schedule->leader ? schedule->leader(schedule, chip) : chip];
            if (*known <= pattern->coflows.first) {
                LIST_ADD(coflows->all,
                         ((struct coflow){schedule->leader ? COFLOW_GROUP : COFLOW_SEND,
                                          .schedule = schedule}));
                *known = (uint32_t)coflows->all.count;
            }
            coflows->all.at[*known - 1].senders.end++;
            places[count++] = (struct chip_in_coflow){chip, *known - 1};
        }
    }
    pattern->coflows.end = (uint32_t)coflows->all.count;
    uint32_t end = (uint32_t)coflows->members.count;
    for (uint32_t i = pattern->coflows.first; i < pattern->coflows.end; i++)
        end = lay_out_range(&coflows->all.at[i].senders, end);
    coflows->members.at = reserve(coflows->members.at, &coflows->members.capacity, end, sizeof end);
    coflows->members.count = end;
    for (uint32_t i = 0; i < count; i++)
        coflows->members.at[coflows->all.at[places[i].coflow].senders.end++] = places[i].chip;
}

void coflows_find(struct coflows *coflows, struct engine *engine) {
    *coflows = (struct coflows){.engine = engine};
    list_chips(coflows);
    find_patterns(coflows);
    uint32_t *coflow_of_leader = allocate(engine->fabric->chips, sizeof *coflow_of_leader);
    struct chip_in_coflow *places = allocate(coflows->chip_count, sizeof *places);
    for (size_t i = 0; i < coflows->patterns.count; i++)
        split_pattern(coflows, &coflows->patterns.at[i], coflow_of_leader, places);
    free(places);
    free(coflow_of_leader);
}

void coflows_free(struct coflows *coflows) {
    free(coflows->patterns.at);
    free(coflows->all.at);
    free(coflows->members.at);
    free(coflows->stages.at);
    free(coflows->loads.at);
    arena_free(&coflows->arena);
}

bool flow_keeps_going(const struct engine *engine, double fraction, struct error *err) {
    const struct run_options *options = engine->options;
    return !options->keep_going || options->keep_going(options->context, fraction) ||
           FAIL_RUN(err, INTERRUPTED_TEXT);
}
