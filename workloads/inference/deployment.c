/* deployment.c - checking the user's layout, or choosing one, and what each stage holds. */
#include "workloads/inference/deployment.h"

#include "base/integers.h"
#include "base/units.h"
#include "hardware/system.h"

#include <assert.h>
#include <math.h>

/* Assumed: a chosen layout leaves this share of the usable memory to the KV cache, if any can. */
#define WANTED_CACHE_SHARE 0.25

static bool is_recommender(const struct serving_job *job) {
    return job->model->kind == MODEL_RECOMMENDER;
}

static uint64_t replica_chips(struct serving_layout layout) {
    return (uint64_t)max_u32(layout.tp, layout.ep) * layout.pp;
}

struct short_text serving_layout_flags(struct serving_layout layout) {
    return short_printf("--tp %u%s%s", layout.tp,
                        layout.pp > 1 ? short_printf(" --pp %u", layout.pp).text : "",
                        layout.ep > 1 ? short_printf(" --ep %u", layout.ep).text : "");
}

struct short_text prefill_layout_flags(struct serving_layout layout) {
    return short_printf("--prefill-tp %u%s", layout.tp,
                        layout.ep > 1 ? short_printf(" --prefill-ep %u", layout.ep).text : "");
}

static struct short_text flags_of(const struct serving_job *job, struct serving_layout layout) {
    return job->only_prefills ? prefill_layout_flags(layout) : serving_layout_flags(layout);
}

static const struct layer_graph *serving_graphs(struct arena *arena, const struct serving_job *job,
                                                struct serving_layout layout) {
    struct graph_options options = {
        .dtype = job->dtype,
        .kv_dtype = job->kv_dtype,
        .precision = job->precision,
        .tp = layout.tp,
        .cp = 1,
        .ep = layout.ep,
        .expert_tp = max_u32(1, layout.tp / layout.ep),
        .expert_sources = max_u32(1, layout.ep / layout.tp),
        .expert_skew = job->expert_skew,
        .quantizes_dispatch = job->stack->dispatch_latency_s > 0,
    };
    /* Where the chips do not divide the experts, copies of some fill the spare places. */
    struct model *filled = arena_copy(arena, job->model, 1, sizeof *filled);
    filled->transformer.experts =
        (uint32_t)divide_up(job->model->transformer.experts, layout.ep) * layout.ep;
    return model_graphs(arena, filled, options);
}

static void hold_cache(struct serving_stage *stage, uint32_t window, double token_bytes) {
    if (!window) {
        stage->token_bytes += token_bytes;
        return;
    }
    uint32_t index = 0;
    while (index < stage->window_count && stage->windows[index].tokens != window)
        index++;
    stage->window_count = max_u32(stage->window_count, index + 1);
    stage->windows[index].tokens = window;
    stage->windows[index].token_bytes += token_bytes;
}

static uint32_t count_kernels(const struct layer_graph *graph) {
    uint32_t count = 0;
    for (const struct graph_op *op = graph->ops; op; op = op->next)
        for (const struct kernel_call *call = op->kernels; call; call = call->next)
            count++;
    return count;
}

/* The layer that drafts tokens has weights and KV cache of its own. */
static bool holds_draft_layer(const struct serving_stage *stage, const struct serving_job *job,
                              uint32_t type) {
    const struct model *model = job->model;
    return serving_pays_for_drafts(job) && stage->end == model->positions &&
           type == model->type_at[model->positions - DRAFT_LAYERS];
}

static void fill_stage(struct serving_stage *stage, const struct serving_job *job,
                       const struct layer_graph *graphs) {
    double weights_bytes = 0;
    model_count_layers(job->model, stage->first, stage->end, &stage->layers);
    for (uint32_t type = 0; type < job->model->type_count; type++) {
        const struct layer_graph *graph = &graphs[type];
        double count = stage->layers.of_type[type] + holds_draft_layer(stage, job, type);
        stage->kernels += stage->layers.of_type[type] * count_kernels(graph);
        if (graph->parameters[EXPERT_WEIGHTS] > 0)
            stage->expert_layers += stage->layers.of_type[type];
        weights_bytes += count * graph_weights_bytes(graph, stage->first > 0);
        for (uint32_t i = 0; i < MAX_LAYER_BLOCKS; i++)
            hold_cache(stage, graph->kv_cache[i].window,
                       count * graph->kv_cache[i].values * dtype_bytes(job->kv_dtype));
    }
    double capacity_bytes = (double)job->machine->system->chip.hbm_capacity_bytes;
    stage->weights_bytes = ceil(weights_bytes);
    stage->cache_room_bytes = round(capacity_bytes * job->memory_fraction) - stage->weights_bytes;
}

/* The earlier stages take the layers that are left over. */
static const struct serving_stage *stages_of(struct arena *arena, const struct serving_job *job,
                                             const struct layer_graph *graphs, uint32_t count) {
    struct serving_stage *stages = arena_allocate(arena, count, sizeof *stages);
    uint32_t layers = job->model->positions - 2;
    for (uint32_t index = 0; index < count; index++) {
        struct serving_stage *stage = &stages[index];
        stage->first = index > 0 ? stage[-1].end : 0;
        stage->end = stage->first + (uint32_t)even_part(layers, count, index) + (index == 0) +
                     (index + 1 == count);
        stage->windows = arena_allocate(arena, (size_t)job->model->type_count * MAX_LAYER_BLOCKS,
                                        sizeof *stage->windows);
        fill_stage(stage, job, graphs);
    }
    return stages;
}

/* Whether every stage holds its weights and the KV cache of a request of `tokens`. */
static bool layout_holds(const struct serving_job *job, struct serving_layout layout,
                         uint64_t tokens) {
    struct arena arena = {0};
    const struct serving_stage *stages =
        stages_of(&arena, job, serving_graphs(&arena, job, layout), layout.pp);
    bool holds = true;
    for (uint32_t index = 0; index < layout.pp; index++)
        holds &=
            stage_cache_bytes(&stages[index], (double)tokens) <= stages[index].cache_room_bytes;
    arena_free(&arena);
    return holds;
}

/* The layout of `chips` with the widest tensor group, up to `most_tp`. Its `tp` is 0 if there is
 * none. */
static struct serving_layout layout_of_chips(const struct serving_job *job, uint32_t chips,
                                             uint32_t most_tp) {
    if (is_recommender(job))
        return (struct serving_layout){.tp = chips, .pp = 1, .ep = 1};
    const struct transformer *model = &job->model->transformer;
    uint32_t tp = min_u32(min_u32(chips, most_tp), model->heads);
    while (chips % tp || model->heads % tp)
        tp--;
    if (chips / tp > (job->only_prefills ? 1 : model->layers))
        return (struct serving_layout){0};
    return (struct serving_layout){.tp = tp, .pp = chips / tp, .ep = 1};
}

static bool leaves_cache_room(const struct serving_job *job, struct serving_layout layout) {
    struct serving_job smaller = *job;
    smaller.memory_fraction *= 1 - WANTED_CACHE_SHARE;
    return is_recommender(job) || layout_holds(&smaller, layout, 0);
}

/* The smallest roomy replica that divides the machine, or else the largest that fits at all. A
 * recommender starts from a whole node or slice, which spreads the lookups of a query. */
static struct serving_layout choose_layout(const struct serving_job *job) {
    uint32_t chips = job->chips, domain = machine_domain_chips(job->machine);
    struct serving_layout fitting = {0};
    for (uint32_t size = is_recommender(job) ? min_u32(domain, chips) : 1; size <= chips; size++) {
        if (chips % size)
            continue;
        struct serving_layout layout = layout_of_chips(job, size, domain);
        if (!layout.tp || !layout_holds(job, layout, job->needed_tokens))
            continue;
        if (leaves_cache_room(job, layout) && layout_holds(job, layout, job->longest_tokens))
            return layout;
        fitting = layout;
    }
    return fitting;
}

static void append_chips_needed(const struct serving_job *job, struct error *err) {
    uint32_t widest = machine_is_torus(job->machine) ? MAX_CHIPS : job->machine->system->node.chips;
    widest = max_u32(widest, machine_domain_chips(job->machine));
    for (uint32_t chips = 1; chips <= MAX_CHIPS; chips *= 2) {
        struct serving_layout layout = layout_of_chips(job, chips, widest);
        if (layout.tp && layout_holds(job, layout, job->needed_tokens)) {
            error_append(err, "; it needs %s chip%s (%s)", format_count(chips).text,
                         chips > 1 ? "s" : "", flags_of(job, layout).text);
            return;
        }
    }
    error_append(err, "; no number of these chips holds it");
}

static bool refuse_for_memory(const struct serving_job *job, struct serving_layout layout,
                              struct error *err) {
    struct arena arena = {0};
    struct serving_stage whole =
        *stages_of(&arena, job, serving_graphs(&arena, job, (struct serving_layout){1, 1, 1}), 1);
    uint64_t chips = layout.tp ? replica_chips(layout) : job->chips;
    error_set(err, ERROR_INPUT,
              "%s does not fit on %s chip%s with %s usable each: its %s weights take %s",
              job->model->name, format_count(chips).text, chips > 1 ? "s" : "",
              format_quantity(whole.weights_bytes + whole.cache_room_bytes, UNIT_BYTES).text,
              dtype_names[job->dtype], format_quantity(whole.weights_bytes, UNIT_BYTES).text);
    if (!is_recommender(job))
        error_append(
            err, " and the KV cache of one request %s",
            format_quantity(stage_cache_bytes(&whole, (double)job->needed_tokens), UNIT_BYTES)
                .text);
    arena_free(&arena);
    append_chips_needed(job, err);
    return false;
}

static bool check_degrees(const struct serving_job *job, struct serving_layout layout,
                          struct error *err) {
    const struct transformer *model = &job->model->transformer;
    if (is_recommender(job))
        return (layout.pp == 1 && layout.ep == 1) ||
               FAIL_INPUT(err, "a recommender takes neither --pp nor --ep: --tp shards its tables");
    bool copies_experts = layout.ep > layout.tp && layout.ep < model->experts;
    if (!model_check_degrees(job->model, layout.tp, copies_experts ? 1 : layout.ep, err))
        return false;
    if (layout.pp > model->layers)
        return FAIL_INPUT(err, "--pp %u is more than the %u layers", layout.pp, model->layers);
    if (layout.tp % layout.ep && layout.ep % layout.tp)
        return FAIL_INPUT(err, "neither of --tp %u and --ep %u divides the other", layout.tp,
                          layout.ep);
    return true;
}

static bool check_replicas(const struct serving_job *job, struct serving_layout layout,
                           struct error *err) {
    if (job->chips % replica_chips(layout) == 0)
        return true;
    return FAIL_INPUT(err, "%s makes replicas of %s chips, which do not divide the %s of %s",
                      flags_of(job, layout).text, format_count(replica_chips(layout)).text,
                      format_count(job->chips).text,
                      job->is_pool ? "the pool" : job->machine->name);
}

static bool check_layout(const struct serving_job *job, struct serving_layout layout,
                         struct error *err) {
    if (check_degrees(job, layout, err) && check_replicas(job, layout, err))
        return layout_holds(job, layout, job->needed_tokens) || refuse_for_memory(job, layout, err);
    struct serving_layout valid = choose_layout(job);
    if (valid.tp)
        error_append(err, "; try %s", flags_of(job, valid).text);
    else
        append_chips_needed(job, err);
    return false;
}

static bool settle_layout(struct serving_job *job, struct error *err) {
    struct serving_layout *layout = &job->layout;
    if (!serving_has_degrees(*layout)) {
        *layout = choose_layout(job);
        return layout->tp || refuse_for_memory(job, *layout, err);
    }
    *layout = (struct serving_layout){max_u32(layout->tp, 1), max_u32(layout->pp, 1),
                                      max_u32(layout->ep, 1)};
    return check_layout(job, *layout, err);
}

static bool same_shape(const struct attention *a, const struct attention *b) {
    return a->heads == b->heads && a->kv_heads == b->kv_heads && a->key_dim == b->key_dim &&
           a->value_dim == b->value_dim && a->window == b->window && a->causal == b->causal &&
           a->chunked == b->chunked && a->recurrent == b->recurrent;
}

uint32_t deployment_attention_index(const struct deployment *deployment,
                                    const struct kernel_call *call) {
    uint32_t index = 0;
    while (index < deployment->attention_count &&
           !(same_shape(&deployment->attentions[index]->prefill, &call->prefill) &&
             same_shape(&deployment->attentions[index]->decode, &call->decode)))
        index++;
    return index;
}

static void list_attentions(struct deployment *deployment, const struct layer_graph *graph) {
    for (const struct graph_op *op = graph->ops; op; op = op->next) {
        for (const struct kernel_call *call = op->kernels; call; call = call->next) {
            if (call->kind != KERNEL_ATTENTION ||
                deployment_attention_index(deployment, call) < deployment->attention_count)
                continue;
            assert(deployment->attention_count < MAX_ATTENTION_SHAPES);
            deployment->attentions[deployment->attention_count++] = call;
        }
    }
}

static double requests_held(const struct serving_stage *stage, uint64_t tokens) {
    double bytes = stage_cache_bytes(stage, (double)tokens);
    return bytes > 0 ? stage->cache_room_bytes / bytes : INFINITY;
}

static const struct serving_stage *fullest_stage(const struct deployment *deployment,
                                                 uint64_t tokens) {
    const struct serving_stage *fullest = deployment->stages;
    for (uint32_t index = 1; index < deployment->job.layout.pp; index++)
        if (requests_held(&deployment->stages[index], tokens) < requests_held(fullest, tokens))
            fullest = &deployment->stages[index];
    return fullest;
}

double deployment_requests_held(const struct deployment *deployment, uint64_t tokens) {
    return floor(requests_held(fullest_stage(deployment, tokens), tokens));
}

/* It is added if there is none. A window of 0 has no end. */
static uint32_t span_of(struct deployment *deployment, double window) {
    double tokens = window > 0 ? window : INFINITY;
    uint32_t span = 0;
    while (span < deployment->span_count && deployment->spans[span].tokens < tokens)
        span++;
    if (span < deployment->span_count && deployment->spans[span].tokens == tokens)
        return span;
    assert(deployment->span_count < MAX_SPANS);
    for (uint32_t later = deployment->span_count++; later > span; later--)
        deployment->spans[later] = deployment->spans[later - 1];
    deployment->spans[span] = (struct context_span){tokens};
    return span;
}

static void list_spans(struct deployment *deployment) {
    const struct serving_stage *stage = deployment->cache_stage;
    deployment->spans[span_of(deployment, 0)].token_bytes = stage->token_bytes;
    for (uint32_t i = 0; i < stage->window_count; i++)
        deployment->spans[span_of(deployment, stage->windows[i].tokens)].token_bytes =
            stage->windows[i].token_bytes;
    /* The first pass may still move the spans of the attentions before. */
    for (int pass = 0; pass < 2; pass++)
        for (uint32_t i = 0; i < deployment->attention_count; i++)
            deployment->attention_spans[i] =
                span_of(deployment, (double)deployment->attentions[i]->decode.window);
}

bool deployment_plan(struct deployment *deployment, struct arena *arena,
                     const struct serving_job *job, struct error *err) {
    struct chip chip = serving_stack_chip(job->stack, &job->machine->system->chip);
    *deployment =
        (struct deployment){.job = *job, .chip = arena_copy(arena, &chip, 1, sizeof chip)};
    if (!job->is_pool)
        deployment->job.chips = job->machine->chips;
    if (!settle_layout(&deployment->job, err))
        return false;
    struct serving_layout layout = deployment->job.layout;
    assert(layout.tp > 0 && replica_chips(layout) > 0);
    deployment->groups = max_u32(1, layout.ep / layout.tp);
    deployment->replicas = (uint32_t)(deployment->job.chips / replica_chips(layout));
    deployment->graphs = serving_graphs(arena, job, layout);
    deployment->stages = stages_of(arena, job, deployment->graphs, layout.pp);
    deployment->cache_stage = fullest_stage(deployment, job->longest_tokens);
    for (uint32_t type = 0; type < job->model->type_count; type++)
        list_attentions(deployment, &deployment->graphs[type]);
    list_spans(deployment);

    struct mesh_axis *axes = deployment->axes;
    axes[SERVING_TENSOR] = (struct mesh_axis){"tp", layout.tp};
    axes[SERVING_GROUP] = (struct mesh_axis){"ep", deployment->groups};
    axes[SERVING_STAGE] = (struct mesh_axis){"pp", layout.pp};
    axes[SERVING_REPLICA] = (struct mesh_axis){"dp", deployment->replicas};
    return job->is_pool || placement_assign(job->machine, axes, SERVING_AXES, job->placement, err);
}

uint32_t deployment_worker_of(const struct deployment *deployment, uint32_t chip) {
    if (deployment_is_pool(deployment))
        return (chip - deployment->job.first_chip) / deployment_stage_chips(deployment);
    return coordinates_index(&deployment->axes[SERVING_REPLICA].coordinates, chip) *
               deployment->job.layout.pp +
           coordinates_index(&deployment->axes[SERVING_STAGE].coordinates, chip);
}

static uint32_t cache_chip(const struct deployment *pool, uint32_t cache, uint32_t index) {
    struct serving_layout layout = pool->job.layout;
    uint32_t worker = cache % pool->replicas * layout.pp + index / layout.tp;
    return pool->job.first_chip + worker * deployment_stage_chips(pool) +
           cache / pool->replicas * layout.tp + index % layout.tp;
}

/* Every chip of both groups has as many as every other of its own. */
uint32_t cache_move_pieces(struct cache_move move) {
    uint32_t senders = deployment_cache_chips(move.from),
             receivers = deployment_cache_chips(move.to);
    return senders / (uint32_t)greatest_common_divisor(senders, receivers) * receivers;
}

struct cache_piece cache_move_piece(struct cache_move move, uint32_t index, uint64_t tokens) {
    uint32_t senders = deployment_cache_chips(move.from),
             receivers = deployment_cache_chips(move.to);
    assert(senders > 0 && receivers > 0);
    uint64_t pieces = cache_move_pieces(move);
    uint32_t receiver = (uint32_t)((uint64_t)index * receivers / pieces);
    const struct serving_stage *stage = &move.to->stages[receiver / move.to->job.layout.tp];
    return (struct cache_piece){
        cache_chip(move.from, move.from_cache, (uint32_t)((uint64_t)index * senders / pieces)),
        cache_chip(move.to, move.to_cache, receiver),
        stage_cache_bytes(stage, (double)tokens) * receivers / (double)pieces};
}

double deployment_moved_bytes(const struct deployment *to, uint64_t tokens) {
    double bytes = 0;
    for (uint32_t stage = 0; stage < to->job.layout.pp; stage++)
        bytes += stage_cache_bytes(&to->stages[stage], (double)tokens);
    return bytes * to->job.layout.tp;
}
