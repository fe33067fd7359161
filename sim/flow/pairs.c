/* pairs.c - takes collectives of one round apart, into a coflow for each sender and receiver.
 *
 * In such a collective, as in an all-to-all, no message waits for another. A member that enters
 * early sends ahead, and one whose messages miss a slow link leaves before the others. Groups
 * whose members fare alike stay whole, since that keeps them in lock-step as chunks are. */
#include "sim/flow/loads.h"
#include "sim/flow/quotient.h"

#include <stdlib.h>

/* Each is measured to take up to about half a second. */
#define MAX_PAIRS 1.5e5        /* to follow */
#define MAX_PLAYED_DEMANDS 6e5 /* of pairs, in the whole run */

#define DEMANDS_OF_A_PAIR 3 /* until they are known: its own, and two links at the least */

/* A group is uneven if it takes this many times its healthy time. Assumed; with less, slight faults
 * were seen to move steps by a tenth. */
#define UNEVEN_SLOWDOWN 1.5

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

/* Of each member, if the group is to be taken apart; else 0. Two wait for each other either way. */
static uint32_t partners_in(const struct coflows *coflows, const struct transfer_pattern *pattern,
                            const struct coflow *group) {
    uint32_t partners = group->senders.end - group->senders.first - 1;
    if (!pattern->is_one_round || partners < 2)
        return 0;
    const struct program *program = coflows->engine->program;
    const uint32_t *members = coflows->members.at + group->senders.first; /* role by role */
    bool is_uneven =
        program_role_of(program, members[0]) != program_role_of(program, members[partners]) ||
        group->lead_ps + coflow_stages(coflows, group)->busy_ps >
            UNEVEN_SLOWDOWN * (double)group->schedule->healthy_ps;
    return is_uneven ? partners : 0;
}

/* The caller frees the list that this replaces. */
static void split_groups(struct coflows *coflows) {
    struct pair_splitter splitter = {loader_new(coflows)};
    const struct coflow *groups = coflows->all.at;
    coflows->all.at = NULL;
    coflows->all.count = coflows->all.capacity = 0;
    for (size_t number = 0; number < coflows->patterns.count; number++) {
        struct transfer_pattern *pattern = &coflows->patterns.at[number];
        struct index_range range = pattern->coflows;
        walker_take_up(&splitter.loader.walker, pattern);
        pattern->coflows.first = (uint32_t)coflows->all.count;
        for (uint32_t i = range.first; i < range.end; i++) {
            bool splits = partners_in(coflows, pattern, &groups[i]);
            if (!splits)
                LIST_ADD(coflows->all, groups[i]);
            for (uint32_t k = groups[i].senders.first; splits && k < groups[i].senders.end; k++)
                add_pairs_of_sender(&splitter, groups[i], k);
        }
        pattern->coflows.end = (uint32_t)coflows->all.count;
    }
    free(splitter.messages.at);
    loader_free(&splitter.loader);
}

/* Whether any groups are to be taken apart, and few enough. */
static bool is_worth_a_try(const struct coflows *coflows, struct chip_classes classes) {
    struct index_range *ranges = classes_of_roles(coflows, classes);
    double all_pairs = 0, played = 0;
    for (size_t p = 0; p < coflows->patterns.count; p++) {
        const struct transfer_pattern *pattern = &coflows->patterns.at[p];
        double class_count = 0, pairs = 0;
        for (uint32_t i = pattern->roles.first; i < pattern->roles.end; i++)
            class_count +=
                ranges[coflows->roles[i].role].end - ranges[coflows->roles[i].role].first;
        for (uint32_t i = pattern->coflows.first; i < pattern->coflows.end; i++) {
            double partners = partners_in(coflows, pattern, &coflows->all.at[i]);
            pairs += partners * (partners + 1);
        }
        all_pairs += pairs;
        played += pattern->uses * fmin(pairs, class_count * class_count);
    }
    free(ranges);
    return all_pairs > 0 && all_pairs <= MAX_PAIRS &&
           played * DEMANDS_OF_A_PAIR <= MAX_PLAYED_DEMANDS;
}

static double played_demands(const struct quotient *quotient) {
    double demands = 0;
    for (size_t i = 0; i < quotient->merged.count; i++) {
        const struct merged_coflow *merged = &quotient->merged.at[i];
        if (merged->shape == COFLOW_PAIR)
            demands += (double)quotient->coflows->patterns.at[merged->pattern].uses *
                       quotient->stages.at[merged->first_stage].demand_count;
    }
    return demands;
}

bool quotient_build_of_pairs(struct quotient *quotient, struct coflows *coflows,
                             struct chip_classes classes) {
    if (!is_worth_a_try(coflows, classes))
        return false;
    struct coflows whole = *coflows;
    whole.patterns.at = arena_copy(&coflows->arena, coflows->patterns.at, coflows->patterns.count,
                                   sizeof *coflows->patterns.at);
    split_groups(coflows);
    struct chip_classes finer = classify_chips(coflows);
    quotient_build(quotient, coflows, finer.count > classes.count ? finer : classes);
    if (played_demands(quotient) <= MAX_PLAYED_DEMANDS) {
        free(whole.all.at);
        return true;
    }
    quotient_free(quotient);
    free(coflows->all.at);
    coflows->all = whole.all;
    for (size_t i = 0; i < whole.patterns.count; i++)
        coflows->patterns.at[i] = whole.patterns.at[i];
    return false;
}
