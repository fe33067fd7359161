#include "run/cost/assumptions.h"

#include "base/seconds.h"
#include "run/cost/failures.h"
#include "topology/machine.h"

#include <math.h>
#include <string.h>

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
    if (tariff->pricing != PRICING_OWNED) {
        text_printf(text, "%s%s a chip-hour, %s",
                    format_money(tariff->per_s * SECONDS_PER_HOUR, prices->currency).text,
                    mark(phrase, tariff->key, NULL), tariff->name);
        return;
    }
    text_printf(text, "owned: %s%s a chip",
                format_money(tariff->per_s * prices->lifetime_s, prices->currency).text,
                mark(phrase, tariff->key, NULL));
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

void assumptions_note(struct result *result, const struct tariff *tariff, bool failures) {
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

void assumptions_check(const struct session *session, const struct result *result,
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
