/* The search against the simulation of every layout, and the pipeline's order against itself. */
#include "collectives/collective.h"
#include "tests/unit/support/test.h"

#include "hardware/system.h"
#include "sim/run.h"
#include "workloads/models/blocks/blocks.h"
#include "workloads/training/pipeline.h"
#include "workloads/training/search/search.h"
#include "workloads/training/step.h"

#include <stdlib.h>

enum {
    LAYERS = 6,
    MOST_PASSES = 64
};

/* Bit i of a mask stands for layer i. */
static void set_layers(struct arena *arena, struct model *model, uint32_t experts_mask,
                       uint32_t window_mask) {
    struct error err;
    struct model_layer *layers = dense_transformer_layers(arena, &model->transformer);
    for (uint32_t i = 0; i < model->transformer.layers; i++) {
        struct model_block *blocks = layers[i + 1].blocks;
        blocks[MIXER_BLOCK].window = window_mask >> i & 1 ? model->transformer.window : 0;
        blocks[FEED_FORWARD_BLOCK].kind = experts_mask >> i & 1 ? &experts_block : &mlp_block;
    }
    assert_true(model_set_layers(model, arena, layers, model->transformer.layers + 2, &err));
}

static struct model small_model(struct arena *arena, bool with_experts) {
    struct model model = {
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
                        .expert_ffn = 8192 * with_experts},
    };
    set_layers(arena, &model, with_experts ? 0x2e : 0, with_experts ? 0x14 : 0);
    return model;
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
    struct model model = small_model(&arena, with_experts);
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
    struct model model = {.name = "sparse",
                          .transformer = {.layers = 4,
                                          .hidden = hidden,
                                          .vocab = 4096,
                                          .heads = 16,
                                          .kv_heads = 16,
                                          .head_dim = 128,
                                          .value_dim = 128,
                                          .latent = {256, 512, 64},
                                          .experts = 48,
                                          .experts_per_token = experts_per_token,
                                          .expert_ffn = 64}};
    set_layers(&arena, &model, 0xf, 0);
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
static bool is_ready(const struct pipeline_shape *shape, struct stage_pass pass,
                     bool done[DIRECTIONS][MOST_PASSES][MOST_PASSES]) {
    uint32_t last = shape->stages * shape->chunks_per_stage - 1, batch = pass.micro_batch;
    assert_in_range(batch, 0, shape->micro_batches - 1);
    assert_false(done[pass.kind != PASS_FORWARD][pass.chunk][batch]);
    if (pass.kind == PASS_FORWARD)
        return pass.chunk == 0 || done[FORWARD][pass.chunk - 1][batch];
    return pass.chunk == last ? done[FORWARD][last][batch] : done[BACKWARD][pass.chunk + 1][batch];
}

static stage_pass_list checked_passes(const struct pipeline_shape *shape, uint32_t stage) {
    stage_pass_list passes = {0};
    one_forward_one_backward.list_passes(shape, stage, &passes);
    assert_int_equal(passes.count, 2 * shape->chunks_per_stage * shape->micro_batches);
    uint64_t waiting = 0, most = 0;
    for (size_t i = 0; i < passes.count; i++) {
        assert_int_equal(passes.at[i].chunk % shape->stages, stage);
        waiting = passes.at[i].kind == PASS_FORWARD ? waiting + 1 : waiting - 1;
        most = waiting > most ? waiting : most;
    }
    assert_int_equal(most, one_forward_one_backward.in_flight(shape, stage));
    return passes;
}

/* In passes of equal length, with free transfers. */
static uint32_t pipeline_ticks(struct pipeline_shape shape) {
    bool done[DIRECTIONS][MOST_PASSES][MOST_PASSES] = {0},
         before[DIRECTIONS][MOST_PASSES][MOST_PASSES];
    stage_pass_list passes[MOST_PASSES];
    uint64_t next[MOST_PASSES] = {0}, left = 0;
    for (uint32_t stage = 0; stage < shape.stages; stage++) {
        passes[stage] = checked_passes(&shape, stage);
        left += passes[stage].count;
    }
    uint32_t ticks = 0;
    for (; left > 0; ticks++) {
        uint64_t left_before = left;
        memcpy(before, done, sizeof done);
        for (uint32_t stage = 0; stage < shape.stages; stage++) {
            if (next[stage] == passes[stage].count ||
                !is_ready(&shape, passes[stage].at[next[stage]], before))
                continue;
            struct stage_pass pass = passes[stage].at[next[stage]++];
            done[pass.kind != PASS_FORWARD][pass.chunk][pass.micro_batch] = true;
            left--;
        }
        assert_true(left < left_before);
    }
    for (uint32_t stage = 0; stage < shape.stages; stage++)
        free(passes[stage].at);
    return ticks;
}

TEST(every_pipeline_ends_with_the_bubble_of_the_formula) {
    for (uint32_t stages = 2; stages <= 6; stages++)
        for (uint32_t rounds = 1; rounds <= 4; rounds++)
            for (uint32_t batches = 1; batches <= 20; batches++) {
                uint32_t ticks = pipeline_ticks((struct pipeline_shape){stages, rounds, batches});
                if (batches >= stages || rounds == 1)
                    assert_int_equal(ticks, 2 * (batches * rounds + stages - 1));
            }
}

/* Every forward pass, then every input half, then every weight half. */
static void list_in_three_runs(const struct pipeline_shape *shape, uint32_t stage,
                               stage_pass_list *passes) {
    for (enum pass_kind kind = PASS_FORWARD; kind <= PASS_WEIGHT_GRADIENT; kind *= 2)
        for (uint32_t batch = 0; batch < shape->micro_batches; batch++)
            LIST_ADD(*passes, ((struct stage_pass){kind, stage, batch}));
}

static uint64_t all_in_flight(const struct pipeline_shape *shape, uint32_t stage) {
    (void)stage;
    return shape->micro_batches;
}

/* With one micro-batch all passes are in a row, but for the last stage's weight half, which is then
 * hidden behind the first stage's backward pass. */
TEST(a_schedule_may_split_the_backward_pass) {
    struct error err;
    struct arena arena = {0};
    struct machine *machine = machine_build(&(struct machine_request){.system = "torus:2"}, &err);
    struct model model = small_model(&arena, true);
    struct training_job job = {.model = &model, .dtype = DTYPE_BF16, .batch = 1, .seq_len = 4096};
    assert_true(stack_load(&arena, "ideal", &machine->system->chip, &job.stack, &err));
    job.stack.vector_traffic = 0;
    struct layout layout =
        layout_with_defaults(&(struct layout){.pp = 2, .recompute = RECOMPUTE_NONE}, 2);
    double whole_s = simulated_s(&job, machine, &layout);
    job.schedule = &(struct pipeline_schedule){list_in_three_runs, all_in_flight};

    /* Three layers, two of them with two experts for each token, and the logits. */
    double attention = 4096.0 * (2 * 32 + 2 * 4) * 128, experts = 2 * 2 * 4096.0 * 8192 + 4096 * 4;
    double weights = 3 * attention + 2 * experts + 2 * 4096.0 * 16384 + 4096.0 * 16384;
    double hidden_s = 2 * 4096 * weights / machine->system->chip.flops_per_s[DTYPE_BF16];
    assert_near(whole_s - simulated_s(&job, machine, &layout), hidden_s, 0.01);
    machine_free(machine);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bounds_hold_and_the_choice_is_near_the_best),
        cmocka_unit_test(bounds_hold_where_groups_share_links),
        cmocka_unit_test(every_pipeline_ends_with_the_bubble_of_the_formula),
        cmocka_unit_test(a_schedule_may_split_the_backward_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
