#include "run/store/details.h"

#include "run/result/cables.h"

#include <stddef.h>
#include <string.h>

enum {
    KIND_BYTES = 16,
    LABEL_BYTES = 256
};
enum {
    LINK_TABLE,
    CHIP_TABLE,
    SAMPLE_TABLE,
    OPERATION_TABLE
};

struct link_row {
    uint64_t link_id, bytes, max_queue_bytes;
    double bandwidth_Bps, busy_s, utilization, wait_s;
    char src[NODE_NAME_BYTES], dst[NODE_NAME_BYTES], kind[KIND_BYTES], tier[KIND_BYTES];
};

struct chip_row {
    uint64_t chip;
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
    [LINK_TABLE] = {"link_stats",
                    sizeof(struct link_row),
                    {COLUMN(link_row, link_id), COLUMN(link_row, src), COLUMN(link_row, dst),
                     COLUMN(link_row, kind), COLUMN(link_row, bandwidth_Bps),
                     COLUMN(link_row, bytes), COLUMN(link_row, busy_s),
                     COLUMN(link_row, utilization), COLUMN(link_row, wait_s),
                     COLUMN(link_row, max_queue_bytes), COLUMN(link_row, tier)}},
    [CHIP_TABLE] = {"chip_stats",
                    sizeof(struct chip_row),
                    {COLUMN(chip_row, chip), COLUMN(chip_row, compute_s),
                     COLUMN(chip_row, exposed_comm_s), COLUMN(chip_row, idle_s),
                     COLUMN(chip_row, finish_s)}},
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
    int64_t time_ps, sample_start_ps;
    visit_row *visit;
    void *context;
};

/* `field` is zeroed. */
static void fill_text(char *field, size_t field_bytes, const char *text) {
    if (text)
        memcpy(field, text, strnlen(text, field_bytes - 1));
}

static void visit_cable(void *context, const struct cable_stats *stats) {
    const struct row_walk *walk = context;
    const struct cable *cable = stats->cable;
    struct link_row row = {.link_id = cable->id,
                           .bytes = stats->bytes,
                           .max_queue_bytes = stats->max_queue_bytes,
                           .bandwidth_Bps = cable->bandwidth_Bps,
                           .busy_s = stats->busy_s,
                           .utilization = stats->utilization,
                           .wait_s = stats->wait_s};
    fill_text(row.src, sizeof row.src, cable->src);
    fill_text(row.dst, sizeof row.dst, cable->dst);
    fill_text(row.kind, sizeof row.kind, cable->kind);
    fill_text(row.tier, sizeof row.tier, cable->tier);
    walk->visit(walk->context, LINK_TABLE, &row);
}

static void visit_link(void *context, const struct link_stats *link) {
    struct row_walk *walk = context;
    each_cable_stats(walk->result->machine, link, walk->time_ps, visit_cable, walk);
}

static void visit_chip(void *context, const struct chip_stats *chip) {
    const struct row_walk *walk = context;
    struct chip_row row = {.chip = chip->chip,
                           .compute_s = s_from_ps(chip->compute_ps),
                           .exposed_comm_s = s_from_ps(chip->exposed_comm_ps),
                           .idle_s = s_from_ps(chip->idle_ps),
                           .finish_s = s_from_ps(chip->finish_ps)};
    walk->visit(walk->context, CHIP_TABLE, &row);
}

static void visit_cable_sample(void *context, const struct cable_stats *stats) {
    const struct row_walk *walk = context;
    struct sample_row row = {stats->cable->id, stats->bytes, s_from_ps(walk->sample_start_ps)};
    if (row.bytes)
        walk->visit(walk->context, SAMPLE_TABLE, &row);
}

static void visit_sample(void *context, const struct link_sample *sample) {
    struct row_walk *walk = context;
    walk->sample_start_ps = sample->start_ps;
    each_cable_sample(walk->result->machine, sample, visit_cable_sample, walk);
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
            walk->visit(walk->context, OPERATION_TABLE, &row);
    }
}

void result_each_row(const struct result *result, visit_row *visit, void *context) {
    const struct text *packed = &result->packed_rows;
    for (size_t at = 0; at < packed->length;) {
        unsigned table = (unsigned char)packed->data[at++];
        visit(context, table, packed->data + at);
        at += detail_tables[table].row_bytes;
    }
    if (!result->run)
        return;
    struct row_walk walk = {.result = result,
                            .time_ps = run_totals(result->run)->time_ps,
                            .visit = visit,
                            .context = context};
    run_each_link(result->run, visit_link, &walk);
    run_each_chip(result->run, visit_chip, &walk);
    run_each_sample(result->run, visit_sample, &walk);
    visit_operations(&walk);
}

static void pack_row(void *packed, unsigned table, const void *row) {
    text_add_bytes(packed, &(unsigned char){(unsigned char)table}, 1);
    text_add_bytes(packed, row, detail_tables[table].row_bytes);
}

void result_add_rows(const struct result *result, struct text *packed) {
    result_each_row(result, pack_row, packed);
}

void result_pack_rows(struct result *result) {
    struct text packed = {0};
    result_add_rows(result, &packed);
    result_drop_details(result);
    result->packed_rows = packed;
}
