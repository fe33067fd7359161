/* A command line, one word a line, read but not run. Each word is tried as a date too. */
#include "cli/arguments.h"
#include "run/cost/calendar.h"
#include "tests/fuzz/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    struct arena arena = {0};
    struct error err;
    size_t count;
    int64_t time_s = 0;
    const char **words =
        arena_split(&arena, arena_trim(&arena, (const char *)data, bytes), "\n", &count);
    for (size_t i = 0; i < count; i++)
        if (calendar_read_after(words[i], time_s, &time_s))
            calendar_text(time_s);

    const struct command *command = count ? command_find(words[0], &err) : NULL;
    struct scenario *scenario =
        command ? parse_arguments(command, (char *const *)words + 1, count - 1, NULL, &err) : NULL;
    if (scenario && scenario_check(scenario, &err))
        calendar_start_s(scenario, &time_s, &err);
    scenario_free(scenario);
    arena_free(&arena);
    return 0;
}
