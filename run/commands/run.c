/* run.c - `podsim run`, which gives way to the scenario in its file. */
#include "run/commands/command.h"

static struct scenario *prepare_run(const struct scenario *run, struct error *err) {
    struct scenario *scenario = scenario_load(scenario_text(run, "file"), err);
    struct scenario *flags = scenario_copy(run);
    scenario_unset(flags, "file");
    if (scenario && !scenario_override(scenario, flags, err)) {
        scenario_free(scenario);
        scenario = NULL;
    }
    scenario_free(flags);
    return scenario;
}

const struct command run_command = {
    .name = "run",
    .summary = "Run any command from a scenario file; flags override the file",
    .example = "podsim run examples/all-reduce.yaml --size 64MiB",
    .groups = "store results",
    .takes_any_option = true,
    .prepare = prepare_run,
};
