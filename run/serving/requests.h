/* requests.h - the requests that a deployment is offered: made up, or read from a log. */
#ifndef PODSIM_RUN_SERVING_REQUESTS_H
#define PODSIM_RUN_SERVING_REQUESTS_H

#include "base/table/timed_log.h"
#include "base/warnings.h"
#include "run/scenario/options.h"
#include "run/serving/prefixes.h"

/* Within it, a double still tells tenths of a microsecond apart. */
#define MAX_ARRIVAL_S 1e9

/* A recommender's query has its samples as input, and one output. */
struct request {
    double arrival_s;
    uint32_t input_tokens, output_tokens;
    uint32_t prefix; /* of its list's tree */
};

/* In order of arrival, from time 0. A zeroed struct is empty. */
struct request_list {
    struct request *at;
    size_t count, capacity;
    size_t empty;                /* rows of a log with no input or no output, which are left out */
    struct log_legend legend;    /* of a log */
    struct prefix_tree prefixes; /* likewise */

    /* Made-up lengths are uniform within this share either side of the pattern's. */
    struct request pattern;
    double length_spread;
    uint64_t recipe; /* a hash of how they were last made, so as not to make them again */
};

static inline uint64_t request_tokens(const struct request *request) {
    return (uint64_t)request->input_tokens + request->output_tokens;
}

/* The time of the last arrival. The list must not be empty. */
static inline double requests_span_s(const struct request_list *list) {
    return list->at[list->count - 1].arrival_s;
}

/* Make `list` hold `count` requests like its pattern, which arrive at a mean of exactly one a
 * second. The gaps are gamma distributed, with `burstiness` as their coefficient of variation.
 * Fails only when interrupted, and then leaves the list empty. */
bool requests_generate(struct request_list *list, size_t count, double burstiness, uint64_t seed,
                       struct error *err);

struct request_means {
    double input_tokens, output_tokens;
    uint64_t longest_tokens; /* that any request has, or a made-up one could */
};

struct request_means requests_means(const struct request_list *list);

/* No made-up request is longer, in either part. */
struct request requests_longest(const struct request_list *list);

/* What to do with a log's block hashes. */
struct hash_hints {
    bool ignored;
    uint32_t block_tokens; /* 0 finds it from the lengths */
};

/* Read a table, or one JSON object a line, into an empty list. It holds at least one request after
 * success, and is freed by the caller in either case. */
bool requests_read(struct request_list *list, const char *path, const struct log_hints *hints,
                   struct hash_hints hashes, struct warnings *warnings, struct error *err);

void requests_free(struct request_list *list);

#endif
