/* bill.c - money, energy and what they rest on. */

#include "run/cost/bill.h"

#include "base/dates.h"
#include "cli/text/print.h"
#include "run/wording/trust.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

struct short_text finish_day(const struct result *result, bool p95) {
    double total_s = result_number(result, p95 ? "total_p95_s" : "total_s");
    if (total_s > LONGEST_DATED_S)
        return short_printf("no day in sight");
    struct short_text date =
        result_has(result, "finish_date")
            ? short_printf("%s", result_text(result, p95 ? "finish_date_p95" : "finish_date"))
            : format_date(time(NULL) + llround(total_s));
    date.text[strcspn(date.text, "T")] = '\0';
    return date;
}

static void print_finish(const struct result *result) {
    const char *start = scenario_text(result->scenario, "start");
    print_line("finish, median", "%s: on %s if started %s", result_figure(result, "total_s").text,
               finish_day(result, false).text, start ? start : "now");
    print_line("finish, 95th percentile", "%s: on %s", result_figure(result, "total_p95_s").text,
               finish_day(result, true).text);
    if (result_number(result, "expected_failures") > 0)
        print_fields(result, "total_without_failures_s expected_failures checkpoint_interval_s");
}

bool print_assumptions(const json_t *phrases) {
    static const char *const topics[] = {"price", "power", "failures"};
    bool marked = false;
    for (size_t i = 0; i < COUNT_OF(topics); i++) {
        const char *phrase = json_string_value(json_object_get(phrases, topics[i]));
        if (phrase) {
            print_line(topics[i], "%s", phrase);
            marked |= strchr(phrase, '*') != NULL;
        }
    }
    return marked;
}

void print_assumed_legend(void) {
    print_paragraph("%s", ASSUMED_LEGEND);
}

void print_bill(const struct result *result) {
    putchar('\n');
    if (result_has(result, "total_cost")) {
        print_finish(result);
        print_fields(result, "total_cost total_energy_j total_carbon_kg");
    } else {
        print_fields(result, "cost energy_j carbon_kg");
    }
    print_fields(result, "power_w cost_per_million_queries cost_per_million_tokens tokens_per_j");
    putchar('\n');
    print_heading("Assumptions");
    if (print_assumptions(json_object_get(result->notes, "assumptions")))
        print_assumed_legend();
}
