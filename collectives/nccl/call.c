#include "collectives/nccl/call.h"

#include "base/integers.h"

#include <math.h>

/* Payloads, launches and steps within a node are those of NCCL's tuner (src/graph/tuning.cc), the
 * times relative to LL. The figures between nodes are fitted. */
const struct nccl_protocol nccl_protocols[PROTOCOL_COUNT] = {
    [PROTOCOL_LL] = {.name = "LL",
                     .payload = 0.5,
                     .steps = 1,
                     .crossing = 3.2,
                     .proxy_steps = 0.8,
                     .window_bytes = 20e3},
    [PROTOCOL_LL128] = {.name = "LL128",
                        .payload = 120.0 / 128,
                        .extra_launch_s = 7.4e-6,
                        .steps = 1.9 / 0.6,
                        .crossing = 7,
                        .proxy_steps = 3.5,
                        .pipelined = true,
                        .needs_fast_links = true},
    [PROTOCOL_SIMPLE] = {.name = "Simple",
                         .payload = 1,
                         .extra_launch_s = 1.8e-6,
                         .steps = 3.4 / 0.6,
                         .crossing = 11,
                         .proxy_steps = 4,
                         .pipelined = true},
};

/* Between nodes several chunks are in flight, so that some steps' delays pass while others'
 * chunks are on the wire. The two times add up as this power of each: 1 would hide nothing, and
 * infinity all of the shorter. Fitted. */
#define OVERLAP_POWER 1.35

const struct nccl_call *call_new(const struct plan_input *input) {
    const struct collective_request *request = input->request;
    struct communicator *communicator = communicator_of(input);
    struct nccl_call *call = arena_allocate(input->arena, 1, sizeof *call);
    *call = (struct nccl_call){.input = input,
                               .host = input->machine->host,
                               .system = input->machine->system,
                               .op = request->op,
                               .size_bytes = request->size_bytes,
                               .piece_bytes = divide_up(request->size_bytes, request->group.size),
                               .communicator = communicator,
                               .ranks = &communicator->ranks,
                               .channels = &communicator->channels,
                               .ring = &communicator->ring};
    return call;
}

void *call_new_plan(const struct nccl_call *call, size_t bytes, const struct schedule_ops *ops,
                    const struct collective_data *data) {
    struct nccl_plan *plan = plan_new(call->input, bytes, ops, data);
    plan->call = call;
    return plan;
}

/* A lone GPU in a node fills its NIC. The loss comes from the GPUs that a channel passes between
 * two NICs, and is all of nccl.network_efficiency with a board of them. */
struct wire_overhead call_overhead(const struct nccl_call *call,
                                   const struct nccl_protocol *protocol) {
    double share = (min_u32(call->ranks->most, BOARD_GPUS) - 1.0) / (BOARD_GPUS - 1);
    double efficiency = 1 - share * (1 - call->system->nccl.network_efficiency);
    return (struct wire_overhead){1 / protocol->payload, 1 / (protocol->payload * efficiency)};
}

struct library_costs costs_of_overhead(struct wire_overhead overhead) {
    return (struct library_costs){.inside.wire_excess = (float)(overhead.local - 1),
                                  .across.wire_excess = (float)(overhead.network - 1)};
}

double call_stall_s(const struct nccl_call *call, const struct nccl_protocol *protocol,
                    double bytes, double wire_s) {
    if (call->ranks->nodes == 1 || protocol->window_bytes <= 0)
        return 0;
    return fmax(0, bytes / protocol->window_bytes * call->system->nccl.network_step_s - wire_s);
}

double call_exposed_s(const struct nccl_call *call, double steps_s, double wire_s) {
    if (call->ranks->nodes == 1)
        return steps_s;
    double both_s =
        pow(pow(steps_s, OVERLAP_POWER) + pow(wire_s, OVERLAP_POWER), 1 / OVERLAP_POWER);
    return fmax(0, both_s - wire_s);
}

double call_nvls_overhead(const struct nccl_call *call) {
    double own_share = 1.0 / min_u32(call->ranks->most, BOARD_GPUS);
    return (1 + own_share) / call->system->nccl.nvls_efficiency;
}

/* A pipeline of k chunks loses a chunk's time, step_s / k, and a fixed time for each chunk. With
 * the best k, both grow as the square root of step_s. */
double call_start_s(const struct nccl_call *call, const struct nccl_protocol *protocol,
                    double step_s) {
    return call->system->collectives.launch_s + protocol->extra_launch_s +
           (protocol->pipelined ? sqrt(call->system->nccl.fill_s * step_s) : 0);
}

void call_finish_plan(struct nccl_plan *plan, enum algorithm algorithm, const char *protocol,
                      double software_s, double wire_s) {
    struct collective *collective = &plan->base.collective;
    collective->algorithm = algorithm_names[algorithm];
    collective->protocol = protocol;
    collective->schedule.launch_ps = ps_from_s(software_s);
    collective->estimate_s = software_s + wire_s;
    plan->base.costs = costs_of_overhead(plan->overhead);
}

void call_merge_in_switch(const struct nccl_call *call, bool adds, struct message *message) {
    message->merge_kind = adds ? MERGE_LAST_LINK : MERGE_FIRST_LINK;
    message->merge = (uint16_t)(call->ranks->most - 1);
}
