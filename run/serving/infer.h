/* infer.h - all that one run of `infer` works out, shared by the files of the command. */
#ifndef PODSIM_RUN_SERVING_INFER_H
#define PODSIM_RUN_SERVING_INFER_H

#include "run/scenario/question.h"
#include "run/serving/open_load.h"
#include "run/serving/waits.h"

enum load_kind {
    LOAD_CLOSED, /* each request that ends sends the next */
    LOAD_OPEN,   /* made up, at a rate */
    LOAD_LOG
};

struct inference {
    struct session *session;
    const struct question *question;
    const struct serving_question *asked; /* of that */
    struct arena arena;
    const struct model *model;
    struct serving_stack stack;
    struct serving_job job; /* with no layout */
    struct server server;

    enum load_kind kind;
    struct request_list requests;
    size_t too_long; /* requests of a log that are left out */
    struct capacity capacity;
    double rate_per_s;     /* offered by an open load or a log */
    double max_rate_per_s; /* within the targets; NAN if it was not sought */
    bool overloaded;

    struct server simulated; /* `server`, or the sample of it that has `load` and `service` */
    struct offered_load load;
    struct service service;
};

static inline const struct deployment *inference_deployment(const struct inference *infer) {
    return infer->server.pools[POOL_MAIN].deployment;
}

static inline bool inference_is_of_queries(const struct inference *infer) {
    return infer->model->kind == MODEL_RECOMMENDER;
}

/* infer_options.c: from `question` to `server`, `kind` and `requests`, which holds a
 * log's requests or else a sample of the made-up ones. */
bool inference_set_up(struct inference *infer, const struct machine *machine, struct error *err);

/* The rate of an open load or a log; 0 if there is none, and infinite for a log of one moment. */
double inference_offered_per_s(const struct inference *infer);

/* Its requests, at any rate. */
struct open_load inference_open_load(struct inference *infer);

/* Set `simulated`, `load`, `rate_per_s` and `overloaded`, once the capacity is known. */
bool inference_offer_load(struct inference *infer, struct error *err);

/* What its server has. */
struct run_choice inference_choice(const struct inference *infer);

/* All that it holds, after a failure too. */
void inference_free(struct inference *infer);

/* typical_step.c: run the mean step of each pool whole, as the run whose links are stored. */
bool inference_simulate_step(struct inference *infer, struct result *result, struct error *err);

/* infer_result.c: do that, and set every key of the result. */
bool inference_report(struct inference *infer, struct result *result, struct error *err);

bool evaluate_infer(struct session *session, const struct question *question, struct result *result,
                    struct error *err);

#endif
