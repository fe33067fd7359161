/* flow.h - the flow fidelity: an estimate that takes each transfer as a fluid, not as messages.
 *
 *   coflows.c    finds the *coflows*: one group's share of a collective, or one chip's of a send
 *   routes.c     follows each distinct message once, and loads.c adds up each coflow's links
 *   timing.c     finds how long each coflow takes while no other transfer runs
 *   pairs.c      takes uneven collectives of one round apart, into each sender and receiver
 *   classes.c    sorts like chips into classes, so that only one of each is played
 *   quotient.c   merges coflows and links to match
 *   player.c     plays the chips' programs, and sharing.c with offers.c shares the links fairly
 *   samples.c    deals each link's bytes out over time
 *
 * Bytes are those of the chunk engine, and so are busy times, but for rounding. Waits and queues
 * are not known. */
#ifndef PODSIM_SIM_FLOW_FLOW_H
#define PODSIM_SIM_FLOW_FLOW_H

#include "sim/engine/engine.h"

enum flow_outcome {
    FLOW_DONE,
    FLOW_FAILED,
    FLOW_STUCK, /* the chips' transfers do not match; only their messages can tell how */
};

/* Fill the links, chips, labels and observer of an engine that has the whole fabric, unfolded, in
 * its block. */
enum flow_outcome flow_play(struct engine *engine, struct error *err);

#endif
