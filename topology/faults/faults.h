/* faults.h - --fault, as a struct.
 *
 *     chip0-chip1=50%   chip0-chip1=down   the cables between two devices, both ways
 *     leaf3=50%         leaf3=down         every cable of a device that is no chip
 *     ocs0=50%          ocs0=down          every cable through an optical switch
 *     chip7=80%                            a chip's compute
 *     random-links=8                       cables down, chosen by the seed */
#ifndef PODSIM_TOPOLOGY_FAULTS_FAULTS_H
#define PODSIM_TOPOLOGY_FAULTS_FAULTS_H

#include "base/error.h"
#include "base/text.h"

#include <stdint.h>

#define RANDOM_LINKS "random-links"
#define OPTICAL_SWITCH "ocs"

enum fault_kind {
    FAULT_RANDOM_CABLES,
    FAULT_CABLE,
    FAULT_CHIP,
    FAULT_DEVICE,
    FAULT_OPTICAL_SWITCH
};

struct fault {
    const char *text; /* as the user wrote it */
    enum fault_kind kind;
    struct short_text device, far_end; /* as the database spells them; empty where there is none */
    double speed;                      /* the share that it keeps */
    uint64_t random_cables;
};

/* Needs no machine, so it does not check that the devices exist. The fault points to `text`. */
bool fault_parse(const char *text, struct fault *fault, struct error *err);

/* Whether two faults name one part. All that cut cables at random count as one. */
bool fault_same_part(const struct fault *a, const struct fault *b);

#endif
