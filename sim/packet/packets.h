/* packets.h - packet mode, as the rest of the engine sees it. It runs on the same queue, links and
 * schedules as chunks do, and only takes over the carrying of messages.
 *
 *   network.c    sets up the ports
 *   router.c     buffers, credits and back-pressure
 *   messages.c   cuts the messages of schedules into packets
 *   sources.c    synthetic traffic */
#ifndef PODSIM_SIM_PACKET_PACKETS_H
#define PODSIM_SIM_PACKET_PACKETS_H

#include "sim/engine/transfer.h"

enum {
    MAX_PACKET_CHIPS = 1 << 20, /* ports and channels must fit a packet's fields */
};

/* Set engine->packets. The block and the queue must be there. */
void packets_prepare(struct engine *engine);
void packets_free(struct packet_network *network); /* NULL is fine */

/* How long a window should be, so that a node has only a few events in each to sort. */
int64_t packets_window_ps(const struct fabric *fabric);

/* Collective, once the network has drained. All chips finish with the last packet. */
struct traffic_stats packets_end_traffic(struct engine *engine);

#endif
