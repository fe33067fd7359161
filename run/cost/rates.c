#include "run/cost/rates.h"

#include "base/seconds.h"

#include <math.h>

static const char *const pricing_names[] = {PRICING_NAMES};

bool tariff_of(const struct system *system, const struct scenario *scenario, struct tariff *tariff,
               struct error *err) {
    const struct prices *prices = &system->cost;
    const struct {
        const char *key;
        double price, span_s;
    } terms[] = {
        [PRICING_ON_DEMAND] = {"cost.chip_hour", prices->chip_hour, SECONDS_PER_HOUR},
        [PRICING_COMMITTED] = {"cost.committed_chip_hour", prices->committed_chip_hour,
                               SECONDS_PER_HOUR},
        [PRICING_COMMITTED_3Y] = {"cost.committed_3y_chip_hour", prices->committed_3y_chip_hour,
                                  SECONDS_PER_HOUR},
        [PRICING_SPOT] = {"cost.spot_chip_hour", prices->spot_chip_hour, SECONDS_PER_HOUR},
        [PRICING_OWNED] = {"cost.purchase", prices->purchase, prices->lifetime_s},
    };
    enum pricing pricing = scenario_has(scenario, "pricing")
                               ? (enum pricing)scenario_choice(scenario, "pricing")
                               : prices->pricing;
    double per_kwh = pricing == PRICING_OWNED ? prices->electricity_kwh : 0;
    *tariff = (struct tariff){
        .pricing = pricing,
        .name = pricing_names[pricing],
        .key = terms[pricing].key,
        .per_s = prices->exchange_rate * terms[pricing].price / terms[pricing].span_s,
        .per_j = prices->exchange_rate * per_kwh / JOULES_PER_KWH,
    };
    if (!system_has_key(system, tariff->key))
        tariff->per_s = NAN;
    if (pricing != PRICING_ON_DEMAND && !system_has_key(system, tariff->key))
        return FAIL_INPUT(err, "%s has no %s price; give one with --set %s=PRICE", system->name,
                          tariff->name, tariff->key);
    return true;
}

static double draw_w(struct draw draw, double busy) {
    return draw.idle_w + (draw.busy_w - draw.idle_w) * busy;
}

double chip_power_w(const struct system *system, double computing, double sending) {
    const struct power *power = &system->power;
    return power->pue * (draw_w(power->chip, computing) + draw_w(power->host, computing) +
                         draw_w(power->network, sending));
}
