#include "run/simulate/sketch.h"

#include "base/numbering.h"
#include "run/simulate/timeline.h"
#include "topology/machine.h"

#include <stdlib.h>

enum {
    TICKS_PER_RUN = 100000,
    FINEST_SPANS_PER_RUN = 500,
    MAX_STREAMS_SHOWN = 12,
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
                                        (json_int_t)dimension->digit.size, "stride",
                                        (json_int_t)dimension->digit.stride, "kind",
                                        kinds[dimension->kind], "twisted", dimension->twisted));
    }
    json_object_set_new(result->notes, "dimensions", list);
}

bool worth_sketching(const struct program *program) {
    return program_label_count(program) > 2; /* the empty label is always there */
}

struct sketch {
    const struct program *program;
    int64_t time_ps;
    struct numbering labels; /* those in use */
};

/* Operations that are drawn as one. Its length is their busy time, without the gaps. */
struct clump {
    int64_t start_ps, busy_ps, reach_ps;
    const struct op_span *longest;
    json_int_t count;
};

static void clump_add(struct clump *clump, const struct op_span *span) {
    if (span->end_ps - span->start_ps > clump->longest->end_ps - clump->longest->start_ps)
        clump->longest = span;
    clump->busy_ps += max_i64(0, span->end_ps - max_i64(span->start_ps, clump->reach_ps));
    clump->reach_ps = max_i64(clump->reach_ps, span->end_ps);
    clump->count++;
}

static json_int_t ticks_of(const struct sketch *sketch, int64_t time_ps) {
    return (json_int_t)((uint128)time_ps * TICKS_PER_RUN / (uint128)sketch->time_ps);
}

static json_t *lane_spans(struct sketch *sketch, const struct op_span *span,
                          const struct op_span *end) {
    int64_t finest_ps = sketch->time_ps / FINEST_SPANS_PER_RUN;
    json_t *list = json_array();
    while (span < end) {
        struct clump clump = {.start_ps = span->start_ps, .longest = span};
        do
            clump_add(&clump, span++);
        while (span < end &&
               (span->start_ps < clump.reach_ps || span->end_ps - clump.start_ps <= finest_ps));
        json_int_t label = numbering_add(&sketch->labels, &clump.longest->label, sizeof(uint32_t));
        json_array_append_new(list, json_pack("[I I I I]", ticks_of(sketch, clump.start_ps),
                                              ticks_of(sketch, clump.start_ps + clump.busy_ps),
                                              label, clump.count));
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
    struct sketch sketch = {result->program, run_totals(result->run)->time_ps};
    if (spans.count > 0 && sketch.time_ps > 0) {
        json_t *lanes = lanes_of(&sketch, &spans);
        json_object_set_new(result->notes, "timeline",
                            json_pack("{sf so so}", "tick_s",
                                      s_from_ps(sketch.time_ps) / TICKS_PER_RUN, "labels",
                                      label_names(&sketch), "lanes", lanes));
    }
    numbering_free(&sketch.labels);
    free(spans.at);
}
