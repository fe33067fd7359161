/* models.c - the `models` command: the presets, or the shape of one model. */
#include "api/execute.h"
#include "run/wording/answer.h"
#include "workloads/models/blocks/blocks.h"
#include "workloads/models/readers/load.h"

static void set_unless_zero(struct result *result, const char *key, uint64_t value) {
    if (value)
        result_set_whole(result, key, value);
}

static void describe_transformer(struct result *result, const struct model *whole) {
    const struct transformer *model = &whole->transformer;
    uint32_t window_layers = model_count_windows(whole);
    result_set_whole(result, "layers", model->layers);
    result_set_whole(result, "hidden", model->hidden);
    result_set_whole(result, "heads", model->heads);
    result_set_whole(result, "kv_heads", model->kv_heads);
    result_set_whole(result, "head_dim", model->head_dim);
    set_unless_zero(result, "kv_rank", model->latent.kv_rank);
    set_unless_zero(result, "sliding_window", window_layers ? model->window : 0);
    set_unless_zero(result, "window_layers", window_layers);
    set_unless_zero(result, "ffn", model->ffn);
    set_unless_zero(result, "experts", model->experts);
    set_unless_zero(result, "experts_per_token", model->experts_per_token);
    set_unless_zero(result, "expert_ffn", model->expert_ffn);
    set_unless_zero(result, "shared_ffn", model->shared_ffn);
    set_unless_zero(result, "expert_layers", model_count_blocks(whole, &experts_block));
    set_unless_zero(result, "vocab", model->vocab);
    set_unless_zero(result, "sample_tokens", model->sample_tokens);
    set_unless_zero(result, "context", model->context);
    struct model_totals totals = model_totals(whole);
    result_set_whole(result, "kv_token_bytes", totals.kv_token_bytes);
    set_unless_zero(result, "state_bytes", totals.state_bytes);
    if (whole->vision)
        result_set_whole(result, "vision_parameters", model_totals(whole->vision).parameters);
}

static bool show_model(struct session *session, struct arena *arena, const char *name,
                       struct error *err) {
    const struct model *model = model_load(arena, name, session->warnings, err);
    if (!model)
        return false;
    struct result *result = result_new(NULL);
    result_set_text(result, "model", model->name);
    result_set_text(result, "description", model->description);
    result_set_whole(result, "parameters", model_totals(model).parameters);
    result_set_whole(result, "active_parameters", model_totals(model).active_parameters);
    if (model->kind == MODEL_TRANSFORMER) {
        describe_transformer(result, model);
    } else {
        result_set_whole(result, "tables", table_count(&model->recommender));
        result_set_number(result, "lookups", rows_per_sample(&model->recommender));
    }
    result_set_answer(result, "The model has %s parameters, of which %s are active.",
                      result_figure(result, "parameters").text,
                      result_figure(result, "active_parameters").text);
    session_show(session, result);
    return true;
}

bool execute_models(struct session *session, const struct scenario *scenario, struct error *err) {
    struct arena arena = {0};
    size_t count = 1;
    const char *given = scenario_text(scenario, "model");
    const char *const *names = given ? &given : model_preset_names(&arena, &count);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = show_model(session, &arena, names[i], err);
    arena_free(&arena);
    return ok;
}
