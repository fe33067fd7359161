/* layout.h - how a training job is shared out over the chips. */
#ifndef PODSIM_WORKLOADS_TRAINING_LAYOUT_H
#define PODSIM_WORKLOADS_TRAINING_LAYOUT_H

#include "base/text.h"

#include <stdint.h>

struct training_job;

enum recompute {
    RECOMPUTE_AUTO,
    RECOMPUTE_NONE,
    RECOMPUTE_SELECTIVE,
    RECOMPUTE_FULL,
    RECOMPUTE_COUNT,
};

extern const char *const recompute_names[RECOMPUTE_COUNT + 1]; /* ends with NULL */

enum sequence_parallel {
    SEQUENCE_PARALLEL_AUTO,
    SEQUENCE_PARALLEL_OFF,
    SEQUENCE_PARALLEL_ON,
};

/* chips = dp * fsdp * tp * pp * cp. In a layout that a user has *given*, what is zero is left to
 * podsim. */
struct layout {
    uint32_t dp, fsdp, tp, pp, cp;
    uint32_t vpp; /* chunks of layers on each pipeline stage */
    uint32_t ep;  /* divides dp * fsdp */
    uint32_t micro_batch;
    enum sequence_parallel sequence_parallel;
    enum recompute recompute;
};

/* The whole numbers of a layout, in the order in which they are shown. */
enum layout_count {
    COUNT_DP,
    COUNT_FSDP,
    COUNT_TP,
    COUNT_PP,
    COUNT_VPP,
    COUNT_CP,
    COUNT_EP,
    LAYOUT_DEGREES,
    COUNT_MICRO_BATCH = LAYOUT_DEGREES,
    LAYOUT_COUNTS
};

const char *layout_count_option(enum layout_count which); /* without the dashes */
uint32_t layout_count(const struct layout *layout, enum layout_count which);
void layout_set_count(struct layout *layout, enum layout_count which, uint32_t value);

bool layout_has_degrees(const struct layout *given);

/* The given layout with its open counts at 1, and an open dp on the chips that remain. */
struct layout layout_with_defaults(const struct layout *given, uint32_t chips);

/* Whether the degrees and the micro-batch, none of them zero, suit the job and the chips. The
 * message gives the numbers; `err` may be NULL. */
bool layout_check(const struct layout *layout, const struct training_job *job, uint32_t chips,
                  struct error *err);

/* Add the options that ask for this layout, as in "--fsdp 64 --tp 8 --micro-batch 2". */
void layout_describe(const struct layout *layout, struct text *text);

#endif
