/* rows.c - stream a finished run's rows to rank 0 in batches, so that no rank holds them all. */
#include "sim/engine/summary.h"

#include <stdlib.h>
#include <string.h>

enum {
    BATCH_ROWS = 4096
};

/* Rank 0 visits its rows as they are made. The others batch theirs, and end with an empty batch. */
struct row_stream {
    struct ranks *ranks;
    size_t row_bytes;
    struct parcel batch;
};

static bool is_writer(const struct run *run) {
    return ranks_self(run->options.ranks) == 0;
}

/* In a folded run every rank holds all rows, so the writer needs no others. */
static bool has_rows_to_give(const struct run *run) {
    return is_writer(run) || run->engine.ranks;
}

static void flush(struct row_stream *stream) {
    ranks_send(stream->ranks, &stream->batch);
    stream->batch.bytes = 0;
}

static void send_row(struct row_stream *stream, const void *row) {
    struct parcel *batch = &stream->batch;
    batch->data = reserve(batch->data, &batch->capacity_bytes, BATCH_ROWS * stream->row_bytes, 1);
    memcpy((char *)batch->data + batch->bytes, row, stream->row_bytes);
    batch->bytes += stream->row_bytes;
    if (batch->bytes == BATCH_ROWS * stream->row_bytes)
        flush(stream);
}

/* A typed visitor behind one untyped call. */
struct visitor {
    const struct run *run;
    struct row_stream stream;
    void (*link)(void *, const struct link_stats *);
    void (*chip)(void *, const struct chip_stats *);
    void (*sample)(void *, const struct link_sample *);
    void (*span)(void *, const struct op_span *);
    void *context;
};

static void give_row(struct visitor *visitor, const void *row) {
    if (!is_writer(visitor->run))
        send_row(&visitor->stream, row);
    else if (visitor->link)
        visitor->link(visitor->context, row);
    else if (visitor->chip)
        visitor->chip(visitor->context, row);
    else if (visitor->sample)
        visitor->sample(visitor->context, row);
    else if (visitor->span)
        visitor->span(visitor->context, row);
}

static void receive_rows(struct visitor *visitor) {
    struct row_stream *stream = &visitor->stream;
    struct parcel *batch = &stream->batch;
    for (batch->rank = 1; batch->rank < ranks_count(stream->ranks); batch->rank += !batch->bytes) {
        ranks_receive(stream->ranks, batch);
        for (size_t at = 0; at < batch->bytes; at += stream->row_bytes)
            give_row(visitor, (const char *)batch->data + at);
    }
}

static void stream_rows(struct visitor visitor, size_t row_bytes, void (*give)(struct visitor *)) {
    if (!has_rows_to_give(visitor.run))
        return;
    visitor.stream =
        (struct row_stream){.ranks = visitor.run->engine.ranks, .row_bytes = row_bytes};
    give(&visitor);
    if (is_writer(visitor.run)) {
        receive_rows(&visitor);
    } else {
        if (visitor.stream.batch.bytes)
            flush(&visitor.stream);
        flush(&visitor.stream);
    }
    free(visitor.stream.batch.data);
}

static void each_real_link(struct visitor *visitor,
                           void (*give)(struct visitor *, struct link_name, size_t index)) {
    const struct block *block = &visitor->run->engine.block;
    for (uint32_t i = 0; i < block_node_count(block); i++) {
        uint32_t node = block_node(block, i);
        for (uint32_t port = 0; port < block_port_count(block, node); port++) {
            size_t index = block_link_index(block, node, port);
            if (block->links[index].to != NO_NODE)
                give(visitor, (struct link_name){node, port}, index);
        }
    }
}

static void give_link(struct visitor *visitor, struct link_name name, size_t index) {
    struct link_stats row = link_stats_of(&visitor->run->engine.block.links[index], name);
    give_row(visitor, &row);
}

static void give_links(struct visitor *visitor) {
    each_real_link(visitor, give_link);
}

static void give_link_samples(struct visitor *visitor, struct link_name name, size_t index) {
    const struct link_history *history = &visitor->run->engine.observer->histories[index];
    struct link_sample row = {.name = name};
    for (size_t i = 0; i < history->count; i++) {
        row.earlier_bytes += row.bytes;
        row.start_ps = history->intervals[i].index * visitor->run->options.sample_ps;
        row.bytes = history->intervals[i].bytes;
        if (row.bytes)
            give_row(visitor, &row);
    }
}

static void give_samples(struct visitor *visitor) {
    if (visitor->run->options.sample_ps > 0)
        each_real_link(visitor, give_link_samples);
}

static void give_chips(struct visitor *visitor) {
    const struct engine *engine = &visitor->run->engine;
    for (uint32_t i = 0; i < block_chip_count(&engine->block); i++) {
        uint32_t id = block_node(&engine->block, i);
        const struct chip *chip = &engine->chips[engine->block.slot_of_node[id]];
        int64_t idle_ps = visitor->run->totals.time_ps - chip->compute_ps - chip->exposed_comm_ps;
        struct chip_stats row = {id, chip->compute_ps, chip->exposed_comm_ps, idle_ps,
                                 chip->counted_until_ps};
        give_row(visitor, &row);
    }
}

static void give_spans(struct visitor *visitor) {
    const struct observer *observer = visitor->run->engine.observer;
    for (size_t i = 0; observer && i < observer->span_count; i++)
        give_row(visitor, &observer->spans[i]);
}

void run_each_link(const struct run *run, void (*visit)(void *, const struct link_stats *),
                   void *context) {
    stream_rows((struct visitor){.run = run, .link = visit, .context = context},
                sizeof(struct link_stats), give_links);
}

void run_each_chip(const struct run *run, void (*visit)(void *, const struct chip_stats *),
                   void *context) {
    stream_rows((struct visitor){.run = run, .chip = visit, .context = context},
                sizeof(struct chip_stats), give_chips);
}

void run_each_sample(const struct run *run, void (*visit)(void *, const struct link_sample *),
                     void *context) {
    stream_rows((struct visitor){.run = run, .sample = visit, .context = context},
                sizeof(struct link_sample), give_samples);
}

void run_each_span(const struct run *run, void (*visit)(void *, const struct op_span *),
                   void *context) {
    stream_rows((struct visitor){.run = run, .span = visit, .context = context},
                sizeof(struct op_span), give_spans);
}
