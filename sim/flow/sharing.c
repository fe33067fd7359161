#include "sim/flow/sharing.h"

#include "sim/run.h"

#include <math.h>
#include <stdlib.h>

/* Rates that differ by less than this share are the same, but for rounding. */
#define ROUNDING 1e-9

enum {
    /* Of one resource in one instant. After that its offers only fall, which must come to an end.
     */
    MAX_REVISIONS = 64
};

/* Rates are shares of the whole flow, for each picosecond. */
struct fluid_flow {
    const struct flow_kind *kind;
    LIST_OF(double) offers;   /* by demand */
    double least, next_least; /* of those */
    uint32_t bottleneck;      /* the demand with the least */
    bool is_changed;
    double left, rate; /* as last settled */
    int64_t updated_ps;
};

struct resource_user {
    uint32_t flow, demand;
    double busy_ps, connections;
    double wanted; /* while revising: the share of the resource that it could use */
};

struct resource {
    LIST_OF(struct resource_user) users;
    uint32_t revisions;
    bool is_due;
};

struct link_sharing {
    const struct flow_kind *kinds;
    size_t kind_count;
    struct resource *resources;
    uint32_t resource_count;
    LIST_OF(struct fluid_flow) flows;
    LIST_OF(uint32_t) due, changed; /* resources to revise, and flows whose least offer moved */
    int64_t sample_ps;
    progress_list *progress; /* by kind */
    size_t progress_count;
};

struct link_sharing *sharing_new(const struct flow_kind *kinds, size_t kind_count,
                                 uint32_t resource_count, int64_t sample_ps) {
    struct link_sharing *sharing = allocate(1, sizeof *sharing);
    *sharing = (struct link_sharing){.kinds = kinds,
                                     .kind_count = kind_count,
                                     .resources = allocate(resource_count, sizeof(struct resource)),
                                     .resource_count = resource_count,
                                     .sample_ps = sample_ps,
                                     .progress = allocate(kind_count, sizeof(progress_list))};
    return sharing;
}

void sharing_free(struct link_sharing *sharing) {
    for (uint32_t i = 0; i < sharing->resource_count; i++)
        free(sharing->resources[i].users.at);
    for (size_t i = 0; i < sharing->kind_count; i++)
        free(sharing->progress[i].at);
    for (size_t i = 0; i < sharing->flows.count; i++)
        free(sharing->flows.at[i].offers.at);
    free(sharing->resources);
    free(sharing->progress);
    free(sharing->flows.at);
    free(sharing->due.at);
    free(sharing->changed.at);
    free(sharing);
}

const progress_list *sharing_progress(const struct link_sharing *sharing, uint32_t kind) {
    return sharing->progress_count > MAX_SAMPLE_ROWS ? NULL : &sharing->progress[kind];
}

static void record_progress(struct link_sharing *sharing, const struct fluid_flow *flow,
                            double share, int64_t now_ps) {
    progress_list *list = &sharing->progress[flow->kind - sharing->kinds];
    for (int64_t from_ps = flow->updated_ps, to_ps;
         from_ps < now_ps && sharing->progress_count <= MAX_SAMPLE_ROWS; from_ps = to_ps) {
        int64_t interval = from_ps / sharing->sample_ps;
        to_ps = min_i64(now_ps, (interval + 1) * sharing->sample_ps);
        if (!list->count || list->at[list->count - 1].interval != interval) {
            LIST_ADD(*list, (struct flow_progress){interval});
            sharing->progress_count++;
        }
        list->at[list->count - 1].share +=
            share * (double)(to_ps - from_ps) / (double)(now_ps - flow->updated_ps);
    }
}

static void advance(struct link_sharing *sharing, struct fluid_flow *flow, int64_t now_ps) {
    double share = fmin(flow->left, flow->rate * (double)(now_ps - flow->updated_ps));
    if (sharing->sample_ps > 0)
        record_progress(sharing, flow, share, now_ps);
    flow->left -= share;
    flow->updated_ps = now_ps;
}

static void make_due(struct link_sharing *sharing, uint32_t resource) {
    if (!sharing->resources[resource].is_due)
        LIST_ADD(sharing->due, resource);
    sharing->resources[resource].is_due = true;
}

static void note_change(struct link_sharing *sharing, uint32_t number) {
    if (!sharing->flows.at[number].is_changed)
        LIST_ADD(sharing->changed, number);
    sharing->flows.at[number].is_changed = true;
}

void sharing_start(struct link_sharing *sharing, uint32_t number, uint32_t kind, int64_t now_ps) {
    while (sharing->flows.count <= number)
        LIST_ADD(sharing->flows, (struct fluid_flow){0});
    const struct flow_kind *own = &sharing->kinds[kind];
    struct fluid_flow *flow = &sharing->flows.at[number];
    *flow = (struct fluid_flow){.kind = own,
                                .offers = {flow->offers.at, 0, flow->offers.capacity},
                                .least = 1 / own->alone_ps,
                                .next_least = INFINITY,
                                .is_changed = flow->is_changed,
                                .left = 1,
                                .updated_ps = now_ps};
    for (uint32_t i = 0; i < own->demand_count; i++) {
        struct demand demand = own->demands[i];
        struct resource *resource = &sharing->resources[demand.resource];
        LIST_ADD(flow->offers, i ? INFINITY : flow->least);
        LIST_ADD(resource->users,
                 ((struct resource_user){number, i, demand.busy_ps, demand.connections}));
        if (resource->users.count > 1)
            make_due(sharing, demand.resource);
    }
    note_change(sharing, number);
}

void sharing_stop(struct link_sharing *sharing, uint32_t number, int64_t now_ps) {
    struct fluid_flow *flow = &sharing->flows.at[number];
    const struct flow_kind *kind = flow->kind;
    advance(sharing, flow, now_ps);
    flow->kind = NULL;
    for (const struct demand *d = kind->demands; d < kind->demands + kind->demand_count; d++) {
        struct resource *resource = &sharing->resources[d->resource];
        struct resource_user *user = resource->users.at;
        while (user->flow != number)
            user++;
        *user = resource->users.at[--resource->users.count];
        if (resource->users.count)
            make_due(sharing, d->resource);
    }
}

static bool differ(double a, double b) {
    return a > b * (1 + ROUNDING) || b > a * (1 + ROUNDING);
}

/* Give the flow a new offer, and have the resources that it bears on revise theirs. */
static void offer(struct link_sharing *sharing, const struct resource_user *user, double rate) {
    struct fluid_flow *flow = &sharing->flows.at[user->flow];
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
    note_change(sharing, user->flow);
    for (uint32_t i = 0; i < flow->offers.count; i++) {
        uint32_t resource = flow->kind->demands[i].resource;
        if (i != user->demand && sharing->resources[resource].users.count > 1 &&
            differ(i == bottleneck ? next_least : least,
                   i == flow->bottleneck ? flow->next_least : flow->least))
            make_due(sharing, resource);
    }
}

/* The share of the resource for each connection that wants more; infinite if all are satisfied. */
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

static void revise(struct link_sharing *sharing, struct resource *resource) {
    struct resource_user *users = resource->users.at, *end = users + resource->users.count;
    for (struct resource_user *user = users; user < end; user++) {
        const struct fluid_flow *flow = &sharing->flows.at[user->flow];
        user->wanted =
            user->busy_ps * (user->demand == flow->bottleneck ? flow->next_least : flow->least);
    }
    double share = fair_share(resource);
    bool may_rise = ++resource->revisions <= MAX_REVISIONS;
    for (struct resource_user *user = users; user < end; user++) {
        const struct fluid_flow *flow = &sharing->flows.at[user->flow];
        double rate = share * user->connections / user->busy_ps,
               before = flow->offers.at[user->demand];
        if (!user->demand)
            rate = fmin(rate, 1 / flow->kind->alone_ps);
        if (differ(rate, before) && (may_rise || rate < before))
            offer(sharing, user, rate);
    }
}

void sharing_settle(struct link_sharing *sharing, int64_t now_ps,
                    void (*ends_at)(void *context, uint32_t flow, double end_ps), void *context) {
    for (size_t i = 0; i < sharing->due.count; i++) {
        struct resource *resource = &sharing->resources[sharing->due.at[i]];
        resource->is_due = false;
        if (resource->users.count)
            revise(sharing, resource);
    }
    while (sharing->due.count)
        sharing->resources[sharing->due.at[--sharing->due.count]].revisions = 0;
    for (size_t i = 0; i < sharing->changed.count; i++) {
        struct fluid_flow *flow = &sharing->flows.at[sharing->changed.at[i]];
        flow->is_changed = false;
        if (!flow->kind || !differ(flow->least, flow->rate))
            continue;
        advance(sharing, flow, now_ps);
        flow->rate = flow->least;
        ends_at(context, sharing->changed.at[i], (double)now_ps + flow->left / flow->rate);
    }
    sharing->changed.count = 0;
}
