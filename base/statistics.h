/* statistics.h - order statistics of a sample. */
#ifndef PODSIM_BASE_STATISTICS_H
#define PODSIM_BASE_STATISTICS_H

#include <stddef.h>

void sort_numbers(double *values, size_t count); /* rising; none may be NaN */

/* Interpolated between the two nearest of at least one sorted value, as spreadsheets do. */
double quantile(const double *sorted, size_t count, double fraction);

/* How many of `count` values are at or below a percentile: the nearest rank. */
size_t percentile_rank(size_t count, size_t percent);

/* The least of the sorted values that `percent` of them do not exceed, so that a target on it is
 * one on requests or jobs that there really were. NAN if there are none. */
double percentile(const double *sorted, size_t count, size_t percent);

#endif
