#include "run/wording/verdicts.h"

#include "base/integers.h"
#include "base/seconds.h"
#include "run/wording/answer.h"

#include <math.h>
#include <string.h>

static const struct verdict_words {
    const char *name, *key, *best, *verb, *times, *more;
    bool is_aside; /* no part of the answer */
} verdict_words[] = {
    {"time", "relative_time", "is the fastest", "takes", "as long", "longer"},
    {"cost", "relative_cost", "is the cheapest", "costs", "as much", "more"},
    {"energy", "relative_energy", "uses the least energy", "uses", "as much", "more", true},
};

/* In place of the first, for deployments that each run at their highest rate, or at capacity. */
static const struct verdict_words rate_words = {"rate",
                                                "relative_time",
                                                "carries the most",
                                                "takes",
                                                "as long to serve as many",
                                                "longer to serve as many"};

/* Below this ratio a percentage reads better. */
static const double LEAST_MULTIPLE = 1.5;

static const char *name_of(const struct result *point) {
    return result_text(point, "series");
}

static uint32_t chips_of(const struct result *point) {
    return (uint32_t)result_number(point, "chips");
}

static bool same_system(const struct result *a, const struct result *b) {
    const char *name = result_text(a, "system");
    return strncmp(name, result_text(b, "system"), strcspn(name, ":") + 1) == 0;
}

/* Add "h100 costs 4% more.", and whether that is too close to call. */
static bool word_gap(const struct result *first, struct plan_rival rival,
                     const struct verdict_words *words, struct text *text) {
    double ratio = rival.ratio;
    if (ratio < LEAST_MULTIPLE)
        text_printf(text, "%s %s %s %s", rival.name, words->verb,
                    format_percent(fmax(ratio - 1, 0)).text, words->more);
    else
        text_printf(text, "%s %s %.3g times %s", rival.name, words->verb, ratio, words->times);
    double error = fmax(result_number(first, "expected_error.p90"),
                        result_number(rival.result, "expected_error.p90"));
    bool is_close = ratio - 1 < error && !same_system(first, rival.result);
    if (is_close)
        text_printf(text,
                    ", which is too close to call: one such prediction in ten errs by over %.0f%%",
                    100 * error);
    text_add(text, ".");
    return is_close;
}

struct compared_points {
    struct result *const *at;
    size_t count;
};

/* The largest size at which systems meet; 0 if they never do. */
static uint32_t largest_shared_size(struct compared_points points) {
    uint32_t chips = 0;
    for (size_t i = 0; i < points.count; i++)
        for (size_t j = 0; j < i; j++)
            if (chips_of(points.at[i]) == chips_of(points.at[j]))
                chips = max_u32(chips, chips_of(points.at[i]));
    return chips;
}

static const struct result *least_at(struct compared_points points, uint32_t chips, const char *key,
                                     const struct result *except) {
    const struct result *least = NULL;
    for (size_t i = 0; i < points.count; i++) {
        const struct result *point = points.at[i];
        if (point != except && chips_of(point) == chips && result_has(point, key) &&
            !run_shortfall(point) &&
            (!least || result_number(point, key) < result_number(least, key)))
            least = point;
    }
    return least;
}

static const char *shortfall_of(const struct result *point) {
    bool meets_none = run_is_at_highest_rate(point) && result_number(point, "max_rate_per_s") == 0;
    return meets_none ? "meets the targets at no rate" : run_shortfall(point);
}

/* "At 8 chips h100 is overloaded, which leaves b200." Such runs take no part in the contest. */
static void word_shortfalls(struct compared_points points, uint32_t chips, struct text *text) {
    size_t unsound = 0, sound = 0;
    for (size_t i = 0; i < points.count; i++) {
        const struct result *point = points.at[i];
        if (chips_of(point) != chips)
            continue;
        if (!run_shortfall(point)) {
            sound++;
            continue;
        }
        if (unsound++ == 0)
            text_printf(text, "At %s chip%s ", format_count(chips).text, chips == 1 ? "" : "s");
        text_printf(text, "%s%s %s", unsound > 1 ? " and " : "", name_of(point),
                    shortfall_of(point));
    }
    if (unsound == 0)
        return;
    if (sound == 1)
        text_printf(text, ", which leaves %s", name_of(least_at(points, chips, "chips", NULL)));
    text_add(text, sound == 0 && unsound > 1 ? ", so none is named the best." : ".");
}

/* Whether it is too close to call. It adds nothing if fewer than two have that figure. */
static bool word_winner(struct compared_points points, uint32_t chips,
                        const struct verdict_words *words, struct text *text) {
    const struct result *first = least_at(points, chips, words->key, NULL);
    const struct result *second = least_at(points, chips, words->key, first);
    if (!second)
        return false;
    text_printf(text, "At %s chip%s ", format_count(chips).text, chips == 1 ? "" : "s");
    struct plan_rival rival = {second, name_of(second),
                               result_number(second, words->key) /
                                   result_number(first, words->key)};
    if (rival.ratio < LEAST_LEAD) {
        text_printf(text, "%s and %s are level in %s: it is too close to call.", name_of(first),
                    name_of(second), words->name);
        return true;
    }
    text_printf(text, "%s %s: ", name_of(first), words->best);
    return word_gap(first, rival, words, text);
}

/* Shapes of one system, at one price: cost and energy then only follow the time. */
static bool differ_only_in_shape(struct compared_points points) {
    const struct result *first = points.at[0];
    for (size_t i = 0; i < points.count; i++) {
        const struct result *point = points.at[i];
        if (!same_system(point, first) || scenario_has(point->scenario, "set") ||
            result_number(point, "chip_hour") != result_number(first, "chip_hour"))
            return false;
    }
    return true;
}

static void word_growth(const struct result *first, const struct result *result,
                        json_t *sentences) {
    double from = chips_of(first), to = chips_of(result);
    double efficiency = result_number(result, "scaling_efficiency");
    struct text text = {0};
    text_printf(&text, "%s has a %s scaling efficiency of %s from %s to %s chips", name_of(result),
                result_text(result, "scaling"), format_percent(efficiency).text,
                format_quantity(from, UNIT_COUNT).text, format_quantity(to, UNIT_COUNT).text);
    if (!result_has(result,
                    "busbw_Bps")) /* which is a chip's, and does not grow with their number */
        text_printf(&text, ": %.2f times the throughput for %.3g times the chips",
                    efficiency * to / from, to / from);
    text_add(&text, ".");
    json_array_append_new(sentences, text_to_json(text.data));
    text_free(&text);
}

/* For each system, from its first run that has a rate to its last, if that has one too. */
static json_t *word_scaling(struct compared_points points) {
    json_t *sentences = json_array();
    const struct result *first = NULL;
    for (size_t i = 0; i < points.count; i++) {
        const struct result *last = points.at[i];
        if (!first && result_number(last, "scaling_efficiency") > 0)
            first = last;
        if (i + 1 < points.count && same_text(name_of(points.at[i + 1]), name_of(last)))
            continue;
        if (first && first != last && result_number(last, "scaling_efficiency") > 0)
            word_growth(first, last, sentences);
        first = NULL;
    }
    return sentences;
}

json_t *word_comparison(struct result *const *points, size_t count) {
    struct compared_points all = {points, count};
    uint32_t chips = largest_shared_size(all);
    bool of_shapes = differ_only_in_shape(all), is_close = false;
    json_t *winners = json_array(), *growth = word_scaling(all);
    struct text answer = {0};
    if (count > 1)
        word_shortfalls(all, chips ? chips : chips_of(points[count - 1]), &answer);
    const char *gap = answer.length ? " " : "";
    for (size_t i = 0; chips > 0 && i < (of_shapes ? 1 : COUNT_OF(verdict_words)); i++) {
        struct text text = {0};
        bool is_rate = i == 0 && (run_is_at_highest_rate(points[0]) ||
                                  result_has(points[0], "output_per_s_when_full"));
        bool own_is_close =
            word_winner(all, chips, is_rate ? &rate_words : &verdict_words[i], &text);
        if (text.length && verdict_words[i].is_aside) {
            json_array_append_new(winners, text_to_json(text.data));
        } else if (text.length) {
            text_printf(&answer, "%s%s", answer.length ? " " : "", text.data);
            is_close |= own_is_close;
        }
        text_free(&text);
    }
    if (chips == 0 && !same_text(name_of(points[0]), name_of(points[count - 1]))) {
        text_printf(&answer, "%sNo two systems ran at the same size, so none is named the best.",
                    gap);
    } else if (chips == 0 && json_array_size(growth) > 0) {
        text_printf(&answer, "%s%s", gap, json_string_value(json_array_get(growth, 0)));
        json_array_remove(growth, 0);
    }
    if (answer.length && chips > 0 && result_has(points[0], "size_bytes"))
        text_printf(&answer, " That is for %s of %s.", result_text(points[0], "op"),
                    result_figure(least_at(all, chips, "chips", NULL), "size_bytes").text);
    if (answer.length) /* else that of its one run will do */
        result_set_answer(points[0], "%s", answer.data);
    result_set_flag(points[0], "too_close_to_call", is_close);
    text_free(&answer);
    return json_pack("{so so si sb}", "winners", winners, "growth", growth, "shared_chips",
                     (int)chips, "of_shapes", of_shapes);
}

static void word_bill(const struct result *best, struct text *text) {
    const char *unit = result_has(best, "queries_per_s")         ? "queries"
                       : result_has(best, "output_tokens_per_s") ? "output tokens"
                                                                 : "tokens";
    bool is_full = result_has(best, "cost_per_million_when_full");
    const char *price = is_full                             ? "cost_per_million_when_full"
                        : result_has(best, "queries_per_s") ? "cost_per_million_queries"
                                                            : "cost_per_million_tokens";
    if (result_has(best, "total_s"))
        text_printf(text, "It takes %s with failures counted, and ",
                    result_figure(best, "total_s").text);
    else
        text_add(text, "It ");
    if (!result_has(best, "chip_hour"))
        text_add(text, "has no known price.");
    else if (result_has(best, "total_s"))
        text_printf(text, "costs %s.", result_figure(best, "total_cost").text);
    else
        text_printf(
            text, "costs %s an hour, or %s a million %s%s.",
            format_money(best->metrics.cost_per_s * SECONDS_PER_HOUR, result_text(best, "currency"))
                .text,
            result_figure(best, price).text, unit, is_full ? " when full" : "");
}

void word_plan(struct result *pick, uint32_t slices, struct plan_rival rival,
               const struct scenario *study) {
    struct text text = {0};
    text_printf(&text, "For the least %s, take ", scenario_text(study, "minimize"));
    if (slices > 1)
        text_printf(&text, "%u slices of ", slices);
    text_printf(&text, "%s (%s chip%s) with %s. ", result_text(pick, "system"),
                format_count(chips_of(pick)).text, chips_of(pick) == 1 ? "" : "s",
                result_text(pick, "layout_options"));
    word_bill(pick, &text);
    bool is_close = false;
    for (size_t i = 0; rival.result && i < COUNT_OF(verdict_words); i++) {
        if (scenario_is(study, "minimize", verdict_words[i].name)) {
            text_add(&text, " The best of ");
            is_close = word_gap(pick, rival, &verdict_words[i], &text);
        }
    }
    if (result_has(pick, "batch") && !scenario_has(study, "batch")) {
        double batch = result_number(pick, "batch");
        text_printf(&text, " With no --batch, it keeps to a usual one for such a model: %.0f",
                    batch);
        if (result_has(pick, "seq_len"))
            text_printf(&text, ", or %s tokens a step",
                        format_quantity(batch * result_number(pick, "seq_len"), UNIT_NUMBER).text);
        text_add(&text, ".");
    }
    result_set_answer(pick, "%s", text.data);
    result_set_flag(pick, "too_close_to_call", is_close);
    text_free(&text);
}
