/* rig.h - a machine with a program being written for it, for tests of the engine. */
#ifndef PODSIM_TESTS_UNIT_SUPPORT_RIG_H
#define PODSIM_TESTS_UNIT_SUPPORT_RIG_H

#include "collectives/point_to_point.h"
#include "sim/run.h"

#define US INT64_C(1000000)
#define MS (1000 * US)

struct rig {
    struct machine *machine;
    struct program *program;
    struct planner *planner;
    struct error err;
};

/* These fail the test on any error. `override` is KEY=VALUE, or NULL. */
struct rig rig_open(const char *system, const char *override);
struct rig rig_open_request(const struct machine_request *request);
const struct schedule *rig_plan(struct rig *rig, struct collective_request request);

/* Add a transfer to a role, after `earlier`, on no stream. */
uint32_t rig_transfer(struct rig *rig, uint32_t role, const struct schedule *schedule, uint32_t tag,
                      uint32_t earlier);

/* Finish the program and run it in full. NULL, with rig->err set, if the run fails. */
struct run *rig_run(struct rig *rig);
void rig_close(struct rig *rig, struct run *run);

static inline struct group all_chips(const struct rig *rig) {
    struct coordinates coordinates = {0};
    coordinates_add(&coordinates, (struct coordinate){1, rig->machine->chips});
    return group_of_coordinates(&coordinates);
}

#endif
