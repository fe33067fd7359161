/* The search against the simulation of every layout, and the pipeline's order against itself. */
#include "collectives/collective.h"
#include "tests/unit/support/test.h"

#include "hardware/system.h"
#include "sim/run.h"
#include "workloads/training/pipeline.h"
#include "workloads/training/search/search.h"
#include "workloads/training/step.h"

#include <stdlib.h>

enum {
    LAYERS = 6,
    MOST_PASSES = 64
};

static const uint8_t dense_layers[LAYERS] = {0};
static const uint8_t mixed_layers[LAYERS] = {0,
                                             LAYER_HAS_EXPERTS,
                                             LAYER_HAS_EXPERTS | LAYER_HAS_WINDOW,
                                             LAYER_HAS_EXPERTS,
                                             LAYER_HAS_WINDOW,
                                             LAYER_HAS_EXPERTS};

static struct model small_model(bool with_experts) {
    return (struct model){
        .name = "small",
        .transformer = {.layers = LAYERS,
                        .hidden = 4096,
                        .vocab = 16384,
                        .tied_embeddings = !with_experts,
                        .heads = 32,
                        .kv_heads = 4,
                        .head_dim = 128,
                        .value_dim = 128,
                        .window = 512,
                        .ffn = 16384,
                        .experts = with_experts ? 4 : 0,
                        .experts_per_token = 2 * with_experts,
                        .expert_ffn = 8192 * with_experts,
                        .layer_kinds = with_experts ? mixed_layers : dense_layers},
    };
}

static double simulated_s(const struct training_job *job, const struct machine *machine,
                          const struct layout *layout) {
    struct error err;
    struct program *program = training_program(job, machine, layout, &err);
    assert_non_null(program);
    struct run *run =
        run_simulate(machine->fabric, program, &(struct run_options){.fold = true}, &err);
    assert_non_null(run);
    double time_s = s_from_ps(run_totals(run)->time_ps);
    run_free(run);
    program_free(program);
    return time_s;
}

/* Holds every layout to its bound, and returns the time of the best that fits. */
static double best_of_all_s(const struct training_job *job, const struct machine *machine) {
    struct error err;
    size_t count = 0;
    struct candidate *candidates =
        training_candidates(job, machine, &(struct layout){0}, &count, &err);
    assert_true(count > 50);
    double best_s = INFINITY;
    for (size_t i = 0; i < count; i++) {
        double time_s = simulated_s(job, machine, &candidates[i].layout);
        if (candidates[i].bound_s > time_s) {
            struct text layout = {0};
            layout_describe(&candidates[i].layout, &layout);
            fail_msg("%s %s takes %g s, under its bound of %g s", machine->name,
                     text_string(&layout), time_s, candidates[i].bound_s);
        }
        best_s = candidates[i].footprint.fits ? fmin(best_s, time_s) : best_s;
    }
    free(candidates);
    return best_s;
}

static void check_search(const char *system, const char *stack, bool with_experts) {
    struct error err;
    struct arena arena = {0};
    struct machine *machine = machine_build(&(struct machine_request){.system = system}, &err);
    struct model model = small_model(with_experts);
    struct training_job job = {.model = &model, .dtype = DTYPE_BF16, .batch = 12, .seq_len = 4096};
    assert_true(stack_load(&arena, stack, &machine->system->chip, &job.stack, &err));

    double best_s = best_of_all_s(&job, machine);
    struct candidate choice;
    assert_true(training_choose(&job, machine, &(struct layout){0}, NULL, &choice, &err));
    assert_true(choice.footprint.fits);
    assert_near(simulated_s(&job, machine, &choice.layout), best_s, 0.05);
    assert_near(training_estimate_s(planner_new(machine, &arena), &job, machine, &choice.layout),
                best_s, 0.1);
    machine_free(machine);
    arena_free(&arena);
}

TEST(bounds_hold_and_the_choice_is_near_the_best) {
    check_search("torus:2x4", "ideal", false);
    check_search("tpu-v5e:2x4", "maxtext", true);
    check_search("h100:8", "nemo", true);
    check_search("h100:16", "nemo", true); /* with relays */
    check_search("a100:16", "megatron", false);
    check_search("h100:16", "pytorch", false);
}

/* With many narrow experts, so that traffic takes most of the time. */
static void check_bounds(struct machine_request request, struct training_job job, uint32_t hidden,
                         uint32_t experts_per_token) {
    struct error err;
    struct arena arena = {0};
    struct machine *machine = machine_build(&request, &err);
    static const uint8_t kinds[] = {LAYER_HAS_EXPERTS, LAYER_HAS_EXPERTS, LAYER_HAS_EXPERTS,
                                    LAYER_HAS_EXPERTS};
    struct model model = {.name = "sparse",
                          .transformer = {.layers = COUNT_OF(kinds),
                                          .hidden = hidden,
                                          .vocab = 4096,
                                          .heads = 16,
                                          .kv_heads = 16,
                                          .head_dim = 128,
                                          .value_dim = 128,
                                          .latent = {256, 512, 64},
                                          .experts = 48,
                                          .experts_per_token = experts_per_token,
                                          .expert_ffn = 64,
                                          .layer_kinds = kinds}};
    job.model = &model;
    job.dtype = DTYPE_BF16;
    job.seq_len = 4096;
    assert_true(stack_load(&arena, "nemo", &machine->system->chip, &job.stack, &err));
    job.stack.noise = job.stack.launch_s = 0;
    best_of_all_s(&job, machine);
    machine_free(machine);
    arena_free(&arena);
}

/* Groups that fall out of step each have the shared link to themselves. */
TEST(bounds_hold_where_groups_share_links) {
    check_bounds((struct machine_request){.system = "torus:4", .slices = 2},
                 (struct training_job){.batch = 8}, 4096, 8);
    const char *const two_nics = "nic.count=2";
    check_bounds((struct machine_request){.system = "a100-pcie:16",
                                          .overrides = &two_nics,
                                          .override_count = 1},
                 (struct training_job){.batch = 16, .placement = "dp,fsdp,tp"}, 1024, 1);
}

/* `done` is by direction, chunk, micro-batch. */
static bool is_ready(const struct pipeline *pipeline, struct visit visit,
                     bool done[DIRECTIONS][MOST_PASSES][MOST_PASSES]) {
    uint32_t last = pipeline->stages * pipeline->chunks_per_stage - 1, batch = visit.micro_batch;
    bool ready = visit.direction == FORWARD
                     ? visit.chunk == 0 || done[FORWARD][visit.chunk - 1][batch]
                 : visit.chunk == last ? done[FORWARD][last][batch]
                                       : done[BACKWARD][visit.chunk + 1][batch];
    assert_in_range(batch, 0, pipeline->micro_batches - 1);
    assert_false(done[visit.direction][visit.chunk][batch]);
    return ready;
}

/* In passes of equal length, with free transfers. */
static uint32_t pipeline_ticks(struct pipeline pipeline) {
    bool done[DIRECTIONS][MOST_PASSES][MOST_PASSES] = {0},
         before[DIRECTIONS][MOST_PASSES][MOST_PASSES];
    uint64_t next[MOST_PASSES] = {0}, left = pipeline.stages * pipeline_visit_count(&pipeline);
    uint32_t ticks = 0;
    for (; left > 0; ticks++) {
        uint64_t left_before = left;
        memcpy(before, done, sizeof done);
        for (uint32_t stage = 0; stage < pipeline.stages; stage++) {
            if (next[stage] == pipeline_visit_count(&pipeline))
                continue;
            struct visit visit = pipeline_visit(&pipeline, stage, next[stage]);
            if (!is_ready(&pipeline, visit, before))
                continue;
            assert_int_equal(visit.chunk % pipeline.stages, stage);
            done[visit.direction][visit.chunk][visit.micro_batch] = true;
            next[stage]++;
            left--;
        }
        assert_true(left < left_before);
    }
    return ticks;
}

TEST(every_pipeline_ends_with_the_bubble_of_the_formula) {
    for (uint32_t stages = 2; stages <= 6; stages++)
        for (uint32_t rounds = 1; rounds <= 4; rounds++)
            for (uint32_t batches = 1; batches <= 20; batches++) {
                uint32_t ticks = pipeline_ticks((struct pipeline){stages, rounds, batches});
                if (batches >= stages || rounds == 1)
                    assert_int_equal(ticks, 2 * (batches * rounds + stages - 1));
            }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bounds_hold_and_the_choice_is_near_the_best),
        cmocka_unit_test(bounds_hold_where_groups_share_links),
        cmocka_unit_test(every_pipeline_ends_with_the_bubble_of_the_formula),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
