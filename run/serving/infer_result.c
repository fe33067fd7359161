/* infer_result.c - the keys and notes of an `infer` result. */
#include "run/serving/infer.h"

#include "base/interruption.h"
#include "hardware/kernels/dtype.h"
#include "run/accuracy/expected_error.h"

#include <math.h>

enum {
    OCCUPANCY_POINTS = 200
};

static const struct {
    const char *mean, *median, *tail;
} wait_keys[WAITS] = {
    [WAIT_QUEUE] = {"queue_s", "queue_p50_s", "queue_p99_s"},
    [WAIT_FIRST_TOKEN] = {"ttft_s", "ttft_p50_s", "ttft_p99_s"},
    [WAIT_PER_TOKEN] = {"tpot_s", "tpot_p50_s", "tpot_p99_s"},
    [WAIT_WHOLE] = {"latency_s", "latency_p50_s", "latency_p99_s"},
};

/* Of the replicas that were simulated, in the deployment. */
static double copies(const struct inference *infer) {
    return 1 / infer->simulated.share;
}

static uint64_t client_count(const struct inference *infer) {
    return infer->asked->concurrency ? infer->asked->concurrency : 1;
}

static json_t *layout_json(const struct deployment *deployment) {
    struct serving_layout layout = deployment->job.layout;
    return json_pack("{sisisisi}", "tp", (int)layout.tp, "pp", (int)layout.pp, "ep", (int)layout.ep,
                     "replicas", (int)deployment->replicas);
}

static void report_deployment(const struct inference *infer, struct result *result) {
    static const char *const batching_names[] = {
        [BATCHING_MIXED] = "continuous, prompts mixed with decoding",
        [BATCHING_PREFILL_FIRST] = "continuous, prompts first",
        [BATCHING_STATIC] = "static",
    };
    const struct deployment *deployment = inference_deployment(infer);
    const struct deployment *prefill = infer->server.pools[POOL_PREFILL].deployment;
    struct text placement = {0}, flags = {0};
    if (!prefill)
        placement_describe(deployment->job.machine, deployment->axes, SERVING_AXES, &placement);
    result_set_text(result, "model", infer->model->name);
    likeness_note_model(result, infer->model);
    result_set_text(result, "dtype", dtype_names[deployment->job.dtype]);
    if (!inference_is_of_queries(infer))
        result_set_text(result, "kv_dtype", dtype_names[deployment->job.kv_dtype]);
    if (!inference_is_of_queries(infer))
        result_set_text(result, "stack", infer->stack.name);
    result_set_json(result, "layout", layout_json(deployment));
    if (server_is_sample(&infer->simulated))
        result_set_whole(result, "sampled_replicas", infer->simulated.pools[POOL_MAIN].replicas);
    text_add(&flags, serving_layout_flags(deployment->job.layout).text);
    if (prefill) {
        result_set_json(result, "prefill_layout", layout_json(prefill));
        text_printf(&flags, " --prefill-chips %u %s", prefill->job.chips,
                    prefill_layout_flags(prefill->job.layout).text);
    }
    if (infer->asked->max_batch && !scenario_has(result->scenario, "max-batch"))
        text_printf(&flags, " --max-batch %u", infer->asked->max_batch);
    if (infer->asked->step_tokens && !scenario_has(result->scenario, "step-tokens"))
        text_printf(&flags, " --step-tokens %u", infer->asked->step_tokens);
    result_set_text(result, "layout_options", text_string(&flags));
    result_set_text(result, "placement", text_string(&placement));
    json_object_set_new(result->notes, "batching",
                        json_string(batching_names[infer->server.policy.batching]));
    text_free(&placement);
    text_free(&flags);
}

static void describe_load(const struct inference *infer, struct result *result) {
    const struct request *pattern = &infer->requests.pattern;
    struct text text = {0};
    if (infer->kind == LOAD_CLOSED)
        text_printf(&text, "%s %s at a time", format_count(client_count(infer)).text,
                    client_count(infer) == 1 ? "request" : "requests");
    else if (isinf(infer->rate_per_s))
        text_add(&text, "all at once");
    else
        text_printf(&text, "%s requests a second",
                    format_quantity(infer->rate_per_s, UNIT_NUMBER).text);
    if (infer->kind == LOAD_OPEN)
        text_printf(&text, " with burstiness %g", infer->asked->burstiness);
    if (infer->kind == LOAD_LOG)
        text_printf(&text, ", from %s", infer->asked->log);
    else if (inference_is_of_queries(infer))
        text_printf(&text, ", each of %u samples", pattern->input_tokens);
    else
        text_printf(&text, ", each %u tokens in and %u out", pattern->input_tokens,
                    pattern->output_tokens);
    if (infer->requests.length_spread > 0)
        text_printf(&text, ", give or take %s", format_percent(infer->requests.length_spread).text);
    if (server_is_sample(&infer->simulated))
        text_printf(&text, "; estimated from %u of the replicas",
                    infer->simulated.pools[POOL_MAIN].replicas);
    if (pool_group_share(&infer->simulated.pools[POOL_MAIN]) < 1)
        text_printf(&text, ", and %u of the groups of each",
                    infer->simulated.pools[POOL_MAIN].groups);
    json_object_set_new(result->notes, "load", text_to_json(text.data));
    text_free(&text);
}

static json_t *percentiles_json(const struct distribution *waits) {
    json_t *list = json_array();
    for (size_t i = 0; i < PERCENTILES; i++)
        json_array_append_new(list, number_to_json(waits->percentile_s[i]));
    return list;
}

static void report_waits(const struct inference *infer, struct result *result) {
    json_t *quantiles = json_object();
    for (enum wait wait = 0; wait < WAITS; wait++) {
        struct distribution waits = wait_distribution(&infer->service, &infer->load, wait);
        bool endless = infer->overloaded && infer->kind == LOAD_OPEN && wait != WAIT_PER_TOKEN;
        if (endless)
            waits.mean_s = waits.percentile_s[MEDIAN] = waits.percentile_s[TAIL_PERCENTILE] = NAN;
        if (wait == WAIT_WHOLE)
            result->metrics.latency_s = waits.mean_s;
        else if (wait == WAIT_FIRST_TOKEN)
            result->metrics.ttft_p99_s = waits.percentile_s[TAIL_PERCENTILE];
        else if (wait == WAIT_PER_TOKEN && !isnan(waits.mean_s))
            result->metrics.tpot_p99_s = waits.percentile_s[TAIL_PERCENTILE];
        result_set_number(result, wait_keys[wait].mean, waits.mean_s);
        result_set_number(result, wait_keys[wait].median, waits.percentile_s[MEDIAN]);
        result_set_number(result, wait_keys[wait].tail, waits.percentile_s[TAIL_PERCENTILE]);
        bool same_as_whole = wait == WAIT_FIRST_TOKEN && inference_is_of_queries(infer);
        if (!isnan(waits.mean_s) && wait != WAIT_QUEUE && !same_as_whole)
            json_object_set_new(quantiles, wait_keys[wait].mean, percentiles_json(&waits));
    }
    json_object_set_new(result->notes, "latency_quantiles", quantiles);
}

static void report_throughput(const struct inference *infer, struct result *result) {
    double input_tokens = 0, output_tokens = 0, time_s = infer->service.time_s;
    for (size_t i = 0; i < infer->load.count; i++) {
        input_tokens += infer->load.requests[i].input_tokens;
        output_tokens += infer->load.requests[i].output_tokens;
    }
    struct metrics *metrics = &result->metrics;
    metrics->time_s = time_s;
    metrics->requests = round((double)infer->load.count * copies(infer));
    double scale = metrics->requests / (double)infer->load.count;
    metrics->requests_per_s = metrics->requests / time_s;
    result_set_number(result, "time_s", time_s);
    result_set_whole(result, "requests", (uint64_t)metrics->requests);
    result_set_whole(result, "requests_too_long", infer->too_long);
    result_set_whole(result, "requests_empty", infer->requests.empty);
    if (infer->kind == LOAD_LOG)
        result_set_text(result, "log_columns", infer->requests.legend.text);
    result_set_number(result, "requests_per_s", metrics->requests_per_s);
    if (inference_is_of_queries(infer)) {
        result_set_number(result, "queries_per_s", metrics->requests_per_s);
        result_set_number(result, "samples_per_s", scale * input_tokens / time_s);
    } else {
        result_set_number(result, "input_tokens_per_s", scale * input_tokens / time_s);
        metrics->tokens_per_s = scale * output_tokens / time_s;
        result_set_number(result, "output_tokens_per_s", metrics->tokens_per_s);
        result_set_number(result, "prefix_hit", infer->service.hit_tokens / input_tokens);
        result_set_whole(result, "preemptions", (uint64_t)(scale * infer->service.preemptions));
    }
    if (infer->asked->draft_tokens) {
        result_set_whole(result, "draft_tokens", infer->asked->draft_tokens);
        result_set_number(result, "accepted_tokens", infer->server.policy.accepted_tokens);
    }
}

static void report_limits(const struct inference *infer, struct result *result) {
    if (infer->kind == LOAD_CLOSED)
        result_set_whole(result, "concurrency", client_count(infer));
    else
        result_set_number(result, "offered_per_s", infer->rate_per_s);
    result_set_number(result, "capacity_per_s", infer->capacity.rate_per_s);
    if (!serving_has_load(infer->asked) && !serving_has_targets(infer->asked)) {
        result->metrics.full_per_s =
            infer->capacity.rate_per_s * requests_means(&infer->requests).output_tokens;
        result_set_number(result, "output_per_s_when_full", result->metrics.full_per_s);
    }
    result_set_flag(result, "overloaded", infer->overloaded);
    result->metrics.overload = infer->overloaded && isfinite(infer->rate_per_s)
                                   ? infer->rate_per_s / infer->capacity.rate_per_s
                                   : 0;
    if (!serving_has_targets(infer->asked))
        return;
    bool meets = !infer->overloaded && meets_targets(use_of_targets(&infer->service, &infer->load,
                                                                    infer->asked->targets));
    result_set_flag(result, "meets_targets", meets);
    /* The search stops a little short of the highest rate, and the given one may lie between. */
    bool is_higher = meets && infer->kind == LOAD_OPEN && infer->rate_per_s > infer->max_rate_per_s;
    result->metrics.max_rate_per_s = is_higher ? infer->rate_per_s : infer->max_rate_per_s;
    result_set_number(result, "max_rate_per_s", result->metrics.max_rate_per_s);
}

static void report_pools(const struct inference *infer, struct result *result) {
    static const struct {
        const char *name, *key;
    } parts[SERVICE_PARTS] = {
        [PART_DECODE_POOL] = {"decode", "decode_capacity_per_s"},
        [PART_PREFILL_POOL] = {"prefill", "prefill_capacity_per_s"},
        [PART_CACHE_LINKS] = {"transfer", "transfer_capacity_per_s"},
    };
    const struct service *service = &infer->service;
    result_set_text(result, "binding_pool", parts[infer->capacity.binding].name);
    for (enum service_part part = 0; part < SERVICE_PARTS; part++)
        result_set_number(result, parts[part].key, infer->capacity.part_per_s[part]);
    result_set_number(result, "cache_transfer_bytes",
                      service->moved_bytes / (double)service->count);
    result_set_number(result, "cache_transfer_s", service->move_s / (double)service->count);
}

static void report_chip_time(const struct inference *infer, struct result *result) {
    const struct service *service = &infer->service;
    const struct pool_service *decode = &service->pools[POOL_MAIN];
    double compute_s = 0, transfer_s = 0;
    for (enum pool_role role = 0; role < server_pool_count(&infer->server); role++) {
        const struct deployment *pool = infer->server.pools[role].deployment;
        double share = copies(infer) * pool_group_share(&infer->simulated.pools[role]) *
                       deployment_stage_chips(pool) / pool->job.machine->chips;
        compute_s += share * service->pools[role].compute_s;
        transfer_s += share * service->pools[role].transfer_s;
    }
    result_set_number(result, "compute_s", compute_s);
    result_set_number(result, "exposed_comm_s", transfer_s);
    result_set_number(result, "idle_s", fmax(0, service->time_s - compute_s - transfer_s));
    result_set_number(result, "utilization", fmin(1, (compute_s + transfer_s) / service->time_s));
    result->metrics.computing = fmin(1, compute_s / service->time_s);
    result_set_number(result, "busy", result->metrics.computing);
    result_set_number(result, "mean_batch",
                      decode->steps > 0 ? decode->step_sum.answered / decode->steps : 0);
    result_set_whole(result, "peak_running",
                     (uint64_t)round(decode->peak_running /
                                     pool_group_share(&infer->simulated.pools[POOL_MAIN])));
}

static void report_memory(const struct inference *infer, struct result *result) {
    const struct deployment *deployment = inference_deployment(infer);
    const struct pool_service *service = &infer->service.pools[POOL_MAIN];
    const struct serving_stage *stage = deployment->cache_stage;
    double peak_bytes = round(fmin(service->peak_cache_bytes, stage->cache_room_bytes));
    result_set_whole(result, "memory_bytes", (uint64_t)(stage->weights_bytes + peak_bytes));
    result_set_whole(result, "weights_bytes", (uint64_t)stage->weights_bytes);
    json_object_set_new(result->notes, "memory",
                        json_pack("{sfsfsf}", "weights_bytes", stage->weights_bytes, "cache_bytes",
                                  peak_bytes, "capacity_bytes",
                                  (double)deployment->chip->hbm_capacity_bytes));
    if (inference_is_of_queries(infer))
        return;
    double all_room_bytes =
        stage->cache_room_bytes * pool_caches(&infer->server.pools[POOL_MAIN]) / copies(infer);
    result_set_whole(result, "cache_capacity_bytes", (uint64_t)stage->cache_room_bytes);
    result_set_number(result, "cache_use",
                      service->cache_byte_s / all_room_bytes / infer->service.time_s);
    result_set_number(result, "cache_use_peak", peak_bytes / stage->cache_room_bytes);
}

/* One request more or fewer from `place`, in intervals, on: in part for its own interval, and in
 * full for those after. `changes` are from one interval to the next. */
static void add_change(double *changes, double place, double sign) {
    place = fmin(place, OCCUPANCY_POINTS);
    size_t interval = (size_t)place;
    changes[interval] += sign * ((double)interval + 1 - place);
    changes[interval + 1] += sign * (place - (double)interval);
}

static json_t *running_totals(const double *changes) {
    json_t *series = json_array();
    double count = 0;
    for (size_t interval = 0; interval < OCCUPANCY_POINTS; interval++) {
        count += changes[interval];
        json_array_append_new(series, number_to_json(fmax(0, count)));
    }
    return series;
}

/* The mean numbers of requests that are running and waiting, interval by interval. */
static json_t *occupancy_json(const struct service *service, double scale) {
    double running[OCCUPANCY_POINTS + 2] = {0}, waiting[OCCUPANCY_POINTS + 2] = {0};
    double per_s = OCCUPANCY_POINTS / service->time_s;
    for (size_t i = 0; i < service->count; i++) {
        const struct request_timing *timing = &service->timings[i];
        double weight = scale * timing->weight;
        add_change(waiting, timing->arrival_s * per_s, weight);
        add_change(waiting, timing->admitted_s * per_s, -weight);
        add_change(running, timing->admitted_s * per_s, weight);
        add_change(running, timing->done_s * per_s, -weight);
    }
    return json_pack("{so s{so so}}", "interval_s",
                     number_to_json(service->time_s / OCCUPANCY_POINTS), "series", "running",
                     running_totals(running), "waiting", running_totals(waiting));
}

bool inference_report(struct inference *infer, struct result *result, struct error *err) {
    report_deployment(infer, result);
    describe_load(infer, result);
    if (!inference_simulate_step(infer, result, err))
        return false;
    report_throughput(infer, result);
    report_waits(infer, result);
    report_limits(infer, result);
    if (!interruption_check(err))
        return false;
    if (server_is_split(&infer->server))
        report_pools(infer, result);
    report_chip_time(infer, result);
    report_memory(infer, result);
    json_object_set_new(result->notes, "occupancy", occupancy_json(&infer->service, copies(infer)));
    return true;
}
