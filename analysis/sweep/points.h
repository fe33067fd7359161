/* points.h - a sweep file as a numbered list of scenarios, each made on demand.
 *
 * Every list in the file is an axis, and the last axis changes fastest. So is a range of sizes,
 * and a list under a key of `set`. A repeatable option is an axis only as a list of lists. */
#ifndef PODSIM_ANALYSIS_SWEEP_POINTS_H
#define PODSIM_ANALYSIS_SWEEP_POINTS_H

#include "run/scenario/scenario.h"

enum {
    MAX_SWEEP_POINTS = 1000000
};

struct points {
    size_t count;

    /* Private. */
    struct scenario *fixed; /* all that is no axis */
    struct sweep_axis *axes;
    size_t axis_count, axis_capacity;
    struct arena arena;
};

/* `sweep` names the file. Its options for the file's command override the file's, axes too. What
 * would spoil every point fails here; a bad value on an axis spoils only its points. Free the
 * points in either case. */
bool points_load(struct points *points, const struct scenario *sweep, struct error *err);
void points_free(struct points *points);

/* From 0, the points that differ from the first on one axis: few, yet with every value. */
size_t point_next_on_axes(const struct points *points, size_t index);

/* NULL if one of the point's values is bad. */
struct scenario *point_scenario(const struct points *points, size_t index, struct error *err);

/* An object with the point's value on each axis, as text. */
json_t *point_values(const struct points *points, size_t index);

#endif
