#include "collectives/patterns/pass.h"

#include "base/memory.h"
#include "collectives/patterns/spans.h"

/* Members that a lane's data has passed when it leaves `position`. */
static uint32_t behind(struct axis_pass pass, uint32_t position, uint32_t lane) {
    return lane ? pass.size - 1 - position : position;
}

struct rounds pass_line_rounds(struct axis_pass pass, uint32_t position, uint32_t lane,
                               uint32_t round) {
    uint32_t back = behind(pass, position, lane);
    uint32_t ahead = pass.size - 1 - back;
    struct round_span gathering[] = {{0, ahead ? back + 1 : 0, .sends = 1},
                                     {0, back, .receives = 1}};
    struct round_span adding[] = {{back, ahead, .sends = 1},
                                  {back - 1, back ? ahead + 1 : 0, .receives = 1}};
    return rounds_of_spans(pass.adds ? adding : gathering, COUNT_OF(adding), round);
}

uint32_t pass_block(struct axis_pass pass, uint32_t position, uint32_t lane, uint32_t round) {
    if (pass.style == PASS_AT_ONCE)
        return (position + (pass.adds ? round + 1 : 0)) % pass.size;
    uint32_t ahead = pass.adds ? pass_steps(pass) - round : pass.size - round;
    return (position + (lane ? pass.size - ahead : ahead)) % pass.size;
}
