/* typical_step.c - the mean step of a run, whole on the engine. Where prompts have their own pool,
 * its mean step runs meanwhile, and so do the moves of the KV caches that such a step completes. */
#include "run/serving/infer.h"

#include "run/simulate/simulate.h"
#include "workloads/inference/programs.h"

#include <math.h>

struct pool_step {
    struct serving_step step;
    double estimate_s; /* what the requests' simulation takes it to last on the slowest replica */
    bool halved;
    uint32_t end_label; /* 0 where the step is all that runs */
};

static bool add_pool_step(struct inference *infer, enum pool_role role, struct program *program,
                          struct pool_step *added, struct error *err) {
    const struct serving_pool *pool = &infer->server.pools[role];
    uint32_t count = pool->deployment->job.layout.pp;
    struct stage_time *stages = arena_allocate(&infer->arena, count, sizeof *stages);
    *added = (struct pool_step){pool_mean_step(&infer->service.pools[role])};
    for (uint32_t replica = 0; replica < pool->deployment->replicas; replica++) {
        bool halved;
        if (!step_times_of(pool->times, replica, &added->step, stages, &halved, err))
            return false;
        double sum_s = 0;
        for (uint32_t stage = 0; stage < count; stage++)
            sum_s += stages[stage].compute_s + stages[stage].transfer_s;
        if (sum_s > added->estimate_s) {
            added->estimate_s = sum_s;
            added->halved = halved;
        }
    }
    if (server_is_split(&infer->server))
        added->end_label =
            program_label(program, "end of step", role == POOL_PREFILL ? "prefill" : "decode");
    return serving_add_step(program, pool->deployment, &added->step, added->halved,
                            added->end_label, err);
}

static void add_cache_moves(const struct inference *infer, struct program *program) {
    const struct deployment *from = infer->server.pools[POOL_PREFILL].deployment;
    const struct deployment *to = inference_deployment(infer);
    double count = (double)infer->load.count, tokens = 0;
    for (size_t i = 0; i < infer->load.count; i++)
        tokens += infer->load.requests[i].input_tokens;
    double steps = infer->service.pools[POOL_PREFILL].steps *
                   pool_group_share(&infer->simulated.pools[POOL_PREFILL]);
    uint32_t moves = (uint32_t)fmin(count / infer->simulated.share,
                                    fmax(1, round(count / steps)) * from->replicas);
    serving_add_cache_moves(program, from, to, moves, (uint64_t)round(tokens / count));
}

bool inference_simulate_step(struct inference *infer, struct result *result, struct error *err) {
    const struct server *server = &infer->server;
    struct program *program = program_new(result->machine->chips);
    struct pool_step steps[POOLS] = {0};
    bool ok = true;
    uint64_t hops = 0;
    for (enum pool_role role = 0; ok && role < server_pool_count(server); role++) {
        ok = add_pool_step(infer, role, program, &steps[role], err);
        hops += step_times_hops(server->pools[role].times);
    }
    if (ok && server_is_split(server))
        add_cache_moves(infer, program);
    if (!ok || !program_finish(program, err)) {
        program_free(program);
        return false;
    }
    if (!simulate_at(infer->session, result, program, server->fidelity, err))
        return false;

    const struct pool_step *shown =
        &steps[steps[POOL_MAIN].step.tokens > 0 ? POOL_MAIN : POOL_PREFILL];
    double step_s = shown->end_label
                        ? s_from_ps(run_label_stats(result->run, shown->end_label)->finish_ps)
                        : result->metrics.time_s;
    result_set_number(result, "step_s", step_s);
    result_set_number(result, "step_error",
                      step_s > 0 ? fabs(shown->estimate_s - step_s) / step_s : 0);
    result_set_whole(result, "step_tokens", (uint64_t)shown->step.all_tokens);
    json_object_del(result->values, "time_ps");
    json_object_set_new(json_object_get(result->values, "engine"), "hops",
                        whole_to_json(run_totals(result->run)->engine.hops + hops));
    return true;
}
