#include "analysis/planning/scaling.h"

#include <math.h>

static const char *const measure_names[] = {
    [MEASURE_COST] = "cost", [MEASURE_TIME] = "time", [MEASURE_ENERGY] = "energy"};

struct points {
    const struct attempt *const *at;
    size_t count;
};

/* The rate that perfect scaling would give, from the system's first run that has one: a collective
 * on one chip moves nothing. */
static double perfect_rate(const struct workload *workload, struct points points,
                           const struct attempt *point) {
    for (size_t i = 0; i < points.count; i++) {
        const struct attempt *base = points.at[i];
        double rate = result_number(base->result, workload->rate_key);
        if (base->offer->contender == point->offer->contender && rate > 0)
            return workload->rate_is_per_chip ? rate
                                              : rate * point->offer->chips / base->offer->chips;
    }
    return 0;
}

/* Of the other systems at the same size, the one with the least of `measure`; or NULL. */
static const struct attempt *best_rival(struct points points, const struct attempt *point,
                                        enum measure measure) {
    const struct attempt *best = NULL;
    for (size_t i = 0; i < points.count; i++) {
        const struct attempt *rival = points.at[i];
        if (rival != point && rival->offer->chips == point->offer->chips &&
            (!best || rival->figures.of[measure] < best->figures.of[measure]))
            best = rival;
    }
    return best;
}

static void assess_point(const struct workload *workload, struct points points,
                         const struct attempt *point) {
    struct result *result = point->result;
    result_set_text(result, "series", point->offer->contender->name);
    result_set_number(result, "scaling_efficiency",
                      result_number(result, workload->rate_key) /
                          perfect_rate(workload, points, point));
    for (enum measure measure = 0; measure < COUNT_OF(measure_names); measure++) {
        const struct attempt *rival = best_rival(points, point, measure);
        double mine = point->figures.of[measure];
        double least = rival ? fmin(mine, rival->figures.of[measure]) : mine;
        result_set_number(result, short_printf("relative_%s", measure_names[measure]).text,
                          mine == least ? 1 : mine / least);
    }
    const struct attempt *cheapest = best_rival(points, point, MEASURE_COST);
    if (!cheapest)
        return;
    result_set_number(result, "break_even_chip_hour",
                      result_number(result, "chip_hour") * cheapest->figures.of[MEASURE_COST] /
                          point->figures.of[MEASURE_COST]);
    result_set_text(result, "break_even_with", cheapest->offer->contender->name);
}

static const struct attempt *point_of(struct points points, const struct contender *contender,
                                      uint32_t chips) {
    for (size_t i = 0; i < points.count; i++)
        if (points.at[i]->offer->contender == contender && points.at[i]->offer->chips == chips)
            return points.at[i];
    return NULL;
}

static bool leads(const struct attempt *point, const struct attempt *rival, enum measure measure) {
    return point->figures.of[measure] * LEAST_LEAD < rival->figures.of[measure];
}

static void find_overtakes(struct points points, const struct contender *contender,
                           const struct contender *other, enum measure measure, json_t *overtakes) {
    uint32_t behind_at = 0;
    for (size_t i = 0; i < points.count; i++) {
        const struct attempt *point = points.at[i];
        uint32_t chips = point->offer->chips;
        const struct attempt *rival = point_of(points, other, chips);
        if (point->offer->contender != contender || !rival)
            continue;
        if (leads(rival, point, measure)) {
            behind_at = chips;
        } else if (behind_at && leads(point, rival, measure)) {
            json_array_append_new(overtakes,
                                  json_pack("{ss so so si si}", "measure", measure_names[measure],
                                            "system", text_to_json(contender->name), "other",
                                            text_to_json(other->name), "from_chips", behind_at,
                                            "to_chips", chips));
            result_set_text(point->result,
                            short_printf("overtakes_in_%s", measure_names[measure]).text,
                            other->name);
            behind_at = 0;
        }
    }
}

static bool starts_series(struct points points, size_t index) {
    return index == 0 ||
           points.at[index]->offer->contender != points.at[index - 1]->offer->contender;
}

json_t *scaling_assess(const struct workload *workload, const struct attempt *const *attempts,
                       size_t count) {
    struct points points = {attempts, count};
    json_t *overtakes = json_array();
    for (size_t i = 0; i < count; i++)
        assess_point(workload, points, attempts[i]);
    for (enum measure measure = 0; measure < COUNT_OF(measure_names); measure++)
        for (size_t i = 0; i < count; i++)
            for (size_t j = 0; j < count && starts_series(points, i); j++)
                if (i != j && starts_series(points, j))
                    find_overtakes(points, attempts[i]->offer->contender,
                                   attempts[j]->offer->contender, measure, overtakes);
    return overtakes;
}
