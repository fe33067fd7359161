#include "collectives/plan/trunk_tally.h"

#include "topology/network/dragonfly.h"

#include <math.h>
#include <stdlib.h>

uint32_t trunk_tally_senders(const struct machine *machine) {
    uint32_t group_chips = dragonfly_group_chips(machine->wiring->network);
    return group_chips < machine->chips ? min_u32(2 * group_chips, machine->chips) : 0;
}

void trunk_tally_send(struct trunk_tally *tally, uint32_t src, uint32_t dst, uint32_t lane,
                      double bytes) {
    const struct wiring *wiring = tally->machine->wiring;
    const struct fabric *fabric = &wiring->fabric;
    uint64_t routes[MAX_ROUTES];
    if (src != dst)
        fabric->ops->routes(fabric, src, dst, 0, lane, routes);
    for (uint32_t node = src; node != dst;) {
        uint32_t port = fabric->ops->next_port(fabric, node, dst, routes);
        struct link_spec link = fabric->ops->link(fabric, node, port);
        if (min_u32(node, link.to) >= wiring->network->first_switch) {
            uint32_t key[] = {node, port};
            uint32_t number = numbering_add(&tally->links, key, sizeof key);
            if (number == tally->busy_s.count)
                LIST_ADD(tally->busy_s, 0);
            tally->busy_s.at[number] += bytes / link.rate_Bps;
        }
        node = link.to;
    }
}

double trunk_tally_end(struct trunk_tally *tally) {
    double longest_s = 0;
    for (size_t i = 0; i < tally->busy_s.count; i++)
        longest_s = fmax(longest_s, tally->busy_s.at[i]);
    numbering_free(&tally->links);
    free(tally->busy_s.at);
    return longest_s;
}
