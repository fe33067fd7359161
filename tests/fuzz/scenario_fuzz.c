/* Scenario and sweep files, read but not run. What was accepted must survive being stored. */
#include "analysis/sweep/points.h"
#include "run/scenario/scenario.h"
#include "tests/fuzz/support.h"

#include <stdlib.h>

static void check_round_trip(struct scenario *scenario) {
    if (!scenario)
        return;
    struct error err;
    json_t *json = scenario_to_json_as_given(scenario);
    struct scenario *again = scenario_from_json(json, &err);
    if (!again)
        abort();
    struct text line = {0};
    scenario_command_line(again, &line);
    text_free(&line);
    json_decref(json);
    scenario_free(again);
    scenario_free(scenario);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    struct error err;
    const char *path = fuzz_file(data, bytes);
    check_round_trip(scenario_load(path, &err));

    struct scenario *sweep = scenario_new(&command_table[COMMAND_SWEEP]);
    struct points points;
    scenario_set(sweep, "file", path, &err);
    if (points_load(&points, sweep, &err)) {
        check_round_trip(point_scenario(&points, points.count - 1, &err));
        json_decref(point_values(&points, points.count - 1));
    }
    points_free(&points);
    scenario_free(sweep);
    return 0;
}
