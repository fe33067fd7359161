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
    return machine->system->collectives.library == LIBRARY_NCCL &&
           machine->system->fabric == FABRIC_CLUSTER;
}

struct costs nccl_costs(const struct system *system) {
    const struct protocol *simple = &nccl_protocols[PROTOCOL_SIMPLE];
    return (struct costs){
        .launch_ps = ps_from_s(system->collectives.launch_s),
        .inside.delay_ps = (uint32_t)ps_from_s(system->collectives.step_s * simple->steps),
        .across.delay_ps = (uint32_t)ps_from_s(system->nccl.network_step_s * simple->ring_steps),
    };
}

/* In a step on several nodes, an all-to-all shares its chips with stand-ins, and the two fold
 * together only if they turn the same digits. On switches this changes just the order of the peers.
 */
static void count_peers_as_stand_ins_do(const struct job *job, struct plan *plan) {
    struct shape *cut = &plan->shape;
    *cut = shape_cut_into_primes(cut, job->system->node.wiring != NODE_SWITCH);
    struct symmetry *symmetry = &plan->collective.schedule.symmetry;
    *symmetry = (struct symmetry){0};
    for (uint32_t i = 0; i < cut->count; i++)
        axis_turn(cut, &cut->axes[i], symmetry);
}

/* A send to every peer in one call. The library takes them in turn; PXN is in the routes. */
static struct collective *plan_all_to_all(const struct job *job, struct error *err) {
    const struct system *system = job->system;
    uint32_t local_peers = job->roster.most - 1;
    uint32_t remote_peers = job->roster.group.size - job->roster.most;
    double piece_s = 2 * job_piece_s(job); /* into the receiver's staging buffer, and out */
    struct plan_input input = *job->input;
    input.costs = (struct costs){
        .launch_ps = ps_from_s(job_start_s(job, &nccl_protocols[PROTOCOL_SIMPLE], piece_s) +
                               local_peers * system->collectives.step_s +
                               remote_peers * system->nccl.network_step_s),
        .inside.wire_excess = (float)(1 / ALL_TO_ALL_EFFICIENCY - 1),
    };
    struct collective *plan = plan_direct(&input, err);
    plan->protocol = nccl_protocols[PROTOCOL_SIMPLE].name;
    if (input.request->frugal && job->roster.regular && input.machine->chips > system->node.chips)
        count_peers_as_stand_ins_do(job, (struct plan *)plan);
    return plan;
}

/* Each obstacle is NULL where its algorithm applies, and otherwise says why not. */

static const char *ring_obstacle(const struct job *job) {
    if (job->input->asked == ALGORITHM_RING && job->roster.group.size > MAX_ROUNDS / 2)
        return "it would take more steps than a run can count";
    return job->op == COLLECTIVE_ALL_TO_ALL ? "no data is shared along a ring" : NULL;
}

static const char *tree_obstacle(const struct job *job) {
    return job->op == COLLECTIVE_ALL_REDUCE ? NULL : "NCCL's trees do only all-reduce";
}

static const char *tiers_obstacle(const struct job *job) {
    if (job->op == COLLECTIVE_ALL_TO_ALL || job->op == COLLECTIVE_BROADCAST)
        return "it does only all-reduce, reduce-scatter and all-gather";
    return job->roster.regular ? NULL : "it needs the same GPUs of every node, evenly spaced";
}

static const char *switch_obstacle(const struct job *job) {
    if (job->system->node.wiring != NODE_SWITCH || job->system->nccl.nvls_efficiency <= 0)
        return "it needs NVSwitches that can reduce, as on h100 and later";
    return job->roster.most < 2 ? "it needs several GPUs in a node" : tiers_obstacle(job);
}

static const char *nvls_obstacle(const struct job *job) {
    const char *obstacle = switch_obstacle(job);
    return obstacle || job->roster.nodes == 1 ? obstacle : "across nodes it does only all-reduce";
}

static const char *nvls_tree_obstacle(const struct job *job) {
    const char *obstacle = tree_obstacle(job) ? tree_obstacle(job) : switch_obstacle(job);
    return obstacle || job->roster.nodes > 1 ? obstacle : "it needs more than one node";
}

static struct nccl_plan *ring_or_chain(const struct job *job, const struct protocol *protocol) {
    return (job->op == COLLECTIVE_BROADCAST ? nccl_broadcast : nccl_ring)(job, protocol);
}

static const struct method {
    enum algorithm algorithm;
    const char *(*obstacle)(const struct job *job);
    struct nccl_plan *(*plan)(const struct job *job, const struct protocol *protocol);
    bool in_switch; /* and so only with the Simple protocol */
} methods[] = {
    {ALGORITHM_RING, ring_obstacle, ring_or_chain},
    {ALGORITHM_TREE, tree_obstacle, nccl_tree},
    {ALGORITHM_NVLS, nvls_obstacle, nccl_nvls, .in_switch = true},
    {ALGORITHM_NVLS_TREE, nvls_tree_obstacle, nccl_nvls_tree, .in_switch = true},
    {ALGORITHM_HIERARCHICAL, tiers_obstacle, nccl_hierarchical},
};

/* NULL if NCCL has none of its own by that name. */
static const struct method *method_for(enum algorithm algorithm) {
    for (const struct method *method = methods; method < methods + COUNT_OF(methods); method++)
        if (method->algorithm == algorithm)
            return method;
    return NULL;
}

static bool is_candidate(const struct method *method, const struct job *job) {
    enum algorithm asked = job->input->asked;
    if (!is_automatic(asked))
        return asked == method->algorithm || (method->in_switch && asked == ALGORITHM_NVLS);
    if (method->in_switch)
        return asked == ALGORITHM_AUTO && job->op == COLLECTIVE_ALL_REDUCE &&
               job->roster.most >= LEAST_NVLS_GPUS;
    return method->algorithm == ALGORITHM_RING ||
           (method->algorithm == ALGORITHM_TREE && job->roster.nodes > 1);
}

/* The pair of method and protocol that NCCL's tuner rates best; NULL if none applies. */
static struct nccl_plan *plan_best(const struct job *job) {
    struct nccl_plan *best = NULL;
    for (const struct method *method = methods; method < methods + COUNT_OF(methods); method++) {
        if (!is_candidate(method, job) || method->obstacle(job))
            continue;
        for (uint32_t i = method->in_switch ? PROTOCOL_SIMPLE : 0; i < PROTOCOL_COUNT; i++) {
            if (nccl_protocols[i].needs_fast_links && job->ring.uses_pcie)
                continue;
            struct nccl_plan *plan = method->plan(job, &nccl_protocols[i]);
            if (!best || plan->rating_s < best->rating_s)
                best = plan;
        }
    }
    return best;
}

static bool wants_stand_in(const struct job *job) {
    bool must_be_cheap = job->input->request->frugal || job->roster.group.size > MOST_EXACT_GPUS;
    bool is_costly =
        job->roster.nodes > 1 || (job->system->node.wiring == NODE_MESH && job->channels.count > 1);
    return must_be_cheap && is_costly && is_automatic(job->input->asked) && !tiers_obstacle(job);
}

struct collective *plan_nccl(const struct plan_input *input, struct error *err) {
    const struct method *named = method_for(input->asked);
    bool may_be_direct = is_automatic(input->asked) || input->asked == ALGORITHM_DIRECT;
    if (input->request->op == COLLECTIVE_ALL_TO_ALL && may_be_direct)
        return plan_all_to_all(job_new(input), err);
    if (!named && !is_automatic(input->asked))
        return plan_generic(input, err);
    const struct job *job = job_new(input);
    struct nccl_plan *best = plan_best(job);
    if (!best) {
        assert(named); /* the rings do all but an all-to-all */
        return refuse(input, named->obstacle(job), err);
    }
    return &(wants_stand_in(job) ? nccl_stand_in(best) : best)->base.collective;
}
