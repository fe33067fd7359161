#include "run/search/contest.h"

#include <math.h>

enum {
    ROUND_HEATS = 2, /* few, since each tells what to try next */
    FULL_ROUND_HEATS = 16
};

/* Against the best figure. */
static const double NEAR_TIE = 1.008, PROMISING_BELOW = 0.995, URGENT_BELOW = 0.96;

/* Of the budget for the doubtful, that any may take. So a small contest is settled whole. */
static const double UNLIKELY_SHARE = 0.3;

/* Assumed: the share of an estimate's error that carries over each trait that differs, and the most
 * that does, as a factor. */
static const double ERROR_CARRIED = 0.7, MOST_ERROR_CARRIED = 2;

static uint32_t distance_between(const struct entrant *a, const struct entrant *b) {
    uint32_t distance = 0;
    for (size_t i = 0; i < ENTRANT_TRAITS; i++)
        distance += a->traits[i] != b->traits[i];
    return distance;
}

static void learn_from(struct entrant *entrant, const struct entrant *simulated) {
    uint32_t distance = distance_between(entrant, simulated);
    if (!isfinite(simulated->figure) || distance >= entrant->distance)
        return;
    entrant->distance = distance;
    entrant->correction = pow(fmin(simulated->figure / simulated->estimate, MOST_ERROR_CARRIED),
                              pow(ERROR_CARRIED, distance));
}

void contest_add(struct layout_contest *contest, struct entrant entrant) {
    entrant.figure = NAN;
    entrant.correction = 1;
    entrant.distance = entrant.is_corrected ? 0 : UINT32_MAX;
    for (size_t i = 0, seen = 0; i < contest->entrants.count && seen < contest->simulated; i++) {
        if (!isnan(contest->entrants.at[i].figure)) {
            learn_from(&entrant, &contest->entrants.at[i]);
            seen++;
        }
    }
    LIST_ADD(contest->entrants, entrant);
}

static double likely_figure(const struct entrant *entrant) {
    return fmax(entrant->estimate * entrant->correction, entrant->bound);
}

static bool is_open(const struct layout_contest *contest, const struct entrant *entrant) {
    return !entrant->tried && (contest->best == 0 || entrant->bound < contest->best);
}

static double allowed_work(const struct layout_contest *contest, const struct entrant *entrant) {
    if (contest->effort == EFFORT_FULL)
        return INFINITY;
    double ratio = contest->best > 0 ? likely_figure(entrant) / contest->best : 0;
    if (contest->best > 0 && ratio < URGENT_BELOW)
        return contest->budget.urgent;
    if (ratio < PROMISING_BELOW)
        return contest->budget.promising;
    return contest->budget.doubtful * (ratio < contest->budget.doubtful_below ? 1 : UNLIKELY_SHARE);
}

/* The likeliest that the budget allows, if it has been `spent` so far; NULL if there is none. */
static struct entrant *next_entrant(struct layout_contest *contest, double spent) {
    struct entrant *next = NULL;
    for (size_t i = 0; i < contest->entrants.count; i++) {
        struct entrant *own = &contest->entrants.at[i];
        if (is_open(contest, own) && spent + own->least_work < allowed_work(contest, own) &&
            (!next || likely_figure(own) * own->handicap < likely_figure(next) * next->handicap))
            next = own;
    }
    return next;
}

struct contest_round {
    struct layout_contest *contest;
    const struct session *session;
    struct contest_heat heats[FULL_ROUND_HEATS];
    size_t count;
};

/* Until one is simulated, only the one that would otherwise win is tried. */
static void draw_round(struct contest_round *round) {
    struct layout_contest *contest = round->contest;
    size_t most = contest->effort == EFFORT_FULL ? FULL_ROUND_HEATS : ROUND_HEATS;
    bool is_first = contest->work == 0;
    double spent = contest->work;
    for (round->count = 0; round->count < (is_first || contest->is_serial ? 1 : most);
         round->count++) {
        struct entrant *next = is_first ? &contest->entrants.at[contest_winner(contest)]
                                        : next_entrant(contest, spent);
        if (!next || spent + next->least_work >= allowed_work(contest, next))
            return;
        next->tried = true;
        round->heats[round->count] = (struct contest_heat){
            (size_t)(next - contest->entrants.at), contest->best > 0 ? contest->best : INFINITY,
            allowed_work(contest, next) - spent, .figure = NAN};
        spent += fmax(next->least_work, contest->work / fmax(contest->simulated, 1));
    }
}

static void run_heat(void *context, size_t index) {
    struct contest_round *round = context;
    struct session alone = session_alone(round->session);
    round->contest->simulate(round->contest->context, &round->heats[index], &alone);
}

static void record_heat(struct layout_contest *contest, const struct contest_heat *heat) {
    struct entrant *entrant = &contest->entrants.at[heat->entrant];
    contest->work += fmax(heat->work, 1);
    entrant->figure = heat->figure;
    if (isnan(heat->figure))
        return;
    contest->simulated++;
    contest->best = contest->best > 0 ? fmin(contest->best, heat->figure) : heat->figure;
    for (size_t i = 0; i < contest->entrants.count; i++)
        learn_from(&contest->entrants.at[i], entrant);
}

bool contest_run(struct layout_contest *contest, size_t rounds, const struct session *session,
                 struct error *err) {
    struct contest_round round = {contest, session};
    for (size_t i = 0; i < rounds; i++) {
        /* If the best estimate was too dear to check, no other can be held against it. */
        if (contest->work > 0 && contest->simulated == 0 && contest->effort != EFFORT_FULL)
            break;
        draw_round(&round);
        if (round.count == 0)
            break;
        if (!session_each(session, round.count, run_heat, &round, err))
            return false;
        for (size_t heat = 0; heat < round.count; heat++)
            record_heat(contest, &round.heats[heat]);
    }
    return true;
}

static double known_figure(const struct layout_contest *contest, const struct entrant *entrant) {
    return contest->simulated > 0 ? entrant->figure : entrant->estimate;
}

size_t contest_winner(const struct layout_contest *contest) {
    const struct entrant *all = contest->entrants.at;
    double best = INFINITY, least_score = INFINITY;
    size_t winner = 0;
    for (size_t i = 0; i < contest->entrants.count; i++)
        best = fmin(best, known_figure(contest, &all[i]));
    for (size_t i = 0; i < contest->entrants.count; i++) {
        double figure = known_figure(contest, &all[i]);
        if (figure <= best * (contest->effort == EFFORT_FULL ? 1 : NEAR_TIE) &&
            figure * all[i].handicap < least_score) {
            least_score = figure * all[i].handicap;
            winner = i;
        }
    }
    return winner;
}

uint32_t contest_unsettled(const struct layout_contest *contest) {
    uint32_t count = 0;
    size_t winner = contest_winner(contest);
    for (size_t i = 0; i < contest->entrants.count; i++) {
        const struct entrant *own = &contest->entrants.at[i];
        count +=
            i != winner && isnan(own->figure) && (contest->best == 0 || own->bound < contest->best);
    }
    return count;
}
