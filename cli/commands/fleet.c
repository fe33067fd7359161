/* fleet.c - the text of `fleet`: goodput, advice, and where the chips' time went. */
#include "cli/text/print.h"
#include "run/fleet/occupancy.h"

#include <stdio.h>

/* Losses smaller than this share get no advice. */
static const double WORTH_MENDING = 0.02;

static const char *const use_labels[CHIP_USES] = {
    [USE_WORKING] = "work that was kept",
    [USE_CHECKPOINTING] = "saving checkpoints",
    [USE_LOST] = "work lost to failures",
    [USE_RESTARTING] = "restarting",
    [USE_PADDING] = "rounding up to a slice",
    [USE_FRAGMENTED] = "free in the wrong place",
    [USE_IDLE] = "idle",
    [USE_DOWN] = "under repair",
};

static double share(const struct result *result, enum chip_use use) {
    return result_number(result, short_printf("chip_time.%s", chip_use_names[use]).text);
}

static void print_advice(const struct result *result) {
    if (result_has(result, "best_checkpoint_interval_s"))
        print_paragraph(
            "Save a checkpoint after every %s of work: that is best for a job of this size.",
            result_figure(result, "best_checkpoint_interval_s").text);
    if (result_number(result, "stalled") > WORTH_MENDING)
        print_paragraph("Stopped jobs waited for chips %s of their time. %s",
                        result_figure(result, "stalled").text,
                        scenario_has(result->scenario, "job-chips")
                            ? "The job needs spare chips beside it: give a --system a few percent "
                              "larger than --job-chips."
                            : "Spare chips would cut that: a larger system, or --spares.");
    if (result_has(result, "ocs") && !result_flag(result, "ocs") &&
        share(result, USE_FRAGMENTED) > WORTH_MENDING)
        print_paragraph("%s of the chips stood free but not side by side; --ocs on shows what "
                        "optical switches would win.",
                        format_percent(share(result, USE_FRAGMENTED)).text);
}

static void print_jobs(const struct result *result) {
    if (scenario_has(result->scenario, "job-chips")) {
        print_fields(result, "checkpoint_interval_s");
        return;
    }
    print_fields(result, "log_columns jobs jobs_started jobs_finished wait_s wait_p95_s");
    static const char *const left_out[] = {"jobs_after_end", "jobs_without_chips",
                                           "jobs_never_ran"};
    for (size_t i = 0; i < COUNT_OF(left_out); i++)
        if (result_number(result, left_out[i]) > 0)
            print_fields(result, left_out[i]);
}

static void print_model(const struct result *result) {
    const struct scenario *scenario = result->scenario;
    bool contiguous = result_has(result, "ocs") && !result_flag(result, "ocs");
    print_line("slices", "%s of %.0f chips; a failure takes %.0f down",
               contiguous ? "a box of blocks" : "any healthy blocks",
               result_number(result, "block_chips"), result_number(result, "host_chips"));
    if (!scenario_has(scenario, "jobs") && !scenario_has(scenario, "job-chips"))
        print_line("jobs", "made up: %s long on average, asking for %s of the chips",
                   format_seconds(scenario_number(scenario, "job-length")).text,
                   format_percent(scenario_number(scenario, "demand")).text);
}

void print_fleet(const struct view *view) {
    const struct result *result = view->results[0];
    print_advice(result);
    putchar('\n');
    print_fields(result, "failures interruptions fragmentation");
    print_jobs(result);
    print_model(result);
    putchar('\n');
    print_heading("Where the chips' time went");
    for (int use = 0; use < CHIP_USES; use++)
        print_line(use_labels[use], "%s", format_percent(share(result, (enum chip_use)use)).text);
    print_bill(result);
    print_footer(view);
}
