#include "run/simulate/perfetto.h"

#include "base/files/output.h"
#include "base/json.h"
#include "run/simulate/timeline.h"

#include <inttypes.h>
#include <stdlib.h>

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
static void write_events(FILE *stream, const struct program *program,
                         const struct span_list *spans) {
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

static bool save(const char *path, const struct program *program, const struct span_list *spans,
                 struct error *err) {
    struct output output;
    if (!output_open(&output, path, err))
        return false;
    write_events(output.stream, program, spans);
    return output_commit(&output, err);
}

bool perfetto_write(const char *path, struct ranks *ranks, const struct program *program,
                    const struct run *run, struct error *err) {
    struct span_list spans = timeline_spans(run);
    bool saved = ranks_self(ranks) != 0 || save(path, program, &spans, err);
    free(spans.at);
    return saved;
}
