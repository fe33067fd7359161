/* A kind of block that podsim lacks, from docs/extending.md, through everything that reads the
 * graph. */
#include "tests/unit/support/test.h"

#include "hardware/system.h"
#include "workloads/inference/batch.h"
#include "workloads/models/blocks/blocks.h"
#include "workloads/training/search/search.h"

static void build(struct layer_graph *graph, const struct model_block *block) {
    uint64_t width = tensor_share(graph, graph->shape->hidden);
    double taps = (double)(width * block->sizes[0]);
    add_norm(graph);
    add_column_parallel(graph, 3 * width);
    add_activation(graph, 3 * width, width); /* the gates and the convolution */
    add_row_parallel(graph, width);
    graph->parameters[COMMON_WEIGHTS] += block_norm_parameters(graph->shape) + taps;
    *graph->block_cache = (struct cache_entry){taps, .window = 1}; /* a state of fixed size */
}

static const struct block_kind conv_block = {"convolution", build, "conv", {"conv_L_cache"}};

enum {
    LAYERS = 4,
    HIDDEN = 1024,
    VOCAB = 512,
    TAPS = 3,
    TOKENS = 2048
};

#define MATRICES                                                                                   \
    (LAYERS * 4.0 * HIDDEN * HIDDEN + (double)VOCAB * HIDDEN) /* without the embedding */

TEST(a_new_kind_is_counted_trained_and_served) {
    struct error err;
    struct arena arena = {0};
    struct model model = {"conv",
                          .transformer = {LAYERS, HIDDEN, VOCAB, .heads = 1, .minor.norms = 2}};
    struct model_layer *layers = dense_transformer_layers(&arena, &model.transformer);
    for (uint32_t position = 1; position <= LAYERS; position++)
        layers[position] = (struct model_layer){{{&conv_block, .sizes = {TAPS}}}};
    assert_true(model_set_layers(&model, &arena, layers, LAYERS + 2, &err));
    double parameters = MATRICES + VOCAB * HIDDEN + LAYERS * (TAPS + 1) * HIDDEN + HIDDEN;
    assert_int_equal(model_totals(&model).parameters, (uint64_t)parameters);

    struct machine *machine = machine_build(&(struct machine_request){.system = "h100:1"}, &err);
    struct training_job job = {&model, .dtype = DTYPE_BF16, .batch = 1, .seq_len = TOKENS};
    struct candidate choice;
    assert_true(stack_load(&arena, "ideal", &machine->system->chip, &job.stack, &err));
    assert_true(training_best_estimate(&job, machine, &(struct layout){0}, &choice, &err));
    assert_near(training_flops(&job), 6 * MATRICES * TOKENS, 1e-12);
    assert_near(choice.footprint.weights_bytes, 2 * parameters, 1e-12);

    struct deployment deployment;
    struct serving_job served = {machine,
                                 &model,
                                 DTYPE_BF16,
                                 DTYPE_BF16,
                                 .memory_fraction = 1,
                                 .stack = &(struct serving_stack){0}};
    assert_true(deployment_plan(&deployment, &arena, &served, &err));
    assert_near(deployment.stages[0].weights_bytes, 2 * parameters, 1e-12);
    assert_near(stage_cache_bytes(deployment.stages, TOKENS), 2 * LAYERS * TAPS * HIDDEN, 1e-12);
    machine_free(machine);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_new_kind_is_counted_trained_and_served)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
