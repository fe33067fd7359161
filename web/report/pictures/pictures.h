/* pictures.h - the data behind a run's pictures, in a size that does not grow with the run. */
#ifndef PODSIM_WEB_REPORT_PICTURES_PICTURES_H
#define PODSIM_WEB_REPORT_PICTURES_PICTURES_H

#include "analysis/explain/evidence.h"

/* Set "torus" in `detail`, if the run has one: {axes, utilization, wait_s}. */
bool add_torus_map(const struct evidence *evidence, json_t *detail, struct error *err);

/* Set "tier_maps" in `detail`: {kind, tier, device, devices, block, utilization, wait_s} each,
 * from the chips outwards. */
bool add_tier_maps(const struct evidence *evidence, json_t *detail, struct error *err);

/* Set "switch_map" in `detail`, if the run has links between switches or bare chips that are no
 * torus: {kinds: [{name, devices, block}], lines: [[kind, dot, kind, dot]], utilization, wait_s}.
 */
bool add_switch_map(const struct evidence *evidence, json_t *detail, struct error *err);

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

/* "leaf3", from a column that may be NULL. */
struct named_device {
    struct short_text type;
    uint32_t index;
};

struct named_device device_named(const unsigned char *column);

/* The cells of a picture, each with the largest values among the links that fall in it. */
struct heat {
    size_t count;
    struct heat_cell *cells;
};

struct heat heat_new(size_t count);
void heat_add(struct heat *heat, size_t cell, double utilization, sqlite3_value *wait);

/* Merge each two neighbouring cells into one, which leaves the upper half empty. */
void heat_halve(struct heat *heat);

/* Give `object` the arrays "utilization" and "wait_s", with null for a cell without links or for
 * waits that are not known, and free the heat. */
void heat_finish(struct heat *heat, json_t *object);

/* To the four figures that a picture can use, which keeps a page small. */
json_t *rounded_json(double value);

#endif
