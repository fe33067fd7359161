/* collective.h - turn a collective over a group into a schedule for the engine.
 *
 *     struct planner *planner = planner_new(machine, program_arena(program));
 *     const struct collective *c = collective_plan(planner, &request, err);
 *     program_add(program, role, (struct op){.kind = OP_TRANSFER, .schedule = &c->schedule,
 *                                            .tag = program_new_tags(program, 1)}); */
#ifndef PODSIM_COLLECTIVES_COLLECTIVE_H
#define PODSIM_COLLECTIVES_COLLECTIVE_H

#include "collectives/plan/plan.h"

#define MAX_COLLECTIVE_BYTES (UINT64_C(1) << 44)

/* The planner and its plans live in `arena`, and equal requests get the same plan. */
struct planner *planner_new(const struct machine *machine, struct arena *arena);

/* Whether a user's word for an algorithm is the path of a file, and not a name. */
bool algorithm_is_file(const char *word);

/* Fails when the algorithm is unknown or cannot apply, or the size is past the limit. A group of
 * one gets a schedule that ends at once. */
const struct collective *collective_plan(struct planner *planner,
                                         const struct collective_request *request,
                                         struct error *err);

/* Have the chips of the collective's groups do just that, in a program that is still empty. */
void collective_add_alone(struct program *program, const struct collective *collective);

#endif
