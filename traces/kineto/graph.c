/* graph.c - work out from a profile's times what waited for what.
 *
 * The host is one chain of waits, with a link for each launch. Time that it spent blocked on the
 * device is cut out and becomes a dependency. Device work comes after its launch, after the work
 * before it on its stream, and after what it awaited on other streams. What is left of a gap stays
 * as it was, so with the recorded durations the graph gives back the recorded times. */
#include "traces/kineto/profile.h"

#include "traces/reading/reader.h"

#include <stdlib.h>

/* Assumed, from the usual behaviour of the CUDA runtime. */
enum {
    LAUNCH_LATENCY_NS = 10000, /* an idle device starts a kernel about this long after its launch */
    LONG_GAP_NS = 20000,       /* a stream that is idle for longer is waiting for something */
    BLOCKED_LAUNCH_NS = 100000,
    FULL_QUEUE = 256, /* a long launch with this many ahead of it was waiting for room */
};

enum step_mark {
    MARK_FIRST_BEGINS,
    MARK_LAST_ENDS,
    MARK_NONE
};

/* Work that is in the graph. On a stream, ends never fall. */
struct placed {
    int64_t end_ns;
    uint32_t op, work;
};

struct gpu_stream {
    LIST_OF(struct placed) placed;
    LIST_OF(struct placed) awaited; /* by its next work, where the file says so */
};

struct host_thread {
    uint32_t stream;         /* of its last launch, or NO_INDEX */
    uint32_t compute_stream; /* of its last that was no communication */
    bool launches, has_waited;
};

struct graph_builder {
    struct trace *trace;
    struct sequence *sequence;
    const struct profile *profile;
    const struct trace_op *transfers;
    struct gpu_stream *streams;
    struct host_thread *threads;
    uint32_t host_name, copy_name, matrix_name, kernel_name;

    uint32_t host_op; /* the last link of the host's chain, which ends at `host_ns` */
    int64_t host_ns;
    size_t next_call, next_wait;
    enum step_mark next_mark;
};

static const struct placed NOTHING = {INT64_MIN, NO_OP, NO_INDEX};

static int64_t ps_between(int64_t start_ns, int64_t end_ns) {
    return end_ns > start_ns ? (end_ns - start_ns) * PS_PER_NS : 0;
}

static struct placed last_of(const struct gpu_stream *stream) {
    return stream->placed.count ? stream->placed.at[stream->placed.count - 1] : NOTHING;
}

static bool has_ended_by(const void *placed, const void *time_ns) {
    return ((const struct placed *)placed)->end_ns <= *(const int64_t *)time_ns;
}

static size_t count_ended_by(const struct gpu_stream *stream, int64_t time_ns) {
    return count_before(stream->placed.at, stream->placed.count, sizeof *stream->placed.at,
                        has_ended_by, &time_ns);
}

static struct placed last_ended_by(const struct gpu_stream *stream, int64_t time_ns) {
    size_t count = count_ended_by(stream, time_ns);
    return count ? stream->placed.at[count - 1] : NOTHING;
}

/* Over all streams. */
static struct placed latest_ended_by(const struct graph_builder *builder, int64_t time_ns) {
    struct placed latest = NOTHING;
    for (uint32_t i = 0; i < builder->profile->streams.count; i++) {
        struct placed placed = last_ended_by(&builder->streams[i], time_ns);
        if (placed.end_ns > latest.end_ns)
            latest = placed;
    }
    return latest;
}

/* The next operation comes after `earlier`, and so is not ready before its end. */
static void wait_for(struct graph_builder *builder, struct placed earlier, int64_t *ready_ns) {
    sequence_after(builder->sequence, earlier.op);
    *ready_ns = max_i64(*ready_ns, earlier.end_ns);
}

static void wait_for_every_stream(struct graph_builder *builder, int64_t time_ns,
                                  int64_t *ready_ns) {
    for (uint32_t i = 0; i < builder->profile->streams.count; i++)
        wait_for(builder, last_ended_by(&builder->streams[i], time_ns), ready_ns);
}

static void add_host_link(struct graph_builder *builder, int64_t end_ns, uint32_t name) {
    sequence_after(builder->sequence, builder->host_op);
    struct trace_op op = {ACTION_WAIT, HOST_STREAM, .name = name,
                          .duration_ps = ps_between(builder->host_ns, end_ns)};
    builder->host_op = trace_add(builder->trace, builder->sequence, op);
    builder->host_ns = max_i64(builder->host_ns, end_ns);
}

static void run_host_until(struct graph_builder *builder, int64_t time_ns) {
    const struct profile *profile = builder->profile;
    for (; builder->next_mark != MARK_NONE; builder->next_mark++) {
        bool is_end = builder->next_mark == MARK_LAST_ENDS;
        int64_t mark_ns = is_end ? steps_span(profile).end_ns : steps_span(profile).start_ns;
        if (mark_ns > time_ns)
            break;
        add_host_link(builder, mark_ns,
                      trace_name(builder->trace, is_end ? LAST_STEP_ENDS : FIRST_STEP_BEGINS));
    }
    if (time_ns > builder->host_ns)
        add_host_link(builder, time_ns, builder->host_name);
}

/* The host makes `call`, which returns only once `awaited` has ended. */
static void block_host(struct graph_builder *builder, const struct call *call,
                       struct placed awaited) {
    run_host_until(builder, call->span.start_ns);
    wait_for(builder, awaited, &builder->host_ns);
    if (call->kind == CALL_SYNCHRONIZE_DEVICE)
        wait_for_every_stream(builder, call->span.end_ns, &builder->host_ns);
    add_host_link(builder, builder->host_ns, builder->host_name);
}

/* The file does not say which stream or event was meant. It is whatever ended during the call, or
 * if the device was quicker, the stream that the thread last used. */
static void synchronize(struct graph_builder *builder, const struct call *call) {
    const struct host_thread *thread = &builder->threads[call->thread];
    struct placed awaited = latest_ended_by(builder, call->span.end_ns);
    if (awaited.end_ns < call->span.start_ns && thread->stream != NO_INDEX)
        awaited = last_ended_by(&builder->streams[thread->stream], call->span.end_ns);
    block_host(builder, call, awaited);
}

struct launch_key {
    const struct profile *profile;
    int64_t correlation;
};

static bool was_launched_before(const void *placed, const void *key) {
    const struct launch_key *launch = key;
    uint32_t work = ((const struct placed *)placed)->work;
    return launch->profile->work.at[work].correlation < launch->correlation;
}

static struct placed last_launched_before(const struct graph_builder *builder,
                                          const struct gpu_stream *stream, int64_t correlation) {
    size_t count =
        count_before(stream->placed.at, stream->placed.count, sizeof *stream->placed.at,
                     was_launched_before, &(struct launch_key){builder->profile, correlation});
    return count ? stream->placed.at[count - 1] : NOTHING;
}

/* Correlations rise with the host's calls. */
static void note_stream_waits_before(struct graph_builder *builder, int64_t correlation) {
    const struct profile *profile = builder->profile;
    for (; builder->next_wait < profile->waits.count; builder->next_wait++) {
        const struct stream_wait *wait = &profile->waits.at[builder->next_wait];
        if (wait->correlation > correlation)
            break;
        struct placed awaited = last_launched_before(
            builder, &builder->streams[wait->awaited_stream], wait->record_correlation);
        LIST_ADD(builder->streams[wait->stream].awaited, awaited);
    }
}

static void follow_calls_before(struct graph_builder *builder, int64_t time_ns) {
    const struct profile *profile = builder->profile;
    for (; builder->next_call < profile->calls.count; builder->next_call++) {
        const struct call *call = &profile->calls.at[builder->next_call];
        if (call->span.start_ns >= time_ns)
            break;
        if (call->kind == CALL_WAIT_EVENT)
            builder->threads[call->thread].has_waited = true;
        else if (call->kind != CALL_OTHER && builder->threads[call->thread].launches)
            synchronize(builder, call);
    }
}

static bool blocks_host(const struct work *work, const struct call *launch) {
    return work->kind == WORK_BLOCKING_COPY && work->span.start_ns < launch->span.end_ns;
}

static bool waited_for_room(const struct gpu_stream *stream, const struct call *launch) {
    return launch->span.end_ns - launch->span.start_ns > BLOCKED_LAUNCH_NS &&
           stream->placed.count - count_ended_by(stream, launch->span.end_ns) >= FULL_QUEUE;
}

static void run_host_through_launch(struct graph_builder *builder, const struct work *work,
                                    const struct call *launch) {
    follow_calls_before(builder, launch->span.start_ns);
    note_stream_waits_before(builder, launch->correlation);
    const struct gpu_stream *stream = &builder->streams[work->stream];
    bool blocks = blocks_host(work, launch);
    if (!blocks && builder->host_ns < launch->span.end_ns && waited_for_room(stream, launch))
        block_host(builder, launch, last_ended_by(stream, launch->span.end_ns));
    int64_t handed_over_ns = blocks ? launch->span.start_ns : launch->span.end_ns;
    run_host_until(builder, min_i64(work->span.start_ns, handed_over_ns + LAUNCH_LATENCY_NS));
}

/* Returns when the work could have started. Which event a stream was told to wait for is seldom
 * recorded; it is taken to be all that had been launched and that did end in time. */
static int64_t add_dependencies(struct graph_builder *builder, const struct work *work,
                                const struct host_thread *thread) {
    struct gpu_stream *stream = &builder->streams[work->stream];
    int64_t start_ns = work->span.start_ns, ready_ns = INT64_MIN;
    wait_for(builder, last_of(stream), &ready_ns);
    if (thread || !stream->placed.count)
        wait_for(builder, (struct placed){builder->host_ns, builder->host_op}, &ready_ns);

    for (size_t i = 0; i < stream->awaited.count; i++)
        wait_for(builder, stream->awaited.at[i], &ready_ns);
    stream->awaited.count = 0;
    if (thread && !builder->profile->waits.count) {
        if (work->kind == WORK_NCCL && thread->compute_stream != NO_INDEX)
            wait_for(builder, last_ended_by(&builder->streams[thread->compute_stream], start_ns),
                     &ready_ns);
        else if (thread->has_waited)
            wait_for_every_stream(builder, start_ns, &ready_ns);
    }
    if (start_ns - ready_ns > LONG_GAP_NS) {
        struct placed latest = latest_ended_by(builder, start_ns);
        if (latest.end_ns > ready_ns)
            wait_for(builder, latest, &ready_ns);
    }
    return ready_ns;
}

static struct trace_op op_of_work(const struct graph_builder *builder, const struct work *work) {
    if (work->kind == WORK_NCCL)
        return builder->transfers[work->transfer];
    if (work->kind == WORK_CUSTOM_COMMUNICATION)
        return (struct trace_op){ACTION_UNSIZED};
    uint32_t name =
        work->rescale_by == RESCALE_BY_FLOPS ? builder->matrix_name : builder->kernel_name;
    return (struct trace_op){ACTION_RECORDED, .rescale_by = work->rescale_by, .dtype = work->dtype,
                             .name = work->kind == WORK_KERNEL ? name : builder->copy_name};
}

/* A batch's parts run side by side, between two joins on the kernel's stream. */
static uint32_t add_op(struct graph_builder *builder, const struct work *work, struct trace_op op) {
    const struct transfer_facts *facts =
        work->kind == WORK_NCCL ? &builder->profile->transfers.at[work->transfer] : NULL;
    if (!facts || !facts->batch_count)
        return trace_add(builder->trace, builder->sequence, op);
    struct trace_op join = {ACTION_WAIT, op.stream, .lead_ps = op.lead_ps, .place = op.place};
    uint32_t start = trace_add(builder->trace, builder->sequence, join);
    for (uint32_t i = 0; i < facts->batch_count; i++) {
        struct trace_op part = builder->transfers[facts->batch_first + i];
        part.stream = NO_STREAM;
        part.duration_ps = op.duration_ps;
        part.place = op.place;
        sequence_after(builder->sequence, start);
        trace_add(builder->trace, builder->sequence, part);
    }
    for (uint32_t i = 0; i < facts->batch_count; i++)
        sequence_after(builder->sequence, start + 1 + i);
    join.lead_ps = 0;
    return trace_add(builder->trace, builder->sequence, join);
}

static void add_work(struct graph_builder *builder, uint32_t number) {
    const struct work *work = &builder->profile->work.at[number];
    const struct call *launch = NULL;
    struct host_thread *thread = NULL;
    if (work->launch != NO_INDEX) {
        launch = &builder->profile->calls.at[work->launch];
        thread = &builder->threads[launch->thread];
        run_host_through_launch(builder, work, launch);
    }
    struct gpu_stream *stream = &builder->streams[work->stream];
    int64_t ready_ns = add_dependencies(builder, work, thread);

    /* A kernel may start while the one before it drains. */
    int64_t start_ns = max_i64(work->span.start_ns, last_of(stream).end_ns);
    struct trace_op op = op_of_work(builder, work);
    uint32_t engine_stream = FIRST_DEVICE_STREAM + (uint32_t)work->stream;
    op.stream = engine_stream < MAX_STREAMS ? (uint8_t)engine_stream : NO_STREAM;
    op.lead_ps = ps_between(ready_ns, start_ns);
    op.duration_ps = ps_between(start_ns, work->span.end_ns);
    op.place = work->event;
    struct placed placed = {max_i64(start_ns, work->span.end_ns), add_op(builder, work, op),
                            number};
    LIST_ADD(stream->placed, placed);
    if (!launch)
        return;

    thread->stream = work->stream;
    thread->has_waited = false;
    if (work->kind != WORK_NCCL)
        thread->compute_stream = work->stream;
    if (blocks_host(work, launch))
        block_host(builder, launch, last_ended_by(stream, launch->span.end_ns));
}

struct span profile_window(const struct profile *profile) {
    struct span window = {INT64_MAX, INT64_MIN};
    if (profile->steps.count)
        window = steps_span(profile);
    for (size_t i = 0; i < profile->work.count; i++) {
        const struct work *work = &profile->work.at[i];
        window.start_ns =
            min_i64(window.start_ns, min_i64(work->span.start_ns, work_issue_ns(profile, work)));
        window.end_ns = max_i64(window.end_ns, work->span.end_ns);
    }
    return window;
}

static struct host_thread *list_threads(const struct profile *profile) {
    struct host_thread *threads = allocate(profile->threads.count, sizeof *threads);
    for (uint32_t i = 0; i < profile->threads.count; i++)
        threads[i] = (struct host_thread){NO_INDEX, NO_INDEX};
    for (size_t i = 0; i < profile->work.count; i++)
        if (profile->work.at[i].launch != NO_INDEX)
            threads[profile->calls.at[profile->work.at[i].launch].thread].launches = true;
    return threads;
}

void graph_build(struct trace *trace, struct sequence *sequence, const struct profile *profile,
                 const struct trace_op *transfers, bool marks_steps) {
    struct span window = profile_window(profile);
    struct graph_builder builder = {
        .trace = trace,
        .sequence = sequence,
        .profile = profile,
        .transfers = transfers,
        .streams = allocate(profile->streams.count, sizeof *builder.streams),
        .threads = list_threads(profile),
        .host_name = trace_name(trace, "host"),
        .copy_name = trace_name(trace, "copy"),
        .matrix_name = trace_name(trace, "matrix kernel"),
        .kernel_name = trace_name(trace, "other kernel"),
        .host_op = NO_OP,
        .host_ns = window.start_ns,
        .next_mark = marks_steps && profile->steps.count ? MARK_FIRST_BEGINS : MARK_NONE,
    };
    add_host_link(&builder, window.start_ns, builder.host_name);
    for (uint32_t i = 0; i < profile->work.count; i++)
        add_work(&builder, i);
    if (profile->steps.count) {
        int64_t end_ns = steps_span(profile).end_ns;
        follow_calls_before(&builder, end_ns);
        run_host_until(&builder, end_ns);
    }
    for (uint32_t i = 0; i < profile->streams.count; i++) {
        free(builder.streams[i].placed.at);
        free(builder.streams[i].awaited.at);
    }
    free(builder.streams);
    free(builder.threads);
}
