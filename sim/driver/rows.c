/* rows.c - stream a finished run's rows to rank 0 in batches, so that no rank holds them all. */
#include "sim/driver/summary.h"

#include <stdlib.h>

enum {
    BATCH_ROWS = 4096
};

/* How far a rank has come in making its own rows. */
struct cursor {
    uint32_t index, port;    /* among the block's real nodes, and that node's next port */
    struct link_name link;   /* the one last reached */
    size_t link_index;       /* of its state */
    size_t item, item_count; /* the next of its intervals, or of the spans */
    uint64_t earlier_bytes;
};

/* Write the rank's next row of one kind, or return false, then and ever after. */
typedef bool row_maker(const struct run *run, struct cursor *cursor, void *row);

struct rows {
    const struct run *run;
    row_maker *make;
    size_t row_bytes;
    struct cursor cursor;
    struct parcel batch; /* its rank is the one whose rows are being read */
    size_t read_bytes;
};

static void fill_batch(struct rows *rows) {
    struct parcel *batch = &rows->batch;
    size_t full_bytes = BATCH_ROWS * rows->row_bytes;
    batch->data = reserve(batch->data, &batch->capacity_bytes, full_bytes, 1);
    for (batch->bytes = 0; batch->bytes < full_bytes; batch->bytes += rows->row_bytes)
        if (!rows->make(rows->run, &rows->cursor, (char *)batch->data + batch->bytes))
            return;
}

/* An empty batch ends a rank's rows. */
static void send_batches(struct rows *rows) {
    do {
        fill_batch(rows);
        ranks_send(rows->run->engine.ranks, &rows->batch);
    } while (rows->batch.bytes);
}

/* On rank 0: its own batches, then each other rank's. False after the last. */
static bool take_batch(struct rows *rows) {
    struct ranks *ranks = rows->run->engine.ranks;
    rows->read_bytes = 0;
    for (; rows->batch.rank < ranks_count(ranks); rows->batch.rank++) {
        if (rows->batch.rank == 0)
            fill_batch(rows);
        else
            ranks_receive(ranks, &rows->batch);
        if (rows->batch.bytes)
            return true;
    }
    return false;
}

/* NULL after the last row, and at once on the other ranks. Must be called until then. */
static const void *next_row(struct rows *rows) {
    if (ranks_self(rows->run->options.ranks) != 0) {
        if (rows->run->engine.ranks) /* else rank 0 has all the rows itself */
            send_batches(rows);
    } else if (rows->read_bytes < rows->batch.bytes || take_batch(rows)) {
        const char *row = (const char *)rows->batch.data + rows->read_bytes;
        rows->read_bytes += rows->row_bytes;
        return row;
    }
    free(rows->batch.data);
    return NULL;
}

/* Move on to the next real link that has a cable. */
static bool reach_next_link(const struct block *block, struct cursor *cursor) {
    for (; cursor->index < block_node_count(block); cursor->index++, cursor->port = 0) {
        uint32_t node = block_node(block, cursor->index);
        while (cursor->port < block_port_count(block, node)) {
            cursor->link = (struct link_name){node, cursor->port++};
            cursor->link_index = block_link_index(block, node, cursor->link.port);
            if (block->links[cursor->link_index].to != NO_NODE)
                return true;
        }
    }
    return false;
}

static bool make_link(const struct run *run, struct cursor *cursor, void *row) {
    const struct block *block = &run->engine.block;
    if (!reach_next_link(block, cursor))
        return false;
    *(struct link_stats *)row = link_stats_of(run, &block->links[cursor->link_index], cursor->link);
    return true;
}

static bool make_sample(const struct run *run, struct cursor *cursor, void *row) {
    if (run->options.sample_ps <= 0)
        return false;
    const struct link_history *histories = run->engine.observer->histories;
    struct interval interval = {0};
    while (!interval.bytes) {
        if (cursor->item < cursor->item_count) {
            interval = histories[cursor->link_index].intervals[cursor->item++];
        } else if (reach_next_link(&run->engine.block, cursor)) {
            cursor->item = cursor->earlier_bytes = 0;
            cursor->item_count = histories[cursor->link_index].count;
        } else {
            return false;
        }
    }
    *(struct link_sample *)row =
        (struct link_sample){.name = cursor->link,
                             .start_ps = interval.index * run->options.sample_ps,
                             .bytes = interval.bytes,
                             .earlier_bytes = cursor->earlier_bytes};
    cursor->earlier_bytes += interval.bytes;
    return true;
}

static bool make_chip(const struct run *run, struct cursor *cursor, void *row) {
    const struct block *block = &run->engine.block;
    if (cursor->index == block_chip_count(block))
        return false;
    uint32_t id = block_node(block, cursor->index++);
    const struct running_chip *chip = &run->engine.chips[block->slot_of_node[id]];
    *(struct chip_stats *)row = (struct chip_stats){
        .chip = id,
        .compute_ps = chip->compute_ps,
        .exposed_comm_ps = chip->exposed_comm_ps,
        .idle_ps = run->totals.time_ps - chip->compute_ps - chip->exposed_comm_ps,
        .finish_ps = chip->counted_until_ps,
    };
    return true;
}

static bool make_span(const struct run *run, struct cursor *cursor, void *row) {
    const struct observer *observer = run->engine.observer;
    if (!observer || cursor->item == observer->spans.count)
        return false;
    *(struct op_span *)row = observer->spans.at[cursor->item++];
    return true;
}

void run_each_link(const struct run *run, void (*visit)(void *, const struct link_stats *),
                   void *context) {
    struct rows rows = {run, make_link, sizeof(struct link_stats)};
    for (const struct link_stats *row; (row = next_row(&rows));)
        visit(context, row);
}

void run_each_chip(const struct run *run, void (*visit)(void *, const struct chip_stats *),
                   void *context) {
    struct rows rows = {run, make_chip, sizeof(struct chip_stats)};
    for (const struct chip_stats *row; (row = next_row(&rows));)
        visit(context, row);
}

void run_each_sample(const struct run *run, void (*visit)(void *, const struct link_sample *),
                     void *context) {
    struct rows rows = {run, make_sample, sizeof(struct link_sample)};
    for (const struct link_sample *row; (row = next_row(&rows));)
        visit(context, row);
}

void run_each_span(const struct run *run, void (*visit)(void *, const struct op_span *),
                   void *context) {
    struct rows rows = {run, make_span, sizeof(struct op_span)};
    for (const struct op_span *row; (row = next_row(&rows));)
        visit(context, row);
}
