#include "run/fleet/simulation.h"

#include "base/hash.h"
#include "base/heap.h"
#include "base/statistics.h"
#include "base/units.h"

#include <math.h>
#include <stdlib.h>

enum {
    MAX_FLEET_FAILURES = 5 * 1000 * 1000,
    BACKFILL_DEPTH = 100, /* waiting jobs tried at each event, as Slurm's bf_max_job_test */
    EVENTS_PER_REPORT = 64,
    TAIL_PERCENT = 95,
};

/* Of one job. */
struct job_progress {
    struct slice slice;       /* empty unless it runs */
    double kept_s;            /* of its work, in checkpoints */
    double interval_s;        /* of work between them */
    double first_start_s;     /* NAN until then */
    double start_s, resume_s; /* on this slice: work resumes after the restart */
    double end_s;             /* when it will finish, or when it last stopped */
    uint32_t held_chips;      /* rounded up to a slice */
    uint32_t next_job;        /* in its queue */
};

struct job_queue {
    uint32_t first, last;
};

struct fleet {
    const struct fleet_setup *setup;
    struct fleet_outcome *outcome;
    const struct fleet_job *jobs;
    struct job_progress *progress;
    struct pool *pool;
    struct job_queue stopped, waiting;
    struct heap ends, repairs; /* of jobs and of hosts, by time */
    double now_s, next_failure_s, stalled_chip_s;
    uint64_t failure_draws;
};

static void enqueue(struct fleet *fleet, struct job_queue *queue, uint32_t job) {
    fleet->progress[job].next_job = NO_JOB;
    if (queue->first == NO_JOB)
        queue->first = job;
    else
        fleet->progress[queue->last].next_job = job;
    queue->last = job;
}

/* `before` is the job ahead of it, or NO_JOB. */
static void dequeue(struct fleet *fleet, struct job_queue *queue, uint32_t before, uint32_t job) {
    uint32_t after = fleet->progress[job].next_job;
    if (before == NO_JOB)
        queue->first = after;
    else
        fleet->progress[before].next_job = after;
    if (queue->last == job)
        queue->last = before;
}

static uint32_t queue_head(const struct fleet *fleet) {
    return fleet->stopped.first != NO_JOB ? fleet->stopped.first : fleet->waiting.first;
}

static bool has_started(const struct job_progress *progress) {
    return !isnan(progress->first_start_s);
}

static bool enough_chips_free(const struct fleet *fleet, uint32_t job) {
    const struct job_progress *progress = &fleet->progress[job];
    uint32_t spares = has_started(progress) ? 0 : fleet->setup->spare_chips;
    return progress->held_chips + spares <= pool_free_chips(fleet->pool);
}

static void add_to_digest(struct fleet *fleet, uint32_t job) {
    uint64_t digest = hash_add(fleet->outcome->digest, job);
    fleet->outcome->digest = hash_bytes(digest, &fleet->now_s, sizeof fleet->now_s);
}

static bool try_start(struct fleet *fleet, uint32_t job) {
    const struct reliability *reliability = &fleet->setup->reliability;
    struct job_progress *progress = &fleet->progress[job];
    uint32_t chips = fleet->jobs[job].chips;
    double resume_s = fleet->now_s + (has_started(progress) ? reliability->restart_s : 0);
    double end_s =
        resume_s + time_with_checkpoints_s(fleet->jobs[job].work_s - progress->kept_s,
                                           progress->interval_s, reliability->checkpoint_s);
    if (!pool_take(fleet->pool, job, chips, end_s, &progress->slice))
        return false;
    if (has_started(progress))
        fleet->stalled_chip_s += chips * (fleet->now_s - progress->end_s);
    else
        progress->first_start_s = fleet->now_s;
    progress->start_s = fleet->now_s;
    progress->resume_s = resume_s;
    progress->end_s = end_s;
    if (isfinite(end_s))
        heap_push(&fleet->ends, end_s, job);
    add_to_digest(fleet, job);
    return true;
}

/* Book the job's time on its slice, now that its fate is known, and free the slice. */
static void stop(struct fleet *fleet, uint32_t job, bool failed) {
    struct occupancy *occupancy = &fleet->outcome->occupancy;
    struct job_progress *progress = &fleet->progress[job];
    double chips = fleet->jobs[job].chips, now_s = fleet->now_s;
    double resume_s = fmin(progress->resume_s, now_s), saved_s = resume_s;
    occupancy_add(occupancy, USE_PADDING, progress->held_chips - chips, progress->start_s, now_s);
    occupancy_add(occupancy, USE_RESTARTING, chips, progress->start_s, resume_s);

    double cycle_s = progress->interval_s + fleet->setup->reliability.checkpoint_s;
    double cycles = floor((now_s - resume_s) / cycle_s);
    if (cycles > 0) {
        double working = chips * progress->interval_s / cycle_s;
        saved_s = fmin(resume_s + cycles * cycle_s, now_s);
        occupancy_add(occupancy, USE_WORKING, working, resume_s, saved_s);
        occupancy_add(occupancy, USE_CHECKPOINTING, chips - working, resume_s, saved_s);
        progress->kept_s += cycles * progress->interval_s;
    }
    double saving_from_s = fmin(saved_s + progress->interval_s, now_s);
    occupancy_add(occupancy, failed ? USE_LOST : USE_WORKING, chips, saved_s, saving_from_s);
    occupancy_add(occupancy, USE_CHECKPOINTING, chips, saving_from_s, now_s);

    progress->end_s = now_s;
    pool_release(fleet->pool, &progress->slice);
    add_to_digest(fleet, job);
}

/* Whether others may still pass the first in line. It gets its reservation on first asking. */
static bool may_backfill(struct fleet *fleet, uint32_t first) {
    return fleet->now_s < pool_reserve(fleet->pool, first, fleet->jobs[first].chips);
}

static void backfill(struct fleet *fleet, struct job_queue *queue) {
    uint32_t first = queue_head(fleet), before = NO_JOB, job = queue->first;
    for (int depth = 0; job != NO_JOB && depth < BACKFILL_DEPTH; depth++) {
        if (job != first && enough_chips_free(fleet, job) && may_backfill(fleet, first) &&
            try_start(fleet, job))
            dequeue(fleet, queue, before, job);
        else
            before = job;
        job = fleet->progress[job].next_job;
    }
}

static void schedule(struct fleet *fleet) {
    for (uint32_t job; (job = queue_head(fleet)) != NO_JOB && enough_chips_free(fleet, job);) {
        struct job_queue *queue = job == fleet->stopped.first ? &fleet->stopped : &fleet->waiting;
        if (!try_start(fleet, job))
            break;
        pool_cancel_reservation(fleet->pool);
        dequeue(fleet, queue, NO_JOB, job);
    }
    if (fleet->setup->backfill) {
        backfill(fleet, &fleet->stopped);
        backfill(fleet, &fleet->waiting);
    }
}

/* The draws depend on the seed alone, so that two policies meet the same failures. */
static uint64_t draw(struct fleet *fleet) {
    uint64_t stream = hash_bytes(fleet->setup->seed, "failures", sizeof "failures");
    return hash_add(stream, fleet->failure_draws++);
}

static double pool_mtbf_s(const struct fleet_setup *setup) {
    return setup->reliability.chip_mtbf_s / pool_chips(&setup->shape);
}

static void draw_next_failure(struct fleet *fleet) {
    fleet->next_failure_s =
        fleet->now_s + pool_mtbf_s(fleet->setup) * hash_exponential(draw(fleet));
}

static void fail_a_chip(struct fleet *fleet) {
    const struct pool_shape *shape = &fleet->setup->shape;
    uint32_t host = (uint32_t)(draw(fleet) % pool_chips(shape)) / shape->host_chips;
    uint32_t first_chip = host * shape->host_chips;
    draw_next_failure(fleet);
    if (pool_is_down(fleet->pool, first_chip))
        return;
    for (uint32_t chip = first_chip; chip < first_chip + shape->host_chips; chip++) {
        uint32_t job = pool_owner(fleet->pool, chip);
        if (job == NO_JOB)
            continue;
        stop(fleet, job, true);
        enqueue(fleet, &fleet->stopped, job);
        fleet->outcome->interruptions++;
    }
    double back_s = fleet->now_s + fleet->setup->reliability.repair_s;
    pool_fail_host(fleet->pool, host, back_s);
    heap_push(&fleet->repairs, back_s, host);
    pool_cancel_reservation(fleet->pool);
    fleet->outcome->failures++;
}

static double next_arrival_s(const struct fleet *fleet) {
    size_t next = fleet->outcome->submitted;
    return next < fleet->setup->jobs->count ? fleet->jobs[next].submit_s : INFINITY;
}

static void admit(struct fleet *fleet) {
    uint32_t job = (uint32_t)fleet->outcome->submitted++;
    uint32_t held_chips = pool_slice_chips(&fleet->setup->shape, fleet->jobs[job].chips);
    fleet->progress[job] = (struct job_progress){
        .interval_s = checkpoint_interval_s(&fleet->setup->reliability, held_chips),
        .first_start_s = NAN,
        .held_chips = held_chips,
    };
    enqueue(fleet, &fleet->waiting, job);
}

static void end_job(struct fleet *fleet, struct heap_entry end) {
    const struct job_progress *progress = &fleet->progress[end.value];
    bool overtaken_by_failure = !progress->slice.count || progress->end_s != end.key;
    if (overtaken_by_failure)
        return;
    stop(fleet, (uint32_t)end.value, false);
    fleet->outcome->finished++;
}

static void advance(struct fleet *fleet, double to_s) {
    struct occupancy *occupancy = &fleet->outcome->occupancy;
    uint32_t first = queue_head(fleet);
    enum chip_use use =
        first != NO_JOB && enough_chips_free(fleet, first) ? USE_FRAGMENTED : USE_IDLE;
    occupancy_add(occupancy, use, pool_free_chips(fleet->pool), fleet->now_s, to_s);
    occupancy_add(occupancy, USE_DOWN, pool_down_chips(fleet->pool), fleet->now_s, to_s);
    fleet->now_s = to_s;
}

static double next_event_s(const struct fleet *fleet) {
    double next_s = fmin(heap_least_key(&fleet->ends), heap_least_key(&fleet->repairs));
    return fmin(next_s, fmin(fleet->next_failure_s, next_arrival_s(fleet)));
}

/* Of simultaneous events, ends come first, then a failure, repairs and arrivals. */
static void step(struct fleet *fleet) {
    advance(fleet, fmin(next_event_s(fleet), fleet->setup->duration_s));
    while (heap_least_key(&fleet->ends) <= fleet->now_s)
        end_job(fleet, heap_pop(&fleet->ends));
    if (fleet->now_s >= fleet->setup->duration_s)
        return;
    if (fleet->next_failure_s <= fleet->now_s)
        fail_a_chip(fleet);
    while (heap_least_key(&fleet->repairs) <= fleet->now_s)
        pool_repair_host(fleet->pool, (uint32_t)heap_pop(&fleet->repairs).value);
    while (next_arrival_s(fleet) <= fleet->now_s)
        admit(fleet);
    schedule(fleet);
}

static bool run_events(struct fleet *fleet, const struct session *session, struct error *err) {
    const struct fleet_setup *setup = fleet->setup;
    const struct fleet_outcome *outcome = fleet->outcome;
    for (uint64_t events = 1; fleet->now_s < setup->duration_s; events++) {
        double done = (double)outcome->finished / (double)setup->jobs->count;
        if (setup->stop_when_done && done == 1)
            break;
        if (events % EVENTS_PER_REPORT == 0 &&
            !session_progress(session, fmax(done, fleet->now_s / setup->duration_s), err))
            return false;
        step(fleet);
    }
    return true;
}

/* Stop what still runs, and count what still waits up to now. */
static void stop_all(struct fleet *fleet) {
    for (uint32_t job = fleet->stopped.first; job != NO_JOB; job = fleet->progress[job].next_job) {
        struct job_progress *progress = &fleet->progress[job];
        fleet->stalled_chip_s += fleet->jobs[job].chips * (fleet->now_s - progress->end_s);
        progress->end_s = fleet->now_s;
    }
    for (uint32_t job = 0; job < fleet->outcome->submitted; job++)
        if (fleet->progress[job].slice.count)
            stop(fleet, job, false);
}

static void summarise(const struct fleet *fleet) {
    struct fleet_outcome *outcome = fleet->outcome;
    double *waits_s = allocate(outcome->submitted, sizeof *waits_s);
    double lived_chip_s = 0;
    for (size_t job = 0; job < outcome->submitted; job++) {
        const struct job_progress *progress = &fleet->progress[job];
        waits_s[job] = fmin(progress->first_start_s, fleet->now_s) - fleet->jobs[job].submit_s;
        outcome->wait_s += waits_s[job] / (double)outcome->submitted;
        if (has_started(progress)) {
            outcome->started++;
            lived_chip_s += fleet->jobs[job].chips * (progress->end_s - progress->first_start_s);
        }
    }
    outcome->time_s = fleet->now_s;
    sort_numbers(waits_s, outcome->submitted);
    outcome->wait_p95_s = percentile(waits_s, outcome->submitted, TAIL_PERCENT);
    outcome->goodput = fmin(occupancy_total(&outcome->occupancy, USE_WORKING) / lived_chip_s, 1);
    outcome->stalled = fleet->stalled_chip_s / lived_chip_s;
    free(waits_s);
}

double fleet_longest_s(const struct fleet_setup *setup) {
    return MAX_FLEET_FAILURES * pool_mtbf_s(setup);
}

bool fleet_simulate(const struct fleet_setup *setup, const struct session *session,
                    struct fleet_outcome *outcome, struct error *err) {
    if (setup->duration_s > fleet_longest_s(setup))
        return FAIL_INPUT(err,
                          "that would be about %.3g failures, and the limit is %s; shorten "
                          "--duration, or check that --mtbf is that of one chip",
                          setup->duration_s / pool_mtbf_s(setup),
                          format_count(MAX_FLEET_FAILURES).text);
    *outcome = (struct fleet_outcome){0};
    struct fleet fleet = {
        .setup = setup,
        .outcome = outcome,
        .jobs = setup->jobs->at,
        .progress = allocate(setup->jobs->count, sizeof *fleet.progress),
        .pool = pool_create(&setup->shape),
        .stopped = {NO_JOB, NO_JOB},
        .waiting = {NO_JOB, NO_JOB},
    };
    draw_next_failure(&fleet);
    bool ok = run_events(&fleet, session, err);
    stop_all(&fleet);
    summarise(&fleet);
    heap_free(&fleet.ends);
    heap_free(&fleet.repairs);
    pool_free(fleet.pool);
    free(fleet.progress);
    return ok;
}
