/* heat.h - the cells of a picture, each with the largest values among the links that fall in it. */
#ifndef PODSIM_WEB_REPORT_PICTURES_HEAT_H
#define PODSIM_WEB_REPORT_PICTURES_HEAT_H

#include <jansson.h>

/* Past so many chips or devices, a picture merges neighbours into blocks. A whole TPU v5p slice
 * of 16x16x24 is just within it. */
enum {
    MAX_DRAWN_DEVICES = 6144
};

struct heat {
    size_t count;
    struct heat_cell *cells;
};

struct heat heat_new(size_t count);
void heat_add(struct heat *heat, size_t cell, double utilization, double wait_s);

/* Give `object` the arrays "utilization" and "wait_s", with null for a cell without links, and
 * free the heat. */
void heat_finish(struct heat *heat, json_t *object);

/* To the four figures that a picture can use, which keeps a page small. */
json_t *rounded_json(double value);

#endif
