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

/* Handle an event of EVENT_PACKET or a later kind, just taken from the agenda. */
void packets_handle(struct engine *engine, uint32_t slot, const struct event *event);

/* Queue the lane's chunk at its port. transfer_sent() follows, and never from within this call. */
void packets_send(struct engine *engine, struct transfer *transfer, const struct lane *lane,
                  int64_t now_ps);

/* Whether the lane must wait, for streams still coming in or for the packets of a round that
 * awaits nothing. If so it gets an EVENT_WAKE in due course. */
bool packets_hold_lane(struct engine *engine, uint32_t slot, const struct lane *lane);

/* Collective, once the network has drained. All chips finish with the last packet. */
struct traffic_stats packets_end_traffic(struct engine *engine);

#endif
