/* main.c - podsim-fit, the program behind `make fit`. It is no part of podsim or its library. */
#include "analysis/fit/fit.h"
#include "run/session/threads.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#define USAGE                                                                                      \
    "usage: podsim-fit matmul|collective|train|infer [OPTION...]\n"                                \
    "  --only COLUMN=TEXT   only the rows in which this column starts with this text\n"            \
    "  --sample N           at most N rows of each source\n"                                       \
    "  --constants TEXT     only the constants with this in their key or files\n"                  \
    "  --slopes FOLDER      keep the slopes there\n"                                               \
    "  --reuse              take only those slopes that are not kept already\n"                    \
    "  --threads N          runs at once\n"                                                        \
    "  --dry-run            change no constant and no table of errors"

struct fit_request {
    const char *command;
    LIST_OF(const char *) filters;
    uint64_t threads;
    struct fit_options options;
};

static bool read_valued(struct fit_request *request, const char *flag, const char *value,
                        struct error *err) {
    if (same_text(flag, "--only"))
        LIST_ADD(request->filters, value);
    else if (same_text(flag, "--constants"))
        request->options.wanted = value;
    else if (same_text(flag, "--slopes"))
        request->options.slopes_folder = value;
    else if (same_text(flag, "--sample"))
        return parse_whole(value, UNIT_COUNT, &request->options.rows_per_source, err);
    else if (same_text(flag, "--threads"))
        return parse_whole(value, UNIT_COUNT, &request->threads, err);
    else
        return FAIL_INPUT(err, USAGE);
    return true;
}

/* `words` end with NULL. */
static bool read_request(struct fit_request *request, char **words, struct error *err) {
    if (!*words || **words == '-')
        return FAIL_INPUT(err, USAGE);
    for (request->command = *words++; *words; words++)
        if (same_text(*words, "--reuse"))
            request->options.reuses_slopes = true;
        else if (same_text(*words, "--dry-run"))
            request->options.is_dry_run = true;
        else if (!words[1])
            return FAIL_INPUT(err, USAGE);
        else if (read_valued(request, words[0], words[1], err))
            words++;
        else
            return false;
    request->options.rows_were_filtered = request->filters.count;
    LIST_ADD(request->filters, NULL); /* room for that of the command */
    return command_find(request->command, err);
}

static bool load_tables(struct measurements *measurements, struct fit_request *request,
                        struct error *err) {
    request->filters.at[request->filters.count - 1] =
        arena_format(&measurements->arena, "command=%s", request->command);
    glob_t found = {0};
    bool ok = glob("measurements/*.csv", 0, NULL, &found) == 0 ||
              FAIL_INPUT(err, "there is no measurements/*.csv; run from the root of the source");
    for (size_t i = 0; ok && i < found.gl_pathc; i++)
        ok = measurements_load(measurements, found.gl_pathv[i], request->filters.at,
                               request->filters.count, err);
    globfree(&found);
    return ok;
}

int main(int argc, char **argv) {
    struct warnings warnings = {0};
    struct measurements measurements = {.warnings = &warnings};
    struct fit_request request = {.threads = threads_by_default()};
    struct error err = {0};
    bool ok = read_request(&request, argv + (argc > 0), &err) &&
              load_tables(&measurements, &request, &err);
    struct session session = {.warnings = &warnings, .threads = (uint32_t)request.threads};
    ok = ok && fit_command(&session, request.command, &measurements, &request.options, &err);
    fflush(stdout);
    for (size_t i = 0; i < warnings.count; i++)
        fprintf(stderr, "podsim-fit: warning: %s\n", warnings.messages[i]);
    if (!ok)
        fprintf(stderr, "podsim-fit: error: %s\n", err.message);
    measurements_free(&measurements);
    warnings_free(&warnings);
    free(request.filters.at);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
