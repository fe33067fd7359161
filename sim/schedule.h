/* schedule.h - what a chip sends and awaits during one transfer, computed on demand.
 *
 * A transfer is a row of *phases*. In a phase the chip runs several *lanes* side by side, and the
 * phase ends when all of them have. A lane is a row of *rounds*: in each the chip sends its
 * messages, then waits for the messages that others sent to this lane in their round of the same
 * number. A round that awaits nothing ends when its messages have left the chip.
 *
 * Messages are pushed: one that arrives early waits at its receiver. A transfer ends on a chip
 * when its last phase has ended and all that it sent has left. */
#ifndef PODSIM_SIM_SCHEDULE_H
#define PODSIM_SIM_SCHEDULE_H

#include "sim/symmetry.h"

enum {
    MAX_PHASES = 1 << 7,
    MAX_LANES = 1 << 7,
    MAX_ROUNDS = 1 << 24,
    EVERY_PATH = -1, /* split the message evenly over all equally good routes */
};

/* A place in a schedule. */
struct step {
    uint32_t chip, phase, lane, round;
};

/* Rounds in a row that are alike: the same messages go out, and as many come in. At 16 bytes it is
 * returned in registers, where 12 would stall on their way through the stack. */
struct rounds {
    _Alignas(uint64_t) uint32_t count; /* 0 when the lane is over */
    uint32_t sends, receives;
};

/* Switches that reduce or multicast carry `merge` messages of a chip, or to a chip, as one. */
enum merge_kind {
    MERGE_NONE,
    MERGE_FIRST_LINK, /* multicast: the first link carries bytes / merge of this message */
    MERGE_LAST_LINK,  /* reduction: the last link does */
};

static inline bool merges_on_link(enum merge_kind kind, bool is_first_link, bool is_last_link) {
    return kind == MERGE_FIRST_LINK ? is_first_link : kind == MERGE_LAST_LINK && is_last_link;
}

/* A zeroed message has no overheads and takes the first route. */
struct message {
    uint32_t to, lane; /* the receiver, which is not the sender, and its lane */
    uint64_t bytes;
    int32_t path;      /* which of the equally good routes, counting round; or EVERY_PATH */
    uint32_t rotation; /* of the axis order */
    float wire_excess; /* the share of extra time on every link, for the protocol's framing */
    uint32_t delay_ps; /* at the receiver, between arrival and use; keeps no link busy */

    /* The receiver goes on once the first byte is there. What it then sends from that lane cannot
     * end before this message has, and neither can the lane. */
    bool streamed;

    enum merge_kind merge_kind;
    union {
        uint16_t merge;
        uint16_t connection; /* with MERGE_NONE: those that differ never queue behind each other */
    };
};

struct schedule;

struct schedule_ops {
    uint32_t (*lanes)(const struct schedule *schedule, uint32_t chip, uint32_t phase);

    /* Asked at round 0 and then at the end of each run of rounds. */
    struct rounds (*rounds)(const struct schedule *schedule, struct step at);

    /* Fill the zeroed `*message` with send `index` of that round. */
    void (*message)(const struct schedule *schedule, struct step at, uint32_t index,
                    struct message *message);

    /* Whether `other` takes part in the same transfer as `chip`, for deadlock reports. */
    bool (*involves)(const struct schedule *schedule, uint32_t chip, uint32_t other);
};

/* The first member of each kind of schedule. One object serves all chips of all groups that have
 * the same shape, and every repeat of the transfer. */
struct schedule {
    const struct schedule_ops *ops;
    uint32_t phases;
    uint32_t max_lanes;
    int64_t launch_ps; /* before the first phase */
    struct symmetry symmetry;

    /* For the flow fidelity. In a collective, whose members all wait for each other, `leader`
     * names the same chip for all of one group. It is NULL for sends, which wait for nobody. */
    uint32_t (*leader)(const struct schedule *schedule, uint32_t chip);
    int64_t healthy_ps; /* a collective's time on an idle, healthy fabric, by formula */

    /* Rough means over the chips that take part, for progress and for refusing what is too big. */
    double hops_per_chip, messages_at_once;
};

#endif
