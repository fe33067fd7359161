#include "run/simulate/sketch.h"

#include "base/numbering.h"
#include "run/simulate/timeline.h"
#include "topology/machine.h"

#include <stdlib.h>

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

static json_t *lanes_of(struct sketch *sketch, const struct span_list *spans) {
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
    struct span_list spans = timeline_spans(result->run);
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
