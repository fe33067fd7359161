#include "run/cost/bill.h"

#include "base/dates.h"
#include "run/cost/assumptions.h"
#include "run/cost/calendar.h"
#include "run/cost/failures.h"
#include "topology/machine.h"

#include <math.h>

static const double GRAMS_PER_KG = 1e3;

/* Of the whole machine. */
struct rates {
    double power_w, cost_per_s, carbon_kg_per_s;
};

static struct rates rates_of(const struct result *result, const struct tariff *tariff) {
    const struct machine *machine = result->machine;
    double power_w = machine->chips * chip_power_w(machine->system, result->metrics.computing,
                                                   result->metrics.sending);
    double kg_per_kwh = machine->system->power.carbon_g_per_kwh / GRAMS_PER_KG;
    return (struct rates){.power_w = power_w,
                          .cost_per_s = tariff_cost(tariff, machine->chips, power_w),
                          .carbon_kg_per_s = power_w / JOULES_PER_KWH * kg_per_kwh};
}

/* A recommender serves queries, and no tokens. */
static void bill_tokens(struct result *result, const struct rates *rates) {
    double tokens_per_s = result->metrics.tokens_per_s,
           queries_per_s = result->metrics.requests_per_s;
    if (tokens_per_s == 0) {
        if (queries_per_s > 0)
            result_set_number(result, "cost_per_million_queries",
                              rates->cost_per_s / queries_per_s * PRICED_TOKENS);
        return;
    }
    result_set_number(result, "cost_per_million_tokens",
                      rates->cost_per_s / tokens_per_s * PRICED_TOKENS);
    result_set_number(result, "tokens_per_cost", tokens_per_s / rates->cost_per_s);
    result_set_number(result, "tokens_per_j", tokens_per_s / rates->power_w);
}

static bool date_job(struct result *result, const struct finish *finish, struct error *err) {
    int64_t start_s;
    if (!calendar_start_s(result->scenario, &start_s, err))
        return false;
    if (!scenario_has(result->scenario, "start") || finish->p95_s > LONGEST_DATED_S)
        return true;
    result_set_text(result, "finish_date", format_date(start_s + llround(finish->median_s)).text);
    result_set_text(result, "finish_date_p95", format_date(start_s + llround(finish->p95_s)).text);
    return true;
}

static bool bill_job(struct result *result, const struct rates *rates, struct error *err) {
    const struct machine *machine = result->machine;
    struct reliability reliability = reliability_of(machine->system, result->scenario);
    double work_s = result->metrics.job_s;
    struct finish finish = finish_with_failures(&reliability, machine->chips, work_s);
    if (!isfinite(finish.p95_s))
        return FAIL_INPUT(err,
                          "with a failure every %s the job would never finish; check that --mtbf "
                          "is that of one chip",
                          format_seconds(reliability.chip_mtbf_s / machine->chips).text);
    result->metrics.job_s = finish.median_s;
    result_set_number(result, "total_s", finish.median_s);
    result_set_number(result, "total_p95_s", finish.p95_s);
    result_set_number(result, "total_without_failures_s", work_s);
    result_set_number(result, "expected_failures", finish.failures);
    result_set_number(result, "checkpoint_interval_s", finish.interval_s);
    result_set_number(result, "total_cost", rates->cost_per_s * finish.median_s);
    result_set_number(result, "total_energy_j", rates->power_w * finish.median_s);
    result_set_number(result, "total_carbon_kg", rates->carbon_kg_per_s * finish.median_s);
    return date_job(result, &finish, err);
}

static void warn_of_unused_options(const struct session *session, const struct scenario *scenario) {
    static const char *const names[] = {"mtbf", "checkpoint-interval", "checkpoint-time",
                                        "restart-time", "start"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (scenario_has(scenario, names[i]))
            warnings_add(session->warnings, "--%s has no effect on one step; add --tokens",
                         names[i]);
}

bool bill_result(const struct session *session, struct result *result, struct error *err) {
    const struct system *system = result->machine->system;
    struct tariff tariff;
    if (!tariff_of(system, result->scenario, &tariff, err))
        return false;
    struct rates rates = rates_of(result, &tariff);
    double time_s = result->metrics.time_s, chips = result->machine->chips;
    result->metrics.cost_per_s = rates.cost_per_s;
    result->metrics.power_w = rates.power_w;
    result->metrics.peak_power_w = chips * chip_peak_power_w(system);
    result_set_number(result, "energy_j", rates.power_w * time_s);
    result_set_number(result, "cost", rates.cost_per_s * time_s);
    result_set_text(result, "currency", system->cost.currency);
    result_set_number(result, "chip_hour", rates.cost_per_s * SECONDS_PER_HOUR / chips);
    result_set_number(result, "power_w", rates.power_w);
    result_set_number(result, "peak_power_w", result->metrics.peak_power_w);
    result_set_number(result, "carbon_kg", rates.carbon_kg_per_s * time_s);
    bill_tokens(result, &rates);

    bool whole_job = result->metrics.job_s > 0;
    bool counts_failures = whole_job || scenario_command_id(result->scenario) == COMMAND_FLEET;
    if (!counts_failures)
        warn_of_unused_options(session, result->scenario);
    assumptions_note(result, &tariff, counts_failures);
    assumptions_check(session, result, &tariff);
    return !whole_job || bill_job(result, &rates, err);
}
