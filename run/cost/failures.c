#include "run/cost/failures.h"

#include <math.h>

enum {
    BISECTIONS = 64
};

/* Free checkpoints would otherwise be taken without end. */
static const double SHORTEST_INTERVAL_S = 1;
/* Below this, the leading term of a series is more accurate than a difference of exponentials. */
static const double SERIES_BELOW = 1e-4;
static const double FARTHEST_DEVIATIONS = 10; /* within which a normal quantile is sought */

static double option_or(const struct scenario *scenario, const char *name, double otherwise) {
    return scenario_has(scenario, name) ? scenario_number(scenario, name) : otherwise;
}

struct reliability reliability_of(const struct system *system, const struct scenario *scenario) {
    const struct failures *failures = &system->failures;
    double mtbf_s = option_or(scenario, "mtbf", failures->mtbf_s);
    return (struct reliability){
        .chip_mtbf_s = mtbf_s > 0 ? mtbf_s : INFINITY,
        .repair_s = option_or(scenario, "repair", failures->repair_s),
        .checkpoint_s = option_or(scenario, "checkpoint-time", failures->checkpoint_s),
        .restart_s = option_or(scenario, "restart-time", failures->restart_s),
        .interval_s = scenario_number(scenario, "checkpoint-interval"),
    };
}

double checkpoint_interval_s(const struct reliability *reliability, uint32_t chips) {
    double mtbf_s = reliability->chip_mtbf_s / chips;
    if (reliability->interval_s > 0)
        return reliability->interval_s;
    if (isinf(mtbf_s))
        return INFINITY;
    /* Goodput peaks where x = t/M solves x = 1 - e^-(x + c/M). */
    double save = reliability->checkpoint_s / mtbf_s, low = 0, high = 1;
    for (int i = 0; i < BISECTIONS; i++) {
        double x = (low + high) / 2;
        if (x < -expm1(-x - save))
            low = x;
        else
            high = x;
    }
    return fmax(high * mtbf_s, SHORTEST_INTERVAL_S);
}

static double checkpoints_within(double work_s, double interval_s) {
    return fmax(ceil(work_s / interval_s) - 1, 0);
}

double time_with_checkpoints_s(double work_s, double interval_s, double checkpoint_s) {
    return isinf(work_s) ? work_s : work_s + checkpoints_within(work_s, interval_s) * checkpoint_s;
}

struct delay_moments {
    double mean, variance;
};

/* The delay that failures add to a segment that must run unbroken; all in units of M. A first
 * failure, at T, adds T and then Y - length, where Y is the wait for restart + length unbroken. */
static struct delay_moments segment_delay(double length, double restart) {
    double spared = exp(-length), hit = -expm1(-length), both = restart + length;
    double t_mean = hit - spared * length; /* E[T; T < length] */
    double t_square = 2 * t_mean - spared * length * length;
    if (length < SERIES_BELOW) {
        t_mean = pow(length, 2) / 2;
        t_square = pow(length, 3) / 3;
    }
    double y_mean = expm1(both) - length;
    double y_variance =
        both < SERIES_BELOW ? pow(both, 3) / 3 : expm1(2 * both) - 2 * both * exp(both);
    double mean = t_mean + hit * y_mean;
    double square = t_square + 2 * t_mean * y_mean + hit * (y_variance + y_mean * y_mean);
    return (struct delay_moments){mean, square - mean * mean};
}

static double normal_quantile(double probability) {
    double low = -FARTHEST_DEVIATIONS, high = FARTHEST_DEVIATIONS;
    for (int i = 0; i < BISECTIONS; i++) {
        double z = (low + high) / 2;
        if (erfc(-z / sqrt(2)) / 2 < probability)
            low = z;
        else
            high = z;
    }
    return high;
}

/* `hit` is the chance of any delay at all. The gamma quantile is Wilson and Hilferty's (1931). */
static double delay_quantile(struct delay_moments delay, double hit, double probability) {
    if (probability <= 1 - hit)
        return 0;
    double mean = delay.mean / hit;
    double variance = delay.variance / hit - (1 - hit) * mean * mean;
    if (!isfinite(variance))
        return INFINITY;
    double spread = fmax(variance, 0) / (9 * mean * mean);
    double root = 1 - spread + normal_quantile(1 - (1 - probability) / hit) * sqrt(spread);
    return mean * pow(fmax(root, 0), 3);
}

struct finish finish_with_failures(const struct reliability *reliability, uint32_t chips,
                                   double work_s) {
    double mtbf_s = reliability->chip_mtbf_s / chips;
    double interval_s = checkpoint_interval_s(reliability, chips);
    double unbroken_s = time_with_checkpoints_s(work_s, interval_s, reliability->checkpoint_s);
    if (isinf(mtbf_s))
        return (struct finish){.mean_s = unbroken_s,
                               .median_s = unbroken_s,
                               .p95_s = unbroken_s,
                               .interval_s = interval_s};

    double saves = checkpoints_within(work_s, interval_s);
    double restart = reliability->restart_s / mtbf_s;
    struct delay_moments delay = segment_delay((work_s - saves * interval_s) / mtbf_s, restart);
    if (saves > 0) {
        struct delay_moments each =
            segment_delay((interval_s + reliability->checkpoint_s) / mtbf_s, restart);
        delay.mean += saves * each.mean;
        delay.variance += saves * each.variance;
    }
    double hit = -expm1(-unbroken_s / mtbf_s), mean_s = unbroken_s + delay.mean * mtbf_s;
    return (struct finish){
        .mean_s = mean_s,
        .median_s = unbroken_s + delay_quantile(delay, hit, 0.5) * mtbf_s,
        .p95_s = unbroken_s + delay_quantile(delay, hit, 0.95) * mtbf_s,
        .failures = mean_s / mtbf_s,
        .interval_s = interval_s,
    };
}
