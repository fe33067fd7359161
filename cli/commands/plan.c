/* plan.c - the text of `plan`: the pick, the runners-up and the assumptions, on one screen. */
#include "base/json.h"
#include "cli/text/print.h"
#include "cli/text/terminal.h"

#include <stdio.h>
#include <string.h>

static void print_deadline(const struct result *best, const json_t *deadline) {
    double span_s = member_number(deadline, "span_s");
    const char *start = member_text(deadline, "start");
    if (*start)
        print_paragraph("The deadline, %s, is %s after the start on %s%s.",
                        member_text(deadline, "end"), format_seconds(span_s).text, start,
                        json_is_true(json_object_get(deadline, "start_is_assumed"))
                            ? ", which is the next midnight in UTC; --start sets another"
                            : "");
    if (span_s > 0 && result_number(best, "total_p95_s") > span_s)
        print_paragraph("The median meets the deadline, but the 95th percentile does not.");
}

static void print_conclusion(const struct view *view) {
    const struct result *best = view->results[0];
    print_answer(best);
    if (result_has(best, "total_s"))
        print_paragraph("It ends on %s; at the 95th percentile it takes %s, until %s.",
                        finish_day(best, false).text, result_figure(best, "total_p95_s").text,
                        finish_day(best, true).text);
    else if (*member_text(best->notes, "load") && !result_has(best, "cost_per_million_when_full"))
        print_paragraph("The load is %s.", member_text(best->notes, "load"));
    print_deadline(best, json_object_get(view->summary, "deadline"));
}

static void print_candidate(const char *role, const json_t *candidate, const struct result *best) {
    const char *breaks = member_text(candidate, "breaks");
    struct text figures = {0};
    if (member_number(candidate, "time_s") > 0 &&
        (result_has(best, "total_s") || result_has(best, "requests")))
        text_printf(&figures, "%s%s, ", format_seconds(member_number(candidate, "time_s")).text,
                    result_has(best, "requests") ? " a request" : "");
    if (member_number(candidate, "cost") > 0)
        text_printf(
            &figures, "%s%s",
            format_money(member_number(candidate, "cost"), result_text(best, "currency")).text,
            result_has(best, "total_s") ? "" : " a million");
    else
        text_add(&figures, "no known price");
    print_line(role, "%s: %s%s%s", member_text(candidate, "system"), figures.data,
               *breaks ? "; misses --" : "", breaks);
    text_free(&figures);
}

static bool candidate_is(const json_t *candidate, const char *flag) {
    return json_is_true(json_object_get(candidate, flag));
}

/* What the table leaves out: the best of each other system, and the far end of the trade-off. */
static void print_others(const struct view *view) {
    const json_t *candidates = json_object_get(view->summary, "candidates"), *far_end = NULL;
    bool by_time = scenario_is(view->scenario, "minimize", "time");
    const char *traded = by_time ? "cost" : "time_s";
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        const json_t *candidate = json_array_get(candidates, i);
        if (candidate_is(candidate, "leads_system") && !candidate_is(candidate, "is_listed"))
            print_candidate("best of its system", candidate, view->results[0]);
        if (candidate_is(candidate, "on_trade_off") &&
            (!far_end || member_number(candidate, traded) < member_number(far_end, traded)))
            far_end = candidate;
    }
    if (far_end)
        print_candidate(by_time ? "trade-off: cheapest tried" : "trade-off: fastest tried", far_end,
                        view->results[0]);
}

/* The pick's in full, and the prices of the others. */
static void print_plan_assumptions(const struct view *view) {
    const json_t *own = json_object_get(view->results[0]->notes, "assumptions");
    const char *system;
    json_t *phrases;
    print_heading("Assumptions");
    bool marked = print_assumptions(own);
    json_object_foreach(json_object_get(view->summary, "assumptions"), system, phrases) {
        if (!same_text(system, member_text(view->summary, "pick"))) {
            print_line(short_printf("price of %s", system).text, "%s",
                       member_text(phrases, "price"));
            marked |= strchr(member_text(phrases, "price"), '*') != NULL;
        }
    }
    if (marked)
        print_assumed_legend();
}

void print_plan(const struct view *view) {
    static const struct study_column more[] = {{"peak_power_w", "peak power"}, {0}};
    if (view->count == 0)
        return;
    print_conclusion(view);
    putchar('\n');
    print_study_table(view, more);
    print_others(view);
    print_stack_flags(view->results[0]);
    print_study_search(view->summary);
    fputs("To repeat the pick: ", stdout);
    put_safely(result_text(view->results[0], "command_line"), stdout);
    fputs("\n\n", stdout);
    print_plan_assumptions(view);
    print_footer(view);
}
