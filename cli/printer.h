/* printer.h - takes a session's results and warnings, and prints them as the options ask.
 * JSON goes out as it comes; CSV and text wait for the end, to know their columns. CSV and a
 * sweep's table keep only their cells meanwhile. */
#ifndef PODSIM_CLI_PRINTER_H
#define PODSIM_CLI_PRINTER_H

#include "cli/commands/sweep.h"
#include "cli/csv.h"
#include "cli/progress.h"
#include "run/session/session.h"

/* Start with the first three members set. */
struct printer {
    const struct scenario *scenario;
    const struct warnings *warnings;
    struct progress_meter progress;

    double start_s;
    size_t warnings_printed;
    struct result **results;
    size_t count, capacity;
    struct csv_table csv;
    struct sweep_table sweep;
    json_t *summary;
};

struct sink printer_sink(struct printer *printer);

/* Print what waited, and free it; only warnings may follow. Fails if standard output could not be
 * written. */
bool printer_finish(struct printer *printer, struct error *err);

bool flush_standard_output(struct error *err);

#endif
