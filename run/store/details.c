#include "run/store/details.h"

#include "run/result/cables.h"
#include "run/store/link_spans.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

enum {
    LABEL_BYTES = 256
};

struct chip_row {
    uint64_t first_chip, reach;
    double compute_s, exposed_comm_s, idle_s, finish_s;
};

struct sample_row {
    uint64_t link_id, bytes;
    double start_s;
};

/* SQLite keeps a whole real as an integer in these columns, and sums may pass 64 bits. */
struct operation_row {
    double count, bytes, time_s, finish_s;
    char name[LABEL_BYTES], axis[LABEL_BYTES];
};

/* clang-format off */
#define TYPE_OF(cell) _Generic(cell, uint64_t: COLUMN_WHOLE, double: COLUMN_REAL, default: COLUMN_TEXT)
#define COLUMN(row, member) {#member, TYPE_OF((struct row){0}.member), offsetof(struct row, member)}
/* clang-format on */

const struct detail_table detail_tables[DETAIL_TABLES] = {
    [CABLE_SET_TABLE] = {"run_cable_sets",
                         sizeof(struct cable_set_row),
                         {COLUMN(cable_set_row, cable_set), COLUMN(cable_set_row, time_ps),
                          COLUMN(cable_set_row, reach), COLUMN(cable_set_row, jitter),
                          COLUMN(cable_set_row, cubic), COLUMN(cable_set_row, square),
                          COLUMN(cable_set_row, linear), COLUMN(cable_set_row, constant)}},
    [LINK_SPAN_TABLE] = {"link_spans",
                         sizeof(struct link_span_row),
                         {COLUMN(link_span_row, cable_set), COLUMN(link_span_row, first_id),
                          COLUMN(link_span_row, reach), COLUMN(link_span_row, bandwidth_Bps),
                          COLUMN(link_span_row, bytes), COLUMN(link_span_row, spare_bytes),
                          COLUMN(link_span_row, sending_s), COLUMN(link_span_row, busy_ps),
                          COLUMN(link_span_row, wait_s), COLUMN(link_span_row, max_queue_bytes)}},
    [CABLE_TABLE] = {"cables",
                     sizeof(struct cable_row),
                     {COLUMN(cable_row, cable_set), COLUMN(cable_row, link_id),
                      COLUMN(cable_row, place), COLUMN(cable_row, src), COLUMN(cable_row, dst)}},
    [CHIP_TABLE] = {"chip_spans",
                    sizeof(struct chip_row),
                    {COLUMN(chip_row, first_chip), COLUMN(chip_row, reach),
                     COLUMN(chip_row, compute_s), COLUMN(chip_row, exposed_comm_s),
                     COLUMN(chip_row, idle_s), COLUMN(chip_row, finish_s)}},
    [SAMPLE_TABLE] = {"link_samples",
                      sizeof(struct sample_row),
                      {COLUMN(sample_row, link_id), COLUMN(sample_row, start_s),
                       COLUMN(sample_row, bytes)}},
    [OPERATION_TABLE] = {"operation_stats",
                         sizeof(struct operation_row),
                         {COLUMN(operation_row, name), COLUMN(operation_row, axis),
                          COLUMN(operation_row, count), COLUMN(operation_row, time_s),
                          COLUMN(operation_row, bytes), COLUMN(operation_row, finish_s)}},
};

struct row_walk {
    const struct result *result;
    const struct row_reader *reader;
    struct chip_row chips; /* the span in hand */
    bool has_chips;
    struct bundle bundle, earlier;
};

/* `field` is zeroed. */
static void fill_text(char *field, size_t field_bytes, const char *text) {
    if (text)
        memcpy(field, text, strnlen(text, field_bytes - 1));
}

static void emit(const struct row_walk *walk, unsigned table, const void *row) {
    walk->reader->visit(walk->reader->context, table, row);
}

static void visit_chip(void *context, const struct chip_stats *chip) {
    struct row_walk *walk = context;
    struct chip_row *span = &walk->chips;
    struct chip_row row = {.first_chip = chip->chip,
                           .compute_s = s_from_ps(chip->compute_ps),
                           .exposed_comm_s = s_from_ps(chip->exposed_comm_ps),
                           .idle_s = s_from_ps(chip->idle_ps),
                           .finish_s = s_from_ps(chip->finish_ps)};
    if (walk->has_chips && chip->chip == span->first_chip + span->reach + 1 &&
        chip->chip % SPAN_IDS && row.compute_s == span->compute_s &&
        row.exposed_comm_s == span->exposed_comm_s && row.idle_s == span->idle_s &&
        row.finish_s == span->finish_s) {
        span->reach++;
        return;
    }
    if (walk->has_chips)
        emit(walk, CHIP_TABLE, span);
    *span = row;
    walk->has_chips = true;
}

/* The difference of two running totals, so that a cable's samples add up to exactly its bytes. */
static void visit_sample(void *context, const struct link_sample *sample) {
    struct row_walk *walk = context;
    bundle_load(&walk->earlier, walk->result->machine, sample->name);
    bundle_load(&walk->bundle, walk->result->machine, sample->name);
    bundle_share(&walk->earlier, sample->earlier_bytes);
    bundle_share(&walk->bundle, sample->earlier_bytes + sample->bytes);
    for (size_t i = 0; i < walk->bundle.cables.count; i++) {
        const struct bundled_cable *cable = &walk->bundle.cables.at[i];
        struct sample_row row = {cable->wire.id, cable->bytes - walk->earlier.cables.at[i].bytes,
                                 s_from_ps(sample->start_ps)};
        if (row.bytes)
            emit(walk, SAMPLE_TABLE, &row);
    }
}

static void visit_operations(const struct row_walk *walk) {
    const struct result *result = walk->result;
    for (uint32_t label = 0; result->program && label < program_label_count(result->program);
         label++) {
        const struct label_stats *stats = run_label_stats(result->run, label);
        struct operation_row row = {.count = (double)stats->count,
                                    .bytes = (double)stats->sent_bytes,
                                    .time_s = (double)stats->duration_ps / PS_PER_S /
                                              result->machine->chips,
                                    .finish_s = s_from_ps(stats->finish_ps)};
        fill_text(row.name, sizeof row.name, program_label_name(result->program, label));
        fill_text(row.axis, sizeof row.axis, program_label_group(result->program, label));
        if (stats->duration_ps || stats->sent_bytes || (stats->count && *row.name))
            emit(walk, OPERATION_TABLE, &row);
    }
}

void result_each_row(const struct result *result, const struct row_reader *reader) {
    const struct text *packed = &result->packed_rows;
    for (size_t at = 0; at < packed->length;) {
        unsigned table = (unsigned char)packed->data[at++];
        reader->visit(reader->context, table, packed->data + at);
        at += detail_tables[table].row_bytes;
    }
    if (!result->run)
        return;
    struct row_walk walk = {result, reader};
    each_link_row(result, reader);
    run_each_chip(result->run, visit_chip, &walk);
    if (walk.has_chips)
        emit(&walk, CHIP_TABLE, &walk.chips);
    run_each_sample(result->run, visit_sample, &walk);
    free(walk.bundle.cables.at);
    free(walk.earlier.cables.at);
    visit_operations(&walk);
}

static void pack_row(void *packed, unsigned table, const void *row) {
    text_add_bytes(packed, &(unsigned char){(unsigned char)table}, 1);
    text_add_bytes(packed, row, detail_tables[table].row_bytes);
}

void result_add_rows(const struct result *result, struct text *packed) {
    result_each_row(result, &(struct row_reader){pack_row, .context = packed});
}

void result_pack_rows(struct result *result) {
    struct text packed = {0};
    result_add_rows(result, &packed);
    result_drop_details(result);
    result->packed_rows = packed;
}
