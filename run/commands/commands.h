/* commands.h - the commands that are one run, and the evaluation of their scenarios to results.
 *
 * Every rank calls a command's function with the same scenario. Only rank 0 prints and stores. */
#ifndef PODSIM_RUN_COMMANDS_COMMANDS_H
#define PODSIM_RUN_COMMANDS_COMMANDS_H

#include "run/scenario/question.h"
#include "run/session/spread.h"
#include "workloads/training/job.h"

/* Collective over the session's ranks. Evaluate one run and complete the keys of every run,
 * without printing or storing. NULL on every rank if it fails on any. */
struct result *scenario_evaluate(struct session *session, const struct scenario *scenario,
                                 struct error *err);

/* Likewise. The question's texts must outlive the result's details. The result has the question's
 * scenario: of a question that was changed, put question_write() in its place before it is shown.
 */
struct result *question_evaluate(struct session *session, const struct question *question,
                                 struct error *err);

/* spread_jobs() where job i is question_evaluate() of `questions[i]`. */
bool spread_questions(struct session *session, const struct question *questions, size_t count,
                      bool keep_details, struct outcome *outcomes, struct error *err);

/* Collective. Give a run with faults the note "healthy": the values of the same run without them.
 * False, on every rank, if a signal cut that short. */
bool result_note_healthy(const struct session *session, struct result *result);

/* Collective. Evaluate and report each run of the scenario's series. */
bool scenario_report_runs(struct session *session, const struct scenario *scenario,
                          struct error *err);

/* What evaluation calls. Each fills in `result`, and neither prints nor stores. */
bool evaluate_collective(struct session *session, const struct question *question,
                         struct result *result, struct error *err);
bool evaluate_matmul(struct session *session, const struct question *question,
                     struct result *result, struct error *err);
bool evaluate_traffic(struct session *session, const struct question *question,
                      struct result *result, struct error *err);
bool evaluate_train(struct session *session, const struct question *question, struct result *result,
                    struct error *err);
bool evaluate_replay(struct session *session, const struct question *question,
                     struct result *result, struct error *err);

/* The job that a question of `train` asks for on this machine. It lives in `arena`. */
bool question_training_job(const struct question *question, const struct machine *machine,
                           struct arena *arena, struct warnings *warnings, struct training_job *job,
                           struct error *err);

/* `replay --inspect` is no run. */
struct scenario *prepare_replay(const struct scenario *given, struct error *err);
bool execute_replay(struct session *session, const struct scenario *scenario, struct error *err);

#endif
