/* pairs.c - takes collectives of one round apart, into a coflow for each sender and receiver.
 *
 * In such a collective, as in an all-to-all, no message waits for another. A member that enters
 * early sends ahead, and one whose messages miss a slow link leaves before the others. */
#include "sim/flow/loads.h"

#include <stdlib.h>

struct lane_message {
    uint32_t lane, order;
    struct message message;
};

struct pair_splitter {
    struct coflow_loader loader;
    LIST_OF(struct lane_message) messages; /* of the sender in hand */
};

static int by_receiver(const void *left, const void *right) {
    const struct lane_message *a = left, *b = right;
    return a->message.to != b->message.to ? compare_u32(&a->message.to, &b->message.to)
                                          : compare_u32(&a->order, &b->order);
}

static void list_messages(struct pair_splitter *splitter, uint32_t chip) {
    const struct schedule *schedule = walker_op_of(&splitter->loader.walker, chip)->schedule;
    uint32_t lanes = schedule->ops->lanes(schedule, chip, 0);
    splitter->messages.count = 0;
    for (struct step at = {.chip = chip}; at.lane < lanes; at.lane++) {
        struct rounds rounds = schedule->ops->rounds(schedule, at);
        for (uint32_t i = 0; rounds.count && i < rounds.sends; i++) {
            struct lane_message sent = {at.lane, (uint32_t)splitter->messages.count};
            schedule->ops->message(schedule, at, i, &sent.message);
            LIST_ADD(splitter->messages, sent);
        }
    }
    if (splitter->messages.count)
        qsort(splitter->messages.at, splitter->messages.count, sizeof *splitter->messages.at,
              by_receiver);
}

/* Each pair has the lead of its group, whose bytes are counted already. */
static void add_pairs_of_sender(struct pair_splitter *splitter, struct coflow pair,
                                uint32_t member) {
    struct route_walker *walker = &splitter->loader.walker;
    struct coflows *coflows = walker->coflows;
    uint32_t chip = coflows->members.at[member];
    list_messages(splitter, chip);
    walker->sender_serial++;
    pair.shape = COFLOW_PAIR;
    pair.senders = (struct index_range){member, member + 1};
    for (size_t i = 0; i < splitter->messages.count; i++) {
        const struct lane_message *sent = &splitter->messages.at[i];
        walker_follow_message(walker, (struct step){.chip = chip, .lane = sent->lane},
                              &sent->message);
        if (i + 1 < splitter->messages.count && sent[1].message.to == sent->message.to)
            continue;
        pair.receivers.first = (uint32_t)coflows->members.count;
        LIST_ADD(coflows->members, sent->message.to);
        pair.receivers.end = (uint32_t)coflows->members.count;
        pair.first_stage = (uint32_t)coflows->stages.count;
        loader_end_phase(&splitter->loader);
        loader_end_stage(&splitter->loader, &pair, 0);
        LIST_ADD(coflows->all, pair);
    }
}

void coflows_split_into_pairs(struct coflows *coflows) {
    struct pair_splitter splitter = {loader_new(coflows)};
    struct coflow *groups = coflows->all.at;
    coflows->all.at = NULL;
    coflows->all.count = coflows->all.capacity = 0;
    for (size_t number = 0; number < coflows->patterns.count; number++) {
        struct transfer_pattern *pattern = &coflows->patterns.at[number];
        struct index_range range = pattern->coflows;
        walker_take_up(&splitter.loader.walker, pattern);
        pattern->coflows.first = (uint32_t)coflows->all.count;
        for (uint32_t i = range.first; i < range.end; i++) {
            if (!pattern->partners)
                LIST_ADD(coflows->all, groups[i]);
            for (uint32_t k = groups[i].senders.first;
                 pattern->partners && k < groups[i].senders.end; k++)
                add_pairs_of_sender(&splitter, groups[i], k);
        }
        pattern->coflows.end = (uint32_t)coflows->all.count;
    }
    free(groups);
    free(splitter.messages.at);
    loader_free(&splitter.loader);
}
