#include "web/report/pictures/pictures.h"

#include "run/result/result.h"

#include <math.h>
#include <stdlib.h>

struct heat_cell {
    bool has_links;
    double utilization, wait_s;
};

struct heat heat_new(size_t count) {
    return (struct heat){count, allocate(count, sizeof(struct heat_cell))};
}

static void merge_cell(struct heat_cell *at, struct heat_cell other) {
    if (!at->has_links)
        *at = other;
    if (other.has_links && other.utilization > at->utilization)
        at->utilization = other.utilization;
    if (other.has_links && (other.wait_s > at->wait_s || isnan(at->wait_s)))
        at->wait_s = other.wait_s;
}

void heat_add(struct heat *heat, size_t cell, const struct stored_link *link) {
    if (cell < heat->count) /* or SQL has changed the row */
        merge_cell(&heat->cells[cell], (struct heat_cell){true, link->utilization, link->wait_s});
}

void heat_halve(struct heat *heat) {
    for (size_t i = 1; i < heat->count; i++) {
        merge_cell(&heat->cells[i / 2], heat->cells[i]);
        heat->cells[i] = (struct heat_cell){0};
    }
}

json_t *rounded_json(double value) {
    if (value == 0)
        return json_integer(0);
    return number_to_json(strtod(short_printf("%.4g", value).text, NULL));
}

void heat_finish(struct heat *heat, json_t *object) {
    json_t *utilizations = json_array(), *waits = json_array();
    for (const struct heat_cell *at = heat->cells; at < heat->cells + heat->count; at++) {
        json_array_append_new(utilizations,
                              at->has_links ? rounded_json(at->utilization) : json_null());
        json_array_append_new(waits, at->has_links && !isnan(at->wait_s) ? rounded_json(at->wait_s)
                                                                         : json_null());
    }
    json_object_set_new(object, "utilization", utilizations);
    json_object_set_new(object, "wait_s", waits);
    free(heat->cells);
}
