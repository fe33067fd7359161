/* generic.h - the textbook algorithms, which TPUs and the ideal fabrics run.
 *
 * Each is one function that returns a plan with its estimate, or NULL with the reason why it
 * cannot apply. */
#ifndef PODSIM_COLLECTIVES_GENERIC_GENERIC_H
#define PODSIM_COLLECTIVES_GENERIC_GENERIC_H

#include "collectives/plan/algorithm.h"

/* The algorithm asked for, or else the one with the best estimate. */
struct collective *plan_generic(const struct plan_input *input, struct error *err);

struct library_costs generic_costs(const struct system *system);

struct collective *plan_direct(const struct plan_input *input, struct error *err);
struct collective *plan_ring(const struct plan_input *input, struct error *err);
struct collective *plan_torus(const struct plan_input *input, struct error *err);
struct collective *plan_tree(const struct plan_input *input, struct error *err);
struct collective *plan_hierarchical(const struct plan_input *input, struct error *err);
struct collective *plan_halving_doubling(const struct plan_input *input, struct error *err);
struct collective *plan_recursive_doubling(const struct plan_input *input, struct error *err);
struct collective *plan_pat(const struct plan_input *input, struct error *err);

/* PAT's parts, for a library with costs of its own: why it cannot apply, or NULL; its schedule, as
 * from plan_new(); and the pieces in a message to the member `distance` ranks away. */
const char *pat_refusal(enum collective_op op);
struct plan *pat_new(const struct plan_input *input, size_t bytes);
uint32_t pat_pieces(uint32_t members, uint32_t distance);

/* A broadcast across slices. `inner` is one along all of the group's axes but its networks. Its
 * first phase must leave each member its own piece of every part, and its others must gather those.
 */
struct collective *plan_relay(const struct plan_input *input, const struct collective *inner);

/* Sends, under any library: from rank 0 to rank 1 of a pair; to the member `steps` ranks on; and
 * from each chip to its entry in a table. */
struct collective *plan_send_recv(const struct plan_input *input);
const struct schedule *plan_shift(const struct plan_input *input, enum transfer_side side,
                                  uint32_t steps);
const struct schedule *plan_permutation(const struct plan_input *input, const uint32_t *targets);

#endif
