#include "run/serving/waits.h"

#include "base/hash.h"
#include "base/interruption.h"

#include <math.h>
#include <stdlib.h>

/* NAN if the request has no such wait. */
static double wait_of(const struct request_timing *timing, const struct request *request,
                      enum wait wait) {
    uint32_t gaps = request->output_tokens - 1;
    switch (wait) {
    case WAIT_QUEUE:
        return timing->admitted_s - timing->arrival_s;
    case WAIT_FIRST_TOKEN:
        return timing->first_token_s - timing->arrival_s;
    case WAIT_PER_TOKEN:
        return gaps ? (timing->done_s - timing->first_token_s) / gaps : NAN;
    default:
        return timing->done_s - timing->arrival_s;
    }
}

struct weighted_wait {
    double wait_s, weight;
};

/* Hoare's: returns how many come first, none of them longer than any of the rest. */
static size_t partition(struct weighted_wait *waits, size_t count) {
    double pivot_s = waits[hash_add(count, 0) % (count - 1)].wait_s;
    for (size_t low = 0, high = count - 1;; low++, high--) {
        while (waits[low].wait_s < pivot_s)
            low++;
        while (waits[high].wait_s > pivot_s)
            high--;
        if (low >= high)
            return high + 1;
        struct weighted_wait held = waits[low];
        waits[low] = waits[high];
        waits[high] = held;
    }
}

enum {
    LONG_PART = 1 << 16
};

struct percentile_search {
    double *percentiles_s;
    size_t next;        /* the first percentile that is not yet known */
    double passed, all; /* weights */
};

static bool is_due(const struct percentile_search *search, double weight) {
    return search->next < PERCENTILES && 100 * weight >= search->all * (double)search->next;
}

/* A quicksort that leaves alone the parts in which no percentile lies. */
static void find_percentiles(struct percentile_search *search, struct weighted_wait *waits,
                             size_t count) {
    double passed = search->passed;
    for (size_t i = 0; i < count; i++)
        passed += waits[i].weight;
    bool is_cut_short = count > LONG_PART && interruption_is_asked();
    if (count > 1 && is_due(search, passed) && !is_cut_short) {
        size_t shorter = partition(waits, count);
        find_percentiles(search, waits, shorter);
        find_percentiles(search, waits + shorter, count - shorter);
        return;
    }
    while (is_due(search, passed))
        search->percentiles_s[search->next++] = waits->wait_s;
    search->passed = passed;
}

/* Only the percentiles from `first` on are set. */
static struct distribution distribution_from(const struct service *service,
                                             const struct offered_load *load, enum wait wait,
                                             size_t first) {
    struct weighted_wait *waits = allocate(service->count, sizeof *waits);
    double sum_s = 0, weight = 0, longest_s = NAN;
    size_t count = 0;
    for (size_t i = 0; i < service->count; i++) {
        const struct request_timing *timing = &service->timings[i];
        double wait_s = wait_of(timing, &load->requests[i], wait);
        if (!isnan(wait_s)) {
            waits[count++] = (struct weighted_wait){wait_s, timing->weight};
            sum_s += timing->weight * wait_s;
            weight += timing->weight;
            longest_s = longest_s > wait_s ? longest_s : wait_s;
        }
    }
    struct distribution distribution = {count ? sum_s / weight : NAN};
    struct percentile_search search = {distribution.percentile_s, first, .all = weight};
    if (count)
        find_percentiles(&search, waits, count);
    /* Rounding can leave the last one out. */
    while (search.next < PERCENTILES)
        distribution.percentile_s[search.next++] = longest_s;
    free(waits);
    return distribution;
}

struct distribution wait_distribution(const struct service *service,
                                      const struct offered_load *load, enum wait wait) {
    return distribution_from(service, load, wait, 0);
}

double wait_mean_s(const struct service *service, const struct offered_load *load, enum wait wait) {
    return distribution_from(service, load, wait, PERCENTILES).mean_s;
}

static double use_of_target(const struct service *service, const struct offered_load *load,
                            enum wait wait, double limit_s) {
    if (limit_s == 0)
        return 0;
    struct distribution waits = distribution_from(service, load, wait, TAIL_PERCENTILE);
    return fmax(0, waits.percentile_s[TAIL_PERCENTILE] / limit_s);
}

struct target_use use_of_targets(const struct service *service, const struct offered_load *load,
                                 struct latency_targets targets) {
    if (service->gave_up)
        return (struct target_use){INFINITY, INFINITY};
    return (struct target_use){use_of_target(service, load, WAIT_FIRST_TOKEN, targets.ttft_s),
                               use_of_target(service, load, WAIT_PER_TOKEN, targets.tpot_s)};
}
