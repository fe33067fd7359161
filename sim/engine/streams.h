/* streams.h - what holds a lane or its messages back, where a carrier cannot tell beforehand when
 * a message will end.
 *
 * A streamed message is delivered by its first byte, which opens a *stream* at the receiver until
 * the last is in. While a stream is open, its lane cannot end, and neither can the messages of that
 * lane's later rounds. A round that awaits nothing holds its lane in the same way, by a stream that
 * is open until its message has left. */
#ifndef PODSIM_SIM_ENGINE_STREAMS_H
#define PODSIM_SIM_ENGINE_STREAMS_H

#include "sim/engine/transfer.h"

void streams_prepare(struct engine *engine);
void streams_free(struct engine *engine);

/* `key` names a round. An EVENT_STREAM_CLOSE with that key must follow. */
void streams_open(struct engine *engine, uint32_t slot, uint64_t key);
void streams_close(struct engine *engine, uint32_t slot, const struct event *event);

/* Whether the lane must wait. If so it gets an EVENT_WAKE in due course. */
bool streams_hold_lane(struct engine *engine, uint32_t slot, const struct lane *lane);

/* Whether a message of that round may not end yet. If so the carrier is told when to release it. */
bool streams_hold_message(struct engine *engine, uint32_t slot, uint64_t lane_key, void *message);

#endif
