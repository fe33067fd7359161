/* The search against the simulation of every layout. */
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
    LAYERS = 6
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

/* Holds every layout to its bound, and returns the time of the best. */
static double best_of_all_s(const struct training_job *job, const struct machine *machine,
                            const struct layout *given) {
    struct error err;
    candidate_list list = {0};
    assert_true(
        training_candidates(job, machine, given, (struct search_reach){1, INFINITY}, &list, &err));
    struct candidate *candidates = list.at;
    size_t count = list.count;
    assert_true(count > 10);
    double best_s = INFINITY;
    for (size_t i = 0; i < count; i++) {
        double time_s = simulated_s(job, machine, &candidates[i].layout);
        if (candidates[i].bound_s > time_s) {
            struct text layout = {0};
            layout_describe(&candidates[i].layout, &job->stack, &layout);
            fail_msg("%s %s takes %g s, under its bound of %g s", machine->name,
                     text_string(&layout), time_s, candidates[i].bound_s);
        }
        best_s = fmin(best_s, time_s);
    }
    free(candidates);
    return best_s;
}

static void check_search(const char *system, const char *stack, bool with_experts,
                         enum schedule_kind schedule) {
    struct error err;
    struct arena arena = {0};
    struct machine *machine = machine_build(&(struct machine_request){.system = system}, &err);
    struct model model = small_model(&arena, with_experts);
    struct training_job job = {.model = &model, .dtype = DTYPE_BF16, .batch = 12, .seq_len = 4096};
    assert_true(stack_load(&arena, stack, &machine->system->chip, &job.stack, &err));

    const struct layout given = {.schedule = schedule};
    double best_s = best_of_all_s(&job, machine, &given);
    struct candidate choice;
    assert_true(training_best_estimate(&job, machine, &given, &choice, &err));
    assert_true(choice.footprint.fits);
    assert_near(simulated_s(&job, machine, &choice.layout), best_s, 0.05);
    assert_near(choice.estimate_s, best_s, 0.1);
    machine_free(machine);
    arena_free(&arena);
}

TEST(bounds_hold_and_the_choice_is_near_the_best) {
    check_search("torus:2x4", "ideal", false, SCHEDULE_1F1B);
    check_search("tpu-v5e:2x4", "maxtext", true, SCHEDULE_1F1B);
    check_search("h100:8", "nemo", true, SCHEDULE_1F1B);
    check_search("h100:16", "nemo", true, SCHEDULE_1F1B); /* with relays */
    check_search("a100:16", "megatron", false, SCHEDULE_1F1B);
    check_search("h100:16", "pytorch", false, SCHEDULE_1F1B);
}

TEST(they_do_so_under_every_schedule) {
    for (enum schedule_kind schedule = SCHEDULE_GPIPE; schedule < SCHEDULE_COUNT; schedule++) {
        check_search("h100:8", "nemo", true, schedule);
        check_search("a100:8", "torchtitan", false, schedule);
    }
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
    job.stack.noise = job.stack.host_noise_s = job.stack.launch_s = 0;
    best_of_all_s(&job, machine, &(struct layout){0});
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bounds_hold_and_the_choice_is_near_the_best),
        cmocka_unit_test(bounds_hold_where_groups_share_links),
        cmocka_unit_test(they_do_so_under_every_schedule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
