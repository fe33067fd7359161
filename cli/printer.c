#include "cli/printer.h"

#include "base/host.h"
#include "cli/text/print.h"
#include "cli/text/terminal.h"
#include "run/scenario/scenario.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define WARNINGS_WAIT_S 1.0

/* `run` gives way to the command of its file, and `serve` has no result. */
static void (*const text_printers[COMMAND_COUNT])(const struct view *view) = {
    [COMMAND_SYSTEMS] = print_systems,   [COMMAND_COLLECTIVE] = print_collective,
    [COMMAND_MATMUL] = print_matmul,     [COMMAND_MODELS] = print_models,
    [COMMAND_TRAFFIC] = print_traffic,   [COMMAND_TRAIN] = print_train,
    [COMMAND_COMPARE] = print_compare,   [COMMAND_PLAN] = print_plan,
    [COMMAND_FLEET] = print_fleet,       [COMMAND_INFER] = print_infer,
    [COMMAND_REPLAY] = print_replay,     [COMMAND_SWEEP] = print_sweep,
    [COMMAND_VALIDATE] = print_validate, [COMMAND_CALIBRATE] = print_calibrate,
    [COMMAND_RUNS] = print_runs,         [COMMAND_EXPLAIN] = print_explain,
    [COMMAND_REPORT] = print_report,     [COMMAND_MERGE] = print_merge,
};

static void print_new_warnings(struct printer *printer) {
    while (printer->warnings_printed < printer->warnings->count)
        put_message("warning", printer->warnings->messages[printer->warnings_printed++]);
}

static void print_at_once(struct printer *printer, const char *line, bool is_json) {
    progress_hide(&printer->progress);
    print_new_warnings(printer);
    if (is_json)
        fputs(line, stdout);
    else
        put_safely(line, stdout);
    putchar('\n');
    progress_resume();
    fflush(stdout);
}

static void say(void *printer, const char *line) {
    print_at_once(printer, line, false);
}

static void show(void *context, struct result *result) {
    struct printer *printer = context;
    if (scenario_switch(printer->scenario, "json")) {
        char *line = dump_json(result->values);
        print_at_once(printer, line, true);
        free(line);
    } else if (scenario_switch(printer->scenario, "csv")) {
        csv_table_add(&printer->csv, result->values);
    } else if (scenario_command_id(printer->scenario) == COMMAND_SWEEP) {
        sweep_table_add(&printer->sweep, result);
    } else {
        printer->results =
            reserve(printer->results, &printer->capacity, printer->count + 1, sizeof result);
        printer->results[printer->count++] = result;
        return;
    }
    result_free(result);
}

/* Warnings follow a quick answer, but one may be the reason not to wait for a slow one. */
static void still_working(void *context) {
    struct printer *printer = context;
    if (printer->warnings_printed == printer->warnings->count ||
        host_clock_s() < printer->start_s + WARNINGS_WAIT_S)
        return;
    progress_hide(&printer->progress);
    print_new_warnings(printer);
    progress_resume();
}

static void summarise(void *context, json_t *summary) {
    struct printer *printer = context;
    json_decref(printer->summary);
    printer->summary = summary;
}

struct sink printer_sink(struct printer *printer) {
    printer->start_s = host_clock_s();
    return (struct sink){.still_working = still_working,
                         .show = show,
                         .summarise = summarise,
                         .say = say,
                         .context = printer};
}

static void print_text(const struct view *view) {
    if (view->count > 0 && scenario_command(view->scenario)->is_single_run) {
        print_answer(view->results[0]);
        print_fault_cost(view);
    }
    text_printers[scenario_command_id(view->scenario)](view);
}

bool printer_finish(struct printer *printer, struct error *err) {
    progress_hide(&printer->progress);
    printer->progress.style = PROGRESS_NONE;
    progress_resume();
    csv_table_print(&printer->csv);
    sweep_table_print(&printer->sweep);
    if ((printer->count || printer->summary) && !scenario_switch(printer->scenario, "csv") &&
        !scenario_switch(printer->scenario, "json"))
        print_text(&(struct view){.scenario = printer->scenario,
                                  .results = (const struct result *const *)printer->results,
                                  .count = printer->count,
                                  .summary = printer->summary});
    bool ok = flush_standard_output(err);
    print_new_warnings(printer);
    for (size_t i = 0; i < printer->count; i++)
        result_free(printer->results[i]);
    free(printer->results);
    json_decref(printer->summary);
    return ok;
}

bool flush_standard_output(struct error *err) {
    if (fflush(stdout) != 0)
        return FAIL_RUN(err, "cannot write to standard output: %s", strerror(errno));
    return !ferror(stdout) || FAIL_RUN(err, "cannot write to standard output");
}
