#include "run/wording/answer.h"

#include "run/config/config.h"
#include "run/wording/trust.h"

#include <libgen.h>
#include <stdio.h>
#include <string.h>

#define FIGURE(key) result_figure(result, key).text

struct system_title system_title(const struct result *result) {
    uint64_t slices = result->scenario ? scenario_whole(result->scenario, "slices") : 1;
    double chips = result_number(result, "chips");
    struct system_title title;
    snprintf(title.text, sizeof title.text, "%s%s (%s chip%s%s%s)",
             slices > 1 ? short_printf("%s slices of ", format_count(slices).text).text : "",
             result_text(result, "system"), format_quantity(chips, UNIT_COUNT).text,
             chips == 1 ? "" : "s",
             result_has(result, "sites")
                 ? short_printf(" in %s sites", result_figure(result, "sites").text).text
                 : "",
             result_flag(result, "announced") ? ", announced" : "");
    return title;
}

bool run_is_at_highest_rate(const struct result *result) {
    const struct scenario *asked = result->scenario;
    return result_has(result, "max_rate_per_s") && !scenario_has(asked, "rate") &&
           !scenario_has(asked, "concurrency") && !scenario_has(asked, "requests");
}

const char *run_shortfall(const struct result *result) {
    if (json_is_false(result_json(result, "fits")))
        return "does not fit in memory";
    if (result_flag(result, "overloaded"))
        return "is overloaded";
    if (result_flag(result, "saturated"))
        return "is saturated";
    return json_is_false(result_json(result, "meets_targets")) ? "misses its targets" : NULL;
}

const char *judged_figures(const struct result *result) {
    /* The first row whose `sign` is among the keys. */
    static const struct {
        const char *sign, *figures;
    } judgements[] = {
        {"total_s", "time_s total_s total_cost"},
        {"accepted", "latency_s accepted"},
        {"queries_per_s", "latency_s latency_p99_s queries_per_s cost_per_million_queries"},
        {"output_tokens_per_s",
         "latency_s ttft_p99_s tpot_p99_s output_tokens_per_s cost_per_million_tokens"},
        {NULL, "time_s cost"},
    };
    size_t row = 0;
    while (judgements[row].sign && !result_has(result, judgements[row].sign))
        row++;
    return judgements[row].figures;
}

const char *figure_name(const struct result *result, const char *key) {
    bool is_step = same_text(key, "time_s") && same_text(result_text(result, "command"), "train");
    return is_step ? "step time" : field_find(key)->label;
}

static const char *if_estimated(const struct result *result) {
    return same_text(result_text(result, "network"), "flow") ? "an estimated " : "";
}

static void answer_collective(const struct result *result, struct text *answer) {
    const struct scenario *scenario = result->scenario;
    double chips = result_number(result, "chips"), members = result_number(result, "group_size");
    text_printf(answer, "%s of %s on %s", result_text(result, "op"), FIGURE("size_bytes"),
                system_title(result).text);
    if (same_text(result_text(result, "op"), "send-recv"))
        text_printf(answer, ", from chip%.0f to chip%.0f,", scenario_number(scenario, "from"),
                    scenario_number(scenario, "to"));
    else if (members < chips)
        text_printf(answer, ", in %s groups of %s,", format_count((uint64_t)(chips / members)).text,
                    format_count((uint64_t)members).text);
    text_printf(answer, " takes %s%s", if_estimated(result), FIGURE("time_s"));
    if (result_number(result, "busbw_Bps") > 0)
        text_printf(answer, ", at a bus bandwidth of %s", FIGURE("busbw_Bps"));
    text_add(answer, ".");
}

static void answer_matmul(const struct result *result, struct text *answer) {
    text_printf(answer, "[%.0f, %.0f] x [%.0f, %.0f] in %s on %s takes %s, at %s of the peak.",
                result_number(result, "m"), result_number(result, "k"), result_number(result, "k"),
                result_number(result, "n"), result_text(result, "dtype"),
                result_text(result, "system"), FIGURE("time_s"), FIGURE("utilization"));
}

static void answer_traffic(const struct result *result, struct text *answer) {
    text_printf(answer, "Under %s traffic with %s routing, %s ", result_text(result, "pattern"),
                result_text(result, "routing"), system_title(result).text);
    if (result_flag(result, "saturated"))
        text_printf(answer,
                    "saturates at about %s of one link (%s) a chip. At the %s offered, latency "
                    "grows for as long as the traffic lasts.",
                    FIGURE("accepted"), FIGURE("link_Bps"), FIGURE("offered"));
    else
        text_printf(answer, "keeps up with %s of one link (%s) a chip, at a mean latency of %s.",
                    FIGURE("offered"), FIGURE("link_Bps"), FIGURE("latency_s"));
}

static void answer_train(const struct result *result, struct text *answer) {
    const char *model = result_text(result, "model");
    if (!result_flag(result, "fits")) {
        text_printf(answer,
                    "%s does not fit in memory on %s with this layout: the fullest chip needs %s "
                    "and has %s. If it fitted, a step would take %s.",
                    model, system_title(result).text, FIGURE("memory_bytes"),
                    FIGURE("memory.capacity_bytes"), FIGURE("time_s"));
        return;
    }
    text_printf(answer, "%s on %s takes %s%s a step, at %s MFU.", model, system_title(result).text,
                if_estimated(result), FIGURE("time_s"), FIGURE("mfu"));
    if (!result_has(result, "total_s"))
        return;
    text_printf(answer, " %s %s take %s",
                format_quantity(scenario_number(result->scenario, "tokens"), UNIT_NUMBER).text,
                result_has(result, "samples_per_s") ? "samples" : "tokens", FIGURE("total_s"));
    if (result_number(result, "total_cost") > 0)
        text_printf(answer, " and cost %s", FIGURE("total_cost"));
    text_add(answer, ".");
}

static void add_missed_targets(const struct result *result, struct text *answer) {
    static const struct {
        const char *option, *key;
    } targets[] = {{"ttft", "ttft_p99_s"}, {"tpot", "tpot_p99_s"}};
    const char *separator = ": ";
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        double target_s = scenario_number(result->scenario, targets[i].option);
        if (target_s == 0 || result_number(result, targets[i].key) <= target_s)
            continue;
        text_printf(answer, "%sthe %s is %s against %s", separator,
                    field_find(targets[i].key)->label, FIGURE(targets[i].key),
                    format_seconds(target_s).text);
        separator = ", and ";
    }
}

static void add_service(const struct result *result, struct text *answer) {
    bool of_queries = result_has(result, "queries_per_s");
    const char *cost = of_queries ? "cost_per_million_queries" : "cost_per_million_tokens";
    if (of_queries)
        text_printf(answer, "serves %s queries a second", FIGURE("queries_per_s"));
    else
        text_printf(answer, "serves %s output tokens a second", FIGURE("output_tokens_per_s"));
    if (result_number(result, cost) > 0)
        text_printf(answer, " at %s a million", FIGURE(cost));
    if (of_queries)
        text_printf(answer, ", with a p99 latency of %s", FIGURE("latency_p99_s"));
    else
        text_printf(answer, ", with a p99 of %s to the first token", FIGURE("ttft_p99_s"));
    if (!of_queries && result_has(result, "tpot_p99_s"))
        text_printf(answer, " and %s for each one after", FIGURE("tpot_p99_s"));
}

static void add_binding_pool(const struct result *result, struct text *answer) {
    if (!result_has(result, "binding_pool"))
        return;
    const char *part = result_text(result, "binding_pool");
    text_printf(answer, "; its capacity is bound by the %s %s", part,
                same_text(part, "transfer") ? "of caches between the pools" : "pool");
}

static void answer_infer(const struct result *result, struct text *answer) {
    bool has_targets = result_has(result, "meets_targets");
    text_printf(answer, "%s on %s ", result_text(result, "model"), system_title(result).text);
    if (result_flag(result, "overloaded")) {
        text_printf(answer, "is overloaded: it carries %s requests a second",
                    FIGURE("capacity_per_s"));
        if (result_has(result, "offered_per_s"))
            text_printf(answer, " of the %s offered", FIGURE("offered_per_s"));
        text_add(answer, ", so the queue keeps growing");
    } else if (has_targets && !result_flag(result, "meets_targets")) {
        text_add(answer, "misses its targets");
        add_missed_targets(result, answer);
    } else {
        text_add(answer, has_targets ? "meets its targets and " : "");
        add_service(result, answer);
    }
    add_binding_pool(result, answer);
    text_add(answer, ".");
    if (result_has(result, "sampled_replicas"))
        text_printf(answer, " That is estimated from %s of its replicas.",
                    FIGURE("sampled_replicas"));
    if (result_number(result, "max_rate_per_s") > 0)
        text_printf(answer, " The targets hold up to %s requests a second.",
                    FIGURE("max_rate_per_s"));
    else if (result_has(result, "max_rate_per_s"))
        text_add(answer, " The targets hold at no rate.");
    if (result_has(result, "output_per_s_when_full")) {
        text_printf(answer, " That is one request at a time; full, it serves %s %s a second",
                    FIGURE("output_per_s_when_full"),
                    result_has(result, "queries_per_s") ? "queries" : "output tokens");
        if (result_number(result, "cost_per_million_when_full") > 0)
            text_printf(answer, " at %s a million", FIGURE("cost_per_million_when_full"));
        text_add(answer, ".");
    }
    if (result_number(result, "requests_too_long") > 0)
        text_printf(answer, " Requests too long to serve: %s.", FIGURE("requests_too_long"));
}

static void answer_fleet(const struct result *result, struct text *answer) {
    text_printf(answer, "Over %s, %s has a goodput of %s and a utilisation of %s.",
                FIGURE("time_s"), system_title(result).text, FIGURE("goodput"),
                FIGURE("utilization"));
}

static void answer_replay(const struct result *result, struct text *answer) {
    struct text path = {0};
    text_add(&path, scenario_text(result->scenario, "trace"));
    text_add(answer, basename(path.data)); /* those who are sent it have no such folder */
    text_free(&path);
    if (!result_has(result, "time_s")) {
        text_printf(answer, " is a trace in the format %s, of %s rank%s.",
                    result_text(result, "format"), FIGURE("ranks"),
                    result_number(result, "ranks") == 1 ? "" : "s");
        return;
    }
    text_printf(answer, " on %s takes %s%s", system_title(result).text, if_estimated(result),
                FIGURE("time_s"));
    if (result_number(result, "recorded_s") > 0)
        text_printf(answer, "; the recording took %s", FIGURE("recorded_s"));
    text_add(answer, ".");
    if (result_number(result, "unpriced_operations") > 0)
        text_printf(answer, " Operations that could not be priced: %s.",
                    FIGURE("unpriced_operations"));
}

static void add_fault_cost(const struct result *result, struct text *answer) {
    const struct result healthy = {.values = json_object_get(result->notes, "healthy")};
    if (!healthy.values)
        return;
    const char *figures = judged_figures(result);
    struct short_text main_key = short_printf("%.*s", (int)strcspn(figures, " "), figures);
    /* A queue without end has no latency. */
    const char *key = result_flag(result, "overloaded") ? "capacity_per_s" : main_key.text;
    if (result_number(&healthy, key) == 0 || !result_has(result, key))
        return;
    size_t count;
    const char *const *faults = scenario_texts(result->scenario, "fault", &count);
    struct short_text change =
        format_change(result_number(result, key) / result_number(&healthy, key));
    text_printf(answer, " Healthy, the %s is %s: ", figure_name(result, key),
                result_figure(&healthy, key).text);
    if (count == 1)
        text_printf(answer, "the fault %s ", faults[0]);
    else
        text_printf(answer, "the %zu faults ", count);
    if (same_text(change.text, "none"))
        text_add(answer, count == 1 ? "does not change it." : "do not change it.");
    else
        text_printf(answer, "change%s it by %s.", count == 1 ? "s" : "", change.text);
}

static void (*const answers[COMMAND_COUNT])(const struct result *result, struct text *answer) = {
    [COMMAND_COLLECTIVE] = answer_collective, [COMMAND_MATMUL] = answer_matmul,
    [COMMAND_TRAFFIC] = answer_traffic,       [COMMAND_TRAIN] = answer_train,
    [COMMAND_INFER] = answer_infer,           [COMMAND_FLEET] = answer_fleet,
    [COMMAND_REPLAY] = answer_replay,
};

void result_give_wording(struct result *result) {
    result_give_stack_flags(result);
    struct text words = {0};
    if (!result_has(result, "answer")) {
        answers[scenario_command_id(result->scenario)](result, &words);
        add_fault_cost(result, &words);
        result_set_text(result, "answer", words.data);
        text_truncate(&words, 0);
    }
    word_expected_error(&(const struct result *){result}, 1, &words);
    if (words.length)
        json_object_set_new(result->notes, "expected_error", text_to_json(words.data));
    if (json_array_size(result_json(result, "assumed")))
        json_object_set_new(result->notes, "assumed_legend", json_string(ASSUMED_LEGEND));
    text_free(&words);
}

void result_set_answer(struct result *result, const char *format, ...) {
    struct text answer = {0};
    TEXT_ADD_ARGUMENTS(&answer, format);
    result_set_text(result, "answer", answer.data);
    text_free(&answer);
}
