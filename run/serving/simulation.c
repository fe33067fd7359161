/* simulation.c - the event loop: arrivals, KV caches between pools, and the ends of the lanes'
 * runs.
 *
 * (1) Whatever reaches a replica at one moment comes before any run that ends then, and so can
 *     share a batch.
 * (2) The cost of a run's steps rises evenly from the first to the last. What reaches the replica
 *     cuts the run short at the end of the step in progress.
 * (3) A stage works on one batch at a time, in the order in which they set out. Lanes get in each
 *     other's way there, so in a pipeline every step of a run is an event. */
#include "run/serving/simulation.h"

#include "base/heap.h"
#include "base/statistics.h"
#include "run/serving/cache_links.h"
#include "run/serving/router.h"
#include "run/serving/scheduler.h"

#include <math.h>
#include <stdlib.h>

enum {
    EVENTS_PER_PROGRESS = 1 << 12,
    KIND_SHIFT = 62,
    SUBJECT_SHIFT = 32,
};

/* An event's value is its kind, above a request and its sequence or a lane and its version. */
enum serving_event {
    EVENT_RECEIVED, /* by the front end */
    EVENT_FETCHED,
    EVENT_RUN, /* plus the pool's role */
};

/* Step i of a run takes first_s + i * growth_s. */
struct step_cost {
    double first_s, growth_s;
};

struct timed_lane {
    struct step_run run;
    bool is_due;      /* an event is on its way */
    uint32_t version; /* of that event; others are stale */
    uint32_t steps;   /* of the run, that will have ended by then */
    double start_s;
    struct step_cost *costs; /* by stage, with the host's part */

    struct step_cost compute; /* over all stages */
    double transfer_s;
};

struct timed_pool {
    enum pool_role role;
    const struct serving_pool *real;
    uint32_t stages;
    struct scheduler *scheduler;
    struct request_router router;
    struct timed_lane *lanes;                    /* by replica, then by lane */
    double *stage_free_s;                        /* by replica, then by stage */
    struct stage_time *first_times, *last_times; /* by stage, of the run being timed */
};

struct serving_simulation {
    const struct server *server;
    const struct offered_load *load;
    struct service *service;
    struct timed_pool pools[POOLS], *entry;
    struct cache_links *links;
    struct sequence_table sequences;
    LIST_OF(uint32_t) unused_sequences;
    struct heap events;
    struct arena arena;
    double now_s;
    size_t arrived, done;
    double late_first_tokens, slow_answers; /* past the load's targets, by weight */
    double allowed_misses;
};

static void add_event(struct serving_simulation *sim, double time_s, uint32_t kind,
                      uint32_t subject, uint32_t detail) {
    heap_push(&sim->events, time_s,
              (uint64_t)kind << KIND_SHIFT | (uint64_t)subject << SUBJECT_SHIFT | detail);
}

static void set_due(struct serving_simulation *sim, struct timed_pool *pool, uint32_t index,
                    double time_s) {
    struct timed_lane *lane = &pool->lanes[index];
    lane->is_due = true;
    add_event(sim, time_s, EVENT_RUN + pool->role, index, ++lane->version);
}

/* 0 + 1 + ... + (steps - 1) */
static double growths_in(uint32_t steps) {
    return (double)steps * ((double)steps - 1) / 2;
}

/* This and the next are for a replica of one stage. */
static double end_of_steps_s(const struct timed_lane *lane, uint32_t steps) {
    return lane->start_s + steps * lane->costs->first_s + growths_in(steps) * lane->costs->growth_s;
}

static void cut_run_short(struct serving_simulation *sim, struct timed_pool *pool, uint32_t index) {
    struct timed_lane *lane = &pool->lanes[index];
    uint32_t too_few = 0, enough = lane->steps;
    while (enough - too_few > 1) {
        uint32_t middle = too_few + (enough - too_few) / 2;
        if (end_of_steps_s(lane, middle) >= sim->now_s)
            enough = middle;
        else
            too_few = middle;
    }
    if (enough < lane->steps) {
        lane->steps = enough;
        set_due(sim, pool, index, end_of_steps_s(lane, enough));
    }
}

static uint32_t first_lane_of(const struct timed_pool *pool, uint32_t cache) {
    return cache % pool->scheduler->replicas * pool->stages;
}

/* Have the replica of that cache look at its batches again as soon as it can. */
static void wake(struct serving_simulation *sim, struct timed_pool *pool, uint32_t cache) {
    uint32_t first_lane = first_lane_of(pool, cache);
    for (uint32_t index = first_lane; index < first_lane + pool->stages; index++)
        if (!pool->lanes[index].is_due)
            set_due(sim, pool, index, sim->now_s);
        else if (pool->stages == 1)
            cut_run_short(sim, pool, index);
}

static void enqueue(struct serving_simulation *sim, struct timed_pool *pool, uint32_t sequence) {
    scheduler_enqueue(pool->scheduler, sequence);
    wake(sim, pool, sim->sequences.at[sequence].cache);
}

static uint32_t new_sequence(struct serving_simulation *sim, uint32_t request) {
    if (!sim->unused_sequences.count) {
        LIST_ADD(sim->unused_sequences, (uint32_t)sim->sequences.count);
        LIST_ADD(sim->sequences, (struct serving_sequence){0});
    }
    uint32_t index = sim->unused_sequences.at[--sim->unused_sequences.count];
    struct serving_sequence *sequence = &sim->sequences.at[index];
    *sequence =
        (struct serving_sequence){.request = request,
                                  .prompt_tokens = sim->load->requests[request].input_tokens,
                                  .left_tokens = sim->load->requests[request].output_tokens,
                                  .version = sequence->version};
    return index;
}

/* A host that hides its work plans a step while the one before runs, and so a step too early for
 * what arrives meanwhile. */
static double front_end_s(const struct serving_simulation *sim,
                          const struct serving_sequence *sequence) {
    const struct host_costs *host = &sim->server->policy.host;
    const struct timed_lane *lane = &sim->entry->lanes[first_lane_of(sim->entry, sequence->cache)];
    double own_s = host->front_end_s + (server_is_split(sim->server) ? host->handoff_s : 0) +
                   host->front_end_token_s * sequence->prompt_tokens;
    return own_s * sim->entry->real->stretch +
           (host->hidden > 0 && lane->run.steps ? lane->costs->first_s : 0);
}

static double weight_at(const struct timed_pool *pool, uint32_t cache) {
    return pool->real->picks ? pool->real->picks[cache % pool->real->replicas].weight : 1;
}

static void take_arrival(struct serving_simulation *sim) {
    uint32_t request = (uint32_t)sim->arrived++, index = new_sequence(sim, request);
    struct serving_sequence *sequence = &sim->sequences.at[index];
    struct prefix_caches *prefixes = sim->entry->scheduler->prefixes;
    sequence->cache = router_choose(&sim->entry->router, &sim->load->requests[request]);
    sim->service->timings[request] =
        (struct request_timing){sim->now_s, .weight = weight_at(sim->entry, sequence->cache)};
    if (prefixes)
        prefix_cache_expect(prefixes, sequence->cache, sim->load->requests[request].prefix);
    double delay_s = front_end_s(sim, sequence);
    if (delay_s > 0)
        add_event(sim, sim->now_s + delay_s, EVENT_RECEIVED, request, index);
    else
        enqueue(sim, sim->entry, index);
}

static void judge_request(struct serving_simulation *sim, uint32_t request) {
    const struct offered_load *load = sim->load;
    const struct request_timing *timing = &sim->service->timings[request];
    struct latency_targets targets = load->gives_up_past;
    uint32_t gaps = load->requests[request].output_tokens - 1;
    if (targets.ttft_s > 0 && timing->first_token_s - timing->arrival_s > targets.ttft_s)
        sim->late_first_tokens += timing->weight;
    if (targets.tpot_s > 0 && gaps &&
        (timing->done_s - timing->first_token_s) / gaps > targets.tpot_s)
        sim->slow_answers += timing->weight;
    sim->service->gave_up =
        sim->late_first_tokens > sim->allowed_misses || sim->slow_answers > sim->allowed_misses;
}

static void finish(struct serving_simulation *sim, uint32_t index) {
    const struct serving_sequence *sequence = &sim->sequences.at[index];
    sim->service->timings[sequence->request].done_s = sim->now_s;
    judge_request(sim, sequence->request);
    router_note_done(&sim->pools[POOL_MAIN].router, sequence->cache);
    LIST_ADD(sim->unused_sequences, index);
    sim->done++;
}

/* In a closed loop. */
static void send_next_requests(struct serving_simulation *sim) {
    const struct offered_load *load = sim->load;
    while (load->concurrency && sim->arrived < load->count &&
           sim->arrived < sim->done + load->concurrency)
        take_arrival(sim);
}

/* Its time in the prefill pool was on that pool's clock. */
static void unstretch(struct request_timing *timing, double stretch, double now_s) {
    timing->arrival_s = now_s - (now_s - timing->arrival_s) / stretch;
    timing->admitted_s = now_s - (now_s - timing->admitted_s) / stretch;
}

static void pass_to_decode_pool(struct serving_simulation *sim, uint32_t index) {
    struct serving_sequence *sequence = &sim->sequences.at[index];
    struct timed_pool *decode = &sim->pools[POOL_MAIN];
    router_note_done(&sim->pools[POOL_PREFILL].router, sequence->cache);
    sequence->prefill_cache = sequence->cache;
    sequence->cache = router_choose(&decode->router, &sim->load->requests[sequence->request]);
    struct request_timing *timing = &sim->service->timings[sequence->request];
    timing->weight *= weight_at(decode, sequence->cache);
    if (sim->entry->real->stretch != 1)
        unstretch(timing, sim->entry->real->stretch, sim->now_s);
    enqueue(sim, decode, index);
}

static void fetch_cache(struct serving_simulation *sim, uint32_t index) {
    const struct serving_sequence *sequence = &sim->sequences.at[index];
    double bytes =
        deployment_moved_bytes(sim->pools[POOL_MAIN].real->deployment, sequence->prompt_tokens);
    double end_s =
        cache_links_carry(sim->links, sequence->prefill_cache, sequence->cache, bytes, sim->now_s);
    sim->service->moved_bytes += bytes;
    sim->service->move_s += (end_s - sim->now_s) * sim->service->timings[sequence->request].weight;
    add_event(sim, end_s, EVENT_FETCHED, sequence->request, index);
}

static void take_fetched(struct serving_simulation *sim, uint32_t index) {
    struct timed_pool *prefill = &sim->pools[POOL_PREFILL], *decode = &sim->pools[POOL_MAIN];
    bool is_done = schedulers_hand_over(prefill->scheduler, decode->scheduler, index, sim->now_s);
    wake(sim, prefill, sim->sequences.at[index].prefill_cache);
    wake(sim, decode, sim->sequences.at[index].cache);
    if (is_done) {
        finish(sim, index);
        send_next_requests(sim);
    }
}

static void send_step_through_stages(struct serving_simulation *sim, struct timed_pool *pool,
                                     uint32_t index) {
    struct timed_lane *lane = &pool->lanes[index];
    double *free_s = &pool->stage_free_s[index - index % pool->stages], time_s = sim->now_s;
    for (uint32_t stage = 0; stage < pool->stages; stage++) {
        struct step_cost cost = lane->costs[stage];
        double start_s = time_s > free_s[stage] ? time_s : free_s[stage];
        free_s[stage] = time_s = start_s + cost.first_s + lane->steps * cost.growth_s;
    }
    lane->steps++;
    set_due(sim, pool, index, time_s);
}

static bool time_first_and_last(struct timed_pool *pool, uint32_t replica,
                                const struct step_run *run, struct error *err) {
    const struct serving_pool *real = pool->real;
    replica = pool_pick(real, replica).replica;
    bool halved;
    if (!step_times_of(real->times, replica, &run->first, pool->first_times, &halved, err))
        return false;
    if (run->steps == 1)
        return true;
    struct serving_step last = run->first;
    for (uint32_t span = 0; span < MAX_SPANS; span++)
        last.decode_keys[span] += (run->steps - 1) * run->key_growth[span];
    return step_times_of(real->times, replica, &last, pool->last_times, &halved, err);
}

static void set_costs(const struct serving_simulation *sim, const struct timed_pool *pool,
                      struct timed_lane *lane) {
    const struct host_costs *host = &sim->server->policy.host;
    const struct deployment *deployment = pool->real->deployment;
    uint32_t growths = lane->run.steps - 1;
    lane->compute = (struct step_cost){0};
    lane->transfer_s = 0;
    for (uint32_t stage = 0; stage < pool->stages; stage++) {
        struct stage_time first = pool->first_times[stage], last = pool->last_times[stage];
        double first_s = with_host_s(host, deployment, &lane->run.first, stage, first);
        lane->costs[stage] = (struct step_cost){first_s * pool->real->stretch};
        lane->compute.first_s += first.compute_s;
        lane->transfer_s += first.transfer_s;
        if (!growths)
            continue;
        double last_s = with_host_s(host, deployment, &lane->run.first, stage, last);
        lane->costs[stage].growth_s = (last_s - first_s) / growths * pool->real->stretch;
        lane->compute.growth_s +=
            (last.compute_s + last.transfer_s - first.compute_s - first.transfer_s) / growths;
    }
}

static bool start_run(struct serving_simulation *sim, struct timed_pool *pool, uint32_t index,
                      struct error *err) {
    struct timed_lane *lane = &pool->lanes[index];
    struct scheduler *scheduler = pool->scheduler;
    lane_plan(scheduler, index, sim->now_s, &lane->run);
    for (size_t i = 0; i < scheduler->outbox.count; i++)
        fetch_cache(sim, scheduler->outbox.at[i]);
    scheduler->outbox.count = 0;
    if (!lane->run.steps)
        return true;
    if (!time_first_and_last(pool, index / pool->stages, &lane->run, err))
        return false;
    set_costs(sim, pool, lane);
    lane->start_s = sim->now_s;
    if (pool->stages > 1) {
        send_step_through_stages(sim, pool, index);
    } else {
        lane->steps = lane->run.steps;
        set_due(sim, pool, index, end_of_steps_s(lane, lane->steps));
    }
    return true;
}

static void count_run(struct pool_service *stats, const struct timed_lane *lane, double weight) {
    double steps = weight * lane->steps, growths = weight * growths_in(lane->steps);
    stats->steps += steps;
    stats->compute_s += steps * lane->compute.first_s + growths * lane->compute.growth_s;
    stats->transfer_s += steps * lane->transfer_s;
    serving_step_accumulate(&stats->step_sum, &lane->run.first, steps);
    for (uint32_t span = 0; span < MAX_SPANS; span++)
        stats->step_sum.decode_keys[span] += growths * lane->run.key_growth[span];
}

static bool end_run(struct serving_simulation *sim, struct timed_pool *pool, uint32_t index,
                    struct error *err) {
    struct timed_lane *lane = &pool->lanes[index];
    struct scheduler *scheduler = pool->scheduler;
    if (lane->steps) {
        count_run(&sim->service->pools[pool->role], lane,
                  pool_pick(pool->real, index / pool->stages).weight);
        lane_advance(scheduler, index, lane->steps, lane->start_s, sim->now_s);
    }
    lane->steps = lane->run.steps = 0;
    for (size_t i = 0; i < scheduler->outbox.count; i++)
        (pool->role == POOL_PREFILL ? pass_to_decode_pool : finish)(sim, scheduler->outbox.at[i]);
    scheduler->outbox.count = 0;
    send_next_requests(sim);

    lane->is_due = false;
    uint32_t first_lane = index - index % pool->stages;
    for (uint32_t turn = 0; turn < pool->stages; turn++) {
        uint32_t next = first_lane + (index + turn) % pool->stages;
        if (!pool->lanes[next].is_due && !start_run(sim, pool, next, err))
            return false;
    }
    return true;
}

static bool handle_lane(struct serving_simulation *sim, struct timed_pool *pool, uint32_t index,
                        struct error *err) {
    const struct timed_lane *lane = &pool->lanes[index];
    if (pool->stages == 1 || lane->steps == lane->run.steps ||
        pool->scheduler->pending[index / pool->stages])
        return end_run(sim, pool, index, err);
    send_step_through_stages(sim, pool, index);
    return true;
}

static double next_arrival_s(const struct serving_simulation *sim) {
    const struct offered_load *load = sim->load;
    if (sim->arrived == load->count || load->concurrency)
        return INFINITY;
    return load->requests[sim->arrived].arrival_s * load->time_scale;
}

static bool handle_event(struct serving_simulation *sim, struct error *err) {
    double arrival_s = next_arrival_s(sim);
    if (arrival_s < INFINITY && arrival_s <= heap_least_key(&sim->events)) {
        sim->now_s = arrival_s;
        take_arrival(sim);
        return true;
    }
    struct heap_entry event = heap_pop(&sim->events);
    uint32_t kind = (uint32_t)(event.value >> KIND_SHIFT), detail = (uint32_t)event.value;
    if (kind >= EVENT_RUN) {
        struct timed_pool *pool = &sim->pools[kind - EVENT_RUN];
        uint32_t index =
            (uint32_t)((event.value - ((uint64_t)kind << KIND_SHIFT)) >> SUBJECT_SHIFT);
        if (detail != pool->lanes[index].version)
            return true;
        sim->now_s = event.key;
        return handle_lane(sim, pool, index, err);
    }
    sim->now_s = event.key;
    if (kind == EVENT_RECEIVED)
        enqueue(sim, sim->entry, detail);
    else
        take_fetched(sim, detail);
    return true;
}

static void set_up_pool(struct serving_simulation *sim, enum pool_role role) {
    const struct serving_pool *real = &sim->server->pools[role];
    struct arena *arena = &sim->arena;
    uint32_t stages = real->deployment->job.layout.pp;
    size_t lanes = (size_t)real->replicas * stages;
    struct scheduler *scheduler =
        scheduler_new(arena, sim->server, role, sim->load, &sim->sequences, sim->service);
    struct timed_pool *pool = sim->entry = &sim->pools[role];
    *pool = (struct timed_pool){
        .role = role,
        .real = real,
        .stages = stages,
        .scheduler = scheduler,
        .router = router_new(arena, pool_caches(real), scheduler->prefixes),
        .lanes = arena_allocate(arena, lanes, sizeof *pool->lanes),
        .stage_free_s = arena_allocate(arena, lanes, sizeof *pool->stage_free_s),
        .first_times = arena_allocate(arena, stages, sizeof *pool->first_times),
        .last_times = arena_allocate(arena, stages, sizeof *pool->last_times),
    };
    for (size_t i = 0; i < lanes; i++)
        pool->lanes[i].costs = arena_allocate(arena, stages, sizeof(struct step_cost));
}

bool service_simulate(struct service *service, const struct server *server,
                      const struct offered_load *load, const struct session *session,
                      struct error *err) {
    *service = (struct service){.timings = allocate(load->count, sizeof *service->timings),
                                .count = load->count};
    struct serving_simulation sim = {.server = server, .load = load, .service = service};
    LIST_ADD(sim.sequences, (struct serving_sequence){0}); /* number 0 stands for none */
    sim.allowed_misses = (double)(load->count - percentile_rank(load->count, TAIL_PERCENTILE));
    set_up_pool(&sim, POOL_MAIN);
    if (server_is_split(server)) {
        set_up_pool(&sim, POOL_PREFILL);
        sim.links = cache_links_new(&sim.arena, server);
    }
    send_next_requests(&sim);

    bool ok = true;
    const size_t *finished = load->ends_at_last_arrival ? &sim.arrived : &sim.done;
    for (uint64_t events = 1; ok && *finished < load->count && !service->gave_up; events++) {
        ok = handle_event(&sim, err);
        if (ok && events % EVENTS_PER_PROGRESS == 0)
            ok = session_progress(session, (double)sim.done / (double)load->count, err);
    }
    service->time_s = sim.now_s;
    free(sim.sequences.at);
    free(sim.unused_sequences.at);
    heap_free(&sim.events);
    arena_free(&sim.arena);
    return ok;
}

struct serving_step pool_mean_step(const struct pool_service *service) {
    struct serving_step mean = {0};
    if (service->steps == 0)
        return mean;
    serving_step_accumulate(&mean, &service->step_sum, 1 / service->steps);
    struct serving_step step = mean;
    step.tokens = round(mean.tokens);
    step.all_tokens = round(mean.all_tokens);
    step.sampled = fmax(1, round(mean.sampled));
    step.decodes = round(mean.decodes);
    for (uint32_t span = 0; span < MAX_SPANS; span++)
        step.decode_keys[span] *= step.decodes > 0 ? step.decodes / mean.decodes : 0;
    return step;
}

void service_free(struct service *service) {
    free(service->timings);
    *service = (struct service){0};
}
