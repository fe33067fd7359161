/* nccl.c - where each of NCCL's algorithms applies, and the choice among them. */
#include "collectives/nccl/nccl.h"

#include "collectives/generic/generic.h"
#include "collectives/nccl/call.h"

#include <assert.h>
#include <math.h>

/* NCCL leaves NVLS to larger groups: with four GPUs it gains nothing (Bekman, ml-engineering). */
enum {
    LEAST_NVLS_GPUS = 5
};

/* A flat ring or a tree through more GPUs takes tens of millions of hops, even folded. */
enum {
    MOST_EXACT_GPUS = 4096
};

/* Of a link's payload rate, what a GPU reaches while it serves all its peers at once. Fitted. */
#define ALL_TO_ALL_EFFICIENCY 0.955

bool runs_nccl(const struct machine *machine) {
    return machine->system->collectives.library == LIBRARY_NCCL && machine->host;
}

struct library_costs nccl_costs(const struct system *system) {
    const struct nccl_protocol *simple = &nccl_protocols[PROTOCOL_SIMPLE];
    return (struct library_costs){
        .launch_ps = ps_from_s(system->collectives.launch_s),
        .inside.delay_ps = (uint32_t)ps_from_s(system->collectives.step_s * simple->steps),
        .across.delay_ps = (uint32_t)ps_from_s(system->nccl.network_step_s * simple->ring_steps),
    };
}

/* In a step on several nodes, an all-to-all shares its chips with stand-ins, and the two fold
 * together only if they shift the same coordinates. On switches this changes just the order of the
 * peers.
 */
static void count_peers_as_stand_ins_do(const struct nccl_call *call, struct plan *plan) {
    struct shape *cut = &plan->shape;
    *cut = shape_cut_into_primes(cut, call->system->node.wiring != NODE_SWITCH);
    struct symmetry *symmetry = &plan->collective.schedule.symmetry;
    *symmetry = (struct symmetry){0};
    for (uint32_t i = 0; i < cut->count; i++)
        axis_cycle(cut, &cut->axes[i], symmetry);
}

/* A send to every peer in one call. The library takes them in turn; PXN is in the routes. */
static struct collective *plan_all_to_all(const struct nccl_call *call, struct error *err) {
    const struct system *system = call->system;
    uint32_t local_peers = call->ranks.most - 1;
    uint32_t remote_peers = call->ranks.group.size - call->ranks.most;
    double piece_s = 2 * call_piece_s(call); /* into the receiver's staging buffer, and out */
    struct plan_input input = *call->input;
    input.costs = (struct library_costs){
        .launch_ps = ps_from_s(call_start_s(call, &nccl_protocols[PROTOCOL_SIMPLE], piece_s) +
                               local_peers * system->collectives.step_s +
                               remote_peers * system->nccl.network_step_s),
        .inside.wire_excess = (float)(1 / ALL_TO_ALL_EFFICIENCY - 1),
    };
    struct collective *plan = plan_direct(&input, err);
    plan->protocol = nccl_protocols[PROTOCOL_SIMPLE].name;
    if (input.request->frugal && call->ranks.regular && input.machine->chips > system->node.chips)
        count_peers_as_stand_ins_do(call, (struct plan *)plan);
    return plan;
}

/* Each refusal is NULL where its algorithm applies, and otherwise says why not. */

static const char *ring_refusal(const struct nccl_call *call) {
    if (call->input->asked == ALGORITHM_RING && call->ranks.group.size > MAX_ROUNDS / 2)
        return "it would take more steps than a run can count";
    return call->op == COLLECTIVE_ALL_TO_ALL ? "no data is shared along a ring" : NULL;
}

static const char *tree_refusal(const struct nccl_call *call) {
    return call->op == COLLECTIVE_ALL_REDUCE ? NULL : "NCCL's trees do only all-reduce";
}

static const char *tiers_refusal(const struct nccl_call *call) {
    if (call->op == COLLECTIVE_ALL_TO_ALL || call->op == COLLECTIVE_BROADCAST)
        return "it does only all-reduce, reduce-scatter and all-gather";
    return call->ranks.regular ? NULL : "it needs the same GPUs of every node, evenly spaced";
}

static const char *switch_refusal(const struct nccl_call *call) {
    if (call->system->node.wiring != NODE_SWITCH || call->system->nccl.nvls_efficiency <= 0)
        return "it needs NVSwitches that can reduce, as on h100 and later";
    return call->ranks.most < 2 ? "it needs several GPUs in a node" : tiers_refusal(call);
}

static const char *nvls_refusal(const struct nccl_call *call) {
    const char *refusal = switch_refusal(call);
    return refusal || call->ranks.nodes == 1 ? refusal : "across nodes it does only all-reduce";
}

static const char *nvls_tree_refusal(const struct nccl_call *call) {
    const char *refusal = tree_refusal(call) ? tree_refusal(call) : switch_refusal(call);
    return refusal || call->ranks.nodes > 1 ? refusal : "it needs more than one node";
}

static const struct nccl_method {
    enum algorithm algorithm;
    const char *(*refusal)(const struct nccl_call *call);
    struct nccl_plan *(*plan)(const struct nccl_call *call, const struct nccl_protocol *protocol);
    bool in_switch; /* and so only with the Simple protocol */
} methods[] = {
    {ALGORITHM_RING, ring_refusal, nccl_ring},
    {ALGORITHM_TREE, tree_refusal, nccl_tree},
    {ALGORITHM_NVLS, nvls_refusal, nccl_nvls, .in_switch = true},
    {ALGORITHM_NVLS_TREE, nvls_tree_refusal, nccl_nvls_tree, .in_switch = true},
    {ALGORITHM_HIERARCHICAL, tiers_refusal, nccl_hierarchical},
};

/* NULL if NCCL has none of its own by that name. */
static const struct nccl_method *method_for(enum algorithm algorithm) {
    for (const struct nccl_method *method = methods; method < methods + COUNT_OF(methods); method++)
        if (method->algorithm == algorithm)
            return method;
    return NULL;
}

static bool is_candidate(const struct nccl_method *method, const struct nccl_call *call) {
    enum algorithm asked = call->input->asked;
    if (!is_automatic(asked))
        return asked == method->algorithm || (method->in_switch && asked == ALGORITHM_NVLS);
    if (method->in_switch)
        return asked == ALGORITHM_AUTO && call->op == COLLECTIVE_ALL_REDUCE &&
               call->ranks.most >= LEAST_NVLS_GPUS;
    return method->algorithm == ALGORITHM_RING ||
           (method->algorithm == ALGORITHM_TREE && call->ranks.nodes > 1);
}

/* The pair of method and protocol that NCCL's tuner rates best; NULL if none applies. */
static struct nccl_plan *plan_best(const struct nccl_call *call) {
    struct nccl_plan *best = NULL;
    for (const struct nccl_method *method = methods; method < methods + COUNT_OF(methods);
         method++) {
        if (!is_candidate(method, call) || method->refusal(call))
            continue;
        for (uint32_t i = method->in_switch ? PROTOCOL_SIMPLE : 0; i < PROTOCOL_COUNT; i++) {
            if (nccl_protocols[i].needs_fast_links && call->ring.uses_pcie)
                continue;
            struct nccl_plan *plan = method->plan(call, &nccl_protocols[i]);
            if (!best || plan->rating_s < best->rating_s)
                best = plan;
        }
    }
    return best;
}

static bool wants_stand_in(const struct nccl_call *call) {
    bool must_be_cheap = call->input->request->frugal || call->ranks.group.size > MOST_EXACT_GPUS;
    bool is_costly = call->ranks.nodes > 1 ||
                     (call->system->node.wiring == NODE_MESH && call->channels.count > 1);
    return must_be_cheap && is_costly && is_automatic(call->input->asked) && !tiers_refusal(call);
}

struct collective *plan_nccl(const struct plan_input *input, struct error *err) {
    const struct nccl_method *named = method_for(input->asked);
    bool may_be_direct = is_automatic(input->asked) || input->asked == ALGORITHM_DIRECT;
    if (input->request->op == COLLECTIVE_ALL_TO_ALL && may_be_direct)
        return plan_all_to_all(call_new(input), err);
    if (!named && !is_automatic(input->asked))
        return plan_generic(input, err);
    const struct nccl_call *call = call_new(input);
    struct nccl_plan *best = plan_best(call);
    if (!best) {
        assert(named); /* the rings do all but an all-to-all */
        return refuse(input, named->refusal(call), err);
    }
    return &(wants_stand_in(call) ? nccl_stand_in(best) : best)->base.collective;
}
