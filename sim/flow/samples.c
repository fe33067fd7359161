/* samples.c - a link's bytes in each interval, from how far each stage that loads it got then. */
#include "sim/flow/quotient.h"

#include <stdlib.h>

/* So that rounding carries nothing over from an interval that is exactly full. */
#define ROOM_MARGIN 1e-6

static int by_interval(const void *left, const void *right) {
    const struct flow_progress *a = left, *b = right;
    if (a->interval != b->interval)
        return a->interval < b->interval ? -1 : 1;
    return (a->share > b->share) - (a->share < b->share);
}

/* `moved` has bytes for shares. What an interval has no room for lags, and moves in the next.
 * Running totals are rounded, so that no byte is lost. */
static void write_history(struct link_history *history, progress_list *moved, uint64_t bytes,
                          double room_bytes) {
    qsort(moved->at, moved->count, sizeof *moved->at, by_interval);
    double all_bytes = 0, offered_bytes = 0, exact_bytes = 0;
    for (size_t i = 0; i < moved->count; i++)
        all_bytes += moved->at[i].share;
    uint64_t dealt_bytes = 0;
    const struct flow_progress *next = moved->at, *end = next + moved->count;
    for (int64_t interval = 0; dealt_bytes < bytes && history->count <= MAX_SAMPLE_ROWS;
         interval++) {
        if (exact_bytes == offered_bytes)
            interval = next->interval;
        for (; next < end && next->interval == interval; next++)
            offered_bytes += (double)bytes * (next->share / all_bytes);
        exact_bytes = fmin(offered_bytes, exact_bytes + room_bytes);
        bool is_last =
            (next == end && exact_bytes == offered_bytes) || exact_bytes >= (double)bytes;
        uint64_t until_bytes = is_last ? bytes : (uint64_t)exact_bytes;
        history->intervals = reserve(history->intervals, &history->capacity, history->count + 1,
                                     sizeof *history->intervals);
        history->intervals[history->count++] =
            (struct interval){interval, until_bytes - dealt_bytes};
        dealt_bytes = until_bytes;
    }
}

/* False if too much was kept. `bytes_of_stage` is zero before and after. */
static bool list_moved(const struct quotient *quotient, const struct link_sharing *sharing,
                       size_t link, uint64_t *bytes_of_stage, progress_list *moved) {
    const struct link_users *users = &quotient->users;
    moved->count = 0;
    for (size_t i = users->first[link]; i < users->first[link + 1]; i++)
        bytes_of_stage[users->at[i].stage] += users->bytes[i];
    for (size_t i = users->first[link]; i < users->first[link + 1]; i++) {
        uint64_t *bytes = &bytes_of_stage[users->at[i].stage];
        const progress_list *progress = sharing_progress(sharing, users->at[i].stage);
        if (!progress)
            return false;
        for (size_t k = 0; *bytes && k < progress->count; k++)
            LIST_ADD(*moved, ((struct flow_progress){progress->at[k].interval,
                                                     progress->at[k].share * (double)*bytes}));
        *bytes = 0;
    }
    return true;
}

void quotient_sample(const struct quotient *quotient, const struct link_sharing *sharing) {
    const struct engine *engine = quotient->coflows->engine;
    struct observer *observer = engine->observer;
    uint64_t *bytes_of_stage = allocate(quotient->stages.count, sizeof *bytes_of_stage);
    progress_list moved = {0};
    for (size_t link = 0; link < block_link_count(&engine->block) && !observer_is_full(observer);
         link++) {
        struct link_history *history = &observer->histories[link];
        if (!list_moved(quotient, sharing, link, bytes_of_stage, &moved))
            observer->sample_rows = MAX_SAMPLE_ROWS + 1;
        else if (moved.count)
            write_history(history, &moved, engine->block.links[link].bytes,
                          (1 + ROOM_MARGIN) * (double)engine->options->sample_ps /
                              engine->block.links[link].ps_per_byte);
        observer->sample_rows += history->count * history->cables;
    }
    free(moved.at);
    free(bytes_of_stage);
}
