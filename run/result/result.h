/* result.h - what one run found: its figures by key, and the statistics behind them.
 *
 * `values` is the very object that --json prints and the store keeps. Give each key a row in
 * field_table.c, which labels and formats it for text and pages. */
#ifndef PODSIM_RUN_RESULT_RESULT_H
#define PODSIM_RUN_RESULT_RESULT_H

#include "base/json.h"
#include "base/units.h"
#include "base/warnings.h"
#include "run/scenario/question.h"

enum field_type {
    FIELD_QUANTITY, /* in `unit` */
    FIELD_MONEY,    /* in the result's "currency" */
    FIELD_TEXT,
    FIELD_FLAG,
    FIELD_NESTED, /* an object or an array */
};

struct field {
    const char *key;
    const char *label;
    enum field_type type;
    enum unit unit;
};

/* The label and unit of every key. Ended by a NULL key. */
extern const struct field field_table[];

const struct field *field_find(const char *key); /* NULL if it has no row */

struct machine;
struct program;
struct run;

/* The figures that the bill, searches and what-ifs compute with. What does not apply is 0. Plain
 * data, so it passes between ranks as bytes. A result read from the store has none. */
struct metrics {
    double time_s;
    double computing, sending; /* shares of that time, of the chips and of the network */
    double tokens_per_s;       /* trained on, or put out */
    double requests_per_s, busbw_Bps, goodput;
    double job_s;    /* of a whole training job; once billed, the median with failures */
    double requests; /* that were served */
    double latency_s, ttft_p99_s, tpot_p99_s; /* NAN where the queue grows without end */
    double max_rate_per_s;                    /* within the targets, where that was sought */
    double overload; /* a steady offered rate over the capacity, if it passes that */
    double
        full_per_s; /* tokens put out, or queries, at the capacity of a server that has no load */

    struct run_choice choice; /* that it ran with */
    struct search_tally tally;

    /* From the bill, for the whole machine. */
    double cost_per_s, power_w, peak_power_w;
};

/* Owns all that it points to. */
struct result {
    struct scenario *scenario; /* NULL in a listing */
    struct metrics metrics;
    json_t *values;
    json_t *notes;     /* an object for what only text and pages need: stored, but not in --json */
    uint64_t identity; /* if not 0, a database holds at most one run with it */

    /* The details, from which links and chips are stored. Any may be NULL. */
    struct machine *machine;
    struct program *program;
    struct run *run;
    struct text packed_rows; /* in their place, for a run made on another rank */
};

/* With a copy of `scenario`, which may be NULL, and no values. */
struct result *result_new(const struct scenario *scenario);
void result_free(struct result *result); /* NULL is fine */
void result_drop_details(struct result *result);

/* Keys keep the order in which they were first set. What is not finite, and NULL, become null. */
void result_set_number(struct result *result, const char *key, double value);
void result_set_whole(struct result *result, const char *key, uint64_t value);
void result_set_text(struct result *result, const char *key, const char *text);
void result_set_flag(struct result *result, const char *key, bool value);
void result_set_json(struct result *result, const char *key, json_t *value); /* takes it over */

/* Set "warnings", unless the result has its own already. NULL stands for none. */
void result_give_warnings(struct result *result, const struct warnings *warnings);

/* For text, pages and stored runs; calculations take `metrics`. A key may be a path: "engine.hops".
 * What is absent or null reads as NULL, 0, "" or false. */
const json_t *result_json(const struct result *result, const char *key);
bool result_has(const struct result *result, const char *key);
double result_number(const struct result *result, const char *key);
const char *result_text(const struct result *result, const char *key);
bool result_flag(const struct result *result, const char *key);

/* Add the value as people read it, with its unit: "28.01 ms". "-" if it is absent. */
void result_format(const struct result *result, const char *key, struct text *text);
struct short_text result_figure(const struct result *result, const char *key); /* of a number */

#endif
