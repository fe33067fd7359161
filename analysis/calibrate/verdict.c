#include "analysis/calibrate/verdict.h"

#include "base/statistics.h"

#include <stdlib.h>

const char *const verdict_names[VERDICT_COUNT] = {[VERDICT_NORMAL] = "normal",
                                                  [VERDICT_FAST] = "fast",
                                                  [VERDICT_SLOW] = "slow",
                                                  [VERDICT_FAILED] = "failed"};

/* The spreads are from the healthy machines of measurements/collectives.csv. Their small sizes
 * differ among themselves up to 2.3 times. Of their medium rows all but one are within 1.5 times
 * podsim's prediction, and all their large rows within 1.15. */
const struct range_rule range_rules[RANGE_COUNT] = {
    [RANGE_SMALL] = {"small", "below 16 MiB", 0, 2.3},
    [RANGE_MEDIUM] = {"medium", "16 to 256 MiB", 16 << 20, 1.5},
    [RANGE_LARGE] = {"large", "above 256 MiB", (256 << 20) + 1, 1.15},
};

static enum size_range range_of(uint64_t size_bytes) {
    enum size_range range = RANGE_LARGE;
    while (size_bytes < range_rules[range].least_bytes)
        range--;
    return range;
}

static enum verdict verdict_on(double slowdown, double spread) {
    if (slowdown > spread)
        return VERDICT_SLOW;
    return slowdown < 1 / spread ? VERDICT_FAST : VERDICT_NORMAL;
}

static struct range_verdict judge_range(const struct log_table *table, const double *expected_s,
                                        enum size_range range) {
    struct range_verdict judged = {0};
    double *slowdowns = allocate(table->row_count, sizeof *slowdowns);
    for (size_t i = 0; i < table->row_count; i++)
        if (range_of(table->rows[i].size_bytes) == range)
            slowdowns[judged.rows++] = table->rows[i].time_s / expected_s[i];
    if (judged.rows) {
        sort_numbers(slowdowns, judged.rows);
        judged.slowdown = quantile(slowdowns, judged.rows, 0.5);
        judged.verdict = verdict_on(judged.slowdown, range_rules[range].spread);
    }
    free(slowdowns);
    return judged;
}

struct table_verdict judge_table(const struct log_table *table, const double *expected_s) {
    struct table_verdict judged = {0};
    for (enum size_range range = RANGE_SMALL; range < RANGE_COUNT; range++) {
        judged.ranges[range] = judge_range(table, expected_s, range);
        if (judged.ranges[range].rows)
            judged.highest = range;
    }
    return judged;
}
