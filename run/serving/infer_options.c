/* infer_options.c - the options of `infer`, checked against each other and the model. */
#include "run/serving/infer.h"

#include "base/integers.h"
#include "hardware/kernels/dtype.h"
#include "hardware/system.h"

/* Options that would do nothing beside another. */
static const struct {
    const char *option, *other;
} exclusions[] = {
    {"concurrency", "rate"},    {"concurrency", "requests"}, {"rate", "requests"},
    {"input-len", "requests"},  {"output-len", "requests"},  {"burstiness", "requests"},
    {"query-size", "requests"},
};

static const char *const transformer_options[] = {"input-len", "output-len", "kv-dtype", "tpot"};
static const char *const continuous_options[] = {"prefill", "step-tokens"};

static bool refuse_any(const struct scenario *scenario, const char *const *options, size_t count,
                       const char *why, struct error *err) {
    for (size_t i = 0; i < count; i++)
        if (scenario_has(scenario, options[i]))
            return FAIL_INPUT(err, "--%s does not apply to %s; leave it out", options[i], why);
    return true;
}

static bool check_options(const struct inference *infer, struct error *err) {
    const struct scenario *scenario = infer->scenario;
    for (size_t i = 0; i < COUNT_OF(exclusions); i++)
        if (scenario_has(scenario, exclusions[i].option) &&
            scenario_has(scenario, exclusions[i].other))
            return FAIL_INPUT(err, "give either --%s or --%s", exclusions[i].option,
                              exclusions[i].other);
    if (scenario_has(scenario, "speedup") && !scenario_has(scenario, "requests"))
        return FAIL_INPUT(err, "--speedup needs a log; give --requests");
    if (scenario_has(scenario, "burstiness") && !scenario_has(scenario, "rate") &&
        !inference_has_targets(infer))
        return FAIL_INPUT(err, "--burstiness needs open arrivals; give --rate");
    if (scenario_is(scenario, "batching", "static") &&
        !refuse_any(scenario, continuous_options, COUNT_OF(continuous_options), "static batches",
                    err))
        return false;
    if (inference_is_of_queries(infer))
        return refuse_any(scenario, transformer_options, COUNT_OF(transformer_options),
                          "a recommender", err);
    return refuse_any(scenario, (const char *const[]){"query-size"}, 1, "a language model", err);
}

static enum load_kind load_kind_of(const struct inference *infer) {
    const struct scenario *scenario = infer->scenario;
    if (scenario_has(scenario, "requests"))
        return LOAD_LOG;
    if (scenario_has(scenario, "concurrency"))
        return LOAD_CLOSED;
    return scenario_has(scenario, "rate") || inference_has_targets(infer) ? LOAD_OPEN : LOAD_CLOSED;
}

static uint64_t context_tokens(const struct inference *infer) {
    uint32_t context = infer->model->transformer.context;
    return context ? context : MAX_REQUEST_TOKENS;
}

static bool take_pattern(struct inference *infer, struct error *err) {
    const struct scenario *scenario = infer->scenario;
    struct request pattern = {.input_tokens = (uint32_t)scenario_whole(scenario, "input-len"),
                              .output_tokens = (uint32_t)scenario_whole(scenario, "output-len")};
    if (inference_is_of_queries(infer))
        pattern = (struct request){.input_tokens = (uint32_t)scenario_whole(scenario, "query-size"),
                                   .output_tokens = 1};
    if (request_tokens(&pattern) > context_tokens(infer))
        return FAIL_INPUT(err,
                          "the requests are too long to serve: --input-len and --output-len "
                          "make %s tokens, and the context of %s is %s",
                          format_count(request_tokens(&pattern)).text, infer->model->name,
                          format_count(context_tokens(infer)).text);
    requests_generate(&infer->requests, pattern, 1, 0, 0);
    return true;
}

static bool take_log(struct inference *infer, struct error *err) {
    const char *path = scenario_text(infer->scenario, "requests");
    struct request_list *log = &infer->requests;
    if (!requests_read(log, path, err))
        return false;
    if (log->empty)
        warnings_add(infer->session->warnings,
                     "%s: %s requests have no input or no output, and are left out as failed", path,
                     format_count(log->empty).text);
    if (log->lacks_seconds)
        warnings_add(infer->session->warnings,
                     "%s: the dates have no seconds, so each minute's requests arrive at once and "
                     "wait too long; save the column as 2024-03-05 14:07:09.25",
                     path);
    uint64_t count = scenario_whole(infer->scenario, "count");
    if (count > log->count)
        warnings_add(infer->session->warnings, "--count is %s, but %s has only %s requests",
                     format_count(count).text, path, format_count(log->count).text);
    else if (count)
        log->count = count;
    for (size_t i = 0; inference_is_of_queries(infer) && i < log->count; i++)
        if (log->at[i].output_tokens > 1)
            return FAIL_INPUT(err,
                              "%s: a recommender's query has its samples as input_tokens, and "
                              "1 as output_tokens",
                              path);
    return true;
}

/* The shortest and the longest request within the model's context; the context if there is none. */
static void find_lengths(const struct inference *infer, struct serving_job *job) {
    job->needed_tokens = context_tokens(infer);
    for (size_t i = 0; i < infer->requests.count; i++) {
        uint64_t tokens = request_tokens(&infer->requests.at[i]);
        if (tokens < job->needed_tokens)
            job->needed_tokens = tokens;
        if (tokens > job->longest_tokens && tokens <= context_tokens(infer))
            job->longest_tokens = tokens;
    }
}

static bool deploy(struct inference *infer, const struct machine *machine, struct error *err) {
    const struct scenario *scenario = infer->scenario;
    struct serving_job job = {
        .machine = machine,
        .model = infer->model,
        .memory_fraction = scenario_number(scenario, "memory-fraction"),
        .layout = {.tp = (uint32_t)scenario_whole(scenario, "tp"),
                   .pp = (uint32_t)scenario_whole(scenario, "pp"),
                   .ep = (uint32_t)scenario_whole(scenario, "ep")},
        .placement = scenario_text(scenario, "placement"),
    };
    find_lengths(infer, &job);
    const char *cache_option = scenario_has(scenario, "kv-dtype") ? "kv-dtype" : "dtype";
    return dtype_parse(scenario_text(scenario, "dtype"), &job.dtype, err) &&
           dtype_parse(scenario_text(scenario, cache_option), &job.kv_dtype, err) &&
           dtype_check(&machine->system->chip, job.dtype, infer->session->warnings, err) &&
           deployment_plan(&infer->deployment, &infer->arena, &job, err);
}

static bool drop_too_long(struct inference *infer, struct error *err) {
    struct request_list *log = &infer->requests;
    size_t kept = 0, past_context = 0;
    for (size_t i = 0; i < log->count; i++) {
        uint64_t tokens = request_tokens(&log->at[i]);
        if (tokens > context_tokens(infer))
            past_context++;
        else if (deployment_requests_held(&infer->deployment, tokens) >= 1)
            log->at[kept++] = log->at[i];
    }
    infer->too_long = log->count - kept;
    if (!infer->too_long)
        return true;
    const char *message = arena_format(
        &infer->arena,
        "%s: %s of %s requests are too long to serve: %s pass the context of %s tokens, and %s the "
        "memory for the cache",
        scenario_text(infer->scenario, "requests"), format_count(infer->too_long).text,
        format_count(log->count).text, format_count(past_context).text,
        format_count(context_tokens(infer)).text,
        format_count(infer->too_long - past_context).text);
    if (!kept)
        return FAIL_INPUT(err, "%s", message);
    warnings_add(infer->session->warnings, "%s", message);
    log->count = kept;
    return true;
}

static struct policy policy_of(const struct inference *infer) {
    const struct scenario *scenario = infer->scenario;
    struct policy policy = usual_policy(infer->deployment.chip, infer->model);
    if (scenario_is(scenario, "batching", "static"))
        policy.batching = BATCHING_STATIC;
    else if (scenario_has(scenario, "prefill"))
        policy.batching =
            scenario_is(scenario, "prefill", "first") ? BATCHING_PROMPTS_FIRST : BATCHING_MIXED;
    policy.max_batch = (uint32_t)scenario_whole(scenario, "max-batch");
    policy.step_tokens = (uint32_t)scenario_whole(scenario, "step-tokens");
    if (policy.batching != BATCHING_STATIC)
        policy.max_batch = min_u32(policy.max_batch, policy.step_tokens);
    if (scenario_has(scenario, "step-overhead")) {
        policy.step_overhead_s = scenario_number(scenario, "step-overhead");
        policy.prompt_overhead_s = 0;
    }
    return policy;
}

bool inference_set_up(struct inference *infer, const struct machine *machine, struct error *err) {
    const struct scenario *scenario = infer->scenario;
    infer->targets =
        (struct targets){scenario_number(scenario, "ttft"), scenario_number(scenario, "tpot")};
    infer->kind = load_kind_of(infer);
    infer->model =
        model_load(&infer->arena, scenario_text(scenario, "model"), infer->session->warnings, err);
    if (!infer->model || !check_options(infer, err))
        return false;
    bool has_requests = infer->kind == LOAD_LOG ? take_log(infer, err) : take_pattern(infer, err);
    if (!has_requests || !deploy(infer, machine, err) || !drop_too_long(infer, err))
        return false;
    infer->server = (struct server){
        .deployment = &infer->deployment,
        .policy = policy_of(infer),
        .times = step_times_new(&infer->deployment, infer->session, scenario),
        .replicas = infer->deployment.replicas,
        .is_healthy = !scenario_has(scenario, "fault") && scenario_number(scenario, "jitter") == 0,
    };
    return true;
}

void inference_free(struct inference *infer) {
    service_free(&infer->service);
    step_times_free(infer->server.times);
    requests_free(&infer->requests);
    arena_free(&infer->arena);
}
