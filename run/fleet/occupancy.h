/* occupancy.h - where a fleet's chip-seconds went, over time, in constant memory. */
#ifndef PODSIM_RUN_FLEET_OCCUPANCY_H
#define PODSIM_RUN_FLEET_OCCUPANCY_H

/* At any moment each chip is in exactly one. */
enum chip_use {
    USE_WORKING, /* on work that was kept */
    USE_CHECKPOINTING,
    USE_LOST, /* on work that a failure undid */
    USE_RESTARTING,
    USE_PADDING,    /* held only to round a job up to a slice */
    USE_FRAGMENTED, /* free, and enough for the next job, but in the wrong places */
    USE_IDLE,
    USE_DOWN,
    CHIP_USES
};

extern const char *const chip_use_names[CHIP_USES];

enum {
    OCCUPANCY_INTERVALS = 256
};

/* A zeroed struct is empty. Intervals double in length whenever time outgrows them. */
struct occupancy {
    double interval_s;
    double chip_s[OCCUPANCY_INTERVALS][CHIP_USES];
};

/* Spans of time may be added in any order. */
void occupancy_add(struct occupancy *occupancy, enum chip_use use, double chips, double from_s,
                   double to_s);
double occupancy_total(const struct occupancy *occupancy, enum chip_use use);

#endif
