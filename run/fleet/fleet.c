/* fleet.c - the `fleet` command: from its options to a pool and jobs, and then to a result. */

#include "run/fleet/fleet.h"

#include "base/seconds.h"
#include "run/fleet/simulation.h"
#include "run/simulate/simulate.h"

#include <math.h>
#include <stdlib.h>

static const double DEFAULT_DURATION_S = 90 * SECONDS_PER_DAY;
static const double LONGEST_LOG_S = 100 * SECONDS_PER_YEAR;

/* Generated jobs come in this many sizes by default, doubling up to a quarter of the pool. */
enum {
    DEFAULT_SIZES = 7,
    LARGEST_JOB_DIVISOR = 4
};

static bool check_size(const struct fleet_setup *setup, double chips, struct error *err) {
    uint32_t pool = pool_chips(&setup->shape);
    if (chips > pool)
        return FAIL_INPUT(err, "a job of %.0f chips cannot run on %u; choose a larger --system",
                          chips, pool);
    uint32_t held = pool_slice_chips(&setup->shape, (uint32_t)chips);
    if (held + setup->spare_chips > pool)
        return FAIL_INPUT(err,
                          "a slice of %u chips and %u spares do not fit in %u; lower --spares, or "
                          "choose a --system of %u chips or more",
                          held, setup->spare_chips, pool, held + setup->spare_chips);
    return true;
}

static bool read_jobs(const struct scenario *scenario, const struct fleet_setup *setup,
                      struct job_list *jobs, struct warnings *warnings, struct error *err) {
    const char *path = scenario_text(scenario, "jobs");
    struct log_hints hints = {.time_unit = scenario_text(scenario, "time-unit")};
    hints.columns = scenario_texts(scenario, "log-column", &hints.column_count);
    if (!jobs_read(path, &hints, jobs, warnings, err))
        return false;
    for (size_t i = 0; i < jobs->count; i++)
        if (!check_size(setup, jobs->at[i].chips, err))
            return FAIL_WITHIN(err, "%s:%u", path, jobs->at[i].line);
    return true;
}

static double *job_sizes(const struct scenario *scenario, uint32_t pool, size_t *count) {
    scenario_texts(scenario, "job-sizes", count);
    double *sizes = allocate(*count + DEFAULT_SIZES, sizeof *sizes);
    for (size_t i = 0; i < *count; i++)
        sizes[i] = scenario_number_at(scenario, "job-sizes", i);
    if (*count == 0)
        for (uint32_t chips = 1U << floor_log2(max_u32(pool / LARGEST_JOB_DIVISOR, 1));
             chips > 0 && *count < DEFAULT_SIZES; chips /= 2)
            sizes[(*count)++] = chips;
    return sizes;
}

static bool generate_jobs(const struct scenario *scenario, const struct fleet_setup *setup,
                          struct job_list *jobs, struct error *err) {
    uint32_t pool = pool_chips(&setup->shape);
    size_t count;
    double *sizes = job_sizes(scenario, pool, &count);
    struct job_mix mix = {.busy_chips = pool * scenario_number(scenario, "demand"),
                          .mean_work_s = scenario_number(scenario, "job-length"),
                          .sizes = sizes,
                          .size_count = count};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = check_size(setup, sizes[i], err) || FAIL_WITHIN(err, "--job-sizes");
    ok = ok && jobs_generate(&mix, setup->duration_s, setup->seed, jobs, err);
    free(sizes);
    return ok;
}

static bool make_jobs(const struct scenario *scenario, const struct fleet_setup *setup,
                      struct job_list *jobs, struct warnings *warnings, struct error *err) {
    bool from_file = scenario_has(scenario, "jobs"), endless = scenario_has(scenario, "job-chips");
    bool generated = scenario_has(scenario, "demand") || scenario_has(scenario, "job-sizes") ||
                     scenario_has(scenario, "job-length");
    if (from_file + endless + generated > 1)
        return FAIL_INPUT(err, "give one source of jobs: --jobs, or --job-chips, or --demand, "
                               "--job-sizes and --job-length");
    if (from_file)
        return read_jobs(scenario, setup, jobs, warnings, err);
    if (scenario_has(scenario, "time-unit") || scenario_has(scenario, "log-column"))
        return FAIL_INPUT(err, "--time-unit and --log-column need a log; give --jobs");
    if (!endless)
        return generate_jobs(scenario, setup, jobs, err);
    double chips = scenario_number(scenario, "job-chips");
    if (!check_size(setup, chips, err))
        return FAIL_WITHIN(err, "--job-chips");
    struct fleet_job job = {.work_s = INFINITY, .chips = (uint32_t)chips};
    LIST_ADD(*jobs, job);
    return true;
}

static struct fleet_setup setup_of(const struct session *session, const struct result *result) {
    const struct scenario *scenario = result->scenario;
    const struct machine *machine = result->machine;
    struct fleet_setup setup = {
        .shape = pool_shape_of(machine, (uint32_t)scenario_whole(scenario, "slices")),
        .reliability = reliability_of(machine->system, scenario),
        .spare_chips = (uint32_t)scenario_whole(scenario, "spares"),
        .backfill = scenario_is(scenario, "scheduler", "backfill"),
        .duration_s = DEFAULT_DURATION_S,
        .seed = scenario_whole(scenario, "seed"),
    };
    if (scenario_has(scenario, "ocs") && machine_is_grid(machine))
        setup.shape.contiguous = scenario_is(scenario, "ocs", "off");
    else if (scenario_has(scenario, "ocs"))
        warnings_add(session->warnings,
                     "--ocs has no effect on %s, where any nodes can share a job", machine->name);
    if (scenario_has(scenario, "duration")) {
        setup.duration_s = scenario_number(scenario, "duration");
    } else if (scenario_has(scenario, "jobs")) {
        setup.stop_when_done = true;
        setup.duration_s = fmin(LONGEST_LOG_S, fleet_longest_s(&setup));
    }
    return setup;
}

/* Mean chips in each use, interval by interval. */
static json_t *occupancy_json(const struct fleet_outcome *outcome) {
    const struct occupancy *occupancy = &outcome->occupancy;
    double interval_s = occupancy->interval_s;
    json_t *series = json_object();
    for (int use = 0; use < CHIP_USES; use++) {
        json_t *chips = json_array();
        for (int i = 0; i < OCCUPANCY_INTERVALS && i * interval_s < outcome->time_s; i++) {
            double length_s = fmin(interval_s, outcome->time_s - i * interval_s);
            json_array_append_new(chips, number_to_json(occupancy->chip_s[i][use] / length_s));
        }
        json_object_set_new(series, chip_use_names[use], chips);
    }
    return json_pack("{s:f, s:o}", "interval_s", interval_s, "series", series);
}

static void record_shares(struct result *result, const struct fleet_outcome *outcome) {
    double shares[CHIP_USES];
    json_t *named = json_object();
    for (int use = 0; use < CHIP_USES; use++) {
        shares[use] = occupancy_total(&outcome->occupancy, (enum chip_use)use) /
                      (result->machine->chips * outcome->time_s);
        json_object_set_new(named, chip_use_names[use], number_to_json(shares[use]));
    }
    double busy = shares[USE_WORKING] + shares[USE_LOST];
    result_set_number(result, "utilization",
                      fmin(busy + shares[USE_CHECKPOINTING] + shares[USE_RESTARTING], 1));
    result_set_number(result, "fragmentation", shares[USE_FRAGMENTED] + shares[USE_PADDING]);
    /* With no links simulated, a job is taken to load the network while it computes. */
    result->metrics.computing = result->metrics.sending = fmin(busy, 1);
    result_set_number(result, "busy", result->metrics.computing);
    result_set_json(result, "chip_time", named);
}

static void record_jobs(struct result *result, const struct fleet_setup *setup,
                        const struct fleet_outcome *outcome) {
    const struct job_list *jobs = setup->jobs;
    result_set_whole(result, "jobs", outcome->submitted);
    result_set_whole(result, "jobs_started", outcome->started);
    result_set_whole(result, "jobs_finished", outcome->finished);
    result_set_number(result, "work_chip_s", occupancy_total(&outcome->occupancy, USE_WORKING));
    if (scenario_has(result->scenario, "jobs")) {
        result_set_whole(result, "jobs_after_end", jobs->count - outcome->submitted);
        result_set_whole(result, "jobs_without_chips", jobs->without_chips);
        result_set_whole(result, "jobs_never_ran", jobs->never_ran);
        result_set_text(result, "log_columns", jobs->legend.text);
    }
    if (scenario_has(result->scenario, "job-chips")) {
        uint32_t held = pool_slice_chips(&setup->shape, jobs->at[0].chips);
        result_set_number(result, "checkpoint_interval_s",
                          checkpoint_interval_s(&setup->reliability, held));
        struct reliability at_best = setup->reliability;
        at_best.interval_s = 0;
        result_set_number(result, "best_checkpoint_interval_s",
                          checkpoint_interval_s(&at_best, held));
    }
}

static void report(struct result *result, const struct fleet_setup *setup,
                   const struct fleet_outcome *outcome) {
    result->metrics = (struct metrics){.time_s = outcome->time_s, .goodput = outcome->goodput};
    result_set_number(result, "time_s", outcome->time_s);
    result_set_digest(result, outcome->digest);
    result_set_number(result, "goodput", outcome->goodput);
    record_shares(result, outcome);
    result_set_whole(result, "failures", outcome->failures);
    result_set_whole(result, "interruptions", outcome->interruptions);
    result_set_number(result, "wait_s", outcome->wait_s);
    result_set_number(result, "wait_p95_s", outcome->wait_p95_s);
    result_set_number(result, "stalled", outcome->stalled);
    record_jobs(result, setup, outcome);
    if (machine_is_grid(result->machine))
        result_set_flag(result, "ocs", !setup->shape.contiguous);
    result_set_whole(result, "block_chips", setup->shape.block_chips);
    result_set_whole(result, "host_chips", setup->shape.host_chips);
    json_object_set_new(result->notes, "occupancy", occupancy_json(outcome));
}

bool evaluate_fleet(struct session *session, const struct question *question, struct result *result,
                    struct error *err) {
    const struct scenario *scenario = question->scenario;
    if (!build_machine(session, question, result, err))
        return false;
    struct job_list jobs = {0};
    struct fleet_setup setup = setup_of(session, result);
    struct fleet_outcome outcome;
    setup.jobs = &jobs;
    bool ok = make_jobs(scenario, &setup, &jobs, session->warnings, err) &&
              fleet_simulate(&setup, session, &outcome, err);
    if (ok)
        report(result, &setup, &outcome);
    if (ok && setup.stop_when_done && outcome.finished < jobs.count)
        warnings_add(session->warnings, "stopped after %s with %zu jobs unfinished",
                     format_seconds(outcome.time_s).text, jobs.count - outcome.finished);
    jobs_free(&jobs);
    return ok;
}
