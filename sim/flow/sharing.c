#include "sim/flow/offers.h"

#include "base/heap.h"
#include "sim/run.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* An event is the number of a resource, where a lag reaches a bound, or has this bit and a flow. */
enum {
    FLOW_END_BIT = 32
};

struct link_sharing {
    const struct flow_kind *kinds;
    size_t kind_count;
    uint32_t resource_count;
    struct offer_board board;
    struct heap events;
    int64_t sample_ps;
    progress_list *progress; /* by kind */
    size_t progress_count;
};

struct link_sharing *sharing_new(const struct flow_kind *kinds, size_t kind_count,
                                 uint32_t resource_count, int64_t sample_ps) {
    struct link_sharing *sharing = allocate(1, sizeof *sharing);
    *sharing =
        (struct link_sharing){.kinds = kinds,
                              .kind_count = kind_count,
                              .resource_count = resource_count,
                              .board.resources = allocate(resource_count, sizeof(struct resource)),

                              .sample_ps = sample_ps,
                              .progress = allocate(kind_count, sizeof(progress_list))};
    return sharing;
}

void sharing_free(struct link_sharing *sharing) {
    struct offer_board *board = &sharing->board;
    for (uint32_t i = 0; i < sharing->resource_count; i++)
        free(board->resources[i].users.at);
    for (size_t i = 0; i < sharing->kind_count; i++)
        free(sharing->progress[i].at);
    for (size_t i = 0; i < board->flows.count; i++)
        free(board->flows.at[i].offers.at);
    free(board->resources);
    free(board->flows.at);
    free(board->due.at);
    free(board->touched.at);
    free(board->changed.at);
    heap_free(&sharing->events);
    free(sharing->progress);
    free(sharing);
}

const progress_list *sharing_progress(const struct link_sharing *sharing, uint32_t kind) {
    return sharing->progress_count > MAX_SAMPLE_ROWS ? NULL : &sharing->progress[kind];
}

static void record_progress(struct link_sharing *sharing, const struct fluid_flow *flow,
                            double share) {
    progress_list *list = &sharing->progress[flow->kind - sharing->kinds];
    int64_t now_ps = sharing->board.now_ps;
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

static void update_flow(struct link_sharing *sharing, struct fluid_flow *flow) {
    int64_t now_ps = sharing->board.now_ps;
    double share = fmin(flow->left, flow->rate * (double)(now_ps - flow->updated_ps));
    if (sharing->sample_ps > 0)
        record_progress(sharing, flow, share);
    flow->left -= share;
    flow->updated_ps = now_ps;
}

void sharing_start(struct link_sharing *sharing, uint32_t number, uint32_t kind, int64_t now_ps) {
    struct offer_board *board = &sharing->board;
    board->now_ps = now_ps;
    while (board->flows.count <= number)
        LIST_ADD(board->flows, (struct fluid_flow){0});
    const struct flow_kind *own = &sharing->kinds[kind];
    struct fluid_flow *flow = &board->flows.at[number];
    *flow = (struct fluid_flow){.kind = own,
                                .offers = {flow->offers.at, 0, flow->offers.capacity},
                                .least = 1 / own->alone_ps,
                                .next_least = INFINITY,
                                .resources_left = own->demand_count,
                                .left = 1,

                                .updated_ps = now_ps,
                                .due_ps = NAN};
    for (uint32_t i = 0; i < own->demand_count; i++) {
        struct demand demand = own->demands[i];
        struct resource *resource = &board->resources[demand.resource];
        LIST_ADD(flow->offers, i ? INFINITY : flow->least);
        LIST_ADD(resource->users,
                 ((struct resource_user){number, i, demand.busy_ps, demand.connections,
                                         .slack = demand.slack}));
        if (resource->users.count > 1)
            offers_make_due(board, demand.resource);
    }
    offers_note_change(board, number);
}

double sharing_next_ps(const struct link_sharing *sharing) {
    return heap_least_key(&sharing->events);
}

/* Its resources may still have lags to make up. */
static void stop_flow(struct link_sharing *sharing, struct fluid_flow *flow) {
    update_flow(sharing, flow);
    for (uint32_t i = 0; i < flow->kind->demand_count; i++)
        offers_make_due(&sharing->board, flow->kind->demands[i].resource);
    flow->kind = NULL;
    flow->rate = 0;
    flow->due_ps = NAN;
}

void sharing_advance(struct link_sharing *sharing, void (*ended)(void *context, uint32_t flow),
                     void *context) {
    struct offer_board *board = &sharing->board;
    double now_ps = sharing_next_ps(sharing);
    board->now_ps = (int64_t)now_ps;
    while (sharing_next_ps(sharing) == now_ps) {
        uint64_t event = heap_pop(&sharing->events).value;
        uint32_t number = (uint32_t)event;
        if (event >> FLOW_END_BIT && board->flows.at[number].due_ps == now_ps)
            stop_flow(sharing, &board->flows.at[number]);
        if (!(event >> FLOW_END_BIT) && board->resources[number].due_ps == now_ps)
            offers_make_due(board, number);
    }
    for (size_t i = 0; i < board->touched.count; i++) {
        struct resource *resource = &board->resources[board->touched.at[i]];
        for (size_t k = resource->users.count; k--;) {
            struct resource_user *user = &resource->users.at[k];
            struct fluid_flow *flow = &board->flows.at[user->flow];
            if (flow->kind || user->lag > 0)
                continue;
            if (!--flow->resources_left)
                ended(context, user->flow);
            *user = resource->users.at[--resource->users.count];
        }
    }
}

/* Replace the event in `*due_ps`. No span is so short that a double would lose it. */
static void plan_event(struct link_sharing *sharing, double *due_ps, double span_ps,
                       uint64_t event) {
    double now_ps = (double)sharing->board.now_ps, before_ps = *due_ps;
    *due_ps = now_ps + fmax(ceil(span_ps), ceil(now_ps * DBL_EPSILON));
    if (*due_ps != before_ps && span_ps < INFINITY)
        heap_push(&sharing->events, *due_ps, event);
}

/* Set the gains, and return how long it is until a lag reaches a bound. */
static double settle_lags(const struct offer_board *board, struct resource *resource) {
    double span_ps = INFINITY;
    for (size_t i = 0; i < resource->users.count; i++) {
        struct resource_user *user = &resource->users.at[i];
        double rate = user_fair_rate(resource, user), flow_rate = board->flows.at[user->flow].rate;
        double bound = rate > flow_rate ? 0 : user->slack;
        user->gain = user->lag != bound && rates_differ(rate, flow_rate) ? rate - flow_rate : 0;
        if (user->gain != 0)
            span_ps = fmin(span_ps, (user->lag - bound) / user->gain);
        /* Rounding can use up a stopped flow's lag ahead of its event, which alone lets it go. */
        if (!board->flows.at[user->flow].kind && user->lag == 0)
            span_ps = 0;
    }
    return span_ps;
}

void sharing_settle(struct link_sharing *sharing) {
    struct offer_board *board = &sharing->board;
    offers_revise(board);
    while (board->changed.count) {
        uint32_t number = board->changed.at[--board->changed.count];
        struct fluid_flow *flow = &board->flows.at[number];
        flow->is_changed = false;
        if (!rates_differ(flow->least, flow->rate))
            continue;
        update_flow(sharing, flow);
        flow->rate = flow->least;
        plan_event(sharing, &flow->due_ps, flow->left / flow->rate,
                   UINT64_C(1) << FLOW_END_BIT | number);
    }
    while (board->touched.count) {
        uint32_t number = board->touched.at[--board->touched.count];
        struct resource *resource = &board->resources[number];
        resource->is_touched = false;
        plan_event(sharing, &resource->due_ps, settle_lags(board, resource), number);
    }
}
