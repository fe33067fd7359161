#include "base/statistics.h"

#include "base/integers.h"

#include <math.h>
#include <stdlib.h>

static int rising(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void sort_numbers(double *values, size_t count) {
    if (count)
        qsort(values, count, sizeof *values, rising);
}

double quantile(const double *sorted, size_t count, double fraction) {
    double place = fraction * (double)(count - 1);
    size_t below = (size_t)place;
    if (below + 1 >= count)
        return sorted[count - 1];
    return sorted[below] + (place - (double)below) * (sorted[below + 1] - sorted[below]);
}

size_t percentile_rank(size_t count, size_t percent) {
    return divide_up(count * percent, 100);
}

double percentile(const double *sorted, size_t count, size_t percent) {
    return count ? sorted[percent ? percentile_rank(count, percent) - 1 : 0] : NAN;
}
