/* relay.h - a broadcast across slices, over the NICs of all chips at once.
 *
 * The root scatters the buffer over its own slice. Each of its m members streams its piece down a
 * chain of its counterparts in the k slices, and then every slice gathers. With latency h and one
 * chip's share w of the network, that adds to the broadcast within a slice
 *
 *   (k - 1) h + S / mw */
#ifndef PODSIM_COLLECTIVES_GENERIC_RELAY_H
#define PODSIM_COLLECTIVES_GENERIC_RELAY_H

#include "collectives/plan/algorithm.h"

/* `inner` is a broadcast along all of the group's axes but its networks. Its first phase must
 * leave each member its own piece of every part, and its others must gather those. */
struct collective *plan_relay(const struct plan_input *input, const struct collective *inner);

#endif
