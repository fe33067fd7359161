/* choice.c - a contest of deployments. Layouts come first, with the engine's own batch limits. Then
 * the winner's limits and its split are moved, for as long as that helps. */
#include "run/serving/candidates.h"

#include "base/integers.h"
#include "run/search/contest.h"
#include "run/search/healthy.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_MOVES = 8,
    RIVALS_TUNED = 4, /* other layouts, which are tried with limits like the winner's */
    LEAST_STEP_TOKENS = 128,
    MOST_STEP_TOKENS = 32768,
};

/* Of the layouts; the moves have as much again. */
static const struct contest_budget BUDGET = {2.5e6, 4e6, 5e6, .doubtful_below = 1.4};

/* Measured, in the hops of chunks that take as long: the step times of a server, and of each of its
 * chips. */
static const double SERVER_WORK = 2e4, SERVER_CHIP_WORK = 300;

static const double HANDICAP = 0.003; /* for each setting beyond the tensor group */
static const double WORTH_TRYING = 0.5, LOSERS_FIGURE = 1.1; /* against the best */

/* Of the batch limit: the first moves are from the most that a batch had. */
static const double FIRST_BATCH_MOVES[] = {0.85, 0.93, 0.75, 2},
                    BATCH_MOVES[] = {0.96, 1.04, 0.88, 1.12};

struct serving_entry {
    struct serving_candidate candidate;
    size_t base;          /* the entry that holds the server, whose limits alone differ */
    struct server server; /* once it is needed */
    double peak_batch;
};

struct serving_contest {
    struct layout_contest contest;
    const struct inference *infer;
    struct question question; /* of the healthy machine, simulated as by default */
    struct serving_job job;
    struct arena arena;
    LIST_OF(struct serving_entry) entries;
};

static double latency_figure(struct inference *trial, struct service_tally *tally) {
    struct error ignored;
    if (!inference_offer_load(trial, &ignored))
        return NAN;
    const struct capacity *capacity = &trial->capacity;
    if (trial->overloaded && trial->kind == LOAD_OPEN) /* far worse than any that keeps up */
        return pow(MISSED_TARGET_PENALTY, 4) * trial->rate_per_s / capacity->rate_per_s *
               trial->requests.pattern.output_tokens;
    if (!service_simulate(&trial->service, &trial->simulated, &trial->load, trial->session,
                          &ignored))
        return NAN;
    service_count(tally, &trial->service, &trial->simulated, &trial->load);
    tally->peak_batch = service_peak_batch(&trial->service, &trial->simulated);
    struct target_use use = use_of_targets(&trial->service, &trial->load, trial->asked->targets);
    double missed_by = fmax(1, use.ttft) * fmax(1, use.tpot);
    return wait_mean_s(&trial->service, &trial->load, WAIT_WHOLE) *
           (missed_by > 1 || trial->overloaded ? MISSED_TARGET_PENALTY * missed_by : 1);
}

static double rate_figure(struct inference *trial, double estimate, double bar,
                          struct service_tally *tally) {
    struct open_load open = inference_open_load(trial);
    if (!serving_has_targets(trial->asked) || isinf(open.log_rate_per_s))
        return 1 / trial->capacity.rate_per_s;
    struct rate_hint hint = {1 / (isfinite(bar) ? bar : estimate), isfinite(bar)};
    struct rate_finding found;
    bool ok = highest_rate(&trial->server, &open, hint, trial->session, &found, &(struct error){0});
    service_free(&found.service);
    *tally = found.tally;
    if (!ok)
        return NAN;
    if (found.rate_per_s > 0)
        return 1 / found.rate_per_s;
    return isfinite(bar) ? fmax(estimate, LOSERS_FIGURE * bar)
                         : fmax(estimate, 1 / trial->capacity.rate_per_s) / LEAST_SHARE_OF_CAPACITY;
}

static bool open_server(struct serving_contest *serving, struct serving_entry *base,
                        const struct question *question, struct session *alone, double *work) {
    if (base->server.pools[POOL_MAIN].deployment)
        return true;
    *work += SERVER_WORK + SERVER_CHIP_WORK * serving->job.machine->chips;
    if (!server_open(&base->server, &serving->arena, &serving->job, question, alone,
                     &(struct error){0}))
        return false;
    for (enum pool_role role = 0; role < server_pool_count(&base->server); role++)
        step_times_make_rough(base->server.pools[role].times);
    return true;
}

static void simulate_entry(void *context, struct contest_heat *heat, struct session *alone) {
    struct serving_contest *serving = context;
    struct serving_entry *entry = &serving->entries.at[heat->entrant];
    struct serving_entry *base = &serving->entries.at[entry->base];
    struct question question = serving->question;
    question_settle(&question, &entry->candidate.choice);
    if (!open_server(serving, base, &question, alone, &heat->work))
        return;
    const struct inference *infer = serving->infer;
    struct inference trial = {alone,
                              &question,
                              &question.serving,
                              .model = infer->model,
                              .server = base->server,
                              .kind = infer->kind,
                              .requests = infer->requests};
    trial.server.policy = batching_policy_of(&infer->stack, trial.asked);
    struct service_tally tally = {0};
    if (!capacity_measure(&trial.server, &trial.requests, alone, &trial.capacity,
                          &(struct error){0}))
        return;
    bool makes_requests = trial.kind != LOAD_LOG;
    if (makes_requests)
        trial.requests = (struct request_list){.pattern = infer->requests.pattern,
                                               .length_spread = infer->requests.length_spread};
    heat->figure = question_seeks_rate(&question)
                       ? rate_figure(&trial, entry->candidate.estimate, heat->bar, &tally)
                       : latency_figure(&trial, &tally);
    entry->peak_batch = tally.peak_batch;
    heat->work += tally.work + capacity_work(&trial.capacity);
    service_free(&trial.service);
    arena_free(&trial.arena);
    if (makes_requests)
        requests_free(&trial.requests);
}

static bool same_pools(const struct run_choice *a, const struct run_choice *b) {
    return same_serving_layout(a->layout.serving, b->layout.serving) &&
           same_serving_layout(a->prefill_layout, b->prefill_layout) &&
           a->prefill_chips == b->prefill_chips;
}

/* Unless it is there already. A *move* is from one that was simulated, and is always worth a try.
 */
static void enter(struct serving_contest *serving, struct serving_candidate candidate,
                  bool is_move) {
    const struct run_choice *choice = &candidate.choice;
    size_t base = serving->entries.count;
    for (size_t i = serving->entries.count; i-- > 0;) {
        const struct run_choice *other = &serving->entries.at[i].candidate.choice;
        if (!same_pools(choice, other))
            continue;
        if (choice->max_batch == other->max_batch && choice->step_tokens == other->step_tokens)
            return;
        base = i;
    }
    if (is_move)
        candidate.estimate = WORTH_TRYING * serving->contest.best;
    LIST_ADD(serving->entries, ((struct serving_entry){candidate, base}));
    struct serving_layout layout = choice->layout.serving;
    bool is_split = choice->prefill_chips > 0;
    int settings = (layout.pp > 1) + (layout.ep > 1) + 2 * is_split + (choice->max_batch > 0) +
                   (choice->step_tokens > 0);
    contest_add(&serving->contest,
                (struct entrant){candidate.estimate,
                                 0,
                                 1 + HANDICAP * settings,
                                 SERVER_WORK,
                                 {layout.tp, layout.pp, layout.pp > 1, layout.ep,
                                  layout.ep > layout.tp, is_split, is_split, is_split,
                                  choice->prefill_layout.tp, choice->prefill_layout.ep},
                                 .is_corrected = is_move});
}

static void move_batch(struct serving_contest *serving, struct serving_entry from) {
    uint32_t limit = from.candidate.choice.max_batch;
    double usual = serving->infer->server.policy.max_batch;
    for (size_t i = 0; i < COUNT_OF(BATCH_MOVES) && from.peak_batch > 1; i++) {
        double factor = limit ? BATCH_MOVES[i] : FIRST_BATCH_MOVES[i];
        double batch = limit ? limit : from.peak_batch;
        bool can_help = factor < 1 ? serving->question.serving.targets.tpot_s > 0
                                   : from.peak_batch >= (limit ? limit : usual);
        from.candidate.choice.max_batch =
            (uint32_t)fmax(1, factor < 1 ? floor(batch * factor) : ceil(batch * factor));
        if (can_help)
            enter(serving, from.candidate, true);
    }
}

/* From the engine's own limit, every power of two down to a quarter of a prompt; then just the
 * next. */
static void move_step_tokens(struct serving_contest *serving, struct serving_candidate from) {
    uint32_t given = from.choice.step_tokens, usual = serving->infer->server.policy.step_tokens;
    double prompt = requests_means(&serving->infer->requests).input_tokens;
    double tokens = given ? given : usual;
    double least = fmax(given ? tokens / 2 : fmin(prompt, tokens) / 4, LEAST_STEP_TOKENS);
    for (uint32_t moved = MOST_STEP_TOKENS; moved >= least; moved /= 2) {
        from.choice.step_tokens = moved == usual ? 0 : moved;
        if (moved <= 2 * tokens)
            enter(serving, from, true);
    }
}

static void move_split(struct serving_contest *serving, struct serving_candidate from) {
    struct run_choice *choice = &from.choice;
    uint32_t chips = choice->prefill_chips;
    uint32_t decode = max_u32(choice->layout.serving.tp, choice->layout.serving.ep);
    uint32_t prefill = max_u32(choice->prefill_layout.tp, choice->prefill_layout.ep);
    uint32_t step = decode / (uint32_t)greatest_common_divisor(decode, prefill) * prefill;
    choice->prefill_chips = chips + step;
    if (choice->prefill_chips < serving->job.machine->chips)
        enter(serving, from, true);
    choice->prefill_chips = chips - step;
    if (chips > step)
        enter(serving, from, true);
}

static void move_from(struct serving_contest *serving, struct serving_entry from) {
    const struct serving_question *asked = &serving->question.serving;
    if (from.candidate.choice.prefill_chips && !asked->prefill_chips)
        move_split(serving, from.candidate);
    if (!asked->max_batch)
        move_batch(serving, from);
    if (!asked->step_tokens && asked->batching != BATCHING_STATIC &&
        !inference_is_of_queries(serving->infer))
        move_step_tokens(serving, from.candidate);
}

/* Limits help some layouts more than others. The first `layouts` entries are by rising estimate. */
static void tune_rivals(struct serving_contest *serving, size_t layouts) {
    struct serving_candidate best =
        serving->entries.at[contest_winner(&serving->contest)].candidate;
    if (!best.choice.max_batch && !best.choice.step_tokens)
        return;
    for (size_t i = 0, tuned = 0; i < layouts && tuned < RIVALS_TUNED; i++) {
        struct serving_candidate rival = serving->entries.at[i].candidate;
        if (same_pools(&rival.choice, &best.choice) ||
            !(serving->contest.entrants.at[i].figure <
              BUDGET.doubtful_below * serving->contest.best))
            continue;
        rival.choice.step_tokens = best.choice.step_tokens;
        if (best.choice.max_batch && !serving->question.serving.max_batch && best.batch > 0)
            rival.choice.max_batch =
                (uint32_t)ceil(best.choice.max_batch * rival.batch / best.batch);
        enter(serving, rival, true);
        tuned++;
    }
}

static bool climb(struct serving_contest *serving, const struct session *session,
                  struct error *err) {
    for (size_t move = 0, from = SIZE_MAX; move < MOST_MOVES; move++) {
        size_t winner = contest_winner(&serving->contest);
        if (winner == from)
            break;
        move_from(serving, serving->entries.at[from = winner]);
        if (!contest_run(&serving->contest, SIZE_MAX, session, err))
            return false;
    }
    return true;
}

static void favour(struct layout_contest *contest, size_t index) {
    struct entrant *entrant = &contest->entrants.at[index];
    entrant->correction = WORTH_TRYING * contest->best / entrant->estimate;
    entrant->distance = 0;
}

/* Estimates err most between kinds of deployment. So of the plain tensor groups, which a person
 * would try first, the likeliest is always tried, and the narrowest unless it is far behind. */
static void favour_plain_layouts(struct serving_contest *serving) {
    const struct serving_entry *all = serving->entries.at, *narrowest = NULL;
    for (const struct serving_entry *entry = all; entry < all + serving->entries.count; entry++) {
        struct serving_layout layout = entry->candidate.choice.layout.serving;
        if (entry->candidate.choice.prefill_chips || layout.pp > 1 || layout.ep > 1)
            continue;
        if (!narrowest)
            favour(&serving->contest, (size_t)(entry - all));
        if (!narrowest || layout.tp < narrowest->candidate.choice.layout.serving.tp)
            narrowest = entry;
    }
    if (narrowest && narrowest->candidate.estimate < BUDGET.doubtful_below * serving->contest.best)
        favour(&serving->contest, (size_t)(narrowest - all));
}

/* Limits trade one latency for another, or for capacity. Without targets the engine's own stay. */
static bool wants_moves(const struct serving_contest *serving) {
    return serving->contest.simulated > 0 && serving_has_targets(&serving->question.serving);
}

static bool hold_contest(struct serving_contest *serving, const struct session *session,
                         struct error *err) {
    struct layout_contest *contest = &serving->contest;
    size_t layouts = serving->entries.count;
    bool has_rivals = layouts > 1 || serving_has_targets(&serving->question.serving);
    if (contest->effort == EFFORT_QUICK || !has_rivals)
        return true;
    if (!contest_run(contest, 1, session, err))
        return false;
    favour_plain_layouts(serving);
    if (!contest_run(contest, SIZE_MAX, session, err))
        return false;
    if (!wants_moves(serving))
        return true;
    contest->budget.doubtful = 0;
    contest->budget.promising = contest->budget.urgent = contest->work + BUDGET.promising;
    if (!climb(serving, session, err))
        return false;
    tune_rivals(serving, layouts);
    return contest_run(contest, SIZE_MAX, session, err) && climb(serving, session, err);
}

/* `*choice` stays as it is if no candidate holds the longest request. */
static bool choose(struct serving_contest *serving, struct run_choice *choice,
                   struct search_tally *tally, struct error *err) {
    curve_list known = {0};
    serving_candidate_list list = {0};
    serving_candidates(serving->infer, serving->job.machine, &known, &list);
    for (size_t i = 0; i < list.count; i++)
        enter(serving, list.at[i], false);
    free(known.at);
    free(list.at);
    struct session quiet = session_trial(serving->infer->session);
    if (serving->entries.count == 0)
        return true;
    if (!hold_contest(serving, &quiet, err))
        return false;
    const struct layout_contest *contest = &serving->contest;
    *choice = serving->entries.at[contest_winner(contest)].candidate.choice;
    *tally =
        (struct search_tally){contest->simulated, contest_unsettled(contest), true, contest->best};
    return true;
}

bool inference_choose(struct inference *infer, struct metrics *metrics, struct error *err) {
    const struct question *question = infer->question;
    metrics->choice = inference_choice(infer);
    /* A lone query is quickest on a whole node or slice, which spreads its lookups. */
    bool has_nothing_to_go_by = inference_is_of_queries(infer) && !serving_has_load(infer->asked) &&
                                !serving_has_targets(infer->asked);
    if (serving_has_degrees(question->layout.serving) || has_nothing_to_go_by)
        return true;
    struct scenario *usual = scenario_copy(question->scenario);
    scenario_unset(usual, "fold");
    scenario_unset(usual, "network");
    struct serving_contest serving = {
        {question->effort, BUDGET, simulate_entry, &serving, .is_serial = true},
        infer,
        *question,
        infer->job};
    serving.job.machine = healthy_machine(&serving.arena, question, infer->job.machine);
    serving.job.needed_tokens = requests_means(&infer->requests).longest_tokens;
    serving.question.scenario = usual;
    serving.question.machine.fault_count = 0;
    serving.question.machine.jitter = 0;
    bool ok = choose(&serving, &metrics->choice, &metrics->tally, err);
    for (size_t i = 0; i < serving.entries.count; i++)
        server_close(&serving.entries.at[i].server);
    free(serving.entries.at);
    free(serving.contest.entrants.at);
    arena_free(&serving.arena);
    scenario_free(usual);

    struct question *settled = arena_copy(&infer->arena, question, 1, sizeof *settled);
    question_settle(settled, &metrics->choice);
    infer->question = settled;
    infer->asked = &settled->serving;
    server_close(&infer->server);
    return ok &&
           server_open(&infer->server, &infer->arena, &infer->job, settled, infer->session, err);
}
