#include "run/serving/latency.h"

#include "base/integers.h"
#include "base/statistics.h"

#include <math.h>
#include <stdlib.h>

/* NAN if the request has no such wait. */
static double wait_of(const struct journey *journey, const struct request *request,
                      enum wait wait) {
    uint32_t gaps = request->output_tokens - 1;
    switch (wait) {
    case WAIT_QUEUE:
        return journey->admitted_s - journey->arrival_s;
    case WAIT_FIRST_TOKEN:
        return journey->first_token_s - journey->arrival_s;
    case WAIT_PER_TOKEN:
        return gaps ? (journey->done_s - journey->first_token_s) / gaps : NAN;
    default:
        return journey->done_s - journey->arrival_s;
    }
}

/* How many of `count` waits are at or below a percentile. */
static size_t rank_of(size_t count, size_t percentile) {
    return divide_up(count * percentile, PERCENTILES - 1);
}

struct distribution wait_distribution(const struct service *service, const struct load *load,
                                      enum wait wait) {
    double *waits_s = allocate(service->count, sizeof *waits_s), sum_s = 0;
    size_t count = 0;
    for (size_t i = 0; i < service->count; i++) {
        double wait_s = wait_of(&service->journeys[i], &load->requests[i], wait);
        if (!isnan(wait_s)) {
            waits_s[count++] = wait_s;
            sum_s += wait_s;
        }
    }
    sort_numbers(waits_s, count);

    struct distribution distribution = {count ? sum_s / (double)count : NAN};
    for (size_t percentile = 0; percentile < PERCENTILES; percentile++) {
        size_t rank = rank_of(count, percentile);
        distribution.percentile_s[percentile] = count ? waits_s[rank ? rank - 1 : 0] : NAN;
    }
    free(waits_s);
    return distribution;
}

static bool tail_is_within(const struct service *service, const struct load *load, enum wait wait,
                           double limit_s) {
    size_t count = 0, within = 0;
    for (size_t i = 0; limit_s > 0 && i < service->count; i++) {
        double wait_s = wait_of(&service->journeys[i], &load->requests[i], wait);
        count += !isnan(wait_s);
        within += wait_s <= limit_s;
    }
    return within >= rank_of(count, TAIL_PERCENTILE);
}

bool meets_targets(const struct service *service, const struct load *load,
                   struct latency_targets targets) {
    return tail_is_within(service, load, WAIT_FIRST_TOKEN, targets.ttft_s) &&
           tail_is_within(service, load, WAIT_PER_TOKEN, targets.tpot_s);
}
