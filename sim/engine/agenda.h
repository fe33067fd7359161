/* agenda.h - one window's events, slot by slot, and each slot's in the order of event.h.
 *
 * A counting sort groups them by slot, in memory order where the window is dense, so that the
 * state of the nodes streams through the cache. Only each node's few events are then compared. */
#ifndef PODSIM_SIM_ENGINE_AGENDA_H
#define PODSIM_SIM_ENGINE_AGENDA_H

#include "sim/engine/block.h"
#include "sim/engine/queue.h"

enum {
    FEW_EVENTS = 12,      /* up to this many, insertion beats merging */
    PREFETCH_EVENTS = 16, /* `events` may be read this far past its end */
    PREFETCH_SLOTS = 4,   /* likewise `slots` */
};

struct agenda {
    const struct event **next, **end; /* still to come at the slot in hand */

    uint32_t *slots; /* those with events */
    uint32_t slot_count;
    uint32_t *ends;              /* by slot: where its events end; 0 once it has been opened */
    const struct event **events; /* slot after slot */
    size_t event_count;

    struct listed_event *listed;
    const struct event **spare; /* for sorting, and then for a slot that gains events */
    size_t event_capacity, listed_capacity, spare_capacity;
    bool is_in_spare;
};

void agenda_init(struct agenda *agenda, uint32_t slot_count);
void agenda_free(struct agenda *agenda);

/* Every slot of the last load must have been opened. */
void agenda_load(struct agenda *agenda, const struct block *block, struct bucket bucket);

/* Add an event in its place among those to come at the slot in hand. */
void agenda_insert(struct agenda *agenda, const struct event *event);

/* In n log n steps, however crowded the slot in hand is. */
void agenda_sort_many(struct agenda *agenda);

/* Move the event at `last` back to its place after `first`. */
ALWAYS_INLINE void sift_event(const struct event **first, const struct event **last) {
    const struct event *event = *last;
    for (; last > first && event_precedes(event, last[-1]); last--)
        *last = last[-1];
    *last = event;
}

/* Take in hand the next of `slots`, whose events begin at `first`. */
ALWAYS_INLINE void agenda_open(struct agenda *agenda, uint32_t slot, const struct event **first) {
    const struct event **end = agenda->events + agenda->ends[slot];
    agenda->ends[slot] = 0;
    agenda->next = first;
    agenda->end = end;
    agenda->is_in_spare = false;
    if (RARELY(end - first > FEW_EVENTS))
        agenda_sort_many(agenda);
    else
        for (const struct event **last = first + 1; last < end; last++)
            sift_event(first, last);
}

ALWAYS_INLINE bool agenda_has_tie(const struct agenda *agenda, const struct event *event) {
    return agenda->next < agenda->end && !event_precedes(event, *agenda->next);
}

/* Take all that tie with the event last taken. Returns them and it, until the next insertion. */
static inline const struct event **agenda_take_ties(struct agenda *agenda, size_t *count) {
    const struct event **ties = agenda->next - 1;
    while (agenda_has_tie(agenda, *ties))
        agenda->next++;
    *count = (size_t)(agenda->next - ties);
    return ties;
}

#endif
