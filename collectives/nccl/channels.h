/* channels.h - NCCL's parallel paths through the members of a node, each with a share of the data.
 *
 * Across nodes, channel c enters every node at member c, so that each NIC carries one channel:
 *
 *     channel 0:  0 1 2 3 | 0 1 2 3        Within one node the channels are rings that between
 *     channel 1:  1 2 3 0 | 1 2 3 0        them use as many links as they can. Over a switch they
 *     channel 2:  2 3 0 1 | 2 3 0 1        would all cross the same bundle, so one stands for all.
 *
 * A ring leaves a node by another member than it entered. PXN hands its data back to the channel's
 * rail; without PXN it runs backwards through every other node, and so keeps to the rails too.
 *
 * Each channel runs in a lane. Where the channels are rotations of one another, a member's lane is
 * its position in the channel: then all members of a node do the same, and rails fold. Lanes count
 * from the channel's end, so that the message for the NIC is the first to leave. */
#ifndef PODSIM_COLLECTIVES_NCCL_CHANNELS_H
#define PODSIM_COLLECTIVES_NCCL_CHANNELS_H

#include "collectives/nccl/rank_map.h"

struct channels {
    uint32_t count;
    bool lanes_are_positions;
    bool alternates; /* backwards through the odd nodes */

    /* At channel * members + position, and at channel * members + member. NULL where channel c
     * simply counts up from member c. */
    const uint16_t *member_at, *position_of;
};

struct channels channels_for(struct arena *arena, const struct host *host,
                             const struct rank_map *ranks);

/* The same as a tree's chains, which all run forward and take two lanes each. */
struct channels channels_as_chains(const struct channels *rings);

/* Whether PXN lets a GPU send by the NIC of another. */
bool channels_hand_over(const struct host *host);

static inline bool channels_run_back(const struct channels *channels, uint32_t node) {
    return channels->alternates && node % 2;
}

/* Of a node that the channel runs forward through. `locals` is the number of its members. */
static inline uint32_t channel_member(const struct channels *channels, uint32_t channel,
                                      uint32_t position, uint32_t locals) {
    return channels->member_at ? channels->member_at[channel * locals + position]
                               : wrap_below(channel + position, locals);
}

static inline uint32_t channel_position(const struct channels *channels, uint32_t channel,
                                        struct rank_position where) {
    uint32_t forward = channels->position_of
                           ? channels->position_of[channel * where.locals + where.local]
                           : (where.local + where.locals - channel) % where.locals;
    return channels_run_back(channels, where.node) ? where.locals - 1 - forward : forward;
}

static inline uint32_t channel_of_lane(const struct channels *channels, uint32_t lane,
                                       struct rank_position where) {
    if (!channels->lanes_are_positions)
        return lane;
    uint32_t forward = channels_run_back(channels, where.node) ? lane : where.locals - 1 - lane;
    return (where.local + where.locals - channel_member(channels, 0, forward, where.locals)) %
           where.locals;
}

/* A member of a channel, and the lane in which it runs that channel. */
struct lane_address channel_address(const struct channels *channels, const struct rank_map *ranks,
                                    uint32_t chip, uint32_t channel, uint32_t node,
                                    uint32_t position);

/* The member after `chip` when the channel is closed into a ring through all nodes. */
struct lane_address channel_next(const struct channels *channels, const struct rank_map *ranks,
                                 uint32_t chip, uint32_t channel);

#endif
