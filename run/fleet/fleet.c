/* fleet.c - the `fleet` command: from its options to a pool and jobs to simulate. */

#include "run/fleet/fleet.h"

#include "base/seconds.h"
#include "run/fleet/fleet_result.h"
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
    struct job job = {.work_s = INFINITY, .chips = (uint32_t)chips};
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
        fleet_report(result, &setup, &outcome);
    if (ok && setup.stop_when_done && outcome.finished < jobs.count)
        warnings_add(session->warnings, "stopped after %s with %zu jobs unfinished",
                     format_seconds(outcome.time_s).text, jobs.count - outcome.finished);
    jobs_free(&jobs);
    return ok;
}
