#include "traces/synthetic/traffic.h"

#include "base/hash.h"
#include "base/integers.h"
#include "base/text.h"
#include "topology/network/dragonfly.h"

#include <math.h>

#define HOTSPOT_SHARE 0.1 /* of all packets, those aimed at chip 0 */

/* The default warm-up, and as long again to measure: time to fill several buffers, and to cross
 * the machine several times. A light load is measured until enough packets have been seen. */
enum {
    BUFFER_FILLS = 8,
    CROSSINGS = 2,
    MIN_PACKETS_MEASURED = 40000
};

/* Below this many, chance alone can move their count by 3%, at three standard deviations. */
enum {
    FEW_PACKETS = 10000
};

static uint32_t any_other_chip(const struct machine *machine, uint32_t chip, uint64_t draw) {
    return (uint32_t)((chip + 1 + draw % (machine->chips - 1)) % machine->chips);
}

static uint32_t shifted(const struct machine *machine, uint32_t chip, enum pattern pattern) {
    for (uint32_t i = 0; i < machine->dimension_count; i++) {
        struct coordinate coordinate = machine->dimensions[i].coordinate;
        chip = coordinate_shift(coordinate, chip,
                                pattern == PATTERN_TORNADO ? (coordinate.size + 1) / 2 - 1 : 1);
    }
    return chip;
}

static struct coordinate mirror_coordinate(const struct machine *machine, uint32_t dimension) {
    return machine->dimensions[machine->dimension_count - 1 - dimension].coordinate;
}

static bool can_transpose(const struct machine *machine) {
    for (uint32_t i = 0; i < machine->dimension_count; i++)
        if (machine->dimensions[i].coordinate.size != mirror_coordinate(machine, i).size)
            return false;
    return machine->dimension_count > 1;
}

static uint32_t transposed(const struct machine *machine, uint32_t chip) {
    uint32_t other = 0;
    for (uint32_t i = 0; i < machine->dimension_count; i++)
        other += coordinate_value(machine->dimensions[i].coordinate, chip) *
                 mirror_coordinate(machine, i).stride;
    return other;
}

static uint32_t chip_of_next_group(const struct machine *machine, uint32_t chip, uint64_t draw) {
    uint32_t group_chips = dragonfly_group_chips(machine->wiring->network);
    uint32_t first = chip - chip % group_chips + group_chips;
    first = first < machine->chips ? first : 0;
    return first + (uint32_t)(draw % min_u32(group_chips, machine->chips - first));
}

static bool is_open(const struct fabric *fabric, uint32_t node, uint32_t dst, uint64_t route) {
    while (node != dst) {
        struct link_spec link =
            fabric->ops->link(fabric, node, fabric->ops->next_port(fabric, node, dst, &route));
        if (link.rate_Bps == 0)
            return false;
        node = link.to;
    }
    return true;
}

static bool ugal_choices(const struct traffic *traffic, uint32_t node, uint32_t dst, uint64_t route,
                         uint64_t routes[2]) {
    const struct machine *machine = ((const struct pattern_traffic *)traffic)->machine;
    return dragonfly_choices(machine->wiring->network, node, dst, route, routes) &&
           (!machine->wiring->damage || (is_open(machine->fabric, node, dst, routes[0]) &&
                                         is_open(machine->fabric, node, dst, routes[1])));
}

static uint32_t destination(const struct traffic *traffic, uint32_t chip, uint64_t draw) {
    const struct pattern_traffic *plan = (const struct pattern_traffic *)traffic;
    const struct machine *machine = plan->machine;
    switch (plan->pattern) {
    case PATTERN_UNIFORM:
        return any_other_chip(machine, chip, draw);
    case PATTERN_HOTSPOT:
        return chip && hash_fraction(hash_add(draw, 0)) < HOTSPOT_SHARE
                   ? 0
                   : any_other_chip(machine, chip, draw);
    case PATTERN_BIT_COMPLEMENT:
        return machine->chips - 1 - chip;
    case PATTERN_GROUP_SHIFT:
        return chip_of_next_group(machine, chip, draw);
    case PATTERN_TRANSPOSE:
        return transposed(machine, chip);
    default:
        return shifted(machine, chip, plan->pattern);
    }
}

static bool refuse_shape(const struct machine *machine, const char *need, struct error *err) {
    error_set(err, ERROR_INPUT, "this pattern needs %s, but the %u chips of %s lie in", need,
              machine->chips, machine->name);
    for (uint32_t i = 0; i < machine->dimension_count; i++)
        error_append(err, "%s %s = %u", i ? "," : "", machine->dimensions[i].name,
                     machine->dimensions[i].coordinate.size);
    error_append(err, "; try another size, or uniform");
    return false;
}

static bool check_pattern(const struct machine *machine, enum pattern pattern, struct error *err) {
    if (machine->chips < 2)
        return FAIL_INPUT(err, "traffic needs at least two chips, and %s has one", machine->name);
    uint32_t group_chips = dragonfly_group_chips(machine->wiring->network);
    if (pattern == PATTERN_GROUP_SHIFT)
        return (group_chips && group_chips < machine->chips) ||
               FAIL_INPUT(err,
                          "group-shift needs a dragonfly of two groups or more, such as "
                          "dragonfly:4x8x33, and %s is none",
                          machine->name);
    if (pattern == PATTERN_UNIFORM || pattern == PATTERN_HOTSPOT ||
        pattern == PATTERN_BIT_COMPLEMENT)
        return true;
    if (coordinate_end(mirror_coordinate(machine, 0)) != machine->chips)
        return refuse_shape(machine, "every dimension full", err);
    if (pattern == PATTERN_TORNADO && shifted(machine, 0, pattern) == 0)
        return refuse_shape(machine, "a dimension of at least 3", err);
    if (pattern == PATTERN_TRANSPOSE && !can_transpose(machine))
        return refuse_shape(machine, "two or more sides that read the same backwards", err);
    return true;
}

/* A chip with no chip-to-chip link has its PCIe. */
static double chip_link_Bps(const struct machine *machine) {
    const struct wiring *wiring = machine->wiring;
    const struct system *system = machine->system;
    for (uint32_t port = 0; port < wiring->fabric.ops->port_count(&wiring->fabric, 0); port++)
        if (wiring->ops->wire_count(wiring, 0, port) &&
            same_text(wiring->ops->wire(wiring, 0, port, 0).kind, system->link_kind))
            return payload_Bps(&system->link);
    return payload_Bps(&system->pcie);
}

/* The latency between the farthest chips. */
static double crossing_s(const struct machine *machine) {
    double total_s = 0;
    for (uint32_t i = 0; i < machine->dimension_count; i++) {
        const struct dimension *dimension = &machine->dimensions[i];
        uint32_t steps = 1;
        if (dimension->kind == DIMENSION_RING)
            steps = dimension->coordinate.size / 2;
        else if (dimension->kind == DIMENSION_LINE)
            steps = dimension->coordinate.size - 1;
        total_s += steps * dimension->latency_s;
    }
    return total_s;
}

static bool is_grid(const struct machine *machine) {
    enum dimension_kind kind = machine->dimensions[0].kind;
    return kind == DIMENSION_RING || kind == DIMENSION_LINE;
}

bool pattern_traffic_plan(struct pattern_traffic *plan, const struct machine *machine,
                          const struct pattern_request *request, struct error *err) {
    if (!check_pattern(machine, request->pattern, err))
        return false;
    if (request->routing >= ROUTE_BY_VALIANT && !dragonfly_group_chips(machine->wiring->network))
        return FAIL_INPUT(err,
                          "--routing: valiant and ugal need a dragonfly, such as dragonfly:4x8x33, "
                          "and %s is none",
                          machine->name);
    bool adapts = request->routing == ROUTE_ADAPTIVELY;
    double link_Bps = chip_link_Bps(machine), packet_bytes = (double)machine->system->packet.bytes;
    double interval_s = packet_bytes / (request->load * link_Bps);
    uint32_t diameter = machine_diameter(machine);
    double journey_s = crossing_s(machine) + diameter * packet_bytes / link_Bps;
    double settle_s = BUFFER_FILLS * (double)machine->system->packet.buffer_bytes / link_Bps +
                      CROSSINGS * journey_s;
    double measured_s = fmax(settle_s, MIN_PACKETS_MEASURED * interval_s / machine->chips);
    int64_t warm_ps = ps_from_s(request->warmup_s < 0 ? settle_s : request->warmup_s);
    int64_t measured_ps = ps_from_s(request->measured_s < 0 ? measured_s : request->measured_s);
    *plan = (struct pattern_traffic){
        .traffic = {.destination = destination,
                    .interval_ps = interval_s * PS_PER_S,
                    .warm_ps = warm_ps,
                    .end_ps = warm_ps + max_i64(measured_ps, 1),
                    .seed = request->seed,
                    .mean_hops = request->pattern == PATTERN_NEIGHBOR && is_grid(machine)
                                     ? machine->dimension_count
                                     : (diameter + 1) / 2.0,
                    .sprays = adapts || dragonfly_group_chips(machine->wiring->network),
                    .adapts = adapts && is_grid(machine),
                    .choices = request->routing == ROUTE_BY_UGAL ? ugal_choices : NULL},
        .machine = machine,
        .pattern = request->pattern,
        .link_Bps = link_Bps,
        .is_brief = s_from_ps(warm_ps) < journey_s ||
                    machine->chips * s_from_ps(measured_ps) / interval_s < FEW_PACKETS,
    };
    if (plan->traffic.end_ps >= TIME_LIMIT_PS)
        return FAIL_INPUT(err, "the traffic would last longer than the limit of " TIME_LIMIT_TEXT
                               "; raise --load, or shorten --warmup and --duration");
    return true;
}

/* While buffers far from a bottleneck are still filling, more gets through than can be kept up.
 * The busiest link's time for all the packets of the run sets the limit, unless packets shun
 * that link once its queue is long. */
double pattern_accepted(const struct pattern_traffic *plan, const struct run_totals *totals) {
    const struct traffic_stats *stats = &totals->traffic;
    double measured_s = s_from_ps(plan->traffic.end_ps - plan->traffic.warm_ps);
    double packets_per_s = (double)stats->delivered / measured_s;
    double busiest_s = totals->max_link_utilization * s_from_ps(totals->time_ps);
    if (busiest_s > 0 && !plan->traffic.choices)
        packets_per_s = fmin(packets_per_s, (double)stats->carried / busiest_s);
    return packets_per_s * plan->machine->fabric->packet_bytes / stats->senders / plan->link_Bps;
}
