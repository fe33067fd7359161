#include "cli/printer.h"

#include "base/host.h"
#include "cli/csv.h"
#include "cli/terminal.h"
#include "cli/text/baseline.h"
#include "run/commands/command.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define WARNINGS_WAIT_S 1.0

static const struct {
    const struct command *command;
    void (*print)(const struct view *view);
} text_printers[] = {
#define COMMAND(name) {&name##_command, print_##name},
#include "run/commands/list.h"
#undef COMMAND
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
        result_free(result);
        return;
    }
    printer->results =
        reserve(printer->results, &printer->capacity, printer->count + 1, sizeof result);
    printer->results[printer->count++] = result;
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
    const struct command *command = scenario_command(view->scenario);
    if (command->evaluate && view->count > 0)
        print_fault_cost(view);
    for (size_t i = 0; i < COUNT_OF(text_printers); i++)
        if (text_printers[i].command == command)
            text_printers[i].print(view);
}

static void print_view(const struct view *view) {
    if (scenario_switch(view->scenario, "csv"))
        print_csv(view);
    else if (!scenario_switch(view->scenario, "json"))
        print_text(view);
}

bool printer_finish(struct printer *printer, struct error *err) {
    progress_hide(&printer->progress);
    progress_resume();
    if (printer->count || printer->summary)
        print_view(&(struct view){.scenario = printer->scenario,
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
