#include "analysis/fit/solver.h"

#include <gsl/gsl_blas.h>
#include <gsl/gsl_multilarge_nlinear.h>
#include <stdlib.h>

/* The loss of an error grows as its square up to about SMOOTHING and then linearly, so that an
 * outlier pulls no harder than any other row. An error of TYPICAL_ERROR weighs 1 against the
 * priors. */
#define SMOOTHING 0.02
#define TYPICAL_ERROR 0.05

#define SOURCE_CORRELATION 0.1 /* assumed: any number of like rows count as ten at most */
#define LEAST_SLOPE 0.02       /* for a row to say anything of a constant */
#define TOLERANCE 1e-5

enum {
    MAX_ITERATIONS = 200
};

static bool are_alike(const struct observation *a, const struct observation *b) {
    return a->row->source == b->row->source && same_text(a->measured->key, b->measured->key) &&
           same_text(a->row->likeness.chip.text, b->row->likeness.chip.text);
}

void solver_weigh(struct fit_problem *problem) {
    struct observation *all = problem->observations;
    for (size_t i = 0; i < problem->observation_count; i++) {
        double others = -1;
        for (size_t j = 0; j < problem->observation_count; j++)
            others += are_alike(&all[i], &all[j]);
        all[i].weight = 1 / (1 + others * SOURCE_CORRELATION);
    }
}

size_t solver_sources_of(const struct fit_problem *problem, struct fit_fold fold, size_t constant) {
    bool *bears = allocate(problem->sources.count, sizeof *bears);
    for (size_t i = 0; i < problem->observation_count; i++) {
        const struct observation *observation = &problem->observations[i];
        for (size_t j = 0; j < observation->slopes.count; j++)
            bears[observation->row->source] |= observation->slopes.at[j].constant == constant &&
                                               fabs(observation->slopes.at[j].slope) >= LEAST_SLOPE;
    }
    size_t count = 0;
    for (uint32_t source = 0; source < problem->sources.count; source++)
        count += bears[source] && source != fold.left_out;
    free(bears);
    return count;
}

/* Where the constant must stay; NAN if it is fitted. */
static double pinned_value(const struct fit_problem *problem, struct fit_fold fold, size_t index) {
    const struct constant *constant = &problem->constants.at[index];
    size_t sources = solver_sources_of(problem, fold, index);
    if (sources >= LEAST_SOURCES)
        return NAN;
    if (fold.is_partial)
        return problem->setting[index];
    bool lost_one = sources < solver_sources_of(problem, (struct fit_fold){NO_NUMBER}, index);
    return lost_one ? constant->unseen : constant->prior;
}

/* A residual, half of whose square is a loss, and its derivative. */
struct residual {
    double value, derivative;
};

static struct residual of_error(double error, double weight) {
    double length = hypot(error, SMOOTHING), scale = sqrt(weight / TYPICAL_ERROR);
    double root = sqrt((length + SMOOTHING) / 2);
    return (struct residual){scale * error / root, scale * root / length};
}

static struct residual of_prior(const struct constant *constant, double log_value) {
    return (struct residual){(log_value - log(constant->unseen)) / constant->spread,
                             1 / constant->spread};
}

double solver_loss(const struct fit_problem *problem, struct fit_fold fold, const double *setting,
                   const double *predicted) {
    double loss = 0;
    for (size_t i = 0; i < problem->constants.count; i++) {
        double pinned = pinned_value(problem, fold, i);
        if (!isnan(pinned) && pinned != setting[i])
            return INFINITY;
        loss += pow(of_prior(&problem->constants.at[i], log(setting[i])).value, 2) / 2;
    }
    for (size_t i = 0; i < problem->observation_count; i++) {
        const struct observation *observation = &problem->observations[i];
        double error = log(predicted[i] / observation->measured->value);
        loss += pow(of_error(error, observation->weight).value, 2) / 2;
    }
    return isnan(loss) ? INFINITY : loss;
}

/* The logarithm of a time, as a constant moves from where its slope was taken. The slope is the
 * share of the time that grows with the constant, or with its inverse, which holds much farther
 * than a straight line would. */
static struct residual along(const struct slope *slope, double log_value) {
    double distance = log_value - log(slope->taken_at), share = fabs(slope->slope);
    if (share >= 1)
        return (struct residual){slope->slope * distance, slope->slope};
    double grown = share * exp(slope->slope > 0 ? distance : -distance);
    return (struct residual){log(1 - share + grown),
                             copysign(grown / (1 - share + grown), slope->slope)};
}

/* The unknowns are the logarithms of the constants. The residuals are those of the observations,
 * and then those of the priors. */
struct least_squares {
    const struct fit_problem *problem;
    uint32_t left_out;
    double *pinned;       /* by constant */
    double *base_errors;  /* by observation: its error where all its slopes were taken */
    gsl_matrix *jacobian; /* scratch */
};

static double log_value_of(const struct least_squares *system, const gsl_vector *x, size_t index) {
    return isnan(system->pinned[index]) ? gsl_vector_get(x, index) : log(system->pinned[index]);
}

static struct residual observed(const struct least_squares *system, const gsl_vector *x,
                                size_t index) {
    const struct observation *observation = &system->problem->observations[index];
    double error = system->base_errors[index];
    for (size_t i = 0; i < observation->slopes.count; i++) {
        const struct slope *slope = &observation->slopes.at[i];
        error += along(slope, log_value_of(system, x, slope->constant)).value;
    }
    return of_error(error, observation->row->source == system->left_out ? 0 : observation->weight);
}

static int find_residuals(const gsl_vector *x, void *context, gsl_vector *residuals) {
    const struct least_squares *system = context;
    const struct fit_problem *problem = system->problem;
    for (size_t i = 0; i < problem->observation_count; i++)
        gsl_vector_set(residuals, i, observed(system, x, i).value);
    for (size_t i = 0; i < problem->constants.count; i++)
        gsl_vector_set(residuals, problem->observation_count + i,
                       of_prior(&problem->constants.at[i], gsl_vector_get(x, i)).value);
    return GSL_SUCCESS;
}

static void fill_jacobian(const struct least_squares *system, const gsl_vector *x) {
    const struct fit_problem *problem = system->problem;
    for (size_t i = 0; i < problem->observation_count; i++) {
        const struct observation *observation = &problem->observations[i];
        double derivative = observed(system, x, i).derivative;
        for (size_t j = 0; j < observation->slopes.count; j++) {
            const struct slope *slope = &observation->slopes.at[j];
            if (isnan(system->pinned[slope->constant]))
                gsl_matrix_set(system->jacobian, i, slope->constant,
                               derivative *
                                   along(slope, gsl_vector_get(x, slope->constant)).derivative);
        }
    }
    for (size_t i = 0; i < problem->constants.count; i++)
        gsl_matrix_set(system->jacobian, problem->observation_count + i, i,
                       of_prior(&problem->constants.at[i], gsl_vector_get(x, i)).derivative);
}

static int apply_jacobian(CBLAS_TRANSPOSE_t transposed, const gsl_vector *x, const gsl_vector *u,
                          void *context, gsl_vector *product, gsl_matrix *normal) {
    const struct least_squares *system = context;
    fill_jacobian(system, x);
    if (product)
        gsl_blas_dgemv(transposed, 1, system->jacobian, u, 0, product);
    if (normal)
        gsl_blas_dsyrk(CblasLower, CblasTrans, 1, system->jacobian, 0, normal);
    return GSL_SUCCESS;
}

/* Levenberg-Marquardt. Where it stops early, it has still only gone downhill. */
static void minimise(struct least_squares *system, gsl_vector *x) {
    gsl_multilarge_nlinear_fdf functions = {.f = find_residuals,
                                            .df = apply_jacobian,
                                            .n = system->problem->observation_count + x->size,
                                            .p = x->size,
                                            .params = system};
    gsl_multilarge_nlinear_parameters parameters = gsl_multilarge_nlinear_default_parameters();
    gsl_multilarge_nlinear_workspace *work = gsl_multilarge_nlinear_alloc(
        gsl_multilarge_nlinear_trust, &parameters, functions.n, functions.p);
    system->jacobian = gsl_matrix_calloc(functions.n, functions.p);
    int reason;
    gsl_multilarge_nlinear_init(x, &functions, work);
    gsl_multilarge_nlinear_driver(MAX_ITERATIONS, TOLERANCE, TOLERANCE, 0, NULL, NULL, &reason,
                                  work);
    gsl_vector_memcpy(x, gsl_multilarge_nlinear_position(work));
    gsl_matrix_free(system->jacobian);
    gsl_multilarge_nlinear_free(work);
}

static double base_error_of(const struct observation *observation, const double *setting) {
    double error =
        log_time_ratio(observation, observation->predicted, observation->measured->value);
    for (size_t i = 0; i < observation->slopes.count; i++) {
        const struct slope *slope = &observation->slopes.at[i];
        error -= along(slope, log(setting[slope->constant])).value;
    }
    return error;
}

/* Pin the constant that is farthest past a bound, if any is. */
static bool pin_to_bound(struct least_squares *system, const gsl_vector *x) {
    double farthest = 0, bound = 0;
    size_t chosen = 0;
    for (size_t i = 0; i < x->size; i++) {
        const struct constant *constant = &system->problem->constants.at[i];
        double value = exp(gsl_vector_get(x, i));
        double within = fmin(fmax(value, constant->least), constant->most);
        if (isnan(system->pinned[i]) && fabs(log(value / within)) > farthest) {
            farthest = fabs(log(value / within));
            bound = within;
            chosen = i;
        }
    }
    if (farthest > 0)
        system->pinned[chosen] = bound;
    return farthest > 0;
}

double *solver_best_setting(struct fit_problem *problem, struct fit_fold fold) {
    size_t count = problem->constants.count;
    double *best = setting_copy(problem, problem->setting);
    if (!count)
        return best;
    struct least_squares system = {
        problem, fold.left_out, setting_copy(problem, best),
        arena_allocate(&problem->arena, problem->observation_count, sizeof(double))};
    for (size_t i = 0; i < problem->observation_count; i++)
        system.base_errors[i] = base_error_of(&problem->observations[i], problem->setting);
    gsl_vector *x = gsl_vector_alloc(count);
    for (size_t i = 0; i < count; i++) {
        system.pinned[i] = pinned_value(problem, fold, i);
        gsl_vector_set(x, i, log(best[i]));
    }
    do
        minimise(&system, x);
    while (pin_to_bound(&system, x));
    for (size_t i = 0; i < count; i++)
        best[i] = isnan(system.pinned[i])
                      ? constant_rounded(&problem->constants.at[i], exp(gsl_vector_get(x, i)))
                      : system.pinned[i];
    gsl_vector_free(x);
    return best;
}
