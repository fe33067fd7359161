#include "collectives/generic/stages.h"

#include "collectives/generic/generic.h"

#include <math.h>

enum {
    MAX_STAGES = 3
};

struct stages {
    struct plan plan;
    const struct collective *at[MAX_STAGES + 1]; /* ends with NULL */
    struct group across;
};

bool split_by_sites(const struct plan_input *input, struct site_groups *groups) {
    const struct collective_request *request = input->request;
    const struct group *group = &request->group;
    if (input->machine->sites == 1 || request->op == COLLECTIVE_ALL_TO_ALL ||
        request->op == COLLECTIVE_SEND_RECV || group->members)
        return false;
    uint32_t edge = input->machine->chips / input->machine->sites;
    struct coordinates inside = {0}, across = {0};
    for (uint32_t i = 0; i < group->coordinates.count; i++) {
        struct coordinate whole = group->coordinates.at[i];
        uint32_t end = coordinate_end(whole), cut = min_u32(max_u32(edge, whole.stride), end);
        if (cut % whole.stride || end % cut || (cut < edge ? edge % cut : cut % edge))
            return false;
        coordinates_add(&inside, (struct coordinate){whole.stride, cut / whole.stride});
        coordinates_add(&across, (struct coordinate){cut, end / cut});
    }
    *groups = (struct site_groups){group_of_coordinates(&inside), group_of_coordinates(&across)};
    return across.count > 0;
}

/* The stage that holds `*phase`, which becomes its own. */
static const struct schedule *stage_at(const struct schedule *schedule, uint32_t *phase) {
    const struct collective *const *stage = ((const struct stages *)schedule)->at;
    while (*phase >= (*stage)->schedule.phases)
        *phase -= (*stage++)->schedule.phases;
    return &(*stage)->schedule;
}

/* A broadcast starts in the root's site, and only the others need to gather. */
static bool sits_out(const struct stages *stages, const struct collective *stage, uint32_t chip) {
    if (stages->plan.collective.op != COLLECTIVE_BROADCAST || !stages->at[1] ||
        stage == stages->at[1])
        return false;
    return (group_rank(&stages->across, chip) == 0) != (stage == stages->at[0]);
}

static uint32_t stage_lanes(const struct schedule *schedule, uint32_t chip, uint32_t phase) {
    const struct schedule *stage = stage_at(schedule, &phase);
    return sits_out((const struct stages *)schedule, (const struct collective *)stage, chip)
               ? 0
               : stage->ops->lanes(stage, chip, phase);
}

static struct rounds stage_rounds(const struct schedule *schedule, struct step at) {
    const struct schedule *stage = stage_at(schedule, &at.phase);
    return stage->ops->rounds(stage, at);
}

static void stage_message(const struct schedule *schedule, struct step at, uint32_t index,
                          struct message *message) {
    const struct schedule *stage = stage_at(schedule, &at.phase);
    stage->ops->message(stage, at, index, message);
}

static void add_stage(struct stages *stages, const struct collective *stage) {
    if (!stage || stage->group.size == 1)
        return;
    struct collective *whole = &stages->plan.collective;
    struct schedule *schedule = &whole->schedule;
    const struct collective **last = stages->at;
    while (*last)
        last++;
    *last = stage;
    schedule->phases += stage->schedule.phases;
    schedule->max_lanes = max_u32(schedule->max_lanes, stage->schedule.max_lanes);
    schedule->launch_ps += stage->schedule.launch_ps;
    schedule->hops_per_chip += stage->schedule.hops_per_chip;
    schedule->messages_at_once = fmax(schedule->messages_at_once, stage->schedule.messages_at_once);
    symmetry_meet(&schedule->symmetry, &stage->schedule.symmetry);
    whole->estimate_s += stage->estimate_s;
}

struct collective *plan_across_sites(const struct plan_input *input,
                                     const struct site_groups *groups, struct site_halves halves) {
    static const struct schedule_ops ops = {stage_lanes, stage_rounds, stage_message,
                                            plan_involves};
    static const struct collective_data data = {0};
    struct collective_request request = {
        input->request->op, groups->across,
        divide_up(input->request->size_bytes, groups->inside.size)};
    struct plan_input across = *input;
    across.request = &request;
    across.asked = ALGORITHM_AUTO;
    across.shape = shape_of(input->machine, &request.group);
    struct error never;

    struct stages *stages = plan_new(input, sizeof *stages, &ops, &data);
    struct collective *collective = &stages->plan.collective;
    collective->algorithm = algorithm_names[ALGORITHM_HIERARCHICAL];
    collective->stages = stages->at;
    stages->across = groups->across;
    collective->estimate_s = 0;
    collective->schedule.phases = 0;
    collective->schedule.launch_ps = 0;
    add_stage(stages, halves.before);
    add_stage(stages, plan_generic(&across, &never));
    add_stage(stages, halves.after);
    return collective;
}
