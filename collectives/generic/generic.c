#include "collectives/generic/generic.h"

#include "hardware/system.h"

/* A later algorithm must promise this much to be chosen: the earlier ones are what libraries use
 * on large buffers, where all are equally near the bound. */
#define WORTHWHILE_GAIN 0.005

/* Libraries connect no more members each to each; assumed. */
enum {
    MAX_DIRECT_MEMBERS = 1024
};

static const struct generic_method {
    enum algorithm algorithm;
    struct collective *(*plan)(const struct plan_input *input, struct error *err);
} methods[] = {
    {ALGORITHM_TORUS, plan_torus},
    {ALGORITHM_RING, plan_ring},
    {ALGORITHM_HIERARCHICAL, plan_hierarchical},
    {ALGORITHM_RECURSIVE_DOUBLING, plan_recursive_doubling},
    {ALGORITHM_DIRECT, plan_direct},
    {ALGORITHM_HALVING_DOUBLING, plan_halving_doubling},
    {ALGORITHM_PAT, plan_pat},
    {ALGORITHM_TREE, plan_tree},
};

struct library_costs generic_costs(const struct system *system) {
    struct message_costs step = {.delay_ps = (uint32_t)ps_from_s(system->collectives.step_s)};
    return (struct library_costs){
        .launch_ps = ps_from_s(system->collectives.launch_s), .inside = step, .across = step};
}

static bool would_send_direct(const struct plan_input *input) {
    return input->request->group.size <= MAX_DIRECT_MEMBERS;
}

static bool is_candidate(const struct generic_method *method, const struct plan_input *input) {
    const struct collective_request *request = input->request;
    if (request->op == COLLECTIVE_BROADCAST || request->op == COLLECTIVE_ALL_TO_ALL)
        return true;
    if (method->algorithm == ALGORITHM_HIERARCHICAL && shape_is_one_switch(&input->shape))
        return !would_send_direct(input); /* which it never beats */
    return method->algorithm != ALGORITHM_DIRECT || would_send_direct(input);
}

/* Never NULL: `direct` does any all-to-all, and `ring` all else. */
static struct collective *plan_best(const struct plan_input *input) {
    struct collective *best = NULL;
    for (const struct generic_method *method = methods; method < methods + COUNT_OF(methods);
         method++) {
        struct error reason;
        struct collective *plan = is_candidate(method, input) ? method->plan(input, &reason) : NULL;
        if (plan && (!best || plan->estimate_s < best->estimate_s * (1 - WORTHWHILE_GAIN)))
            best = plan;
    }
    return best;
}

struct collective *plan_generic(const struct plan_input *input, struct error *err) {
    if (is_automatic(input->asked))
        return plan_best(input);
    for (const struct generic_method *method = methods; method < methods + COUNT_OF(methods);
         method++)
        if (method->algorithm == input->asked)
            return method->plan(input, err);
    return refuse(input, "it needs GPUs whose switches can reduce", err);
}
