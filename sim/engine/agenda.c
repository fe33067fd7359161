#include "sim/engine/agenda.h"

#include <stdlib.h>
#include <string.h>

/* Past one slot in so many, finding the busy ones by a scan costs less than it saves. */
enum {
    DENSE_SLOT_SHARE = 16
};

struct listed_event {
    const struct event *event;
    uint32_t slot;
};

void agenda_init(struct agenda *agenda, uint32_t slot_count) {
    *agenda = (struct agenda){
        .slots = allocate((size_t)slot_count + 1 + PREFETCH_SLOTS, sizeof *agenda->slots),
        .ends = allocate(slot_count, sizeof *agenda->ends)};
}

void agenda_free(struct agenda *agenda) {
    free(agenda->slots);
    free(agenda->ends);
    free(agenda->events);
    free(agenda->listed);
    free(agenda->spare);
}

/* Count each slot's events into `ends`. */
static void list_events(struct agenda *agenda, const uint32_t *slot_of_node, struct bucket bucket) {
    uint32_t *counts = agenda->ends;
    uint32_t *last_slot = agenda->slots;
    size_t count = 0;
    while (bucket.end) {
        if (agenda->listed_capacity < count + BLOCK_EVENTS)
            agenda->listed = reserve(agenda->listed, &agenda->listed_capacity, count + BLOCK_EVENTS,
                                     sizeof *agenda->listed);
        struct listed_event *listed = agenda->listed + count;
        const struct event_block *block = bucket_newest_block(bucket);
        const struct event *ahead = block->older ? block->older->events : block->events;
        __builtin_prefetch(block->older);
        for (const struct event *event = block->events; event < bucket.end; event++) {
            __builtin_prefetch(ahead++);
            uint32_t slot = slot_of_node[event->node];
            *last_slot = slot;
            last_slot += counts[slot]++ == 0;
            *listed++ = (struct listed_event){event, slot};
        }
        count = (size_t)(listed - agenda->listed);
        bucket = bucket_older(bucket);
    }
    agenda->event_count = count;
    agenda->slot_count = (uint32_t)(last_slot - agenda->slots);
}

void agenda_load(struct agenda *agenda, const struct block *block, struct bucket bucket) {
    uint32_t *ends = agenda->ends;
    list_events(agenda, block->slot_of_node, bucket);
    if (!block_fits_cache(block) && agenda->slot_count > block->slot_count / DENSE_SLOT_SHARE) {
        uint32_t *last_slot = agenda->slots;
        for (uint32_t slot = 0, count = block->slot_count; slot < count; slot++) {
            *last_slot = slot;
            last_slot += ends[slot] != 0;
        }
    }
    uint32_t first = 0;
    for (const uint32_t *slot = agenda->slots, *end = slot + agenda->slot_count; slot < end;
         slot++) {
        uint32_t count = ends[*slot];
        ends[*slot] = first;
        first += count;
    }
    if (agenda->event_capacity < agenda->event_count + PREFETCH_EVENTS) {
        agenda->events = reserve(agenda->events, &agenda->event_capacity,
                                 agenda->event_count + PREFETCH_EVENTS, sizeof(struct event *));
        memset(agenda->events, 0, agenda->event_capacity * sizeof(struct event *));
    }
    const struct event **events = agenda->events;
    const struct listed_event *listed = agenda->listed;
    for (size_t i = 0, count = agenda->event_count; i < count; i++)
        events[ends[listed[i].slot]++] = listed[i].event;
}

static void reserve_spare(struct agenda *agenda, size_t count) {
    agenda->spare = reserve(agenda->spare, &agenda->spare_capacity, count, sizeof(struct event *));
}

void agenda_insert(struct agenda *agenda, const struct event *event) {
    size_t count = (size_t)(agenda->end - agenda->next);
    if (!agenda->is_in_spare || agenda->end == agenda->spare + agenda->spare_capacity) {
        size_t done = agenda->is_in_spare ? (size_t)(agenda->next - agenda->spare) : 0;
        reserve_spare(agenda, 2 * count + 1);
        memmove(agenda->spare, agenda->is_in_spare ? agenda->spare + done : agenda->next,
                count * sizeof(struct event *));
        agenda->next = agenda->spare;
        agenda->end = agenda->spare + count;
        agenda->is_in_spare = true;
    }
    *agenda->end = event;
    sift_event(agenda->next, agenda->end++);
}

/* Merge the sorted runs before and after `middle`, with room for the first in `spare`. */
static void merge(const struct event **events, size_t middle, size_t count,
                  const struct event **spare) {
    if (!event_precedes(events[middle], events[middle - 1]))
        return;
    memcpy(spare, events, middle * sizeof(struct event *));
    for (size_t left = 0, right = middle; left < middle;) {
        const struct event **place = &events[left + right - middle];
        bool takes_right = right < count && event_precedes(events[right], spare[left]);
        *place = takes_right ? events[right++] : spare[left++];
    }
}

void agenda_sort_many(struct agenda *agenda) {
    const struct event **events = agenda->next;
    size_t count = (size_t)(agenda->end - events);
    reserve_spare(agenda, count);
    for (size_t i = 0; i < count; i++)
        sift_event(events + i / FEW_EVENTS * FEW_EVENTS, events + i);
    for (size_t width = FEW_EVENTS; width < count; width *= 2)
        for (size_t from = 0; from + width < count; from += 2 * width)
            merge(events + from, width, count - from < 2 * width ? count - from : 2 * width,
                  agenda->spare);
}
