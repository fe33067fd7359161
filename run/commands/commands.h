/* commands.h - the commands that are one run, and the evaluation of their scenarios to results.
 *
 * Every rank calls a command's function with the same scenario. Only rank 0 prints and stores. */
#ifndef PODSIM_RUN_COMMANDS_COMMANDS_H
#define PODSIM_RUN_COMMANDS_COMMANDS_H

#include "run/session/spread.h"

/* Collective over the session's ranks. Evaluate one run and complete the keys of every run,
 * without printing or storing. NULL on every rank if it fails on any. */
struct result *scenario_evaluate(struct session *session, const struct scenario *scenario,
                                 struct error *err);

/* spread_jobs() where job i is scenario_evaluate() of `scenarios[i]`. */
bool spread_scenarios(struct session *session, struct scenario *const *scenarios, size_t count,
                      bool keep_details, struct outcome *outcomes, struct error *err);

/* Collective. Evaluate and report each run of the scenario's series. */
bool scenario_report_runs(struct session *session, const struct scenario *scenario,
                          struct error *err);

/* What scenario_evaluate() calls. Each fills in `result`, and neither prints nor stores. */
bool evaluate_collective(struct session *session, const struct scenario *scenario,
                         struct result *result, struct error *err);
bool evaluate_matmul(struct session *session, const struct scenario *scenario,
                     struct result *result, struct error *err);
bool evaluate_traffic(struct session *session, const struct scenario *scenario,
                      struct result *result, struct error *err);
bool evaluate_train(struct session *session, const struct scenario *scenario, struct result *result,
                    struct error *err);
bool evaluate_replay(struct session *session, const struct scenario *scenario,
                     struct result *result, struct error *err);

/* `replay --inspect` is no run. */
struct scenario *prepare_replay(const struct scenario *given, struct error *err);
bool execute_replay(struct session *session, const struct scenario *scenario, struct error *err);

#endif
