/* network_bill.h - what a cluster's network costs and draws, by its parts.
 *
 * A system's `cost.purchase` and `power.network_*` hold a chip's share of the *usual* network: one
 * non-blocking fat tree over the same NICs. Any other network adds or saves the difference. */
#ifndef PODSIM_TOPOLOGY_CLUSTER_NETWORK_BILL_H
#define PODSIM_TOPOLOGY_CLUSTER_NETWORK_BILL_H

#include "topology/wiring/wiring.h"

/* Of the whole network; zero without one, or where its parts have no figures. */
struct network_bill network_bill_of(const struct system *system, const struct wiring *wiring);

/* One chip's share of that, less its share of the usual network's. */
struct network_bill network_surcharge(const struct system *system, const struct wiring *wiring);

#endif
