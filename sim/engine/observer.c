#include "sim/engine/observer.h"

#include <stdlib.h>

static struct link_history *new_histories(const struct block *block) {
    const struct fabric *fabric = block->fabric;
    struct link_history *histories = allocate(block_link_count(block), sizeof *histories);
    for (uint32_t i = 0; i < block_node_count(block); i++) {
        uint32_t node = block_node(block, i);
        for (uint32_t port = 0; port < block_port_count(block, node); port++)
            histories[block_link_index(block, node, port)].cables +=
                fabric->ops->cable_count(fabric, node, port);
    }
    return histories;
}

struct observer *observer_new(const struct block *block, const struct run_options *options,
                              uint32_t label_count) {
    if (options->sample_ps <= 0 && !options->watched_link_count && !options->timeline_chip_count)
        return NULL;
    struct observer *observer = allocate(1, sizeof *observer);
    *observer = (struct observer){
        .block = block,
        .options = options,
        .label_count = label_count,
        .watched_links = allocate(options->watched_link_count, sizeof(size_t)),
        .watched_bytes = allocate(options->watched_link_count, label_count * sizeof(uint128)),
        .timeline_slots = allocate(options->timeline_chip_count, sizeof(uint32_t)),
    };
    if (options->sample_ps > 0)
        observer->histories = new_histories(block);
    for (uint32_t i = 0; i < options->watched_link_count; i++) {
        struct link_name name = options->watched_links[i];
        observer->watched_links[i] = block_holds(block, name.node)
                                         ? block_link_index(block, name.node, name.port)
                                         : SIZE_MAX;
    }
    for (uint32_t i = 0; i < options->timeline_chip_count; i++) {
        uint32_t chip = options->timeline_chips[i];
        observer->timeline_slots[i] =
            block_holds(block, chip) ? block->slot_of_node[chip] : NO_NODE;
    }
    return observer;
}

void observer_free(struct observer *observer) {
    if (!observer)
        return;
    const struct block *block = observer->block;
    for (size_t i = 0; observer->histories && i < block_link_count(block); i++)
        free(observer->histories[i].intervals);
    free(observer->histories);
    free(observer->watched_links);
    free(observer->watched_bytes);
    free(observer->timeline_slots);
    free(observer->spans.at);
    free(observer);
}

/* Make the history reach from interval `first` to `last`, and return where `first` is. Returns
 * NULL once the rows that this takes are too many. */
static struct interval *intervals_from(struct observer *observer, struct link_history *history,
                                       int64_t first, int64_t last) {
    size_t kept = history->count;
    while (kept && history->intervals[kept - 1].index >= first)
        kept--;
    int64_t added = last + 1 - first - (int64_t)(history->count - kept);
    observer->sample_rows += (uint64_t)min_i64(added, MAX_SAMPLE_ROWS + 1) * history->cables;
    if (observer_is_full(observer))
        return NULL;
    size_t known = history->count;
    history->count += (size_t)added;
    struct interval *intervals = history->intervals =
        reserve(history->intervals, &history->capacity, history->count, sizeof *intervals);
    for (size_t at = history->count; at > known; at--) {
        int64_t index = first + (int64_t)(at - 1 - kept);
        bool is_known = known > kept && intervals[known - 1].index == index;
        intervals[at - 1] = is_known ? intervals[--known] : (struct interval){index, 0};
    }
    return intervals + kept;
}

/* Share the bytes out over the intervals by time, losing none to rounding. */
static void sample_bytes(struct observer *observer, size_t link, uint64_t bytes, uint32_t weight,
                         int64_t start_ps, int64_t end_ps) {
    int64_t sample_ps = observer->options->sample_ps;
    if (!bytes || end_ps <= start_ps || observer_is_full(observer))
        return;
    int64_t first = start_ps / sample_ps;
    int64_t last = (end_ps - 1) / sample_ps;
    struct interval *interval = intervals_from(observer, &observer->histories[link], first, last);
    uint64_t shared_bytes = 0;
    for (int64_t i = first; interval && i <= last; i++, interval++) {
        int64_t elapsed_ps = min_i64((i + 1) * sample_ps, end_ps) - start_ps;
        uint64_t bytes_so_far =
            (uint64_t)((uint128)bytes * (uint64_t)elapsed_ps / (uint64_t)(end_ps - start_ps));
        interval->bytes += (bytes_so_far - shared_bytes) * weight;
        shared_bytes = bytes_so_far;
    }
}

void observer_watch(struct observer *observer, size_t link, uint32_t label, uint128 bytes) {
    for (size_t i = 0; i < observer->options->watched_link_count; i++)
        if (observer->watched_links[i] == link)
            observer->watched_bytes[i * observer->label_count + label] += bytes;
}

void observer_see_bytes(struct observer *observer, size_t link, uint32_t label, uint64_t bytes,
                        int64_t start_ps, int64_t end_ps) {
    uint32_t weight = observer->block->link_weights ? observer->block->link_weights[link] : 1;
    if (observer->histories)
        sample_bytes(observer, link, bytes, weight, start_ps, end_ps);
    observer_watch(observer, link, label, (uint128)bytes * weight);
}

void observer_see_op(struct observer *observer, uint32_t slot, const struct op *op,
                     int64_t start_ps, int64_t end_ps) {
    for (uint32_t i = 0; i < observer->options->timeline_chip_count; i++) {
        if (observer->timeline_slots[i] != slot)
            continue;
        struct op_span span = {.chip = observer->options->timeline_chips[i],
                               .stream = op->stream,
                               .label = op->label,
                               .kind = op->kind,
                               .start_ps = start_ps,
                               .end_ps = end_ps};
        LIST_ADD(observer->spans, span);
    }
}

bool observer_check(struct observer *observer, struct ranks *ranks, struct error *err) {
    uint128 rows = observer->sample_rows;
    ranks_sum(ranks, &rows, 1);
    if (rows > MAX_SAMPLE_ROWS)
        return FAIL_INPUT(err,
                          "--sample: this interval would write more than the limit of %d rows; "
                          "use a longer one",
                          MAX_SAMPLE_ROWS);
    ranks_sum(ranks, observer->watched_bytes,
              (size_t)observer->options->watched_link_count * observer->label_count);
    return true;
}
