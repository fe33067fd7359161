#include "run/serving/server.h"

#include "base/integers.h"
#include "run/serving/cache_links.h"
#include "run/simulate/simulate.h"
#include "workloads/inference/programs.h"

#include <math.h>
#include <stdlib.h>

/* Assumed: a drafted token is accepted this often if the one before it was. */
static const double USUAL_ACCEPTANCE = 0.7;

/* A step that takes more is simulated as flows, as it is only one of a server's many runs. */
static const double MOST_STEP_HOPS = 1e6;

enum {
    PROBE_TOKENS = 64
};

static double accepted_tokens(const struct serving_question *asked) {
    if (asked->accepted_tokens > 0)
        return asked->accepted_tokens;
    return (1 - pow(USUAL_ACCEPTANCE, asked->draft_tokens + 1)) / (1 - USUAL_ACCEPTANCE);
}

struct batching_policy batching_policy_of(const struct serving_stack *stack,
                                          const struct serving_question *asked) {
    struct batching_policy policy = {
        .batching = asked->batching,
        .max_batch = asked->max_batch ? asked->max_batch : (uint32_t)stack->max_batch,
        .step_tokens = asked->step_tokens ? asked->step_tokens : (uint32_t)stack->step_tokens,
        .reserved_output = asked->batching == BATCHING_STATIC ? 1 : stack->reserved_output,
        .accepted_tokens = accepted_tokens(asked),
        .prefix_hit = isnan(asked->prefix_hit) ? 0 : asked->prefix_hit,
        .host = stack->host,
    };
    if (policy.batching == BATCHING_DEFAULT)
        policy.batching = stack->prefills_first ? BATCHING_PREFILL_FIRST : BATCHING_MIXED;
    if (policy.batching != BATCHING_STATIC)
        policy.max_batch =
            min_u32(policy.max_batch, max_u32(1, policy.step_tokens / (1 + asked->draft_tokens)));
    if (!isnan(asked->step_overhead_s))
        policy.host = (struct host_costs){.step_s = asked->step_overhead_s};
    return policy;
}

/* With no layout of its own, it takes that of the decode pool if that divides it. */
static bool plan_prefill_pool(struct deployment *prefill, const struct deployment *decode,
                              struct arena *arena, struct serving_job job,
                              const struct serving_question *asked, struct error *err) {
    job.only_prefills = true;
    job.chips = asked->prefill_chips;
    job.draft_tokens = 0;
    job.layout = asked->prefill_layout;
    if (!job.layout.tp && !job.layout.ep && decode->job.layout.pp == 1 &&
        job.chips % deployment_stage_chips(decode) == 0)
        job.layout = decode->job.layout;
    return deployment_plan(prefill, arena, &job, err);
}

/* The pool with the wider stages comes first, so that they straddle no more nodes than they must.
 */
static bool plan_pools(struct deployment *pools, struct arena *arena, struct serving_job job,
                       const struct serving_question *asked, struct error *err) {
    const struct machine *machine = job.machine;
    struct deployment *decode = &pools[POOL_MAIN], *prefill = &pools[POOL_PREFILL];
    if (asked->prefill_chips >= machine->chips)
        return FAIL_INPUT(err, "--prefill-chips %u leaves none of the %u chips of %s to decode",
                          asked->prefill_chips, machine->chips, machine->name);
    job.is_pool = true;
    job.chips = machine->chips - asked->prefill_chips;
    if (!deployment_plan(decode, arena, &job, err))
        return FAIL_WITHIN(err, "the decode pool that --prefill-chips %u leaves",
                           asked->prefill_chips);
    if (!plan_prefill_pool(prefill, decode, arena, job, asked, err))
        return FAIL_WITHIN(err, "--prefill-chips %u", asked->prefill_chips);
    if (deployment_stage_chips(prefill) > deployment_stage_chips(decode))
        decode->job.first_chip = prefill->job.chips;
    else
        prefill->job.first_chip = decode->job.chips;
    return true;
}

/* One fidelity serves all the simulations of a server: the one that a step of decoding would get.
 */
static bool choose_fidelity(const struct deployment *pools, enum fidelity *fidelity,
                            struct error *err) {
    const struct machine *machine = pools->job.machine;
    struct serving_step step = {.tokens = PROBE_TOKENS, .all_tokens = PROBE_TOKENS, .sampled = 1};
    struct program *program = program_new(machine->chips);
    bool ok = true;
    for (enum pool_role role = 0; ok && role < POOLS && pools[role].replicas; role++)
        ok = serving_add_step(program, &pools[role], &step, false, 0, err);
    if ((ok = ok && program_finish(program, err))) {
        struct run_options options = {.fidelity = FIDELITY_AUTO};
        double hops = run_settle_auto(machine->fabric, program, &options);
        *fidelity = hops > MOST_STEP_HOPS ? FIDELITY_FLOW : options.fidelity;
    }
    program_free(program);
    return ok;
}

bool server_open(struct server *server, struct arena *arena, const struct serving_job *job,
                 const struct question *question, const struct session *session,
                 struct error *err) {
    const struct serving_question *asked = &question->serving;
    struct deployment *pools = arena_allocate(arena, POOLS, sizeof *pools);
    struct serving_job laid_out = *job;
    laid_out.layout = question->layout.serving;
    if (!(asked->prefill_chips ? plan_pools(pools, arena, laid_out, asked, err)
                               : deployment_plan(pools, arena, &laid_out, err)))
        return false;
    *server = (struct server){
        .fidelity = asked_fidelity(question->scenario),
        .policy = batching_policy_of(job->stack, asked),
        .share = 1,
        .has_jitter = question->machine.jitter > 0,
    };
    if (server->fidelity == FIDELITY_AUTO && !choose_fidelity(pools, &server->fidelity, err))
        return false;
    for (enum pool_role role = 0; role < POOLS && pools[role].replicas; role++)
        server->pools[role] = (struct serving_pool){
            &pools[role],
            step_times_new(&pools[role], session, question->scenario, server->fidelity),
            pools[role].replicas, pools[role].groups, .stretch = 1};
    if (server_is_split(server))
        server->links = cache_links_survey(arena, server);
    return true;
}

void server_close(struct server *server) {
    for (enum pool_role role = 0; role < POOLS; role++)
        step_times_free(server->pools[role].times);
    *server = (struct server){0};
}

bool server_paces(const struct server *server, enum pool_role role, const struct serving_step *step,
                  double *paces_s, struct error *err) {
    const struct serving_pool *pool = &server->pools[role];
    uint32_t count = pool->deployment->job.layout.pp;
    struct stage_time *stages = allocate(count, sizeof *stages);
    bool ok = true, halved;
    for (uint32_t replica = 0; ok && replica < pool->deployment->replicas; replica++) {
        ok = step_times_of(pool->times, replica, step, stages, &halved, err);
        paces_s[replica] = 0;
        for (uint32_t stage = 0; stage < count; stage++)
            paces_s[replica] =
                fmax(paces_s[replica], with_host_s(&server->policy.host, pool->deployment, step,
                                                   stage, stages[stage]));
    }
    free(stages);
    return ok;
}

bool server_holds(const struct server *server, uint32_t input_tokens, uint32_t output_tokens) {
    const struct serving_pool *pools = server->pools;
    return deployment_requests_held(pools[POOL_MAIN].deployment,
                                    (uint64_t)input_tokens + output_tokens) >= 1 &&
           (!server_is_split(server) ||
            deployment_requests_held(pools[POOL_PREFILL].deployment, input_tokens + 1) >= 1);
}
