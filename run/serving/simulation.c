/* simulation.c - the event loop: arrivals, and the ends of the lanes' runs.
 *
 * (1) Arrivals at one moment all come before any run that ends then, and so can share a batch.
 * (2) The cost of a run's steps rises evenly from the first to the last. An arrival cuts the run
 *     short at the end of the step in progress.
 * (3) A stage works on one batch at a time, in the order in which they set out. Lanes get in each
 *     other's way there, so in a pipeline every step of a run is an event. */
#include "run/serving/simulation.h"

#include "base/heap.h"
#include "run/serving/scheduler.h"

#include <math.h>
#include <stdlib.h>

/* Finds the replica with the fewest unfinished requests; of equals, the first. A tournament: node i
 * holds the lesser of nodes 2i and 2i + 1, and replica r is node `leaves` + r. An entry is a
 * replica's load above its number. */
struct balancer {
    uint64_t *nodes;
    uint32_t leaves;
};

static inline uint32_t balancer_choose(const struct balancer *balancer) {
    return (uint32_t)balancer->nodes[1];
}

static void replay_match(uint64_t *nodes, size_t node) {
    uint64_t left = nodes[2 * node], right = nodes[2 * node + 1];
    nodes[node] = left < right ? left : right;
}

static struct balancer balancer_new(struct arena *arena, uint32_t replicas) {
    uint64_t *nodes = arena_allocate(arena, 2 * (size_t)replicas, sizeof *nodes);
    for (uint32_t replica = 0; replica < replicas; replica++)
        nodes[replicas + replica] = replica;
    for (size_t node = replicas; --node > 0;)
        replay_match(nodes, node);
    return (struct balancer){nodes, replicas};
}

static void balancer_set_load(struct balancer *balancer, uint32_t replica, uint32_t load) {
    size_t node = balancer->leaves + replica;
    balancer->nodes[node] = (uint64_t)load << 32 | replica;
    while ((node /= 2) > 0)
        replay_match(balancer->nodes, node);
}

enum {
    EVENTS_PER_PROGRESS = 1 << 12
};

/* Step i of a run takes first_s + i * growth_s. */
struct step_cost {
    double first_s, growth_s;
};

struct timed_lane {
    struct batch_lane lane;
    struct step_run run;
    bool is_due;      /* an event is on its way */
    uint32_t version; /* of that event; others are stale */
    uint32_t steps;   /* of the run, that will have ended by then */
    double start_s;
    struct step_cost *costs; /* by stage; the first has the host's overhead too */

    struct step_cost compute; /* over all stages */
    double transfer_s;
};

struct serving_simulation {
    const struct server *server;
    const struct offered_load *load;
    struct service *service;
    struct scheduler scheduler;
    struct balancer balancer;
    struct heap events;
    struct arena arena;
    double now_s;
    size_t arrived, done;

    uint32_t stages;
    struct replica *replicas;
    struct timed_lane *lanes;                    /* by replica, then by lane */
    double *stage_free_s;                        /* by replica, then by stage */
    struct stage_time *first_times, *last_times; /* by stage, of the run being timed */
};

/* An event's value is its lane above its version. */
static void set_due(struct serving_simulation *sim, uint32_t index, double time_s) {
    struct timed_lane *lane = &sim->lanes[index];
    lane->is_due = true;
    heap_push(&sim->events, time_s, (uint64_t)index << 32 | ++lane->version);
}

/* 0 + 1 + ... + (steps - 1) */
static double growths_in(uint32_t steps) {
    return (double)steps * ((double)steps - 1) / 2;
}

/* This and the next are for a replica of one stage. */
static double end_of_steps_s(const struct timed_lane *lane, uint32_t steps) {
    return lane->start_s + steps * lane->costs->first_s + growths_in(steps) * lane->costs->growth_s;
}

static void cut_run_short(struct serving_simulation *sim, uint32_t index) {
    struct timed_lane *lane = &sim->lanes[index];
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
        set_due(sim, index, end_of_steps_s(lane, enough));
    }
}

static void note_load(struct serving_simulation *sim, uint32_t index) {
    const struct replica *replica = &sim->replicas[index];
    balancer_set_load(&sim->balancer, index, replica->waiting + replica->running);
}

static void deliver_request(struct serving_simulation *sim) {
    uint32_t request = (uint32_t)sim->arrived++, chosen = balancer_choose(&sim->balancer);
    sim->service->timings[request].arrival_s = sim->now_s;
    replica_enqueue(&sim->scheduler, &sim->replicas[chosen], request);
    note_load(sim, chosen);

    uint32_t first_lane = chosen * sim->stages;
    for (uint32_t index = first_lane; index < first_lane + sim->stages; index++)
        if (!sim->lanes[index].is_due) {
            set_due(sim, index, sim->now_s);
            return;
        }
    if (sim->stages == 1 && sim->replicas[chosen].waiting == 1 &&
        sim->server->policy.batching != BATCHING_STATIC)
        cut_run_short(sim, first_lane);
}

static void send_step_through_stages(struct serving_simulation *sim, uint32_t index) {
    struct timed_lane *lane = &sim->lanes[index];
    double *free_s = &sim->stage_free_s[index - index % sim->stages], time_s = sim->now_s;
    for (uint32_t stage = 0; stage < sim->stages; stage++) {
        struct step_cost cost = lane->costs[stage];
        double start_s = time_s > free_s[stage] ? time_s : free_s[stage];
        free_s[stage] = time_s = start_s + cost.first_s + lane->steps * cost.growth_s;
    }
    lane->steps++;
    set_due(sim, index, time_s);
}

static bool time_first_and_last(struct serving_simulation *sim, uint32_t replica,
                                const struct step_run *run, struct error *err) {
    const struct server *server = sim->server;
    uint32_t real = replica * (server->deployment->replicas / server->replicas); /* if sampled */
    struct serving_step last = run->first;
    serving_step_accumulate(&last, &run->growth, run->steps - 1);
    return step_times_of(server->times, real, &run->first, sim->first_times, err) &&
           (run->steps == 1 || step_times_of(server->times, real, &last, sim->last_times, err));
}

static void set_costs(const struct serving_simulation *sim, struct timed_lane *lane) {
    const struct batching_policy *policy = &sim->server->policy;
    bool has_prompts = lane->run.first.prompt_attention_s[0] > 0;
    uint32_t growths = lane->run.steps - 1;
    double overhead_s = policy->step_overhead_s + (has_prompts ? policy->prompt_overhead_s : 0);
    lane->compute = (struct step_cost){0};
    lane->transfer_s = 0;
    for (uint32_t stage = 0; stage < sim->stages; stage++) {
        struct stage_time first = sim->first_times[stage];
        double growth_s =
            growths ? (sim->last_times[stage].compute_s - first.compute_s) / growths : 0;
        lane->costs[stage] = (struct step_cost){first.compute_s + first.transfer_s, growth_s};
        lane->compute.first_s += first.compute_s;
        lane->compute.growth_s += growth_s;
        lane->transfer_s += first.transfer_s;
    }
    lane->costs[0].first_s += overhead_s;
}

static bool start_run(struct serving_simulation *sim, uint32_t index, struct error *err) {
    struct timed_lane *lane = &sim->lanes[index];
    uint32_t replica = index / sim->stages;
    lane->run = lane_plan(&sim->scheduler, &sim->replicas[replica], &lane->lane, sim->now_s);
    if (!lane->run.steps)
        return true;
    if (!time_first_and_last(sim, replica, &lane->run, err))
        return false;
    set_costs(sim, lane);
    lane->start_s = sim->now_s;
    if (sim->stages > 1) {
        send_step_through_stages(sim, index);
    } else {
        lane->steps = lane->run.steps;
        set_due(sim, index, end_of_steps_s(lane, lane->steps));
    }
    return true;
}

static void count_run(struct service *service, const struct timed_lane *lane) {
    uint32_t steps = lane->steps;
    service->steps += steps;
    service->compute_s +=
        steps * lane->compute.first_s + growths_in(steps) * lane->compute.growth_s;
    service->transfer_s += steps * lane->transfer_s;
    serving_step_accumulate(&service->step_sum, &lane->run.first, steps);
    serving_step_accumulate(&service->step_sum, &lane->run.growth, growths_in(steps));
}

static bool end_run(struct serving_simulation *sim, uint32_t index, struct error *err) {
    struct timed_lane *lane = &sim->lanes[index];
    uint32_t replica = index / sim->stages, first_lane = replica * sim->stages;
    count_run(sim->service, lane);
    uint32_t done = lane_advance(&sim->scheduler, &sim->replicas[replica], &lane->lane, lane->steps,
                                 sim->now_s);
    lane->steps = lane->run.steps = 0;
    if (done)
        note_load(sim, replica);
    sim->done += done;
    uint32_t next_requests = sim->load->concurrency ? done : 0;
    for (uint32_t i = 0; i < next_requests && sim->arrived < sim->load->count; i++)
        deliver_request(sim);

    lane->is_due = false;
    for (uint32_t turn = 0; turn < sim->stages; turn++) {
        uint32_t next = first_lane + (index + turn) % sim->stages;
        if (!sim->lanes[next].is_due && !start_run(sim, next, err))
            return false;
    }
    return true;
}

static double next_arrival_s(const struct serving_simulation *sim) {
    const struct offered_load *load = sim->load;
    if (sim->arrived == load->count || (load->concurrency && sim->arrived >= load->concurrency))
        return INFINITY;
    return load->concurrency ? 0 : load->requests[sim->arrived].arrival_s * load->time_scale;
}

static bool handle_event(struct serving_simulation *sim, struct error *err) {
    double arrival_s = next_arrival_s(sim);
    if (arrival_s <= heap_least_key(&sim->events)) {
        sim->now_s = arrival_s;
        deliver_request(sim);
        return true;
    }
    struct heap_entry event = heap_pop(&sim->events);
    uint32_t index = (uint32_t)(event.value >> 32);
    if ((uint32_t)event.value != sim->lanes[index].version)
        return true;
    sim->now_s = event.key;
    const struct timed_lane *lane = &sim->lanes[index];
    if (sim->stages == 1 || lane->steps == lane->run.steps ||
        sim->replicas[index / sim->stages].waiting)
        return end_run(sim, index, err);
    send_step_through_stages(sim, index);
    return true;
}

static void set_up(struct serving_simulation *sim) {
    const struct deployment *deployment = sim->server->deployment;
    struct arena *arena = &sim->arena;
    sim->stages = deployment->job.layout.pp;
    size_t lanes = (size_t)sim->server->replicas * sim->stages;
    sim->scheduler = scheduler_new(arena, sim->server, sim->load->requests, sim->service);
    sim->balancer = balancer_new(arena, sim->server->replicas);
    sim->lanes = arena_allocate(arena, lanes, sizeof *sim->lanes);
    sim->stage_free_s = arena_allocate(arena, lanes, sizeof *sim->stage_free_s);
    sim->first_times = arena_allocate(arena, sim->stages, sizeof *sim->first_times);
    sim->last_times = arena_allocate(arena, sim->stages, sizeof *sim->last_times);
    for (size_t i = 0; i < lanes; i++)
        sim->lanes[i].costs = arena_allocate(arena, sim->stages, sizeof(struct step_cost));
    sim->replicas = arena_allocate(arena, sim->server->replicas, sizeof *sim->replicas);
    for (uint32_t replica = 0; replica < sim->server->replicas; replica++)
        sim->replicas[replica] = replica_new(arena, deployment);
}

static void tear_down(struct serving_simulation *sim) {
    for (size_t i = 0; i < (size_t)sim->server->replicas * sim->stages; i++)
        free(sim->lanes[i].lane.members);
    heap_free(&sim->events);
    arena_free(&sim->arena);
}

bool service_simulate(struct service *service, const struct server *server,
                      const struct offered_load *load, const struct session *session,
                      struct error *err) {
    *service = (struct service){.timings = allocate(load->count, sizeof *service->timings),
                                .count = load->count};
    struct serving_simulation sim = {.server = server, .load = load, .service = service};
    set_up(&sim);
    bool ok = true;
    const size_t *finished = load->ends_at_last_arrival ? &sim.arrived : &sim.done;
    for (uint64_t events = 1; ok && *finished < load->count; events++) {
        ok = handle_event(&sim, err);
        if (ok && events % EVENTS_PER_PROGRESS == 0)
            ok = session_progress(session, (double)sim.done / (double)load->count, err);
    }
    service->time_s = sim.now_s;
    tear_down(&sim);
    return ok;
}

void service_free(struct service *service) {
    free(service->timings);
    *service = (struct service){0};
}
