/* compare.c - the text of `compare`: who leads, how each system scales, and the runs. */
#include "analysis/planning/study.h"
#include "base/integers.h"
#include "base/json.h"
#include "cli/text/print.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const struct contest {
    const char *measure, *best, *verb, *times, *more;
} contests[] = {
    {"time", "is the fastest", "takes", "as long", "longer"},
    {"cost", "is the cheapest", "costs", "as much", "more"},
    {"energy", "uses the least energy", "uses", "as much", "more"},
};

/* Below this ratio a percentage reads better. */
static const double LEAST_MULTIPLE = 1.5;

/* The largest size at which systems meet; 0 if they never do. */
static double largest_shared_size(const struct view *view) {
    double chips = 0;
    for (size_t i = 0; i < view->count; i++)
        for (size_t j = 0; j < i; j++)
            if (result_number(view->results[i], "chips") ==
                result_number(view->results[j], "chips"))
                chips = fmax(chips, result_number(view->results[i], "chips"));
    return chips;
}

static const struct result *least_at(const struct view *view, double chips, const char *key,
                                     const struct result *except) {
    const struct result *least = NULL;
    for (size_t i = 0; i < view->count; i++) {
        const struct result *result = view->results[i];
        if (result != except && result_has(result, key) &&
            result_number(result, "chips") == chips &&
            (!least || result_number(result, key) < result_number(least, key)))
            least = result;
    }
    return least;
}

static void print_contest(const struct view *view, double chips, const struct contest *contest) {
    struct short_text key = short_printf("relative_%s", contest->measure);
    const struct result *first = least_at(view, chips, key.text, NULL);
    const struct result *second = least_at(view, chips, key.text, first);
    struct short_text size =
        short_printf("%s chip%s", format_count((uint64_t)chips).text, chips == 1 ? "" : "s");
    if (!second)
        return;
    double ratio = result_number(second, key.text);
    const char *winner = result_text(first, "series"), *runner_up = result_text(second, "series");
    if (ratio < LEAST_LEAD) {
        print_heading("At %s %s and %s are level in %s.", size.text, winner, runner_up,
                      contest->measure);
        return;
    }
    struct short_text margin =
        ratio < LEAST_MULTIPLE
            ? short_printf("%s %s", format_percent(ratio - 1).text, contest->more)
            : short_printf("%.3g times %s", ratio, contest->times);
    print_heading("At %s %s %s: %s %s %s.", size.text, winner, contest->best, runner_up,
                  contest->verb, margin.text);
}

/* Shapes of one system, at one price: cost and energy then only follow the time. */
static bool differ_only_in_shape(const struct view *view) {
    const struct result *first = view->results[0];
    const char *name = result_text(first, "system");
    for (size_t i = 1; i < view->count; i++)
        if (strncmp(result_text(view->results[i], "system"), name, strcspn(name, ":") + 1) != 0 ||
            result_number(view->results[i], "chip_hour") != result_number(first, "chip_hour"))
            return false;
    return !scenario_has(view->scenario, "set");
}

static void print_overtakes(const json_t *overtakes) {
    size_t i;
    json_t *overtake;
    json_array_foreach(overtakes, i, overtake) {
        print_paragraph("%s overtakes %s in %s between %s and %s chips.",
                        member_text(overtake, "system"), member_text(overtake, "other"),
                        member_text(overtake, "measure"),
                        format_count(member_whole(overtake, "from_chips")).text,
                        format_count(member_whole(overtake, "to_chips")).text);
    }
    if (json_array_size(overtakes) == 0)
        print_paragraph("No system overtakes another at these sizes.");
}

static void print_break_evens(const struct view *view, double chips) {
    for (size_t i = 0; i < view->count; i++) {
        const struct result *result = view->results[i];

        if (result_number(result, "chips") == chips &&
            result_number(result, "relative_cost") >= LEAST_LEAD)
            print_paragraph("%s breaks even with %s at %s a chip-hour; its price here is %s.",
                            result_text(result, "series"), result_text(result, "break_even_with"),
                            result_figure(result, "break_even_chip_hour").text,
                            result_figure(result, "chip_hour").text);
    }
}

static void print_growth(const struct result *first, const struct result *last) {
    double from = result_number(first, "chips"), to = result_number(last, "chips");
    double efficiency = result_number(last, "scaling_efficiency");
    struct text gain = {0};
    if (!result_has(last, "busbw_Bps")) /* which is a chip's, and does not grow with their number */
        text_printf(&gain, ": %.2f times the throughput for %.3g times the chips",
                    efficiency * to / from, to / from);
    print_paragraph("%s has a %s scaling efficiency of %s from %s to %s chips%s.",
                    result_text(last, "series"), result_text(last, "scaling"),
                    format_percent(efficiency).text, format_quantity(from, UNIT_COUNT).text,
                    format_quantity(to, UNIT_COUNT).text, text_string(&gain));
    text_free(&gain);
}

/* For each system, from its first run that has a rate to its last. */
static void print_scaling(const struct view *view) {
    const struct result *first = NULL;
    for (size_t i = 0; i < view->count; i++) {
        const struct result *last = view->results[i];
        const struct result *next = i + 1 < view->count ? view->results[i + 1] : NULL;
        if (!first && result_number(last, "scaling_efficiency") > 0)
            first = last;
        if (next && same_text(result_text(next, "series"), result_text(last, "series")))
            continue;
        if (first && first != last)
            print_growth(first, last);
        first = NULL;
    }
}

static bool has_one_size(const struct view *view) {
    for (size_t i = 1; i < view->count; i++)
        if (result_number(view->results[i], "chips") != result_number(view->results[0], "chips"))
            return false;
    return true;
}

static void print_overloads(const struct view *view) {
    size_t count = 0;
    for (size_t i = 0; i < view->count; i++)
        count += result_flag(view->results[i], "overloaded");
    if (count > 0)
        print_paragraph(
            "%zu of the %zu runs are overloaded: their queues grow for as long as requests come.",
            count, view->count);
}

static void print_comparison(const struct view *view) {
    bool of_shapes = differ_only_in_shape(view);
    struct study_column more[3] = {{0}}, *column = more;
    if (!has_one_size(view))
        *column++ = (struct study_column){"scaling_efficiency", "efficiency"};
    if (!of_shapes)
        *column = (struct study_column){"break_even_chip_hour", "break-even"};
    double chips = largest_shared_size(view);
    if (chips > 0) {
        for (size_t i = 0; i < (of_shapes ? 1 : COUNT_OF(contests)); i++)
            print_contest(view, chips, &contests[i]);
        if (!of_shapes)
            print_break_evens(view, chips);
        if (!has_one_size(view))
            print_overtakes(json_object_get(view->summary, "overtakes"));
    } else if (json_object_size(json_object_get(view->summary, "assumptions")) > 1) {
        print_paragraph("No two systems ran at the same size, so none is named the best.");
    }
    print_scaling(view);
    print_overloads(view);
    putchar('\n');
    print_study_table(view, more);
    print_study_search(view->summary);
}

void print_compare(const struct view *view) {
    size_t comparisons = json_array_size(view->summary);
    for (size_t i = 0, shown = 0; i < comparisons && shown < view->count; i++) {
        struct view part = {view->scenario, view->results + shown,
                            .summary = json_array_get(view->summary, i)};
        part.count = min_i64(member_whole(part.summary, "runs"), (int64_t)(view->count - shown));
        if (i > 0)
            putchar('\n');
        if (comparisons > 1)
            print_heading(
                "With --size %s",
                format_bytes((uint64_t)scenario_number_at(view->scenario, "size", i)).text);
        print_comparison(&part);
        shown += part.count;
    }
    if (view->count == 0)
        return;
    print_study_assumptions(json_array_get(view->summary, 0));
    print_footer(view);
}
