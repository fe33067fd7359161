#include "collectives/patterns/pass.h"

#include "base/memory.h"
#include "collectives/patterns/spans.h"

/* Members that a lane's data has passed when it leaves `position`. */
static uint32_t behind(struct pass pass, uint32_t position, uint32_t lane) {
    return lane ? pass.size - 1 - position : position;
}

static struct rounds line_rounds(struct pass pass, uint32_t back, uint32_t round) {
    uint32_t ahead = pass.size - 1 - back;
    struct round_span gathering[] = {{0, ahead ? back + 1 : 0, .sends = 1},
                                     {0, back, .receives = 1}};
    struct round_span adding[] = {{back, ahead, .sends = 1},
                                  {back - 1, back ? ahead + 1 : 0, .receives = 1}};
    return rounds_of_spans(pass.adds ? adding : gathering, COUNT_OF(adding), round);
}

struct rounds pass_rounds(struct pass pass, uint32_t position, uint32_t lane, uint32_t round) {
    if (pass.style == PASS_LINE)
        return line_rounds(pass, behind(pass, position, lane), round);
    uint32_t left = pass_steps(pass) - round;
    if (left && pass_sends_half(pass, round))
        left = 1;
    else if (left && pass_sends_half(pass, pass_steps(pass) - 1))
        left--;
    return (struct rounds){left, .sends = 1, .receives = 1};
}

bool pass_sends_half(struct pass pass, uint32_t round) {
    return pass.style == PASS_BOTH_WAYS && pass.size % 2 == 0 &&
           round == (pass.adds ? 0 : pass_steps(pass) - 1);
}

uint32_t pass_block(struct pass pass, uint32_t position, uint32_t lane, uint32_t round) {
    uint32_t ahead = pass.adds ? pass_steps(pass) - round : pass.size - round;
    return (position + (lane ? pass.size - ahead : ahead)) % pass.size;
}
