/* infer_options.c - the options of `infer`, checked against each other and the model. */
#include "run/serving/infer.h"

#include "base/integers.h"
#include "hardware/kernels/dtype.h"
#include "hardware/system.h"
#include "workloads/models/readers/load.h"
#include "workloads/models/readers/uses.h"

#include <math.h>

/* Assumed: a recommender's server has no KV cache to manage and no tokens to sample. */
static const double RECOMMENDER_STEP_OVERHEAD_S = 100e-6;

enum {
    SPREAD_SAMPLE_REQUESTS = 256 /* that stand for all, when capacity is measured */
};

/* Options that would do nothing beside another. */
static const struct {
    const char *option, *other;
} exclusions[] = {
    {"concurrency", "rate"},        {"concurrency", "requests"},   {"rate", "requests"},
    {"input-len", "requests"},      {"output-len", "requests"},    {"burstiness", "requests"},
    {"query-size", "requests"},     {"length-spread", "requests"}, {"placement", "prefill-chips"},
    {"block-tokens", "prefix-hit"},
};

/* And those that would do nothing without another. */
static const struct {
    const char *option, *other, *what;
} requirements[] = {
    {"speedup", "requests", "a log"},
    {"time-unit", "requests", "a log"},
    {"log-column", "requests", "a log"},
    {"block-tokens", "requests", "a log"},
    {"prefill-tp", "prefill-chips", "a pool for prompts"},
    {"prefill-ep", "prefill-chips", "a pool for prompts"},
    {"accepted-tokens", "draft-tokens", "speculation"},
};

static const char *const transformer_options[] = {"input-len",  "output-len",   "kv-dtype",
                                                  "tpot",       "stack",        "prefill-chips",
                                                  "prefix-hit", "draft-tokens", "length-spread"};
static const char *const continuous_options[] = {"prefill", "step-tokens", "prefill-chips"};

static bool refuse_any(const struct scenario *scenario, const char *const *options, size_t count,
                       const char *why, struct error *err) {
    for (size_t i = 0; i < count; i++)
        if (scenario_has(scenario, options[i]))
            return FAIL_INPUT(err, "--%s does not apply to %s; leave it out", options[i], why);
    return true;
}

static bool check_options(const struct inference *infer, struct error *err) {
    const struct scenario *scenario = infer->question->scenario;
    for (size_t i = 0; i < COUNT_OF(exclusions); i++)
        if (scenario_has(scenario, exclusions[i].option) &&
            scenario_has(scenario, exclusions[i].other))
            return FAIL_INPUT(err, "give either --%s or --%s", exclusions[i].option,
                              exclusions[i].other);
    for (size_t i = 0; i < COUNT_OF(requirements); i++)
        if (scenario_has(scenario, requirements[i].option) &&
            !scenario_has(scenario, requirements[i].other))
            return FAIL_INPUT(err, "--%s needs %s; give --%s", requirements[i].option,
                              requirements[i].what, requirements[i].other);
    if (scenario_has(scenario, "burstiness") && !scenario_has(scenario, "rate") &&
        !scenario_has(scenario, "ttft") && !scenario_has(scenario, "tpot"))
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

static bool check_speculation(const struct serving_question *asked, struct error *err) {
    if (asked->accepted_tokens > asked->draft_tokens + 1)
        return FAIL_INPUT(err,
                          "--accepted-tokens %g is more than a step can gain: the %u of "
                          "--draft-tokens and the model's own token make %u",
                          asked->accepted_tokens, asked->draft_tokens, asked->draft_tokens + 1);
    if (asked->accepted_tokens > 0 && asked->accepted_tokens < 1)
        return FAIL_INPUT(err,
                          "--accepted-tokens %g is below 1: it is no rate of acceptance, but the "
                          "tokens that a step gains, the model's own included",
                          asked->accepted_tokens);
    return true;
}

static enum load_kind load_kind_of(const struct serving_question *asked) {
    if (asked->log)
        return LOAD_LOG;
    bool open = asked->rate_per_s > 0 || serving_has_targets(asked);
    return open && !asked->concurrency ? LOAD_OPEN : LOAD_CLOSED;
}

static uint64_t context_tokens(const struct inference *infer) {
    uint32_t context = infer->model->transformer.context;
    return context ? context : MAX_REQUEST_TOKENS;
}

static bool take_pattern(struct inference *infer, struct error *err) {
    struct request pattern = {.input_tokens = infer->asked->input_tokens,
                              .output_tokens = infer->asked->output_tokens};
    if (inference_is_of_queries(infer))
        pattern = (struct request){.input_tokens = infer->asked->query_samples, .output_tokens = 1};
    struct request_list *list = &infer->requests;
    list->pattern = pattern;
    list->length_spread = infer->asked->length_spread;
    struct request longest = requests_longest(list);
    if (request_tokens(&longest) > context_tokens(infer))
        return FAIL_INPUT(err,
                          "the requests are too long to serve: --input-len and --output-len "
                          "make %s%s tokens, and the context of %s is %s",
                          list->length_spread > 0 ? "with --length-spread up to " : "",
                          format_count(request_tokens(&longest)).text, infer->model->name,
                          format_count(context_tokens(infer)).text);
    return requests_generate(list, list->length_spread > 0 ? SPREAD_SAMPLE_REQUESTS : 1, 0, 0, err);
}

static bool take_log(struct inference *infer, struct error *err) {
    const char *path = infer->asked->log;
    struct request_list *log = &infer->requests;
    const struct scenario *scenario = infer->question->scenario;
    struct log_hints hints = {.time_unit = scenario_text(scenario, "time-unit")};
    hints.columns = scenario_texts(scenario, "log-column", &hints.column_count);
    struct hash_hints hashes = {!isnan(infer->asked->prefix_hit), infer->asked->block_tokens};
    if (!requests_read(log, path, &hints, hashes, infer->session->warnings, err))
        return false;
    uint64_t count = infer->asked->count;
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
    if (infer->kind != LOAD_LOG) {
        struct request longest = requests_longest(&infer->requests);
        job->needed_tokens = job->longest_tokens = request_tokens(&longest);
        return;
    }
    job->needed_tokens = context_tokens(infer);
    for (size_t i = 0; i < infer->requests.count; i++) {
        uint64_t tokens = request_tokens(&infer->requests.at[i]);
        if (tokens < job->needed_tokens)
            job->needed_tokens = tokens;
        if (tokens > job->longest_tokens && tokens <= context_tokens(infer))
            job->longest_tokens = tokens;
    }
}

static bool load_stack(struct inference *infer, const struct system *system, struct error *err) {
    if (!inference_is_of_queries(infer))
        return serving_stack_load(&infer->arena, infer->asked->stack, system, &infer->stack, err);
    bool ok = serving_stack_load(&infer->arena, "ideal", system, &infer->stack, err);
    infer->stack.host.step_s = system->chip.kind == CHIP_IDEAL ? 0 : RECOMMENDER_STEP_OVERHEAD_S;
    return ok;
}

static bool deploy(struct inference *infer, const struct machine *machine, struct error *err) {
    struct precision *precision = arena_allocate(&infer->arena, 1, sizeof *precision);
    if (!precision_choose(infer->model, &machine->system->chip, infer->asked->dtype,
                          infer->asked->kv_dtype, precision, infer->session->warnings, err))
        return false;
    struct serving_job job = {
        .machine = machine,
        .model = infer->model,
        .memory_fraction = infer->asked->memory_fraction,
        .stack = &infer->stack,
        .expert_skew = infer->asked->expert_skew,
        .draft_tokens = infer->asked->draft_tokens,
        .dtype = precision->dtype,
        .kv_dtype = precision->kv_dtype,
        .precision = precision,
        .placement = infer->asked->placement,
    };
    find_lengths(infer, &job);
    infer->job = job;
    return load_stack(infer, machine->system, err) &&
           server_open(&infer->server, &infer->arena, &job, infer->question, infer->session, err);
}

static bool drop_too_long(struct inference *infer, struct error *err) {
    struct request_list *log = &infer->requests;
    size_t kept = 0, past_context = 0;
    for (size_t i = 0; i < log->count; i++) {
        uint64_t tokens = request_tokens(&log->at[i]);
        if (tokens > context_tokens(infer))
            past_context++;
        else if (server_holds(&infer->server, log->at[i].input_tokens, log->at[i].output_tokens))
            log->at[kept++] = log->at[i];
    }
    infer->too_long = log->count - kept;
    if (!infer->too_long)
        return true;
    const char *message = arena_format(
        &infer->arena,
        "%s: %s of %s requests are too long to serve: %s pass the context of %s tokens, and %s the "
        "memory for the KV cache",
        infer->asked->log, format_count(infer->too_long).text, format_count(log->count).text,
        format_count(past_context).text, format_count(context_tokens(infer)).text,
        format_count(infer->too_long - past_context).text);
    if (!kept)
        return FAIL_INPUT(err, "%s", message);
    warnings_add(infer->session->warnings, "%s", message);
    log->count = kept;
    return true;
}

/* Only the layers that keep every token have blocks to share. */
static void drop_useless_hashes(struct inference *infer) {
    struct request_list *log = &infer->requests;
    if (!log->prefixes.count || inference_deployment(infer)->cache_stage->token_bytes > 0)
        return;
    warnings_add(infer->session->warnings,
                 "%s: the block hashes are not used, since no layer of %s keeps its whole context; "
                 "give --prefix-hit instead",
                 infer->asked->log, infer->model->name);
    log->prefixes.count = 0;
    log->prefixes.shared = 0;
}

bool inference_set_up(struct inference *infer, const struct machine *machine, struct error *err) {
    const struct question *question = infer->question;
    infer->asked = &question->serving;
    infer->kind = load_kind_of(infer->asked);
    infer->model = model_as_served(
        &infer->arena,
        model_load(&infer->arena, infer->asked->model, infer->session->warnings, err), err);
    if (!infer->model || !check_options(infer, err) || !check_speculation(infer->asked, err) ||
        !model_check_skew(infer->model, infer->asked->expert_skew, err))
        return false;
    bool has_requests = infer->kind == LOAD_LOG ? take_log(infer, err) : take_pattern(infer, err);
    if (!has_requests || !deploy(infer, machine, err))
        return false;
    drop_useless_hashes(infer);
    return drop_too_long(infer, err);
}

void inference_free(struct inference *infer) {
    service_free(&infer->service);
    server_close(&infer->server);
    requests_free(&infer->requests);
    arena_free(&infer->arena);
}
