#include "run/simulate/timeline.h"

#include "base/files/output.h"
#include "base/numbering.h"
#include "run/result/result.h"
#include "topology/machine.h"

#include <inttypes.h>
#include <stdlib.h>

struct spans {
    struct op_span *at; /* released with free() */
    size_t count, capacity;
};

enum {
    MAX_ROLE_CHIPS = MAX_TIMELINE_CHIPS - 1
};

static uint32_t slowest_chip(const struct fabric *fabric) {
    uint32_t slowest = 0;
    double most = fabric->ops->compute_stretch(fabric, 0);
    for (uint32_t chip = 1; chip < fabric->chips; chip++) {
        double stretch = fabric->ops->compute_stretch(fabric, chip);
        slowest = stretch > most ? chip : slowest;
        most = stretch > most ? stretch : most;
    }
    return slowest;
}

/* The first chip of each role, in rising order. The caller frees them. */
static uint32_t *first_chips(const struct fabric *fabric, const struct program *program,
                             uint32_t *count) {
    uint32_t *firsts = NULL;
    size_t capacity = 0;
    struct numbering roles = {0};
    *count = 0;
    for (uint32_t chip = 0; chip < fabric->chips; chip++) {
        uint32_t role = program_role_of(program, chip);
        if (role == NO_ROLE || numbering_add(&roles, &role, sizeof role) < *count)
            continue;
        firsts = reserve(firsts, &capacity, *count + 1, sizeof *firsts);
        firsts[(*count)++] = chip;
    }
    numbering_free(&roles);
    return firsts;
}

uint32_t timeline_choose_chips(const struct fabric *fabric, const struct program *program,
                               uint32_t chips[MAX_TIMELINE_CHIPS]) {
    uint32_t roles = 0, *firsts = first_chips(fabric, program, &roles);
    uint32_t count = min_u32(roles, MAX_ROLE_CHIPS), slowest = slowest_chip(fabric);
    bool has_slowest = false;
    for (uint32_t i = 0; i < count; i++) {
        chips[i] = firsts[i > 0 ? (uint64_t)i * (roles - 1) / (count - 1) : 0];
        has_slowest |= chips[i] == slowest;
    }
    free(firsts);
    if (!has_slowest)
        chips[count++] = slowest;
    return count;
}

static void keep_span(void *context, const struct op_span *span) {
    struct spans *spans = context;
    if (span->kind == OP_DELAY && span->end_ps == span->start_ps)
        return; /* a join */
    spans->at = reserve(spans->at, &spans->capacity, spans->count + 1, sizeof *span);
    spans->at[spans->count++] = *span;
}

static int compare_spans(const void *left, const void *right) {
    const struct op_span *a = left, *b = right;
    const int64_t differences[] = {
        (int64_t)a->chip - b->chip, (int64_t)a->stream - b->stream, a->start_ps - b->start_ps,
        a->end_ps - b->end_ps,      (int64_t)a->label - b->label,   (int64_t)a->kind - b->kind,
    };
    for (size_t i = 0; i < COUNT_OF(differences); i++)
        if (differences[i] != 0)
            return differences[i] > 0 ? 1 : -1;
    return 0;
}

/* Collective. Rank 0 gets the run's spans, by chip, stream and time. Joins are left out. */
static struct spans timeline_spans(const struct run *run) {
    struct spans spans = {0};
    run_each_span(run, keep_span, &spans);
    if (spans.count > 0)
        qsort(spans.at, spans.count, sizeof *spans.at, compare_spans);
    return spans;
}

static const char *timeline_kind_name(const struct op_span *span) {
    static const char *const kind_names[] = {[OP_DELAY] = "delay",
                                             [OP_COMPUTE] = "compute",
                                             [OP_TRANSFER] = "transfer",
                                             [OP_AWAIT] = "wait"};
    return kind_names[span->kind];
}

static const char *timeline_stream_name(const struct program *program, const struct op_span *span) {
    const char *group = span->kind == OP_COMPUTE ? "" : program_label_group(program, span->label);
    return *group ? group : timeline_kind_name(span);
}

#define PS_PER_US 1000000

/* A thread's slices must not overlap, so operations that do are spread over several threads. */
struct perfetto_writer {
    FILE *stream;
    const struct program *program;
    uint32_t threads;      /* so far, over all chips */
    int64_t *lane_ends_ps; /* of the threads of the current stream */
    size_t lanes, lane_capacity;
};

static void write_string(FILE *stream, const char *text, const char *fallback) {
    json_t *string = text_to_json(*text ? text : fallback);
    json_dumpf(string, stream, JSON_ENCODE_ANY);
    json_decref(string);
}

static void write_microseconds(FILE *stream, const char *key, int64_t time_ps) {
    fprintf(stream, ",\"%s\":%" PRId64 ".%06" PRId64, key, time_ps / PS_PER_US,
            time_ps % PS_PER_US);
}

static void name_thread(const struct perfetto_writer *writer, const struct op_span *span) {
    fprintf(writer->stream,
            ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%u,\"tid\":%u,\"args\":{\"name\":",
            span->chip + 1, writer->threads);
    write_string(writer->stream, timeline_stream_name(writer->program, span), "");
    fputs("}}", writer->stream);
}

static uint32_t thread_for(struct perfetto_writer *writer, const struct op_span *span) {
    size_t lane = 0;
    while (lane < writer->lanes && writer->lane_ends_ps[lane] > span->start_ps)
        lane++;
    if (lane == writer->lanes) {
        writer->lane_ends_ps = reserve(writer->lane_ends_ps, &writer->lane_capacity,
                                       ++writer->lanes, sizeof *writer->lane_ends_ps);
        writer->threads++;
        name_thread(writer, span);
    }
    writer->lane_ends_ps[lane] = span->end_ps;
    return writer->threads - (uint32_t)(writer->lanes - 1 - lane);
}

static void write_span(struct perfetto_writer *writer, const struct op_span *span) {
    uint32_t thread = thread_for(writer, span);
    fprintf(writer->stream, ",\n{\"ph\":\"X\",\"cat\":\"%s\",\"pid\":%u,\"tid\":%u,\"name\":",
            timeline_kind_name(span), span->chip + 1, thread);
    write_string(writer->stream, program_label_name(writer->program, span->label),
                 timeline_kind_name(span));
    write_microseconds(writer->stream, "ts", span->start_ps);
    write_microseconds(writer->stream, "dur", span->end_ps - span->start_ps);
    fputc('}', writer->stream);
}

/* Process ids start at 1, since Perfetto takes 0 for the kernel's. */
static void write_events(FILE *stream, const struct program *program, const struct spans *spans) {
    struct perfetto_writer writer = {.stream = stream, .program = program};
    fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", stream);
    for (size_t i = 0; i < spans->count; i++) {
        const struct op_span *span = &spans->at[i];
        bool new_chip = i == 0 || span->chip != span[-1].chip;
        if (new_chip)
            fprintf(stream,
                    "%s\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%u,\"args\":{\"name\":"
                    "\"chip%u\"}}",
                    i > 0 ? "," : "", span->chip + 1, span->chip);
        if (new_chip || span->stream != span[-1].stream)
            writer.lanes = 0;
        write_span(&writer, span);
    }
    fputs("\n]}\n", stream);
    free(writer.lane_ends_ps);
}

static bool save(const char *path, const struct program *program, const struct spans *spans,
                 struct error *err) {
    struct output output;
    if (!output_open(&output, path, err))
        return false;
    write_events(output.stream, program, spans);
    return output_commit(&output, err);
}

bool perfetto_write(const char *path, struct ranks *ranks, const struct program *program,
                    const struct run *run, struct error *err) {
    struct spans spans = timeline_spans(run);
    bool saved = ranks_self(ranks) != 0 || save(path, program, &spans, err);
    free(spans.at);
    return saved;
}

enum {
    TICKS_PER_RUN = 100000,
    FINEST_SPANS_PER_RUN = 500,
    MAX_STREAMS_SHOWN = 12,
    MAX_CLUMP_LABELS = 4, /* the rest are drawn together, without a name */
};

void sketch_dimensions(struct result *result) {
    static const char *const kinds[] = {[DIMENSION_RING] = "ring",
                                        [DIMENSION_LINE] = "line",
                                        [DIMENSION_SWITCH] = "switch",
                                        [DIMENSION_DIRECT] = "direct",
                                        [DIMENSION_NETWORK] = "network"};
    json_t *list = json_array();
    for (uint32_t i = 0; i < result->machine->dimension_count; i++) {
        const struct dimension *dimension = &result->machine->dimensions[i];
        json_array_append_new(list,
                              json_pack("{ss sI sI ss sb}", "name", dimension->name, "size",
                                        (json_int_t)dimension->coordinate.size, "stride",
                                        (json_int_t)dimension->coordinate.stride, "kind",
                                        kinds[dimension->kind], "twisted", dimension->twisted));
    }
    json_object_set_new(result->notes, "dimensions", list);
}

bool worth_sketching(const struct program *program) {
    return program_label_count(program) > 2; /* the empty label is always there */
}

/* The operations of one label in a clump. */
struct clump_share {
    uint32_t label;
    int64_t busy_ps;
    json_int_t count;
};

struct sketch {
    const struct program *program;
    int64_t time_ps;
    struct numbering labels; /* those in use */

    /* A clump is a stretch of operations too short to draw apart. Each label in it gets its own
     * busy time, without the gaps. Where operations overlap, the time goes to the earlier. */
    LIST_OF(struct clump_share) clump;
    uint32_t *place_of_label; /* in the clump, from 1; 0 if it is not there */
    int64_t reach_ps;         /* the latest end in the lane so far */
};

static void clump_add(struct sketch *sketch, const struct op_span *span) {
    uint32_t *place = &sketch->place_of_label[span->label];
    if (!*place) {
        LIST_ADD(sketch->clump, ((struct clump_share){.label = span->label}));
        *place = (uint32_t)sketch->clump.count;
    }
    struct clump_share *share = &sketch->clump.at[*place - 1];
    share->busy_ps += max_i64(0, span->end_ps - max_i64(span->start_ps, sketch->reach_ps));
    share->count++;
    sketch->reach_ps = max_i64(sketch->reach_ps, span->end_ps);
}

static json_int_t ticks_of(const struct sketch *sketch, int64_t time_ps) {
    return (json_int_t)((uint128)time_ps * TICKS_PER_RUN / (uint128)sketch->time_ps);
}

static int busiest_first(const void *left, const void *right) {
    const struct clump_share *a = left, *b = right;
    if (a->busy_ps != b->busy_ps)
        return a->busy_ps < b->busy_ps ? 1 : -1;
    return (a->label > b->label) - (a->label < b->label);
}

/* Add the clump's spans to `list`, and empty it. */
static void clump_draw(struct sketch *sketch, int64_t start_ps, json_t *list) {
    struct clump_share *shares = sketch->clump.at;
    size_t count = sketch->clump.count;
    for (size_t i = 0; i < count; i++)
        sketch->place_of_label[shares[i].label] = 0;
    if (count > MAX_CLUMP_LABELS + 1)
        qsort(shares, count, sizeof *shares, busiest_first);
    for (; count > MAX_CLUMP_LABELS + 1; count--)
        shares[count - 2] =
            (struct clump_share){.busy_ps = shares[count - 2].busy_ps + shares[count - 1].busy_ps,
                                 .count = shares[count - 2].count + shares[count - 1].count};
    for (size_t i = 0; i < count; start_ps += shares[i++].busy_ps) {
        if (i > 0 && shares[i].busy_ps == 0)
            continue;
        json_int_t label = numbering_add(&sketch->labels, &shares[i].label, sizeof(uint32_t));
        json_array_append_new(list, json_pack("[I I I I]", ticks_of(sketch, start_ps),
                                              ticks_of(sketch, start_ps + shares[i].busy_ps), label,
                                              shares[i].count));
    }
    sketch->clump.count = 0;
}

static json_t *lane_spans(struct sketch *sketch, const struct op_span *span,
                          const struct op_span *end) {
    int64_t finest_ps = sketch->time_ps / FINEST_SPANS_PER_RUN;
    json_t *list = json_array();
    for (sketch->reach_ps = 0; span < end;) {
        int64_t start_ps = max_i64(span->start_ps, sketch->reach_ps);
        do
            clump_add(sketch, span++);
        while (span < end && span->end_ps <= max_i64(sketch->reach_ps, start_ps + finest_ps));
        clump_draw(sketch, start_ps, list);
    }
    return list;
}

static json_t *lanes_of(struct sketch *sketch, const struct spans *spans) {
    json_t *lanes = json_array();
    for (size_t first = 0, end = 0; first < spans->count; first = end) {
        const struct op_span *head = &spans->at[first];
        bool computes = false;
        for (; end < spans->count && spans->at[end].chip == head->chip &&
               spans->at[end].stream == head->stream;
             end++)
            computes |= spans->at[end].kind == OP_COMPUTE;
        bool shown = head->chip == spans->at[0].chip || computes;
        if (shown && json_array_size(lanes) < MAX_STREAMS_SHOWN + MAX_TIMELINE_CHIPS)
            json_array_append_new(
                lanes,
                json_pack("{sI so so}", "chip", (json_int_t)head->chip, "name",
                          text_to_json(computes ? "compute"
                                                : timeline_stream_name(sketch->program, head)),
                          "spans", lane_spans(sketch, head, spans->at + end)));
    }
    return lanes;
}

static json_t *label_names(const struct sketch *sketch) {
    json_t *names = json_array();
    for (uint32_t i = 0; i < sketch->labels.count; i++) {
        uint32_t label = *(const uint32_t *)numbering_key(&sketch->labels, i);
        json_array_append_new(
            names,
            json_pack("{so so}", "name", text_to_json(program_label_name(sketch->program, label)),
                      "axis", text_to_json(program_label_group(sketch->program, label))));
    }
    return names;
}

void sketch_timeline(struct result *result) {
    struct spans spans = timeline_spans(result->run);
    struct sketch sketch = {.program = result->program,
                            .time_ps = run_totals(result->run)->time_ps,
                            .place_of_label =
                                allocate(program_label_count(result->program), sizeof(uint32_t))};
    if (spans.count > 0 && sketch.time_ps > 0) {
        json_t *lanes = lanes_of(&sketch, &spans);
        json_object_set_new(result->notes, "timeline",
                            json_pack("{sf so so}", "tick_s",
                                      s_from_ps(sketch.time_ps) / TICKS_PER_RUN, "labels",
                                      label_names(&sketch), "lanes", lanes));
    }
    numbering_free(&sketch.labels);
    free(sketch.clump.at);
    free(sketch.place_of_label);
    free(spans.at);
}
