/* devices.c - an XLA program on chips that show several devices each, as TPU v2, v3 and 7x do.
 *
 * A chip's devices have consecutive ids and run the same program side by side, each on its share of
 * the chip, so one rank stands for them all. A transfer among devices becomes one among their
 * chips. Where teams have a chip in common they go into different *layers*, which run at the same
 * time. */
#include "sim/time.h"
#include "traces/replay/mapping.h"

#include <stdlib.h>

struct chip_layer {
    struct teams teams; /* of chips; for a permute, its pairs */
    bool *is_taken;     /* by chip; for a permute, then again as a target */
    uint32_t group;
    uint32_t devices_per_chip; /* that take part in one team */
};

/* What a group of devices becomes. */
struct chip_group {
    LIST_OF(struct chip_layer) layers;
    bool has_team_on_one_chip;
};

struct system system_of_device(const struct system *system, uint32_t device_count) {
    struct system device = *system;
    uint32_t parts = system->slice.devices_per_chip;
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
        device.chip.flops_per_s[dtype] /= parts;
    device.chip.matrix_units = max_u32(device.chip.matrix_units / parts, 1);
    device.chip.hbm_bandwidth_Bps /= parts;
    device.pcie.bandwidth_Bps /= min_u32(parts, device_count);
    return device;
}

/* Put a team of chips, or a source and a target, into the first layer that has room. */
static void add_to_layer(struct chip_group *group, const struct rank_list *chips, bool is_pair,
                         uint32_t devices, uint32_t chip_count) {
    struct chip_layer *layer = NULL;
    for (size_t i = 0; !layer; i++) {
        if (i == group->layers.count)
            LIST_ADD(group->layers,
                     (struct chip_layer){.is_taken = allocate(chip_count, 2 * sizeof(bool))});
        layer = &group->layers.at[i];
        for (size_t j = 0; layer && j < chips->count; j++)
            if (layer->is_taken[chips->at[j] + is_pair * j * chip_count])
                layer = NULL;
    }
    for (size_t j = 0; j < chips->count; j++) {
        layer->is_taken[chips->at[j] + is_pair * j * chip_count] = true;
        rank_list_add(&layer->teams.ranks, chips->at[j]);
    }
    teams_end(&layer->teams);
    layer->devices_per_chip =
        max_u32(layer->devices_per_chip, (uint32_t)divide_up(devices, chips->count));
}

static bool convert_group(struct trace *on_chips, const struct trace_group *group,
                          uint32_t device_count, uint32_t per_chip, struct chip_group *converted,
                          struct error *err) {
    struct teams teams = {0};
    struct coordinates coordinates = group->coordinates;
    bool is_pairs = group->kind == GROUP_PAIRS, ok = true;
    if (group->kind == GROUP_EVERYONE)
        coordinates_add(&coordinates, (struct coordinate){1, device_count});
    if (group->kind == GROUP_EVERYONE || group->kind == GROUP_COORDINATES)
        teams_of_coordinates(&teams, &coordinates, device_count);
    for (uint32_t i = 0; i < group->rank_count; i++) {
        rank_list_add(&teams.ranks, group->ranks[i]);
        if (is_pairs ? i % 2 : i + 1 == group->team_ends[teams.ends.count])
            teams_end(&teams);
    }
    struct rank_list chips = {0};
    for (uint32_t team = 0, start = 0; team < teams.ends.count; start = teams.ends.at[team++]) {
        uint32_t end = teams.ends.at[team];
        chips.count = 0;
        for (uint32_t i = start; i < end; i++)
            if (i == start || teams.ranks.at[i] / per_chip != teams.ranks.at[i - 1] / per_chip)
                rank_list_add(&chips, teams.ranks.at[i] / per_chip);
        if (chips.count > 1)
            add_to_layer(converted, &chips, is_pairs, end - start, on_chips->rank_count);
        else
            converted->has_team_on_one_chip |= teams.ranks.at[start] != teams.ranks.at[end - 1];
    }
    free(chips.at);
    teams_free(&teams);
    for (size_t i = 0; i < converted->layers.count; i++) {
        struct chip_layer *layer = &converted->layers.at[i];
        ok = ok && (is_pairs ? groups_add_pairs(&on_chips->groups, &layer->teams.ranks,
                                                on_chips->rank_count, &layer->group, err)
                             : groups_add_teams(&on_chips->groups, "", &layer->teams,
                                                on_chips->rank_count, &layer->group, err));
        teams_free(&layer->teams);
        free(layer->is_taken);
    }
    return ok;
}

/* After the operation `ready`. Returns the operation that ends it. */
static uint32_t add_transfer(struct trace *on_chips, const struct system *device,
                             const struct trace_op *op, const struct chip_group *group,
                             uint32_t ready) {
    struct sequence *sequence = on_chips->sequences;
    /* In the other transfers a chip's devices bring or need the same data. */
    bool adds_up = op->action == ACTION_ALL_GATHER || op->action == ACTION_ALL_TO_ALL;
    for (size_t i = 0; i < group->layers.count; i++) {
        struct trace_op part = *op;
        part.group = group->layers.at[i].group;
        part.bytes *= adds_up ? group->layers.at[i].devices_per_chip : 1;
        sequence_after(sequence, ready);
        trace_add(on_chips, sequence, part);
    }
    if (group->has_team_on_one_chip) {
        /* Assumed: the data is read and written once in HBM. */
        double time_s =
            device->collectives.launch_s + stream_s(&device->chip, 2 * (double)op->bytes);
        sequence_after(sequence, ready);
        trace_add(on_chips, sequence,
                  (struct trace_op){ACTION_WAIT, .duration_ps = ps_from_s(time_s)});
    }
    for (uint32_t part = ready; part < sequence->ops.count; part++)
        sequence_after(sequence, part);
    return trace_add(on_chips, sequence, (struct trace_op){ACTION_WAIT});
}

struct trace *trace_on_chips(const struct trace *trace, const struct system *device,
                             uint32_t device_count, struct error *err) {
    const struct sequence *sequence = trace->sequences;
    uint32_t per_chip = device->slice.devices_per_chip;
    struct trace *on_chips = trace_new(trace->format, trace->path);
    on_chips->rank_count = (uint32_t)divide_up(device_count, per_chip);
    on_chips->ranks_are_logical = true;
    trace_make_sequences(on_chips, 1, sequence->file);
    struct chip_group *groups = allocate(trace->groups.count, sizeof *groups);
    bool ok = true;
    for (size_t i = 0; ok && i < trace->groups.count; i++)
        ok = convert_group(on_chips, &trace->groups.at[i], device_count, per_chip, &groups[i], err);

    uint32_t *numbers = allocate(sequence->ops.count, sizeof *numbers);
    const uint32_t *dependency = sequence->dependencies.at;
    for (size_t i = 0; ok && i < sequence->ops.count; i++) {
        const struct trace_op *op = &sequence->ops.at[i];
        for (uint32_t j = 0; j < op->dependency_count; j++)
            sequence_after(on_chips->sequences, numbers[*dependency++]);
        numbers[i] = trace_add(on_chips, on_chips->sequences,
                               is_transfer(op->action) ? (struct trace_op){ACTION_WAIT} : *op);
        if (is_transfer(op->action))
            numbers[i] = add_transfer(on_chips, device, op, &groups[op->group], numbers[i]);
        ok = trace_check_size(on_chips, 0, err) || FAIL_WITHIN(err, "%s", trace->path);
    }
    for (size_t i = 0; i < trace->groups.count; i++)
        free(groups[i].layers.at);
    free(groups);
    free(numbers);
    if (ok)
        return on_chips;
    trace_free(on_chips);
    return NULL;
}
