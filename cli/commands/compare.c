/* compare.c - the text of `compare`: who leads, how each system scales, and the runs. */
#include "analysis/planning/study.h"
#include "base/integers.h"
#include "base/json.h"
#include "cli/text/print.h"

#include <stdio.h>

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

static void print_sentences(const json_t *sentences) {
    for (size_t i = 0; i < json_array_size(sentences); i++)
        print_paragraph("%s", json_string_value(json_array_get(sentences, i)));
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
    bool of_shapes = json_is_true(json_object_get(view->summary, "of_shapes"));
    struct study_column more[3] = {{0}}, *column = more;
    if (!has_one_size(view))
        *column++ = (struct study_column){"scaling_efficiency", "efficiency"};
    if (!of_shapes)
        *column = (struct study_column){"break_even_chip_hour", "break-even"};
    double chips = member_number(view->summary, "shared_chips");
    print_answer(view->results[0]);
    print_sentences(json_object_get(view->summary, "winners"));
    if (chips > 0) {
        if (!of_shapes)
            print_break_evens(view, chips);
        if (!has_one_size(view))
            print_overtakes(json_object_get(view->summary, "overtakes"));
    }
    print_sentences(json_object_get(view->summary, "growth"));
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
