/* nccl.c - where each of NCCL's algorithms applies, and the choice among them. */
#include "collectives/nccl/nccl.h"

#include "base/text.h"
#include "collectives/generic/generic.h"
#include "collectives/nccl/call.h"

#include <assert.h>

/* With fewer in a node, NCCL's tuner rates NVLS below the rings at every size. */
enum {
    LEAST_NVLS_GPUS = 5
};

/* Among more than two nodes it rates trees 5% below the rings in bandwidth. On H100 that outweighs
 * the rings' latency from about this much for each GPU. */
enum {
    MOST_TREE_PIECE_BYTES = 40 << 20
};

bool runs_nccl(const struct machine *machine) {
    return machine->system->collectives.library == LIBRARY_NCCL && machine->host;
}

struct library_costs nccl_costs(const struct system *system) {
    return (struct library_costs){
        .launch_ps = ps_from_s(system->collectives.launch_s),
        .inside.delay_ps =
            (uint32_t)ps_from_s(system->collectives.step_s * nccl_protocols[PROTOCOL_SIMPLE].steps),
        .across.delay_ps =
            (uint32_t)ps_from_s(system->nccl.network_step_s * nccl_protocols[PROTOCOL_LL].crossing),
    };
}

struct library_costs nccl_protocol_costs(const struct system *system, const char *name) {
    const struct nccl_protocol *protocol = nccl_protocols;
    while (!same_text(protocol->name, name))
        protocol++;
    struct library_costs costs =
        costs_of_overhead((struct wire_overhead){1 / protocol->payload, 1 / protocol->payload});
    costs.launch_ps = ps_from_s(system->collectives.launch_s + protocol->extra_launch_s);
    costs.inside.delay_ps = (uint32_t)ps_from_s(system->collectives.step_s * protocol->steps);
    costs.across.delay_ps =
        (uint32_t)min_i64(UINT32_MAX, ps_from_s(system->nccl.network_step_s * protocol->crossing));
    return costs;
}

/* Each refusal is NULL where its algorithm applies, and otherwise says why not. */

static const char *ring_refusal(const struct nccl_call *call) {
    if (call->op == COLLECTIVE_ALL_REDUCE && call->ranks->group.size > MAX_ROUNDS / 2)
        return "it would take more steps than a run can count";
    return call->op == COLLECTIVE_ALL_TO_ALL ? "no data is shared along a ring" : NULL;
}

static const char *tree_refusal(const struct nccl_call *call) {
    return call->op == COLLECTIVE_ALL_REDUCE ? NULL : "NCCL's trees do only all-reduce";
}

static const char *tiers_refusal(const struct nccl_call *call) {
    if (call->op == COLLECTIVE_ALL_TO_ALL || call->op == COLLECTIVE_BROADCAST)
        return "it does only all-reduce, reduce-scatter and all-gather";
    return call->ranks->regular ? NULL : "it needs the same GPUs of every node, evenly spaced";
}

static const char *switch_refusal(const struct nccl_call *call) {
    if (!call_has_nvls(call))
        return "it needs NVSwitches that can reduce, as on h100 and later";
    return call->ranks->most < 2 ? "it needs several GPUs in a node" : tiers_refusal(call);
}

static const char *nvls_refusal(const struct nccl_call *call) {
    const char *refusal = switch_refusal(call);
    return refusal || call->ranks->nodes == 1 ? refusal : "across nodes it does only all-reduce";
}

static const char *nvls_tree_refusal(const struct nccl_call *call) {
    const char *refusal = tree_refusal(call) ? tree_refusal(call) : switch_refusal(call);
    return refusal || call->ranks->nodes > 1 ? refusal : "it needs more than one node";
}

static const char *sharp_refusal(const struct nccl_call *call) {
    if (!call->system->network.sharp)
        return "its switches do not reduce; add --set network.sharp=true";
    if (call->op != COLLECTIVE_ALL_REDUCE)
        return "it does only all-reduce";
    return call->ranks->nodes > 1 ? tiers_refusal(call) : "it needs more than one node";
}

static const char *nccl_pat_refusal(const struct nccl_call *call) {
    return pat_refusal(call->op);
}

static const struct nccl_method {
    enum algorithm algorithm;
    const char *(*refusal)(const struct nccl_call *call);
    struct nccl_plan *(*plan)(const struct nccl_call *call, const struct nccl_protocol *protocol);
    bool is_simple; /* it has only that protocol */
} methods[] = {
    {ALGORITHM_RING, ring_refusal, nccl_ring},
    {ALGORITHM_TREE, tree_refusal, nccl_tree},
    {ALGORITHM_NVLS, nvls_refusal, nccl_nvls, .is_simple = true},
    {ALGORITHM_NVLS_TREE, nvls_tree_refusal, nccl_nvls_tree, .is_simple = true},
    {ALGORITHM_PAT, nccl_pat_refusal, nccl_pat, .is_simple = true},
    {ALGORITHM_SHARP, sharp_refusal, nccl_sharp, .is_simple = true},
    {ALGORITHM_HIERARCHICAL, tiers_refusal, nccl_hierarchical},
};

/* NULL if NCCL has none of its own by that name. */
static const struct nccl_method *method_for(enum algorithm algorithm) {
    for (const struct nccl_method *method = methods; method < methods + COUNT_OF(methods); method++)
        if (method->algorithm == algorithm)
            return method;
    return NULL;
}

/* What NCCL's tuner considers. No rule here may turn on a bandwidth or a latency: then the least of
 * the candidates' times never grows as those improve. */
static bool is_candidate(enum algorithm algorithm, const struct nccl_call *call) {
    enum algorithm asked = call->input->asked;
    if (!is_automatic(asked))
        return algorithm == asked || (algorithm == ALGORITHM_NVLS_TREE && asked == ALGORITHM_NVLS);
    bool may_be_tree = call->ranks->nodes <= 2 || call->piece_bytes < MOST_TREE_PIECE_BYTES;
    switch (algorithm) {
    case ALGORITHM_NVLS:
        return asked == ALGORITHM_AUTO && call->ranks->most >= LEAST_NVLS_GPUS;
    case ALGORITHM_NVLS_TREE:
        return asked == ALGORITHM_AUTO && may_be_tree;
    case ALGORITHM_TREE:
        return call->ranks->nodes > 1 && may_be_tree;
    case ALGORITHM_PAT:
        return call->ranks->most == 1;
    default:
        return algorithm != ALGORITHM_HIERARCHICAL;
    }
}

/* The quickest pair of method and protocol; NULL if none applies. */
static struct collective *plan_best(const struct nccl_call *call) {
    struct collective *best = NULL;
    for (const struct nccl_method *method = methods; method < methods + COUNT_OF(methods);
         method++) {
        if (!is_candidate(method->algorithm, call) || method->refusal(call))
            continue;
        for (uint32_t i = method->is_simple ? PROTOCOL_SIMPLE : 0; i < PROTOCOL_COUNT; i++) {
            if (nccl_protocols[i].needs_fast_links &&
                (call->ring->uses_pcie || call->ring->passes_cpu))
                continue;
            struct collective *plan = &method->plan(call, &nccl_protocols[i])->base.collective;
            if (!best || plan->estimate_s < best->estimate_s)
                best = plan;
        }
    }
    return best;
}

struct collective *plan_nccl(const struct plan_input *input, struct error *err) {
    const struct nccl_method *named = method_for(input->asked);
    bool may_be_direct = is_automatic(input->asked) || input->asked == ALGORITHM_DIRECT;
    if (input->request->op == COLLECTIVE_ALL_TO_ALL && may_be_direct)
        return nccl_all_to_all(call_new(input), err);
    if (!named && !is_automatic(input->asked))
        return plan_generic(input, err);
    const struct nccl_call *call = call_new(input);
    struct collective *best = plan_best(call);
    assert(best || named); /* the rings do all but an all-to-all */
    return best ? best : refuse(input, named->refusal(call), err);
}
