/* fit.c - a pattern search: try each constant, and each pair, a factor up and down; keep what
 * helps; shrink the factor. It goes by the planner's estimates, each scaled to agree with the
 * simulation at the start. The loss grows only linearly with an error, so that a few odd rows do
 * not lead it, and a slight pull holds each constant near its preset value.
 *
 * A constant moves only the way that the rows which depend on it point. Otherwise a slow log could
 * be matched by crippling one algorithm and speeding up the links under all the others. */
#include "analysis/calibrate/fit.h"

#include "hardware/system_keys.h"

#include <math.h>
#include <stdlib.h>

#define FIRST_STEP 0.4  /* in the logarithm of a constant */
#define SMOOTHING 0.01  /* errors below this count as squares */
#define LEAST_GAIN 1e-5 /* in the loss, for a move to be kept */
#define LEAST_MOVE 1e-5 /* in the logarithm, for a constant to count as moved */

enum {
    STEP_HALVINGS = 8,
    MAX_SWEEPS = 4, /* at one step */
    KEPT_DIGITS = 4
};

/* A pull is the mean error that a move by a factor of e must save. Where a log cannot tell them
 * apart, a link's own efficiency moves rather than that of one algorithm on it. */
#define LINK_PULL 0.02
#define ALGORITHM_PULL 0.04
#define DELAY_PULL 0.005

/* An efficiency that is fitted stays above 0, which for NVLS means that there is none. */
#define LEAST_EFFICIENCY 0.001

static const struct {
    const char *key;
    double pull;
} constants[] = {
    {"link.efficiency", LINK_PULL},
    {"nic.efficiency", LINK_PULL},
    {"pcie.cpu_efficiency", LINK_PULL},
    {"nccl.network_efficiency", ALGORITHM_PULL},
    {"nccl.all_to_all_efficiency", ALGORITHM_PULL},
    {"nccl.nvls_efficiency", ALGORITHM_PULL},
    {"nccl.nvls_tree_efficiency", ALGORITHM_PULL},
    {"collectives.launch", DELAY_PULL},
    {"collectives.step", DELAY_PULL},
    {"nccl.network_step", DELAY_PULL},
    {"nccl.nvls_latency", DELAY_PULL},
    {"nccl.fill", DELAY_PULL},
};

_Static_assert(COUNT_OF(constants) <= MAX_FITTED_CONSTANTS, "a fit has room for every constant");

struct pattern_search {
    const struct bench *bench;
    const double *measured_s;
    double *scales; /* by row: simulated over estimated time, before the fit */
    double *times_s;
    const double *simulated_s;
    struct fit best;
    double pulls[MAX_FITTED_CONSTANTS];
    double best_loss;
    struct error *err;
    bool failed;
};

struct words fit_overrides(const struct fit *fit, struct arena *arena) {
    const char **overrides = arena_allocate(arena, fit->count, sizeof *overrides);
    for (size_t i = 0; i < fit->count; i++) {
        const struct fitted_constant *constant = &fit->constants[i];
        bool is_share = constant->unit == UNIT_FRACTION;
        overrides[i] =
            arena_format(arena, "%s=%.*g%s", constant->key, KEPT_DIGITS,
                         constant->after * (is_share ? 100 : 1e6), is_share ? "%" : "us");
    }
    return (struct words){overrides, fit->count};
}

static double misfit_of(struct pattern_search *search, const struct fit *fit) {
    struct arena arena = {0};
    if (!search->failed)
        search->failed = !bench_times(search->bench, NULL, fit_overrides(fit, &arena),
                                      search->times_s, search->err);
    arena_free(&arena);
    double misfit = 0;
    for (size_t i = 0; i < search->bench->rows; i++)
        misfit +=
            hypot(log(search->times_s[i] * search->scales[i] / search->measured_s[i]), SMOOTHING);
    return misfit / (double)search->bench->rows;
}

static void move_constant(struct fitted_constant *constant, double step) {
    constant->after = fmax(constant->least, fmin(constant->after * exp(step), constant->most));
}

static double distance_moved(const struct fitted_constant *constant) {
    return fabs(log(constant->after / constant->before));
}

/* Move constant `a` by `step`, and `b`, if it is another, as far the other way. */
static bool try_move(struct pattern_search *search, size_t a, size_t b, double step) {
    struct fit fit = search->best;
    move_constant(&fit.constants[a], step);
    if (b != a)
        move_constant(&fit.constants[b], -step);
    double loss = misfit_of(search, &fit);
    for (size_t i = 0; i < fit.count; i++)
        loss += search->pulls[i] * distance_moved(&fit.constants[i]);
    if (!(loss < search->best_loss - LEAST_GAIN))
        return false;
    search->best = fit;
    search->best_loss = loss;
    return true;
}

/* Constants of one unit trade against each other, so pairs of them move too. */
static bool sweep(struct pattern_search *search, double step, bool with_delays) {
    bool helped = false;
    for (size_t a = 0; a < search->best.count; a++)
        for (size_t b = a; b < search->best.count; b++)
            if (search->best.constants[a].unit == search->best.constants[b].unit &&
                (with_delays || search->best.constants[a].unit == UNIT_FRACTION))
                helped |= try_move(search, a, b, step) || try_move(search, a, b, -step);
    return helped;
}

/* With `times_s` for a halved constant: whether the rows that it changes most would rather have it
 * lower (above 0) or higher (below 0). 0 if it changes none. */
static double downward_slope(const struct pattern_search *search) {
    double most = 0, sum = 0;
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < search->bench->rows; i++) {
            double change = log(search->times_s[i] * search->scales[i] / search->simulated_s[i]);
            most = fmax(most, fabs(change));
            if (pass && fabs(change) >= fmax(most / 2, LEAST_MOVE))
                sum += change * log(search->measured_s[i] / search->simulated_s[i]);
        }
    return sum;
}

/* Those that the system has, and on which some row depends. */
static void choose_constants(struct pattern_search *search) {
    search->best_loss = misfit_of(search, &(struct fit){0});
    for (size_t i = 0; i < COUNT_OF(constants); i++) {
        const struct system_key *key = system_key_named(constants[i].key);
        double value = *(const double *)((const char *)search->bench->system + key->offset);
        struct fitted_constant constant = {.key = key->path,
                                           .unit = key->unit,
                                           .least =
                                               key->unit == UNIT_FRACTION ? LEAST_EFFICIENCY : 0,
                                           .most = key->most,
                                           .before = value,
                                           .after = value};
        struct fit halved = {.constants = {constant}, .count = 1};
        move_constant(halved.constants, -log(2));
        if (value > 0 && misfit_of(search, &halved) != search->best_loss) {
            *(downward_slope(search) > 0 ? &constant.most : &constant.least) = value;
            search->pulls[search->best.count] = constants[i].pull;
            search->best.constants[search->best.count++] = constant;
        }
    }
}

static void descend(struct pattern_search *search, struct session *session, bool with_delays) {
    for (int halving = 0; halving < STEP_HALVINGS && !search->failed; halving++) {
        for (int sweeps = 0; sweeps < MAX_SWEEPS; sweeps++)
            if (!sweep(search, ldexp(FIRST_STEP, -halving), with_delays))
                break;
        if (!search->failed && with_delays)
            search->failed =
                !session_progress(session, (halving + 1.0) / STEP_HALVINGS, search->err);
    }
}

bool fit_constants(struct fit *fit, const struct bench *bench, struct session *session,
                   const double *measured_s, const double *simulated_s, struct error *err) {
    struct pattern_search search = {.bench = bench,
                                    .measured_s = measured_s,
                                    .simulated_s = simulated_s,
                                    .scales = allocate(bench->rows, sizeof(double)),
                                    .times_s = allocate(bench->rows, sizeof(double)),
                                    .err = err};
    search.failed = !bench_times(bench, NULL, (struct words){0}, search.times_s, err);
    for (size_t i = 0; i < bench->rows; i++)
        search.scales[i] = simulated_s[i] / search.times_s[i];
    choose_constants(&search);
    /* Efficiencies first, or a delay would grow to stand in for a slow link, and stay. */
    descend(&search, session, false);
    descend(&search, session, true);
    *fit = (struct fit){0};
    for (size_t i = 0; i < search.best.count; i++)
        if (distance_moved(&search.best.constants[i]) > LEAST_MOVE)
            fit->constants[fit->count++] = search.best.constants[i];
    free(search.scales);
    free(search.times_s);
    return !search.failed;
}
