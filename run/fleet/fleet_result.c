#include "run/fleet/fleet_result.h"

#include "run/simulate/simulate.h"

#include <math.h>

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

void fleet_report(struct result *result, const struct fleet_setup *setup,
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
