#include "workloads/models/graph.h"

#include "base/integers.h"

#include <math.h>

struct layer_graph *model_graphs(struct arena *arena, const struct model *model,
                                 struct graph_options options) {
    struct layer_graph *graphs = arena_allocate(arena, model->type_count, sizeof *graphs);
    for (uint32_t type = 0; type < model->type_count; type++) {
        struct layer_graph *graph = &graphs[type];
        const struct model_block *blocks = model->types[type].blocks;
        *graph = (struct layer_graph){
            .arena = arena, .model = model, .shape = &model->transformer, .options = options};
        for (uint32_t i = 0; i < MAX_LAYER_BLOCKS && blocks[i].kind; i++) {
            graph->label = blocks[i].kind->label;
            graph->rows = ROWS_TOKENS;
            graph->part = PART_OTHER;
            graph->block_cache = &graph->kv_cache[i];
            graph->shape = blocks[i].shape ? blocks[i].shape : &model->transformer;
            blocks[i].kind->build(graph, &blocks[i]);
        }
        graph->shape = &model->transformer;
    }
    return graphs;
}

struct graph_options unsharded_graph(bool training) {
    return (struct graph_options){training, DTYPE_BF16, DTYPE_BF16,     .tp = 1,
                                  .cp = 1,  .ep = 1,    .expert_tp = 1, .expert_sources = 1};
}

bool model_check_skew(const struct model *model, double skew, struct error *err) {
    const struct transformer *shape = &model->transformer;
    if (skew == 0 || skew == 1)
        return true;
    if (shape->experts == 0)
        return FAIL_INPUT(err, "%s has no experts; leave out --expert-skew", model->name);
    double most = (double)shape->experts / shape->experts_per_token;
    if (skew < 1 || skew > most)
        return FAIL_INPUT(err,
                          "--expert-skew %g is not between 1, which is even, and %g, at which one "
                          "expert of %s gets every token",
                          skew, most, model->name);
    return true;
}

/* The experts' loads are taken to be independent. The largest of n such lies sqrt(2 ln n) standard
 * deviations above the mean, and a chip's deviation falls with the root of its experts. */
double graph_chip_skew(const struct layer_graph *graph) {
    const struct transformer *shape = graph->shape;
    double ep = graph->options.ep, experts = shape->experts;
    if (graph->options.expert_skew <= 1 || ep == 1 || experts <= 1)
        return 1;
    return 1 + (graph->options.expert_skew - 1) * sqrt(ep * log(ep) / (experts * log(experts)));
}

static uint64_t routed_copies(const struct layer_graph *graph, uint64_t tokens) {
    return (uint64_t)((double)(tokens * graph->shape->experts_per_token) * graph_chip_skew(graph));
}

struct weight_format graph_format(const struct layer_graph *graph, enum model_part part) {
    const struct precision *precision = graph->options.precision;
    return precision ? precision->parts[part] : weight_format_of(graph->options.dtype, 0);
}

double graph_weights_bytes(const struct layer_graph *graph, bool with_tied) {
    double other = graph->parameters[COMMON_WEIGHTS] + graph->parameters[EXPERT_WEIGHTS];
    double bytes =
        (graph->table_parameters / graph->options.tp + (with_tied ? graph->tied_parameters : 0)) *
        graph_format(graph, PART_EMBEDDING).bytes;
    for (enum model_part part = PART_OTHER + 1; part < MODEL_PARTS; part++) {
        other -= graph->part_parameters[part];
        bytes += graph->part_parameters[part] * graph_format(graph, part).bytes;
    }
    return bytes + other * graph_format(graph, PART_OTHER).bytes;
}

double graph_rows(const struct layer_graph *graph, enum row_kind rows, uint64_t tokens) {
    if (rows != ROWS_ROUTED)
        return (double)tokens;
    return (double)divide_up(routed_copies(graph, tokens), graph->options.ep);
}

/* Tokens choose experts at random, so a small batch leaves some untouched. */
struct matmul graph_matmul(const struct layer_graph *graph, enum row_kind rows,
                           const struct linear *linear, uint64_t tokens) {
    struct matmul matmul = {1,
                            divide_up(tokens, linear->row_shards) * linear->row_copies,
                            linear->inputs,
                            linear->outputs,
                            linear->dtype,
                            linear->weight_bytes};
    if (rows != ROWS_ROUTED || !tokens)
        return matmul;
    const struct transformer *shape = graph->shape;
    uint32_t ep = graph->options.ep;
    double missed = pow(1 - (double)shape->experts_per_token / shape->experts, (double)tokens);
    matmul.batch = (uint64_t)fmax(1, round((double)divide_up(shape->experts, ep) * (1 - missed)));
    matmul.m = divide_up(routed_copies(graph, tokens), matmul.batch * ep);
    return matmul;
}

/* Readers count a model before they know it to be within the limits. */
static uint64_t whole_count(double count) {
    return (uint64_t)round(fmin(fmax(count, 0), 0x1p63));
}

struct model_totals model_totals(const struct model *model) {
    struct arena arena = {0};
    const struct layer_graph *graphs = model_graphs(&arena, model, unsharded_graph(false));
    double all = 0, active = 0, cached = 0, state = 0;
    for (uint32_t position = 0; position < model->positions; position++) {
        const struct layer_graph *graph = &graphs[model->type_at[position]];
        const double *parameters = graph->parameters;
        double one_expert = parameters[EXPERT_WEIGHTS] / max_u32(graph->shape->experts, 1);
        all += parameters[COMMON_WEIGHTS] + parameters[EXPERT_WEIGHTS] + graph->table_parameters;
        active += parameters[COMMON_WEIGHTS] + one_expert * graph->shape->experts_per_token +
                  graph->looked_up_parameters;
        for (uint32_t i = 0; i < MAX_LAYER_BLOCKS; i++)
            *(graph->kv_cache[i].window == FIXED_STATE ? &state : &cached) +=
                graph->kv_cache[i].values;
    }
    arena_free(&arena);
    return (struct model_totals){whole_count(all), whole_count(active),
                                 whole_count(cached * dtype_bytes(DTYPE_BF16)),
                                 whole_count(state * dtype_bytes(DTYPE_BF16))};
}
