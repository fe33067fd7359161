#include "run/result/cables.h"

#include "topology/faults/damage.h"

#include <math.h>
#include <stdlib.h>

#define ROUNDING_MARGIN 1e-9 /* more than a sum of bandwidths can be off by, as a share */
#define MOST_BYTES 0x1.fffffffffffffp63

void bundle_load(struct bundle *bundle, const struct machine *machine, struct link_name link) {
    const struct wiring *wiring = machine->wiring;
    struct wire_jitter jitter = damage_wire_jitter(wiring);
    uint32_t count = wiring->ops->wire_count(wiring, link.node, link.port);
    *bundle = (struct bundle){bundle->cables, .is_even = true};
    struct bundled_cable *cables = bundle->cables.at =
        reserve(bundle->cables.at, &bundle->cables.capacity, count, sizeof *cables);
    bundle->cables.count = count;
    for (uint32_t i = 0; i < count; i++) {
        struct bundled_cable *cable = &cables[i];
        cable->wire = wiring->ops->wire(wiring, link.node, link.port, i);
        cable->bandwidth_Bps = cable->faulted_Bps = faulted_bandwidth_Bps(wiring, &cable->wire);
        if (jitter.most > 0)
            cable->bandwidth_Bps /= wire_stretch(&jitter, cable->wire.id);
        bundle->faulted_Bps += cable->faulted_Bps;
        bundle->bandwidth_Bps += cable->bandwidth_Bps;
        bundle->is_even &= cable->bandwidth_Bps == cables->bandwidth_Bps;
    }
}

static uint64_t bytes_in(const struct bundled_cable *cable, double time_s) {
    double bytes = time_s * cable->bandwidth_Bps;
    return (uint64_t)(bytes < MOST_BYTES ? bytes : MOST_BYTES);
}

static uint128 all_bytes_in(const struct bundle *bundle, double time_s) {
    uint128 bytes = 0;
    for (size_t i = 0; i < bundle->cables.count; i++)
        bytes += bytes_in(&bundle->cables.at[i], time_s);
    return bytes;
}

/* D'Hondt's apportionment, by bisection on the time. Ties go to the first cables. */
static double apportion(struct bundle *bundle, uint64_t bytes) {
    double count = (double)bundle->cables.count, total_Bps = bundle->bandwidth_Bps;
    double low_s = (double)bytes / total_Bps * (1 - ROUNDING_MARGIN);
    double high_s = ((double)bytes + count + 1) / total_Bps * (1 + ROUNDING_MARGIN);
    uint128 given = all_bytes_in(bundle, low_s);
    double guess_s = ((double)bytes + count / 2) / total_Bps, step_s = sqrt(count) / total_Bps;
    while (given < bytes) {
        if (!(guess_s > low_s && guess_s < high_s))
            guess_s = (low_s + high_s) / 2;
        if (!(guess_s > low_s && guess_s < high_s))
            break;
        uint128 sum = all_bytes_in(bundle, guess_s);
        if (sum > bytes) {
            high_s = guess_s;
            guess_s -= step_s;
        } else {
            given = sum;
            low_s = guess_s;
            guess_s += step_s;
        }
        step_s *= 2;
    }
    uint64_t left = bytes - (uint64_t)given;
    for (size_t i = 0; i < bundle->cables.count; i++) {
        struct bundled_cable *cable = &bundle->cables.at[i];
        cable->bytes = bytes_in(cable, low_s);
        uint64_t room = left ? bytes_in(cable, high_s) - cable->bytes : 0;
        cable->bytes += room < left ? room : left;
        left -= room < left ? room : left;
    }
    return given == bytes ? low_s : NAN;
}

double bundle_share(struct bundle *bundle, uint64_t bytes) {
    if (bytes && !bundle->is_even)
        return apportion(bundle, bytes);
    uint64_t count = bundle->cables.count, each = count ? bytes / count : 0;
    for (uint64_t i = 0; i < count; i++)
        bundle->cables.at[i].bytes = each + (i < bytes - each * count);
    return NAN;
}

struct cable_walk {
    const struct bundled_cable *next;
    double utilization;
    void (*visit)(void *, const struct cable_stats *);
    void *context;
};

static void visit_cable(void *context, const struct cable *cable) {
    struct cable_walk *walk = context;
    walk->visit(walk->context,
                &(struct cable_stats){cable, walk->next++->bytes,
                                      cable->bandwidth_Bps > 0 ? walk->utilization : 0});
}

void each_cable_stats(const struct machine *machine, const struct link_stats *link, int64_t time_ps,
                      void (*visit)(void *, const struct cable_stats *), void *context) {
    struct bundle bundle = {0};
    bundle_load(&bundle, machine, link->name);
    bundle_share(&bundle, link->bytes);
    struct cable_walk walk = {
        bundle.cables.at, time_ps ? (double)link->busy_ps / (double)time_ps : 0, visit, context};
    machine_each_cable(machine, link->name.node, link->name.port, visit_cable, &walk);
    free(bundle.cables.at);
}
