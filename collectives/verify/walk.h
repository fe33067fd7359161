/* walk.h - play one group's schedule without time: all members take each round together. */
#ifndef PODSIM_COLLECTIVES_VERIFY_WALK_H
#define PODSIM_COLLECTIVES_VERIFY_WALK_H

#include "collectives/plan/plan.h"

struct walked_message {
    struct step at;
    uint32_t index;
    uint32_t from_rank, to_rank;
    struct message message;
};

struct walker {
    bool (*see_message)(void *context, const struct walked_message *sent, struct error *err);
    bool (*end_round)(void *context, uint32_t phase, struct error *err);
    void *context;
};

/* Walk the group of `chip`. Fails where a round awaits other messages than were sent to it. */
bool walk_schedule(const struct collective *collective, uint32_t chip, struct walker walker,
                   struct error *err);

#endif
