/* pictures.h - the data behind a run's pictures, in a size that does not grow with the run. */
#ifndef PODSIM_WEB_REPORT_PICTURES_PICTURES_H
#define PODSIM_WEB_REPORT_PICTURES_PICTURES_H

#include "analysis/explain/evidence.h"

/* Each picture of the links starts as a visitor for evidence_read_links(). Finishing it frees it,
 * and sets its keys in `detail`. Those that take `evidence` take NULL if that read failed. */

/* "torus", if the run has one: {axes, utilization, wait_s}. */
struct link_visitor torus_map_start(const struct result *result);
void torus_map_finish(struct link_visitor visitor, json_t *detail);

/* "tier_maps": {kind, tier, device, devices, block, utilization, wait_s} each, from the chips
 * outwards. */
struct link_visitor tier_maps_start(void);
void tier_maps_finish(struct link_visitor visitor, json_t *detail);

/* "switch_map", if the run has links between switches or bare chips that are no torus:
 * {kinds: [{name, devices, block}], lines: [[kind, dot, kind, dot]], utilization, wait_s}. */
struct link_visitor switch_map_start(void);
bool switch_map_finish(struct link_visitor visitor, const struct evidence *evidence, json_t *detail,
                       struct error *err);

/* "dead_links": {src, dst} each. "hottest_links": for each two ends, the row of the hottest cable
 * between them, and how many "cables" are as hot in that direction. */
struct link_visitor notable_links_start(void);
bool notable_links_finish(struct link_visitor visitor, const struct evidence *evidence,
                          json_t *detail, struct error *err);

/* Set "chip_profile" in `detail`: {block, compute_s, exposed_comm_s, idle_s}. */
bool add_chip_profile(const struct evidence *evidence, json_t *detail, struct error *err);

/* Set "load" in `detail`, if the run was sampled: {interval_s, tiers: [{kind, tier, utilization}]}.
 * An interval is a whole number of samples, so that there are a few hundred at most. */
bool add_link_load(const struct evidence *evidence, json_t *detail, struct error *err);

/* Past so many chips or devices, a picture merges neighbours into blocks. A whole TPU v5p slice
 * of 16x16x24 is just within it. */
enum {
    MAX_DRAWN_DEVICES = 6144
};

/* The cells of a picture, each with the largest values among the links that fall in it. */
struct heat {
    size_t count;
    struct heat_cell *cells;
};

struct heat heat_new(size_t count);
void heat_add(struct heat *heat, size_t cell, const struct stored_link *link);

/* Merge each two neighbouring cells into one, which leaves the upper half empty. */
void heat_halve(struct heat *heat);

/* Give `object` the arrays "utilization" and "wait_s", with null for a cell without links or for
 * waits that are not known, and free the heat. */
void heat_finish(struct heat *heat, json_t *object);

/* To the four figures that a picture can use, which keeps a page small. */
json_t *rounded_json(double value);

#endif
