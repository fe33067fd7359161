#include "sim/flow/offers.h"

#include <math.h>

/* Of one resource in one instant. After that its offers only fall, which must come to an end. */
enum {
    MAX_REVISIONS = 64
};

static void update_lags(struct resource *resource, int64_t now_ps) {
    for (size_t i = 0; i < resource->users.count; i++) {
        struct resource_user *user = &resource->users.at[i];
        user->lag -= user->gain * (double)(now_ps - resource->updated_ps);
        if (user->gain > 0 && user->lag < ROUNDING)
            user->lag = 0;
        if (user->gain < 0 && user->lag > user->slack - ROUNDING)
            user->lag = user->slack;
    }
    resource->updated_ps = now_ps;
}

void offers_make_due(struct offer_board *board, uint32_t number) {
    struct resource *resource = &board->resources[number];
    if (!resource->is_touched) {
        update_lags(resource, board->now_ps);
        LIST_ADD(board->touched, number);
    }
    if (!resource->is_due)
        LIST_ADD(board->due, number);
    resource->is_due = resource->is_touched = true;
}

void offers_note_change(struct offer_board *board, uint32_t number) {
    if (!board->flows.at[number].is_changed)
        LIST_ADD(board->changed, number);
    board->flows.at[number].is_changed = true;
}

/* Give the flow a new offer, and have the resources that it bears on revise theirs. */
static void offer(struct offer_board *board, const struct resource_user *user, double rate) {
    struct fluid_flow *flow = &board->flows.at[user->flow];
    double before = flow->offers.at[user->demand], least = flow->least,
           next_least = flow->next_least;
    uint32_t bottleneck = flow->bottleneck;
    flow->offers.at[user->demand] = rate;
    if (rate > next_least && before > next_least)
        return;
    flow->least = flow->next_least = INFINITY;
    for (uint32_t i = 0; i < flow->offers.count; i++) {
        double offered = flow->offers.at[i];
        if (offered < flow->next_least)
            flow->next_least = offered < flow->least ? flow->least : offered;
        if (offered < flow->least) {
            flow->least = offered;
            flow->bottleneck = i;
        }
    }
    offers_note_change(board, user->flow);
    for (uint32_t i = 0; i < flow->offers.count; i++) {
        uint32_t number = flow->kind->demands[i].resource;
        const struct resource *resource = &board->resources[number];
        if (i != user->demand && (resource->users.count > 1 || resource->users.at->lag > 0) &&
            rates_differ(i == bottleneck ? next_least : least,
                         i == flow->bottleneck ? flow->next_least : flow->least))
            offers_make_due(board, number);
    }
}

static double fair_share(const struct resource *resource) {
    for (double share = 0;;) {
        double spare = 1, connections = 0;
        for (size_t i = 0; i < resource->users.count; i++) {
            const struct resource_user *user = &resource->users.at[i];
            if (user->wanted <= share * user->connections)
                spare -= user->wanted;
            else
                connections += user->connections;
        }
        if (connections == 0)
            return INFINITY;
        if (spare / connections <= share)
            return share;
        share = spare / connections;
    }
}

static void revise(struct offer_board *board, struct resource *resource) {
    struct resource_user *users = resource->users.at, *end = users + resource->users.count;
    for (struct resource_user *user = users; user < end; user++) {
        const struct fluid_flow *flow = &board->flows.at[user->flow];
        double elsewhere = user->demand == flow->bottleneck ? flow->next_least : flow->least;
        user->wanted = user->lag > 0 ? INFINITY : user->busy_ps * elsewhere;
    }
    resource->share = fair_share(resource);
    bool may_rise = ++resource->revisions <= MAX_REVISIONS;
    for (struct resource_user *user = users; user < end; user++) {
        const struct fluid_flow *flow = &board->flows.at[user->flow];
        if (!flow->kind)
            continue;
        double rate = user->lag < user->slack ? INFINITY : user_fair_rate(resource, user),
               before = flow->offers.at[user->demand];
        if (!user->demand)
            rate = fmin(rate, 1 / flow->kind->alone_ps);
        if (rates_differ(rate, before) && (may_rise || rate < before))
            offer(board, user, rate);
    }
}

void offers_revise(struct offer_board *board) {
    for (size_t i = 0; i < board->due.count; i++) {
        struct resource *resource = &board->resources[board->due.at[i]];
        resource->is_due = false;
        if (resource->users.count)
            revise(board, resource);
    }
    while (board->due.count)
        board->resources[board->due.at[--board->due.count]].revisions = 0;
}
