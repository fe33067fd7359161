#include "run/result/cables.h"

#include <math.h>

/* Shares are doubles, so their sum misses 1 by a few roundings. */
#define WHOLE_SHARE (1 - 1e-9)

enum {
    FRACTION_BITS = 63
};

struct sharing {
    const struct link_stats *link;
    int64_t time_ps;
    void (*visit)(void *, const struct cable_stats *);
    void *context;
    double share_given;
    uint64_t bytes_left, earlier_bytes_left;
};

/* Each cable takes its fraction of what the others left, rounded in integers. A larger total then
 * gives no cable less, so the shares of two running totals can be subtracted. */
static uint64_t take(uint64_t *bytes_left, double fraction) {
    uint128 scaled = (uint128)*bytes_left * (uint64_t)ldexp(fraction, FRACTION_BITS);
    uint64_t bytes = (uint64_t)((scaled + (UINT64_C(1) << (FRACTION_BITS - 1))) >> FRACTION_BITS);
    *bytes_left -= bytes;
    return bytes;
}

static void share_with(void *context, const struct cable *cable) {
    struct sharing *sharing = context;
    const struct link_stats *link = sharing->link;
    struct cable_stats stats = {.cable = cable};
    if (cable->share > 0) {
        bool is_last = sharing->share_given + cable->share >= WHOLE_SHARE;
        double fraction = is_last ? 1 : cable->share / (1 - sharing->share_given);
        sharing->share_given += cable->share;
        stats.bytes =
            take(&sharing->bytes_left, fraction) - take(&sharing->earlier_bytes_left, fraction);
        stats.busy_s = s_from_ps(link->busy_ps);
        stats.utilization = sharing->time_ps ? (double)link->busy_ps / (double)sharing->time_ps : 0;
        stats.wait_s = link->wait_s * cable->share;
        double queue_bytes = ceil((double)link->max_queue_bytes * cable->share);
        stats.max_queue_bytes =
            queue_bytes < (double)stats.bytes ? (uint64_t)queue_bytes : stats.bytes;
    }
    sharing->visit(sharing->context, &stats);
}

void each_cable_stats(const struct machine *machine, const struct link_stats *link, int64_t time_ps,
                      void (*visit)(void *, const struct cable_stats *), void *context) {
    struct sharing sharing = {link, time_ps, visit, context, .bytes_left = link->bytes};
    machine_each_cable(machine, link->name.node, link->name.port, share_with, &sharing);
}

void each_cable_sample(const struct machine *machine, const struct link_sample *sample,
                       void (*visit)(void *, const struct cable_stats *), void *context) {
    struct sharing sharing = {.link = &(struct link_stats){.name = sample->name},
                              .visit = visit,
                              .context = context,
                              .bytes_left = sample->earlier_bytes + sample->bytes,
                              .earlier_bytes_left = sample->earlier_bytes};
    machine_each_cable(machine, sample->name.node, sample->name.port, share_with, &sharing);
}
