/* host_plan.c - check a system's node, and share its NICs out among its chips. */
#include "base/integers.h"
#include "topology/node/host.h"

#include <math.h>

uint32_t host_matrix_side(const struct system *system) {
    return (uint32_t)lround(sqrt((double)system->node.links.count));
}

uint32_t host_cables_between(const struct system *system, uint32_t chip, uint32_t other) {
    if (system->node.wiring == NODE_MESH)
        return system->node.links.at[0];
    if (system->node.wiring != NODE_MATRIX)
        return 0;
    uint32_t side = host_matrix_side(system);
    return chip / side == other / side ? system->node.links.at[chip % side * side + other % side]
                                       : 0;
}

uint32_t host_cables_to_switches(const struct system *system) {
    uint32_t cables = 0;
    for (size_t i = 0; system->node.wiring == NODE_SWITCH && i < system->node.links.count; i++)
        cables += system->node.links.at[i];
    return cables;
}

uint32_t host_even_nics(uint32_t chips, uint32_t nics) {
    while (chips % nics && nics % chips)
        nics--;
    return nics;
}

uint32_t host_share_of_nics(const struct system *system, uint32_t chips) {
    return host_even_nics(chips, max_u32(1, system->nic_count * chips / system->node.chips));
}

bool host_fast_links_join(const struct system *system, uint32_t chips) {
    if (system->node.wiring == NODE_SWITCH)
        return true;
    uint16_t reached[MAX_HOST_CHIPS] = {0};
    bool seen[MAX_HOST_CHIPS] = {true};
    uint32_t count = 1;
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t other = 0; other < chips; other++)
            if (!seen[other] && host_cables_between(system, reached[i], other)) {
                seen[other] = true;
                reached[count++] = (uint16_t)other;
            }
    return count == chips;
}

static bool check_matrix(const struct system *system, struct error *err) {
    const struct counts *links = &system->node.links;
    uint32_t side = host_matrix_side(system);
    if (side < 2 || (size_t)side * side != links->count)
        return FAIL_INPUT(err,
                          "node.links has %zu numbers, but node.wiring: matrix needs a square "
                          "table, such as [[0, 4], [4, 0]]",
                          links->count);
    for (uint32_t a = 0; a < side; a++) {
        if (links->at[a * side + a])
            return FAIL_INPUT(err, "node.links joins GPU %u to itself; put 0 on the diagonal", a);
        for (uint32_t b = 0; b < a; b++)
            if (links->at[a * side + b] != links->at[b * side + a])
                return FAIL_INPUT(err,
                                  "node.links has %u links from GPU %u to GPU %u but %u back; "
                                  "make the table symmetric",
                                  links->at[a * side + b], a, b, links->at[b * side + a]);
    }
    return true;
}

static bool check_links(const struct system *system, struct error *err) {
    const struct counts *links = &system->node.links;
    if (system->node.wiring == NODE_MATRIX)
        return check_matrix(system, err);
    if (system->node.wiring == NODE_PCIE)
        return true;
    bool valid = system->node.wiring == NODE_MESH ? links->count == 1 : links->count > 0;
    for (size_t i = 0; i < links->count; i++)
        valid &= links->at[i] > 0;
    if (valid)
        return true;
    if (system->node.wiring == NODE_MESH)
        return FAIL_INPUT(err, "node.wiring: mesh needs one positive number in node.links, the "
                               "links between each pair of GPUs, such as [1]");
    return FAIL_INPUT(err,
                      "node.wiring: switch needs positive numbers in node.links, a GPU's links "
                      "to each switch, such as [5, 4, 4, 5]");
}

static bool plan_planes(struct host_plan *plan, struct error *err) {
    const struct system *system = plan->system;
    plan->planes =
        system->network.topology == NETWORK_RAIL_ONLY ? plan->rails : system->network.planes;
    if (plan->rails % plan->planes)
        return FAIL_INPUT(
            err,
            "a node has NICs on %u rail%s, which cannot be spread evenly over %u planes; set "
            "network.planes to a divisor of %u",
            plan->rails, plan->rails == 1 ? "" : "s", plan->planes, plan->rails);
    return true;
}

static bool plan_adapters(struct host_plan *plan, struct error *err) {
    const struct system *system = plan->system;
    if (!system->nic_count)
        return FAIL_INPUT(err,
                          "more than %u GPUs need a network, but nic.count is 0; give each "
                          "node a NIC, or raise node.chips",
                          plan->chips);
    plan->adapters = min_u32(system->nic_count, plan->chips);
    if (plan->chips % plan->adapters)
        return FAIL_INPUT(err,
                          "%u GPUs of a node cannot share %u NICs evenly; set nic.count to a "
                          "divisor of node.chips, or to %u or more",
                          plan->chips, system->nic_count, plan->chips);
    plan->chips_per_adapter = plan->chips / plan->adapters;
    plan->nics_per_adapter = system->nic_count / plan->adapters;
    plan->rails =
        system->network.rails ? min_u32(system->network.rails, plan->adapters) : plan->adapters;
    if (plan->adapters % plan->rails)
        return FAIL_INPUT(err,
                          "a node's NICs cannot be spread evenly over %u rails; set "
                          "network.rails to a divisor of %u",
                          plan->rails, plan->adapters);
    return plan_planes(plan, err);
}

bool host_plan(struct host_plan *plan, const struct system *system, uint32_t chips, bool networked,
               struct error *err) {
    if (chips > MAX_HOST_CHIPS)
        return FAIL_INPUT(err, "a node of %u GPUs is too large; node.chips is at most %d", chips,
                          MAX_HOST_CHIPS);
    if (!check_links(system, err))
        return false;
    *plan = (struct host_plan){.system = system, .chips = chips, .planes = 1};
    plan->has_cpus = !host_fast_links_join(system, chips);
    return !networked || plan_adapters(plan, err);
}
