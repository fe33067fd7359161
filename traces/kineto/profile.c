#include "traces/kineto/profile.h"

#include "base/units.h"
#include "traces/reading/reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The year 2096. Differences of two such times cannot overflow. */
#define MAX_TIME_US 4e15L
#define NS_PER_US 1000

struct profile_reader {
    struct profile *profile;
    uint32_t events;
    bool is_xprof;
    struct numbering devices;
    uint32_t device_of_stream[MAX_PROFILE_STREAMS];
};

/* One span of the file. */
struct profile_event {
    const struct item *json, *args;
    const char *name;
    struct span span;
};

/* A long double holds Unix time to the nanosecond. */
static bool read_time(const struct item *event, const char *key, int64_t *time_ns,
                      struct error *err) {
    const char *text = item_text(item_find(event, key));
    char *end;
    long double time_us = strtold(text, &end);
    if (end == text || *end || !(fabsl(time_us) < MAX_TIME_US))
        return FAIL_INPUT(err, "\"%s\" is '%.40s', which is no time in microseconds", key, text);
    *time_ns = llroundl(time_us * NS_PER_US);
    return true;
}

static bool read_span(const struct item *event, struct span *span, struct error *err) {
    int64_t duration_ns;
    if (!read_time(event, "ts", &span->start_ns, err) ||
        !read_time(event, "dur", &duration_ns, err))
        return false;
    span->end_ns = span->start_ns + max_i64(duration_ns, 0);
    return span->end_ns < MAX_TIME_US * NS_PER_US || FAIL_INPUT(err, "\"dur\" is too long");
}

static int64_t number_or(const struct item *map, const char *key, int64_t fallback) {
    item_integer(item_find(map, key), &fallback);
    return fallback;
}

static uint32_t thread_of(struct profile *profile, const struct profile_event *event) {
    return numbering_add_text(&profile->threads, item_text(item_find(event->json, "tid")));
}

static bool find_stream(struct profile_reader *reader, const struct profile_event *event,
                        const char *key, uint16_t *stream, struct error *err) {
    const char *lane = item_text(item_find(event->json, "tid")); /* "7", or "stream 7" */
    int64_t lane_number = strtoll(lane + strcspn(lane, DIGITS), NULL, 10);
    struct {
        int64_t device, stream;
    } ids = {number_or(event->args, "device", number_or(event->json, "pid", 0)),
             number_or(event->args, key, lane_number)};
    uint32_t number = numbering_add(&reader->profile->streams, &ids, sizeof ids);
    if (number >= MAX_PROFILE_STREAMS)
        return FAIL_INPUT(err, "the file passes the limit of %d streams", MAX_PROFILE_STREAMS);
    reader->device_of_stream[number] =
        numbering_add(&reader->devices, &ids.device, sizeof ids.device);
    *stream = (uint16_t)number;
    return true;
}

static bool add_work(struct profile_reader *reader, const struct profile_event *event,
                     struct work work, struct error *err) {
    work.span = event->span;
    work.correlation = number_or(event->args, "correlation", NO_CORRELATION);
    work.event = reader->events;
    if (!find_stream(reader, event, "stream", &work.stream, err))
        return false;
    LIST_ADD(reader->profile->work, work);
    return true;
}

static struct work work_of_name(enum work_kind kind, const char *name) {
    struct kernel_class kernel = classify_kernel(name);
    return (struct work){.kind = (uint8_t)kind,
                         .rescale_by = (uint8_t)kernel.rescale_by,
                         .dtype = (uint8_t)kernel.dtype};
}

static bool read_kernel(struct profile_reader *reader, const struct profile_event *event,
                        struct error *err) {
    struct profile *profile = reader->profile;
    bool communicates = is_communication(event->name);
    if (communicates &&
        (is_nccl_kernel(event->name) || item_find(event->args, "Collective name"))) {
        struct work work = {.kind = WORK_NCCL, .transfer = (uint32_t)profile->transfers.count};
        LIST_ADD(profile->transfers, read_transfer_facts(profile, event->name, event->args));
        return add_work(reader, event, work, err);
    }
    return add_work(
        reader, event,
        work_of_name(communicates ? WORK_CUSTOM_COMMUNICATION : WORK_KERNEL, event->name), err);
}

static bool read_copy(struct profile_reader *reader, const struct profile_event *event,
                      struct error *err) {
    if (is_communication(event->name))
        return add_work(reader, event, (struct work){.kind = WORK_CUSTOM_COMMUNICATION}, err);
    bool blocks = strstr(event->name, "Pageable") || strstr(event->name, "DtoH");
    return add_work(reader, event,
                    work_of_name(blocks ? WORK_BLOCKING_COPY : WORK_COPY, event->name), err);
}

static bool read_call(struct profile_reader *reader, const struct profile_event *event,
                      struct error *err) {
    (void)err;
    const char *name = event->name;
    /* These neither launch nor wait, and there are very many. */
    if (strstr(name, "Query") || strstr(name, "Get") || strstr(name, "Occupancy") ||
        strstr(name, "IsCapturing") || strstr(name, "LastError"))
        return true;
    struct call call = {event->span, number_or(event->args, "correlation", NO_CORRELATION),
                        thread_of(reader->profile, event), CALL_OTHER};
    if (strstr(name, "DeviceSynchronize") || strstr(name, "CtxSynchronize") ||
        same_text(name, "cudaFree") || same_text(name, "hipFree"))
        call.kind = CALL_SYNCHRONIZE_DEVICE;
    else if (strstr(name, "Synchronize"))
        call.kind = CALL_SYNCHRONIZE;
    else if (strstr(name, "StreamWaitEvent"))
        call.kind = CALL_WAIT_EVENT;
    LIST_ADD(reader->profile->calls, call);
    return true;
}

static bool read_operator(struct profile_reader *reader, const struct profile_event *event,
                          struct error *err) {
    (void)err;
    struct profile *profile = reader->profile;
    if (starts_with(event->name, "ProfilerStep#")) {
        LIST_ADD(profile->steps, event->span);
        return true;
    }
    struct transfer_facts facts = read_transfer_facts(profile, event->name, event->args);
    facts.span = event->span;
    facts.thread = thread_of(profile, event);
    if (facts.action != ACTION_WAIT)
        LIST_ADD(profile->annotations, facts);
    return true;
}

static bool read_stream_wait(struct profile_reader *reader, const struct profile_event *event,
                             struct error *err) {
    struct stream_wait wait = {
        number_or(event->args, "correlation", NO_CORRELATION),
        number_or(event->args, "wait_on_cuda_event_record_corr_id", NO_CORRELATION)};
    if (!same_text(event->name, "Stream Wait Event") || wait.record_correlation < 0)
        return true;
    if (!find_stream(reader, event, "stream", &wait.stream, err) ||
        !find_stream(reader, event, "wait_on_stream", &wait.awaited_stream, err))
        return false;
    LIST_ADD(reader->profile->waits, wait);
    return true;
}

typedef bool event_reader(struct profile_reader *, const struct profile_event *, struct error *);

/* NULL for an event that does not matter. Names without underscores are those of 2021. */
static event_reader *reader_for(const char *category, const char *name) {
    static const struct {
        const char *category;
        event_reader *read;
    } readers[] = {
        {"cpu_op", read_operator},   {"user_annotation", read_operator},
        {"operator", read_operator}, {"kernel", read_kernel},
        {"cuda_runtime", read_call}, {"cuda_driver", read_call},
        {"runtime", read_call},      {"gpu_memcpy", read_copy},
        {"gpu_memset", read_copy},   {"memcpy", read_copy},
        {"memset", read_copy},       {"cuda_sync", read_stream_wait},
    };
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        if (strcasecmp(category, readers[i].category) != 0)
            continue;
        bool matters = readers[i].read != read_operator || starts_with(name, "ProfilerStep#") ||
                       starts_with(name, "nccl:") || same_text(name, "record_param_comms");
        return matters ? readers[i].read : NULL;
    }
    return NULL;
}

static bool read_event(void *context, const struct item *json, struct error *err) {
    struct profile_reader *reader = context;
    const struct profile *profile = reader->profile;
    reader->events++;
    struct profile_event event = {json, item_find(json, "args"),
                                  item_text(item_find(json, "name"))};
    if (same_text(event.name, "process_name")) {
        const char *process = item_text(item_find(event.args, "name"));
        reader->is_xprof |= strstr(process, "/device:") || strstr(process, "/host:");
    }
    event_reader *read = reader_for(item_text(item_find(json, "cat")), event.name);
    if (!read || !same_text(item_text(item_find(json, "ph")), "X"))
        return true;
    if (profile->work.count + profile->calls.count + profile->annotations.count > MAX_OPS)
        return FAIL_INPUT(err, "the file passes the limit of %s kernels and calls",
                          format_count(MAX_OPS).text);
    return (read_span(json, &event.span, err) && read(reader, &event, err)) ||
           FAIL_WITHIN(err, "event %u", reader->events);
}

static bool read_distributed_info(struct profile *profile, const struct item *info,
                                  struct error *err) {
    const struct item *configs = item_find(info, "pg_config");
    for (const struct item *at = item_first(configs); at; at = item_next(configs, at))
        read_group_config(profile, at);
    int64_t rank = number_or(info, "rank", 0), world_size = number_or(info, "world_size", 0);
    if (world_size < 0 || world_size > MAX_TRACE_RANKS || rank < 0 ||
        rank >= (world_size ? world_size : MAX_TRACE_RANKS))
        return FAIL_INPUT(err,
                          "distributedInfo: rank must be below world_size, and that at most %d",
                          MAX_TRACE_RANKS);
    profile->rank = item_find(info, "rank") ? (uint32_t)rank : NO_RANK;
    profile->world_size = (uint32_t)world_size;
    return true;
}

static bool read_header(void *context, const struct item *member, struct error *err) {
    struct profile *profile = ((struct profile_reader *)context)->profile;
    if (same_text(member->key, "distributedInfo"))
        return read_distributed_info(profile, member, err);
    if (same_text(member->key, "nodes"))
        return FAIL_INPUT(err, "this is PyTorch's execution trace, which has no device times; "
                               "pass the profiler's trace, or convert both to Chakra");
    const struct item *device = item_first(member);
    if (same_text(member->key, "deviceProperties") && *item_text(item_find(device, "name"))) {
        free(profile->device);
        profile->device = copy_text(item_text(item_find(device, "name")));
        profile->device_memory_bytes = (uint64_t)number_or(device, "totalGlobalMem", 0);
    }
    return true;
}

/* A rank is one chip, but a process may touch several. The busiest has the most work. */
static void keep_busiest_device(struct profile *profile, const uint32_t *device_of_stream) {
    size_t *counts = allocate(profile->streams.count, sizeof *counts), kept = 0;
    uint32_t busiest = 0;
    for (size_t i = 0; i < profile->work.count; i++) {
        uint32_t device = device_of_stream[profile->work.at[i].stream];
        if (++counts[device] > counts[busiest])
            busiest = device;
    }
    free(counts);
    for (size_t i = 0; i < profile->work.count; i++)
        if (device_of_stream[profile->work.at[i].stream] == busiest)
            profile->work.at[kept++] = profile->work.at[i];
    profile->has_other_devices = kept < profile->work.count;
    profile->work.count = kept;
}

bool profile_read(struct profile *profile, const struct trace *trace, const char *path,
                  struct error *err) {
    *profile = (struct profile){.file = path, .rank = NO_RANK};
    struct profile_reader reader = {profile};
    bool ok = stream_json(trace, path, "traceEvents", read_header, read_event, &reader, err);
    numbering_free(&reader.devices);
    if (!ok)
        return false;
    if (!reader.events)
        return FAIL_INPUT(err,
                          "%s: this JSON is no trace: it has neither the traceEvents of the "
                          "PyTorch profiler nor the key podsim-trace",
                          path);
    if (!profile->work.count && reader.is_xprof)
        return FAIL_INPUT(err, "%s: " XPROF_ADVICE, path);
    if (!profile->work.count)
        return FAIL_INPUT(err,
                          "%s: none of its %u traceEvents is a kernel or a copy on a GPU; record "
                          "with ProfilerActivity.CUDA",
                          path, reader.events);
    keep_busiest_device(profile, reader.device_of_stream);
    for (size_t i = 0; i < profile->groups.count; i++)
        complete_members(&profile->groups.at[i]);
    return true;
}

void profile_free(struct profile *profile) {
    free(profile->device);
    free(profile->work.at);
    free(profile->calls.at);
    free(profile->waits.at);
    free(profile->steps.at);
    free(profile->transfers.at);
    free(profile->annotations.at);
    for (size_t i = 0; i < profile->groups.count; i++)
        free(profile->groups.at[i].members.at);
    free(profile->groups.at);
    numbering_free(&profile->group_names);
    numbering_free(&profile->threads);
    numbering_free(&profile->streams);
    *profile = (struct profile){0};
}
