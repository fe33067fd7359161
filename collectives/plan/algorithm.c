#include "collectives/plan/algorithm.h"

const char *const collective_op_names[COLLECTIVE_OP_COUNT + 1] = {
    "all-reduce", "reduce-scatter", "all-gather", "all-to-all", "broadcast", "send-recv", NULL};

#define AS_NAME(id, name) name,
const char *const algorithm_names[ALGORITHM_COUNT] = {"auto", EACH_ALGORITHM(AS_NAME)};

static uint32_t plan_leader(const struct schedule *schedule, uint32_t chip) {
    return group_chip_at(&((const struct collective *)schedule)->group, chip, 0);
}

void *plan_new(const struct plan_input *input, size_t bytes, const struct schedule_ops *ops,
               const struct collective_data *data) {
    struct plan *plan = arena_allocate(input->arena, 1, bytes);
    plan->collective = (struct collective){
        .schedule = {.ops = ops, .phases = 1, .max_lanes = 1, .launch_ps = input->costs.launch_ps},
        .op = input->request->op,
        .group = input->request->group,
        .size_bytes = input->request->size_bytes,
        .estimate_s = s_from_ps(input->costs.launch_ps),
        .pieces = input->request->group.size,
        .parts = 1,
        .data = data,
    };
    plan->collective.schedule.messages_at_once = 1;
    plan->collective.schedule.leader = plan_leader;
    plan->shape = input->shape;
    plan->shape.group = &plan->collective.group;
    plan->costs = input->costs;
    plan->domain_chips = machine_domain_chips(input->machine);
    return plan;
}

uint32_t plan_all_lanes(const struct schedule *schedule, uint32_t chip, uint32_t phase) {
    (void)chip;
    (void)phase;
    return schedule->max_lanes;
}

bool plan_involves(const struct schedule *schedule, uint32_t chip, uint32_t other) {
    return group_joins(&((const struct collective *)schedule)->group, chip, other);
}

uint64_t equal_part_bytes(const struct collective *collective, uint32_t part) {
    (void)part;
    return divide_up(collective_piece_bytes(collective), collective->parts);
}

void plan_charge(const struct plan *plan, uint32_t from, bool adds, struct message *message) {
    bool is_across = max_u32(from, message->to) >= plan->domain_chips &&
                     from / plan->domain_chips != message->to / plan->domain_chips;
    struct message_costs costs = is_across ? plan->costs.across : plan->costs.inside;
    message->delay_ps = costs.delay_ps;
    message->wire_excess = costs.wire_excess + (adds && !is_across ? plan->costs.adding_excess : 0);
}

double plan_step_s(const struct plan *plan, struct path_estimate path, double bytes) {
    struct message_costs costs = plan->costs.inside;
    return path.latency_s + s_from_ps(costs.delay_ps) +
           bytes * (1 + costs.wire_excess) / path.rate_Bps;
}

struct collective *refuse(const struct plan_input *input, const char *reason, struct error *err) {
    error_set(err, ERROR_INPUT, "--algorithm %s cannot do this %s on %s: %s",
              algorithm_names[input->asked], collective_op_names[input->request->op],
              input->machine->name, reason);
    return NULL;
}
