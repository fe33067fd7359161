#include "sim/flow/sharing.h"

#include "sim/run.h"

#include <math.h>
#include <stdlib.h>

/* Rates and levels that differ by less than this share are the same, but for rounding. */
#define ROUNDING 1e-9

struct fluid_flow {
    const struct flow_kind *kind;
    double left, rate; /* shares of the whole; the rate is for each picosecond, 0 until settled */
    int64_t updated_ps;
    bool is_reached; /* by the change in hand, and still without its new rate */
};

struct resource_user {
    uint32_t flow;
    double busy_ps;
};

struct resource {
    LIST_OF(struct resource_user) users;
    bool is_reached;

    /* While filling. A level is the rate of one connection, in bytes a picosecond. */
    double free_share, share_per_level;
    uint32_t unfrozen;
};

struct link_sharing {
    const struct flow_kind *kinds;
    size_t kind_count;
    struct resource *resources;
    uint32_t resource_count;
    LIST_OF(struct fluid_flow) flows;
    LIST_OF(uint32_t) reached; /* resources: those that changed, and then all that they reach */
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
    free(sharing->resources);
    free(sharing->progress);
    free(sharing->flows.at);
    free(sharing->reached.at);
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

static void reach(struct link_sharing *sharing, uint32_t resource) {
    if (!sharing->resources[resource].is_reached)
        LIST_ADD(sharing->reached, resource);
    sharing->resources[resource].is_reached = true;
}

void sharing_start(struct link_sharing *sharing, uint32_t flow, uint32_t kind, int64_t now_ps) {
    while (sharing->flows.count <= flow)
        LIST_ADD(sharing->flows, (struct fluid_flow){0});
    const struct flow_kind *own = &sharing->kinds[kind];
    sharing->flows.at[flow] = (struct fluid_flow){.kind = own, .left = 1, .updated_ps = now_ps};
    for (const struct demand *d = own->demands; d < own->demands + own->demand_count; d++)
        LIST_ADD(sharing->resources[d->resource].users, ((struct resource_user){flow, d->busy_ps}));
    reach(sharing, own->demands->resource);
}

void sharing_stop(struct link_sharing *sharing, uint32_t flow, int64_t now_ps) {
    const struct flow_kind *kind = sharing->flows.at[flow].kind;
    advance(sharing, &sharing->flows.at[flow], now_ps);
    for (const struct demand *d = kind->demands; d < kind->demands + kind->demand_count; d++) {
        struct resource *resource = &sharing->resources[d->resource];
        struct resource_user *user = resource->users.at;
        while (user->flow != flow)
            user++;
        *user = resource->users.at[--resource->users.count];
        if (resource->users.count)
            reach(sharing, d->resource);
    }
}

/* Extend the reached resources to all that their flows use, and get each ready for filling. */
static void reach_all(struct link_sharing *sharing) {
    for (size_t i = 0; i < sharing->reached.count; i++) {
        struct resource *resource = &sharing->resources[sharing->reached.at[i]];
        resource->free_share = 1;
        resource->share_per_level = 0;
        resource->unfrozen = (uint32_t)resource->users.count;
        for (size_t k = 0; k < resource->users.count; k++) {
            struct fluid_flow *flow = &sharing->flows.at[resource->users.at[k].flow];
            const struct flow_kind *kind = flow->kind;
            resource->share_per_level += resource->users.at[k].busy_ps / kind->connection_bytes;
            for (uint32_t d = 0; !flow->is_reached && d < kind->demand_count; d++)
                reach(sharing, kind->demands[d].resource);
            flow->is_reached = true;
        }
    }
}

static double level_of(const struct resource *resource) {
    return resource->free_share / resource->share_per_level;
}

/* Drop the resources whose flows all have their rates, and return the lowest level left. */
static double lowest_level(struct link_sharing *sharing) {
    double lowest = INFINITY;
    size_t kept = 0;
    for (size_t i = 0; i < sharing->reached.count; i++) {
        struct resource *resource = &sharing->resources[sharing->reached.at[i]];
        resource->is_reached = resource->unfrozen > 0;
        if (!resource->unfrozen)
            continue;
        sharing->reached.at[kept++] = sharing->reached.at[i];
        double level = level_of(resource);
        lowest = level < lowest && level > 0 ? level : lowest;
    }
    sharing->reached.count = kept;
    return lowest;
}

/* Fix the flow's rate. True if that moves its end. */
static bool freeze(struct link_sharing *sharing, struct fluid_flow *flow, double level,
                   int64_t now_ps) {
    const struct flow_kind *kind = flow->kind;
    double rate = fmin(level / kind->connection_bytes, 1 / kind->alone_ps);
    flow->is_reached = false;
    for (const struct demand *d = kind->demands; d < kind->demands + kind->demand_count; d++) {
        struct resource *resource = &sharing->resources[d->resource];
        resource->free_share -= rate * d->busy_ps;
        resource->share_per_level -= d->busy_ps / kind->connection_bytes;
        resource->unfrozen--;
    }
    if (fabs(rate - flow->rate) <= ROUNDING * rate)
        return false;
    advance(sharing, flow, now_ps);
    flow->rate = rate;
    return true;
}

void sharing_settle(struct link_sharing *sharing, int64_t now_ps,
                    void (*ends_at)(void *context, uint32_t flow, double end_ps), void *context) {
    reach_all(sharing);
    for (double level = lowest_level(sharing); sharing->reached.count;
         level = lowest_level(sharing)) {
        for (size_t i = 0; i < sharing->reached.count; i++) {
            const struct resource *resource = &sharing->resources[sharing->reached.at[i]];
            if (!resource->unfrozen || level_of(resource) > level * (1 + ROUNDING))
                continue;
            for (size_t k = 0; k < resource->users.count; k++) {
                uint32_t number = resource->users.at[k].flow;
                struct fluid_flow *flow = &sharing->flows.at[number];
                if (flow->is_reached && freeze(sharing, flow, level, now_ps))
                    ends_at(context, number, (double)now_ps + flow->left / flow->rate);
            }
        }
    }
}
