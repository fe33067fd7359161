/* program.h - what every chip does: a graph of dependent operations.
 *
 * Chips that do the same share a *role*, stored once. An operation starts when all those that it
 * comes after have ended and its stream is free. A stream runs one operation at a time, and takes
 * the ready one that was added first. Overlap comes from using several streams.
 *
 * The transfers with one *tag* on different chips are one transfer. A tag is used at most once in
 * a role, and groups that share no chip may share it. */
#ifndef PODSIM_SIM_PROGRAM_H
#define PODSIM_SIM_PROGRAM_H

#include "base/error.h"
#include "base/memory.h"
#include "sim/schedule.h"

#define NO_OP UINT32_MAX
#define NO_ROLE UINT32_MAX /* a chip that does nothing */

enum {
    NO_STREAM = 0, /* never waits for its turn */
    MAX_STREAMS = 256,
    MAX_TAGS = 1 << 24,
    MAX_LABELS = 1 << 16,
    MAX_OPS = 1 << 25, /* over all roles */
};

/* The kind also says what the chip's time counts as: compute while any OP_COMPUTE runs, else
 * exposed communication while any OP_TRANSFER does, else idle. */
enum op_kind {
    OP_DELAY,    /* time passes; with no duration, a join */
    OP_COMPUTE,  /* longer on a slow chip */
    OP_TRANSFER, /* a collective or a send */
    OP_AWAIT,    /* a transfer that counts as idle: a receive, whose wait is the bubble */
};

struct op {
    enum op_kind kind;
    uint32_t stream;
    uint32_t label; /* from program_label(); 0 is "" */
    uint32_t tag;   /* transfers only */
    int64_t duration_ps;
    const struct schedule *schedule; /* transfers only; must outlive the program's runs */
};

struct program;

struct program *program_new(uint32_t chips);
void program_free(struct program *program);

/* For schedules and whatever else should live as long as the program. */
struct arena *program_arena(struct program *program);

/* Roles are numbered from 0 and come into being when first used. Every chip has role 0 unless one
 * of these says otherwise. Roles by coordinates keep the other coordinates free to fold; set chip
 * by chip, starting from NO_ROLE everywhere, they keep none. */
void program_roles_by_coordinates(struct program *program, const struct coordinates *coordinates);
void program_set_role(struct program *program, uint32_t chip, uint32_t role);

/* Operations are counted and timed by label: a name such as "all-gather" and the parallel axis or
 * job that it belongs to ("" for none). The same texts give the same label; they are copied. */
uint32_t program_label(struct program *program, const char *name, const char *group);

/* The first of `count` consecutive tags that are not yet in use. */
uint32_t program_new_tags(struct program *program, uint32_t count);

/* Add an operation and return its number within the role. Passing a limit is reported by
 * program_finish(); a loop that could run far past one should watch program_is_too_big(). */
uint32_t program_add(struct program *program, uint32_t role, struct op op);
bool program_is_too_big(const struct program *program);

/* `op` starts only once `earlier` has ended. Either may have been added first; NO_OP is ignored. */
void program_after(struct program *program, uint32_t role, uint32_t op, uint32_t earlier);

/* Call once, before running. Fails on a dependency cycle or a limit. */
bool program_finish(struct program *program, struct error *err);

uint32_t program_role_of(const struct program *program, uint32_t chip);
uint32_t program_label_count(const struct program *program);
const char *program_label_name(const struct program *program, uint32_t label);
const char *program_label_group(const struct program *program, uint32_t label);

/* A finished program, as the engine reads it. */

#define NO_JOIN UINT32_MAX

struct op_edges {
    uint32_t first_follower; /* into role.followers; they end where the next operation's begin */
    uint32_t leaders;        /* the operations that it comes after */
    uint32_t join;           /* its counter on each chip, if it has several leaders; or NO_JOIN */
};

struct role {
    uint32_t chips; /* that play it */
    uint32_t op_count, join_count, stream_count;
    struct op *ops;
    struct op_edges *edges; /* op_count + 1 */
    uint32_t *followers;
    double hops_per_chip, messages_at_once;
};

uint32_t program_role_count(const struct program *program);

/* NO_ROLE, and any role never used, has no operations. */
const struct role *program_role(const struct program *program, uint32_t role);

const struct symmetry *program_symmetry(const struct program *program);

#endif
