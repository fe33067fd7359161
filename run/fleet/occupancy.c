#include "run/fleet/occupancy.h"

#include <math.h>
#include <string.h>

const char *const chip_use_names[CHIP_USES] = {
    [USE_WORKING] = "working", [USE_CHECKPOINTING] = "checkpointing",
    [USE_LOST] = "lost",       [USE_RESTARTING] = "restarting",
    [USE_PADDING] = "padding", [USE_FRAGMENTED] = "fragmented",
    [USE_IDLE] = "idle",       [USE_DOWN] = "down",
};

/* Doubling this gives a quarter of an hour, then hours. */
static const double FIRST_INTERVAL_S = 900.0 / 1024;

static void double_intervals(struct occupancy *occupancy) {
    enum {
        HALF = OCCUPANCY_INTERVALS / 2
    };
    for (int i = 0; i < HALF; i++)
        for (int use = 0; use < CHIP_USES; use++)
            occupancy->chip_s[i][use] =
                occupancy->chip_s[2 * i][use] + occupancy->chip_s[2 * i + 1][use];
    memset(occupancy->chip_s[HALF], 0, HALF * sizeof occupancy->chip_s[0]);
    occupancy->interval_s *= 2;
}

void occupancy_add(struct occupancy *occupancy, enum chip_use use, double chips, double from_s,
                   double to_s) {
    if (chips == 0 || to_s <= from_s)
        return;
    occupancy->interval_s = fmax(occupancy->interval_s, FIRST_INTERVAL_S);
    while (to_s >= occupancy->interval_s * OCCUPANCY_INTERVALS)
        double_intervals(occupancy);
    double interval_s = occupancy->interval_s;
    for (int i = (int)(from_s / interval_s); i * interval_s < to_s; i++)
        occupancy->chip_s[i][use] +=
            chips * (fmin(to_s, (i + 1) * interval_s) - fmax(from_s, i * interval_s));
}

double occupancy_total(const struct occupancy *occupancy, enum chip_use use) {
    double chip_s = 0;
    for (int i = 0; i < OCCUPANCY_INTERVALS; i++)
        chip_s += occupancy->chip_s[i][use];
    return chip_s;
}
