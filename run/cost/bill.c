#include "run/cost/bill.h"

#include "base/dates.h"
#include "base/seconds.h"
#include "run/cost/calendar.h"
#include "run/cost/failures.h"
#include "run/cost/rates.h"
#include "topology/machine.h"

#include <math.h>
#include <string.h>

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
    if (result->metrics.full_per_s > 0)
        result_set_number(result, "cost_per_million_when_full",
                          rates->cost_per_s / result->metrics.full_per_s * PRICED_TOKENS);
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

struct phrase {
    struct result *result;
    const struct system *system;
    json_t *assumed;
    struct text text;
};

static bool is_set(const struct scenario *scenario, const char *key) {
    size_t count;
    const char *const *settings = scenario_texts(scenario, "set", &count);
    for (size_t i = 0; i < count; i++)
        if (starts_with(settings[i], key) && settings[i][strlen(key)] == '=')
            return true;
    return false;
}

/* "*" if the figure is assumed, which is then recorded. `option` may stand in for the key. */
static const char *mark(struct phrase *phrase, const char *key, const char *option) {
    const struct scenario *scenario = phrase->result->scenario;
    if (is_set(scenario, key) || (option && scenario_has(scenario, option)))
        return "";
    bool assumed = !system_has_key(phrase->system, key);
    for (size_t i = 0; i < phrase->system->assumed.count; i++)
        assumed |= same_text(phrase->system->assumed.at[i], key);
    if (assumed)
        json_array_append_new(phrase->assumed, text_to_json(key));
    return assumed ? "*" : "";
}

static void add_price(struct phrase *phrase, const struct tariff *tariff) {
    const struct prices *prices = &phrase->system->cost;
    struct text *text = &phrase->text;
    if (isnan(tariff->per_s)) {
        text_printf(text, "none is known; give one with --set %s=PRICE", tariff->key);
        return;
    }
    if (tariff->pricing != PRICING_OWNED) {
        text_printf(text, "%s%s a chip-hour, %s",
                    format_money(tariff->per_s * SECONDS_PER_HOUR, prices->currency).text,
                    mark(phrase, tariff->key, NULL), tariff->name);
        return;
    }
    text_printf(text, "owned: %s%s a chip",
                format_money(tariff->per_s * prices->lifetime_s, prices->currency).text,
                mark(phrase, tariff->key, NULL));
    double surcharge = phrase->result->machine->surcharge.price * prices->exchange_rate;
    if (surcharge != 0)
        text_printf(text, " (%s %s than with a full fat tree)",
                    format_money(fabs(surcharge), prices->currency).text,
                    surcharge < 0 ? "less" : "more");
    text_printf(text, " over %s%s", format_seconds(prices->lifetime_s).text,
                mark(phrase, "cost.lifetime", NULL));
    text_printf(text, ", %s%s a kWh",
                format_money(tariff->per_j * JOULES_PER_KWH, prices->currency).text,
                mark(phrase, "cost.electricity_kwh", NULL));
}

static void add_draw(struct phrase *phrase, const char *part, struct draw draw) {
    text_printf(&phrase->text, "%s %g%s", part, draw.idle_w,
                mark(phrase, short_printf("power.%s_idle", part).text, NULL));
    text_printf(&phrase->text, "-%g%s W, ", draw.busy_w,
                mark(phrase, short_printf("power.%s_busy", part).text, NULL));
}

static void add_power(struct phrase *phrase) {
    const struct power *power = &phrase->system->power;
    add_draw(phrase, "chip", power->chip);
    add_draw(phrase, "host", power->host);
    add_draw(phrase, "network", power->network);
    text_printf(&phrase->text, "PUE %g%s", power->pue, mark(phrase, "power.pue", NULL));
    text_printf(&phrase->text, ", %g%s g CO2e/kWh", power->carbon_g_per_kwh,
                mark(phrase, "power.carbon_g_per_kwh", NULL));
}

static void add_failures(struct phrase *phrase) {
    const struct scenario *scenario = phrase->result->scenario;
    struct reliability reliability = reliability_of(phrase->system, scenario);
    struct text *text = &phrase->text;
    if (isinf(reliability.chip_mtbf_s)) {
        text_add(text, "none");
        return;
    }
    text_printf(text, "each chip every %s%s", format_seconds(reliability.chip_mtbf_s).text,
                mark(phrase, "failures.mtbf", "mtbf"));
    text_printf(text, ", %s%s to save", format_seconds(reliability.checkpoint_s).text,
                mark(phrase, "failures.checkpoint_time", "checkpoint-time"));
    text_printf(text, ", %s%s to restart", format_seconds(reliability.restart_s).text,
                mark(phrase, "failures.restart_time", "restart-time"));
    if (scenario_command_id(scenario) == COMMAND_FLEET)
        text_printf(text, ", %s%s to repair", format_seconds(reliability.repair_s).text,
                    mark(phrase, "failures.repair", "repair"));
    else
        text_add(text, ", spares at hand");
}

static void end_phrase(struct phrase *phrase, json_t *phrases, const char *topic) {
    json_object_set_new(phrases, topic, text_to_json(text_string(&phrase->text)));
    text_free(&phrase->text);
}

/* Note "price" and "power", and with `failures` that too, as phrases under "assumptions". Set
 * "assumed" to the keys among them that have no source and that the user did not give. */
static void assumptions_note(struct result *result, const struct tariff *tariff, bool failures) {
    struct phrase phrase = {
        .result = result, .system = result->machine->system, .assumed = json_array()};
    json_t *phrases = json_object();
    add_price(&phrase, tariff);
    end_phrase(&phrase, phrases, "price");
    add_power(&phrase);
    end_phrase(&phrase, phrases, "power");
    if (failures) {
        add_failures(&phrase);
        end_phrase(&phrase, phrases, "failures");
    }
    json_object_set_new(result->notes, "assumptions", phrases);
    result_set_json(result, "assumed", phrase.assumed);
}

static void warn_of_unused_prices(const struct session *session, const struct result *result,
                                  const struct tariff *tariff) {
    const struct scenario *scenario = result->scenario;
    if (is_set(scenario, tariff->key))
        return;
    if (is_set(scenario, "cost.chip_hour"))
        warnings_add(session->warnings, "cost.chip_hour has no effect on %s pricing; set %s",
                     tariff->name, tariff->key);
    else if (is_set(scenario, "cost.currency") && !is_set(scenario, "cost.exchange_rate"))
        warnings_add(session->warnings,
                     "cost.currency only renames the unit; also set %s or cost.exchange_rate",
                     tariff->key);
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
    warn_of_unused_prices(session, result, &tariff);
    return !whole_job || bill_job(result, &rates, err);
}
