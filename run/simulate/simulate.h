/* simulate.h - the steps that every simulating command shares:
 *
 *     if (!build_machine(session, question, result, err))
 *         return false;
 *     struct program *program = ...from result->machine...;
 *     if (!simulate(session, result, program, err))
 *         return false;
 *     result_set_number(result, "mfu", ...from run_totals(result->run)...);
 */
#ifndef PODSIM_RUN_SIMULATE_SIMULATE_H
#define PODSIM_RUN_SIMULATE_SIMULATE_H

#include "run/scenario/question.h"
#include "run/session/session.h"
#include "sim/run.h"

/* Build result->machine, and set "system" and "chips". */
bool build_machine(struct session *session, const struct question *question, struct result *result,
                   struct error *err);

/* Collective. Run a program, on which program_finish() has been called, on result->machine, and
 * call result_take_run(); write any --timeline. Takes the program over, even on failure. */
bool simulate(struct session *session, struct result *result, struct program *program,
              struct error *err);

/* Likewise, for a command that has settled what `--network auto` stands for. */
enum fidelity asked_fidelity(const struct scenario *scenario);
bool simulate_at(struct session *session, struct result *result, struct program *program,
                 enum fidelity fidelity, struct error *err);

/* For commands that make many runs. The options follow --fold, --sample and --network and
 * report progress to `session`, which must outlive the run. */
struct run_options simulation_options(struct session *session, const struct scenario *scenario);

/* Have the scenario run at the fidelity that the result did, so that the two can be compared. */
void keep_fidelity(struct scenario *scenario, const struct result *result);

/* Collective. run_simulate(), once all ranks have come this far without failing. */
struct run *simulate_with(struct session *session, const struct machine *machine,
                          const struct program *program, const struct run_options *options,
                          struct error *err);

/* Make this the run whose statistics are stored, in place of any earlier one, and set from it
 * "time_s", "time_ps", "network", "digest", "link_bytes", "max_link_utilization", "busiest_links"
 * and "engine". Takes both over. The command may then change or delete those keys. */
void result_take_run(struct result *result, struct program *program, struct run *run);

void result_set_digest(struct result *result, uint64_t digest);

#endif
