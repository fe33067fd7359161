#include "traces/hlo/replica_groups.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What the numbers in a group stand for. A device is replica * partitions + partition. */
enum id_kind {
    IDS_DEVICES,
    IDS_REPLICAS,       /* within each partition */
    IDS_PARTITIONS,     /* within each replica */
    IDS_WHOLE_REPLICAS, /* with all their partitions */
};

const char *pairs_of_send(const struct instruction *instruction) {
    const char *attributes = has_opcode_among(instruction, "send recv")
                                 ? attribute_of(instruction, "frontend_attributes")
                                 : NULL;
    const char *key = attributes ? strstr(attributes, "_xla_send_recv_source_target_pairs") : NULL;
    return key ? strchr(key, '{') : NULL;
}

static bool is_permute(const struct instruction *instruction) {
    return starts_with(instruction->opcode, "collective-permute") || pairs_of_send(instruction);
}

static const char *spelling_of(const struct instruction *instruction) {
    const char *pairs = pairs_of_send(instruction);
    if (pairs)
        return pairs;
    const char *text = attribute_of(instruction, is_permute(instruction) ? "source_target_pairs"
                                                                         : "replica_groups");
    return text ? text : "{}";
}

/* A permute's pairs come out as teams of two. */
static bool parse_teams(const struct instruction *instruction, struct teams *teams,
                        struct error *err) {
    const char *text = spelling_of(instruction);
    bool ok = parse_group_spelling(text, attribute_of(instruction, "device_ids"), teams);
    for (size_t i = 0; ok && is_permute(instruction) && i < teams->ends.count; i++)
        ok = teams->ends.at[i] == 2 * (i + 1);
    return ok || FAIL_INPUT(err, "'%.100s' is no valid %s of at most %d devices", text,
                            is_permute(instruction) ? "list of pairs" : "replica_groups",
                            MAX_TRACE_RANKS);
}

static uint32_t count_ids(const struct teams *teams) {
    uint32_t count = 0;
    for (size_t i = 0; i < teams->ranks.count; i++)
        count = max_u32(count, teams->ranks.at[i] + 1);
    return count;
}

static bool count_in_computation(struct replica_groups *groups, const struct computation *body,
                                 struct numbering *seen, struct error *err) {
    for (uint32_t i = 0; i < body->count; i++) {
        const struct instruction *instruction = &body->instructions[i];
        uint32_t known = seen->count;
        if (numbering_add_text(seen, spelling_of(instruction)) < known)
            continue;
        struct teams teams = {0};
        bool ok = parse_teams(instruction, &teams, err);
        groups->trace->rank_count = max_u32(groups->trace->rank_count, count_ids(&teams));
        teams_free(&teams);
        if (!ok)
            return FAIL_WITHIN(err, "%s:%u", groups->module->path, instruction->line);
    }
    return true;
}

bool replica_groups_count_devices(struct replica_groups *groups, struct error *err) {
    const struct hlo_module *module = groups->module;
    uint64_t devices = (uint64_t)max_u32(module->partitions, 1) * max_u32(module->replicas, 1);
    if (module->partitions || module->replicas)
        groups->trace->rank_count = (uint32_t)min_i64((int64_t)devices, MAX_TRACE_RANKS + 1);
    struct numbering seen = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && !module->partitions && i < module->names.count; i++)
        ok = count_in_computation(groups, &module->computations.at[i], &seen, err);
    numbering_free(&seen);
    return ok && (groups->trace->rank_count <= MAX_TRACE_RANKS ||
                  FAIL_INPUT(err, "%s: the module passes the limit of %d devices", module->path,
                             MAX_TRACE_RANKS));
}

static enum id_kind id_kind_of(const struct hlo_module *module,
                               const struct instruction *instruction) {
    if (module->partitions <= 1 ||
        same_text(attribute_of(instruction, "use_global_device_ids"), "true"))
        return IDS_DEVICES;
    if (!attribute_of(instruction, "channel_id"))
        return module->replicas > 1 ? IDS_REPLICAS : IDS_DEVICES;
    bool by_partition = is_permute(instruction) ||
                        starts_with(instruction->opcode, "collective-") ||
                        strstr(instruction->opcode, "all-to-all");
    return by_partition ? IDS_PARTITIONS : IDS_WHOLE_REPLICAS;
}

static void spread_team(const uint32_t *ids, size_t count, enum id_kind kind, uint32_t replicas,
                        uint32_t partitions, struct teams *devices) {
    for (uint32_t other = 0; other < (kind == IDS_PARTITIONS ? replicas : partitions); other++) {
        for (size_t i = 0; i < count; i++)
            rank_list_add(&devices->ranks, kind == IDS_PARTITIONS ? other * partitions + ids[i]
                                                                  : ids[i] * partitions + other);
        if (kind != IDS_WHOLE_REPLICAS || other + 1 == partitions)
            teams_end(devices);
    }
}

/* Ids too large for their kind can only be those of devices, and are left as they are. */
static void to_devices(const struct hlo_module *module, enum id_kind kind, bool empty_is_all,
                       struct teams *teams) {
    uint32_t replicas = max_u32(module->replicas, 1), partitions = module->partitions;
    uint32_t id_count = kind == IDS_PARTITIONS ? partitions : replicas;
    if (kind == IDS_DEVICES || count_ids(teams) > id_count ||
        teams->ranks.count > 2 * (size_t)id_count)
        return;
    if (!teams->ends.count && empty_is_all) {
        for (uint32_t id = 0; id < id_count; id++)
            rank_list_add(&teams->ranks, id);
        teams_end(teams);
    }
    struct teams devices = {0};
    for (size_t i = 0, start = 0; i < teams->ends.count; start = teams->ends.at[i++])
        if (teams->ends.at[i] > start)
            spread_team(teams->ranks.at + start, teams->ends.at[i] - start, kind, replicas,
                        partitions, &devices);
    teams_free(teams);
    *teams = devices;
}

static bool add_group(struct replica_groups *groups, const struct instruction *instruction,
                      enum id_kind kind, uint32_t *group, struct error *err) {
    struct trace *trace = groups->trace;
    struct teams teams = {0};
    bool ok = parse_teams(instruction, &teams, err);
    if (ok)
        to_devices(groups->module, kind, !is_permute(instruction), &teams);
    if (ok && is_permute(instruction))
        ok = groups_add_pairs(&trace->groups, &teams.ranks, trace->rank_count, group, err);
    else if (ok && teams.ends.count)
        ok = groups_add_teams(&trace->groups, "", &teams, trace->rank_count, group, err);
    else
        *group = groups_add_everyone(&trace->groups, "");
    teams_free(&teams);
    return ok;
}

static bool find_group(struct replica_groups *groups, const struct instruction *instruction,
                       uint32_t *group, struct error *err) {
    enum id_kind kind = id_kind_of(groups->module, instruction);
    const char *order = attribute_of(instruction, "device_ids");
    struct text key = {0};
    text_printf(&key, "%d %d %s %s", (int)kind, is_permute(instruction), spelling_of(instruction),
                order ? order : "");
    uint32_t number = numbering_add_text(&groups->spellings, key.data);
    text_free(&key);
    if (number < groups->group_of_spelling.count) {
        *group = groups->group_of_spelling.at[number];
        return true;
    }
    if (!add_group(groups, instruction, kind, group, err))
        return false;
    LIST_ADD(groups->group_of_spelling, *group);
    return true;
}

/* ACTION_WAIT for an instruction that starts no transfer. */
static enum action transfer_action(const struct instruction *instruction) {
    static const struct {
        const char *opcodes;
        enum action action;
    } transfers[] = {
        {"all-reduce all-reduce-start", ACTION_ALL_REDUCE},
        {"all-gather all-gather-start", ACTION_ALL_GATHER},
        {"reduce-scatter reduce-scatter-start", ACTION_REDUCE_SCATTER},
        {"all-to-all all-to-all-start ragged-all-to-all ragged-all-to-all-start",
         ACTION_ALL_TO_ALL},
        {"collective-broadcast collective-broadcast-start", ACTION_BROADCAST},
        {"collective-permute collective-permute-start", ACTION_PERMUTE},
    };
    for (size_t i = 0; i < COUNT_OF(transfers); i++)
        if (has_opcode_among(instruction, transfers[i].opcodes))
            return transfers[i].action;
    return has_opcode(instruction, "send") && pairs_of_send(instruction) ? ACTION_PERMUTE
                                                                         : ACTION_WAIT;
}

bool starts_transfer(const struct instruction *instruction) {
    return transfer_action(instruction) != ACTION_WAIT;
}

bool transfer_op(struct replica_groups *groups, const struct computation *computation,
                 const struct instruction *instruction, struct trace_op *op, struct error *err) {
    /* The further operands of these are offsets and sizes, or the buffer to fill. */
    bool is_ragged = starts_with(instruction->opcode, "ragged");
    bool sends_first_only = is_ragged || attribute_of(instruction, "slice_sizes");
    uint32_t sent = min_u32(instruction->operand_count, sends_first_only ? 1 : UINT32_MAX);
    double bytes = 0;
    for (uint32_t i = 0; i < sent; i++)
        bytes += operand_of(computation, instruction, i)->shape.bytes;
    if (is_ragged)
        warnings_add(&groups->trace->notes, "a ragged all-to-all sends its whole buffer, evenly");
    *op = (struct trace_op){.action = (uint8_t)transfer_action(instruction),
                            .bytes = (uint64_t)fmin(bytes, MAX_SHAPE_BYTES),
                            .place = instruction->line};
    return find_group(groups, instruction, &op->group, err);
}

void replica_groups_free(struct replica_groups *groups) {
    numbering_free(&groups->spellings);
    free(groups->group_of_spelling.at);
}
