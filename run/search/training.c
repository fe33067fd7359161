#include "run/search/training.h"

#include "run/search/healthy.h"
#include "run/simulate/simulate.h"
#include "sim/driver/effort.h"
#include "workloads/training/step.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

/* Of the first listing, against the best estimate. */
static const double LISTING_SLACK = 1.03;

/* Measured, in the hops of chunks that take as long: writing an operation into a program, and the
 * set-up, each hop and each operation of a run of flows. */
static const double WRITING_WORK = 0.5, WRITING_CHIP_WORK = 20, FLOW_WORK = 5e4,
                    FLOW_HOP_WORK = 0.4, FLOW_OP_WORK = 2;
static const double LEAST_TRANSFER_WORK = 5, LEAST_CHIP_WORK = 100, LEAST_WORK = 3e3;

/* Chunks are exact, and so are worth this many times the work of flows. */
static const double EXACTNESS_WORTH = 1.5;

/* Estimates err in what the chips wait for. Of a step that computes for this share of its time,
 * they were found within 4%, so less is spent on checking them. */
static const double MOSTLY_COMPUTING = 0.9;
static const double MOSTLY_COMPUTING_IF_LARGE = 0.8,
                    LARGE_STEP_CHIPS = 4096; /* each check is dear */
static const struct contest_budget MOSTLY_COMPUTING_BUDGET = {4e5, 8e5, 4e6, 1.05},
                                   WAITING_BUDGET = {4e5, 2.5e6, 4e6, 1.2},
                                   GIVEN_DEGREES_BUDGET = {5e4, 1e5, 1e6, 1.05};

/* Small steps that wait much have the worst estimates, and more can be checked. */
static const double SMALL_STEP_CHIPS = 32, SMALL_STEP_DOUBTFUL_WORK = 1.5e6;

struct training_contest {
    struct layout_contest contest;
    const struct training_job *job;
    const struct machine *machine;
    candidate_list candidates; /* in the order of the entrants */
};

/* The fidelity that `auto` stands for, unless flows are much less work. */
static enum fidelity trial_fidelity(const struct fabric *fabric, const struct program *program,
                                    bool is_exact, double *work) {
    struct effort flows =
        effort_of(fabric, program, &(struct run_options){.fidelity = FIDELITY_FLOW}, 1);
    *work = FLOW_WORK + FLOW_HOP_WORK * flows.hops + FLOW_OP_WORK * flows.ops;
    struct run_options chosen = {0};
    double chunk_work = run_settle_auto(fabric, program, &chosen) + flows.ops;
    if (chosen.fidelity == FIDELITY_FLOW || (!is_exact && chunk_work > EXACTNESS_WORTH * *work))
        return FIDELITY_FLOW;
    *work = chunk_work;
    return FIDELITY_CHUNK;
}

static bool is_not_interrupted(void *session, double fraction) {
    return session_progress(session, fraction, &(struct error){0});
}

static void simulate_step(void *context, struct contest_heat *heat, struct session *alone) {
    const struct training_contest *training = context;
    const struct candidate *candidate = &training->candidates.at[heat->entrant];
    const struct fabric *fabric = training->machine->fabric;
    struct error ignored; /* if it wins all the same, its own run will say */
    struct program *program =
        training_program(training->job, training->machine, &candidate->layout, &ignored);
    heat->work = LEAST_WORK + WRITING_CHIP_WORK * fabric->chips;
    if (!program)
        return;
    for (uint32_t role = 0; role < program_role_count(program); role++)
        heat->work += WRITING_WORK * program_role(program, role)->op_count;
    double work;
    struct run_options options = {
        .fold = true,
        .fidelity = trial_fidelity(fabric, program, training->contest.effort == EFFORT_FULL, &work),
        .keep_going = is_not_interrupted,
        .context = alone};
    if (heat->work + work <= heat->most_work) {
        struct run *run = run_simulate(fabric, program, &options, &ignored);
        heat->figure = run ? s_from_ps(run_totals(run)->time_ps) : NAN;
        heat->work += work;
        run_free(run);
    }
    program_free(program);
}

static void enter(struct training_contest *training, const struct candidate *candidate) {
    const struct layout *layout = &candidate->layout;
    LIST_ADD(training->candidates, *candidate);
    contest_add(&training->contest,
                (struct entrant){
                    candidate->estimate_s,
                    candidate->bound_s,
                    candidate->handicap,
                    LEAST_WORK + LEAST_TRANSFER_WORK * candidate->transfers +
                        LEAST_CHIP_WORK * training->machine->chips,
                    {layout->tp, layout->cp, layout->ep, layout->fsdp, layout->pp, layout->pp > 1,
                     layout->vpp, layout->vpp > 1, layout->micro_batch, layout->schedule},
                });
}

static bool note_progress(const void *session, double fraction, struct error *err) {
    return session_progress(session, fraction, err);
}

/* Enter the layouts in reach whose bounds are past `*listed_s`, and raise that. */
static bool enter_more(struct training_contest *training, const struct layout *given,
                       struct search_reach reach, double *listed_s, struct error *err) {
    candidate_list list = {0};
    bool ok = training_candidates(training->job, training->machine, given, reach, &list, err);
    for (size_t i = 0; ok && i < list.count; i++)
        if (list.at[i].bound_s > *listed_s)
            enter(training, &list.at[i]);
    if (ok)
        *listed_s = fmax(list.at->estimate_s * reach.slack, reach.ceiling_s);
    free(list.at);
    return ok;
}

static bool hold_contest(struct training_contest *training, const struct layout *given,
                         const struct session *session, struct error *err) {
    struct layout_contest *contest = &training->contest;
    struct session listing = session_part(session, 0, 2), running = session_part(session, 1, 2);
    struct search_reach reach = {LISTING_SLACK, 0, 0, note_progress, &listing};
    double listed_s = -1;
    if (!enter_more(training, given, reach, &listed_s, err))
        return false;
    const struct candidate *first = training->candidates.at;
    assert(first); /* with no cutoff, the list is never empty */
    bool has_degrees = layout_has_degrees(given) || training->job->model->kind == MODEL_RECOMMENDER;
    bool has_no_rival = has_degrees && training->candidates.count == 1 &&
                        (given->micro_batch > 0 || contest->effort != EFFORT_FULL);
    if (contest->effort == EFFORT_QUICK || !first->footprint.leaves_room || has_no_rival)
        return true;
    bool mostly_computes =
        first->compute_s >= first->estimate_s * (training->machine->chips > LARGE_STEP_CHIPS
                                                     ? MOSTLY_COMPUTING_IF_LARGE
                                                     : MOSTLY_COMPUTING);
    contest->budget = has_degrees       ? GIVEN_DEGREES_BUDGET
                      : mostly_computes ? MOSTLY_COMPUTING_BUDGET
                                        : WAITING_BUDGET;
    if (!contest_run(contest, 1, &running, err))
        return false;
    if (!has_degrees && !mostly_computes && training->machine->chips <= SMALL_STEP_CHIPS)
        contest->budget.doubtful = SMALL_STEP_DOUBTFUL_WORK;
    reach = (struct search_reach){1, contest->best, 0, note_progress, &running};
    return (contest->best <= listed_s || enter_more(training, given, reach, &listed_s, err)) &&
           contest_run(contest, SIZE_MAX, &running, err);
}

bool training_choose(const struct session *session, const struct question *question,
                     const struct training_job *job, const struct machine *machine,
                     struct candidate *choice, struct search_tally *tally, struct error *err) {
    const struct layout *given = &question->layout.training;
    struct arena arena = {0};
    bool is_open = !layout_has_degrees(given) || given->micro_batch == 0;
    struct training_contest training = {
        {question->effort, .simulate = simulate_step, .context = &training},
        job,
        is_open ? healthy_machine(&arena, question, machine) : machine};
    bool ok = hold_contest(&training, given, session, err);
    if (ok) {
        assert(training.candidates.at);
        *choice = training.candidates.at[contest_winner(&training.contest)];
        *tally =
            (struct search_tally){training.contest.simulated, contest_unsettled(&training.contest),
                                  is_open, training.contest.best};
    }
    free(training.contest.entrants.at);
    free(training.candidates.at);
    arena_free(&arena);
    return ok;
}
