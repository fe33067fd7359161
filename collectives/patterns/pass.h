/* pass.h - a reduce-scatter or all-gather among neighbours along one axis of n members, of which
 * each owns one *block* of B bytes. With latency h and rate w on a link:
 *
 *   one way round   n - 1 steps           (n - 1) (h + B / w)
 *   both ways       half-way, each way    floor(n / 2) h + (n - 1) B / 2w
 *   at once         one step, to all      h + (n - 1) B / w
 *   along a line    to the ends, each way (n - 1) (h + B / w)
 *
 * Lane 0 sends up and lane 1 down. Both ways round an even ring, the block that lies opposite goes
 * half by each. */
#ifndef PODSIM_COLLECTIVES_PATTERNS_PASS_H
#define PODSIM_COLLECTIVES_PATTERNS_PASS_H

#include "sim/schedule.h"

enum pass_style {
    PASS_ONE_WAY,
    PASS_BOTH_WAYS,
    PASS_LINE,
    PASS_AT_ONCE
};

struct axis_pass {
    enum pass_style style;
    uint32_t size;
    bool adds; /* a reduce-scatter */
};

static inline uint32_t pass_lanes(struct axis_pass pass) {
    return pass.style == PASS_ONE_WAY || pass.style == PASS_AT_ONCE ? 1 : 2;
}

static inline uint32_t pass_steps(struct axis_pass pass) {
    if (pass.style == PASS_AT_ONCE)
        return 1;
    return pass.style == PASS_BOTH_WAYS ? pass.size / 2 : pass.size - 1;
}

/* Blocks over the busiest link. */
static inline double pass_load(struct axis_pass pass) {
    return (pass.size - 1.0) / (pass.style == PASS_BOTH_WAYS ? 2 : 1);
}

/* Whether that round's message is only the lane's half of a block. */
static inline bool pass_sends_half(struct axis_pass pass, uint32_t round) {
    return pass.style == PASS_BOTH_WAYS && pass.size % 2 == 0 &&
           round == (pass.adds ? 0 : pass_steps(pass) - 1);
}

struct rounds pass_line_rounds(struct axis_pass pass, uint32_t position, uint32_t lane,
                               uint32_t round);

/* `position` matters only on a line. */
static inline struct rounds pass_rounds(struct axis_pass pass, uint32_t position, uint32_t lane,
                                        uint32_t round) {
    if (pass.style == PASS_LINE)
        return pass_line_rounds(pass, position, lane, round);
    if (pass.style == PASS_AT_ONCE)
        return (struct rounds){!round, pass.size - 1, pass.size - 1};
    uint32_t left = pass_steps(pass) - round;
    if (left && pass_sends_half(pass, round))
        left = 1;
    else if (left && pass_sends_half(pass, pass_steps(pass) - 1))
        left--;
    return (struct rounds){left, .sends = 1, .receives = 1};
}

/* The position of the member whose block goes out in that round; at once, in that send. */
uint32_t pass_block(struct axis_pass pass, uint32_t position, uint32_t lane, uint32_t round);

#endif
