/* The files of --config, read for each kind of command but not run. */
#include "run/config/config.h"
#include "tests/fuzz/support.h"

static void read_for(enum command_id command, const char *path) {
    struct error err;
    struct warnings warnings = {0};
    struct scenario *given = scenario_new(&command_table[command]);
    scenario_set(given, "config", path, &err);
    scenario_set(given, "system", "h100:16", &err);
    scenario_free(scenario_with_config(given, &warnings, &err));
    scenario_free(given);
    warnings_free(&warnings);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    static const enum command_id commands[] = {COMMAND_TRAIN, COMMAND_INFER, COMMAND_PLAN};
    const char *path = fuzz_file(data, bytes);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        read_for(commands[i], path);
    return 0;
}
