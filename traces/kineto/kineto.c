/* kineto.c - PyTorch profiler traces: one file for each rank, or one that stands for all.
 *
 * Files are read one at a time, and only their operations are kept. Clocks of different hosts
 * disagree, so ranks are lined up by the end of the first collective that they all take part in. */
#include "base/units.h"
#include "sim/time.h"
#include "traces/kineto/profile.h"
#include "traces/reading/reader.h"

#include <math.h>
#include <stdlib.h>

#define S_PER_NS 1e-9
#define NOTABLE_GAP_FRACTION 0.1 /* of the recorded time; assumed */
#define NEVER INT64_C(-1)

/* From the start of the rank's window. */
struct rank_times {
    int64_t sync_ns, end_ns;
};

struct recording {
    struct trace *trace;
    struct rank_times *times; /* by sequence */
};

static double length_s(struct span span) {
    return (double)(span.end_ns - span.start_ns) * S_PER_NS;
}

/* For a group of known size and unknown members: the neighbours of this rank. */
static void assume_members(struct trace *trace, struct profile_group *group, uint32_t rank) {
    if (!group->size)
        warnings_add(&trace->notes, "the file does not say which ranks take part in some "
                                    "collectives; they are taken to be all");
    if (!group->size || group->size == trace->rank_count)
        return;
    warnings_add(&trace->notes, "the file gives only the size of some process groups; they are "
                                "taken to be neighbouring ranks");
    uint32_t first = rank == NO_RANK ? 0 : rank - rank % group->size;
    for (uint32_t i = 0; i < group->size; i++)
        rank_list_add(&group->members, first + i);
}

static bool add_group(struct trace *trace, struct profile *profile, uint32_t number,
                      struct error *err) {
    struct profile_group *group = &profile->groups.at[number];
    const char *name = numbering_text(&profile->group_names, number);
    if (group->in_trace != NO_GROUP)
        return true;
    if (group->is_shortened) {
        trace->refusal = arena_format(
            &trace->arena,
            "%s: the ranks of process group '%s' are cut short with \"...\" and follow no pattern; "
            "list them all in distributedInfo.pg_config",
            profile->file, name);
        group->members.count = group->size = 0;
    }
    if (!group->members.count)
        assume_members(trace, group, profile->rank);
    return add_process_group(trace, name, &group->members, &group->in_trace, err) ||
           FAIL_WITHIN(err, "%s: process group '%s'", profile->file, name);
}

/* PyTorch states the peer's global rank only in an evenly strided group. */
static uint32_t find_peer(const struct trace *trace, const struct profile *profile,
                          const struct transfer_facts *facts) {
    if (facts->peer != NO_RANK)
        return facts->peer < trace->rank_count ? facts->peer : NO_RANK;
    const struct rank_list *members = &profile->groups.at[facts->group].members;
    size_t size = members->count ? members->count : trace->rank_count;
    size_t index = facts->peer_index;
    if (size == 2)
        index = (members->count ? members->at[0] : 0) == profile->rank;
    if (index >= size)
        return NO_RANK;
    return members->count ? members->at[index] : (uint32_t)index;
}

static bool make_transfer(struct trace *trace, struct profile *profile, const struct work *work,
                          struct transfer_facts *facts, struct trace_op *op, struct error *err) {
    bool is_pairwise = has_peer(facts->action);
    *op = (struct trace_op){ACTION_UNSIZED};
    if (is_pairwise)
        refuse_lone_pipeline_rank(trace, work->event);
    if (facts->action == ACTION_BARRIER && facts->bytes == UNKNOWN_BYTES)
        facts->bytes = 0;
    /* Without a launch it is left over from before the recording, and other ranks may lack it. */
    bool is_left_over = work->launch == NO_INDEX && profile->calls.count;
    if (facts->action == ACTION_WAIT ||
        (facts->bytes == UNKNOWN_BYTES && (is_pairwise || is_left_over)))
        return true;

    if (facts->group == NO_INDEX)
        facts->group = profile_group_named(profile, "");
    if (facts->peer == NO_RANK && !add_group(trace, profile, facts->group, err))
        return false;
    uint32_t peer = is_pairwise ? find_peer(trace, profile, facts) : NO_RANK;
    const char *group_name = numbering_text(&profile->group_names, facts->group);
    if (!is_pairwise)
        *op = (struct trace_op){(uint8_t)facts->action,
                                .group = profile->groups.at[facts->group].in_trace,
                                .bytes = facts->bytes, .received_bytes = facts->received_bytes};
    else if (peer != NO_RANK)
        *op = (struct trace_op){(uint8_t)facts->action, .peer = peer,
                                .tag = trace_name(trace, group_name), .bytes = facts->bytes};
    return true;
}

/* A batch stays one unsized kernel unless all its parts are known, and their peers' files read. */
static bool make_transfers(struct trace *trace, struct profile *profile, const struct work *work,
                           struct trace_op *ops, struct error *err) {
    struct transfer_facts *all = profile->transfers.at, *kernel = &all[work->transfer];
    if (trace->file_count == 1)
        kernel->batch_count = 0;
    for (uint32_t i = kernel->batch_first; i < kernel->batch_first + kernel->batch_count; i++) {
        if (!make_transfer(trace, profile, work, &all[i], &ops[i], err))
            return false;
        if (ops[i].action == ACTION_UNSIZED)
            kernel->batch_count = 0;
    }
    return make_transfer(trace, profile, work, kernel, &ops[work->transfer], err);
}

static bool add_rank(struct recording *recording, struct profile *profile, uint32_t index,
                     struct error *err) {
    struct trace *trace = recording->trace;
    struct span window = profile_window(profile);
    if (window.end_ns - window.start_ns > TIME_LIMIT_PS / PS_PER_NS / 2)
        return FAIL_INPUT(err, "%s: its events span %s; some \"ts\" or \"dur\" is corrupt",
                          profile->file, format_seconds(length_s(window)).text);
    struct rank_times *times = &recording->times[index];
    *times = (struct rank_times){NEVER, window.end_ns - window.start_ns};

    struct trace_op *transfers = allocate(profile->transfers.count, sizeof *transfers);
    bool ok = true;
    for (size_t i = 0; ok && i < profile->work.count; i++) {
        const struct work *work = &profile->work.at[i];
        if (work->kind != WORK_NCCL)
            continue;
        struct trace_op *op = &transfers[work->transfer];
        ok = make_transfers(trace, profile, work, transfers, err);
        if (times->sync_ns == NEVER && is_collective(op->action) &&
            trace->groups.at[op->group].kind == GROUP_EVERYONE)
            times->sync_ns = work->span.end_ns - window.start_ns;
    }
    if (ok)
        graph_build(trace, &trace->sequences[index], profile, transfers, index == 0);
    free(transfers);
    return ok && (trace_check_size(trace, 0, err) || FAIL_WITHIN(err, "%s", profile->file));
}

static void describe_first_rank(struct trace *trace, const struct profile *profile) {
    trace->operations = profile->work.count;
    if (profile->device)
        trace->device = arena_format(&trace->arena, "%s", profile->device);
    trace->device_memory_bytes = profile->device_memory_bytes;
    trace->steps = (uint32_t)profile->steps.count;
    if (trace->steps)
        trace->recorded_step_s = length_s(steps_span(profile)) / trace->steps;
}

/* 0 if the file communicates but does not say among how many. */
static uint32_t count_ranks(const struct profile *profile) {
    if (profile->world_size)
        return profile->world_size;
    uint32_t count = 0;
    for (size_t i = 0; i < profile->groups.count; i++) {
        const struct profile_group *group = &profile->groups.at[i];
        count = max_u32(count, group->size);
        for (size_t j = 0; j < group->members.count; j++)
            if (group->members.at[j] != NO_RANK)
                count = max_u32(count, group->members.at[j] + 1);
    }
    return count || profile->transfers.count ? count : 1;
}

/* By the first file. */
static void start_recording(struct recording *recording, const struct profile *profile) {
    struct trace *trace = recording->trace;
    /* A few files of a large job are a sample; most but not all of them is a mishap. */
    if (trace->file_count > 1 && 2 * trace->file_count < profile->world_size) {
        warnings_add(
            &trace->notes,
            "the files of most ranks are missing (%zu of %u are there), so only %s is read",
            trace->file_count, profile->world_size, profile->file);
        trace->file_count = 1;
    }
    bool is_lone = trace->file_count == 1;
    trace->rank_count = count_ranks(profile);
    if (!is_lone && !profile->world_size)
        trace->rank_count = max_u32(trace->rank_count, (uint32_t)trace->file_count);
    trace->is_stand_in = is_lone && trace->rank_count != 1;
    uint32_t count = is_lone ? 1 : trace->rank_count;
    trace_make_sequences(trace, count, NULL);
    recording->times = arena_allocate(&trace->arena, count, sizeof *recording->times);
}

static bool add_profile(struct recording *recording, struct profile *profile, struct error *err) {
    struct trace *trace = recording->trace;
    if (!recording->times)
        start_recording(recording, profile);
    uint32_t index = trace->file_count == 1 ? 0 : profile->rank;
    if (index == NO_RANK)
        return FAIL_INPUT(err,
                          "%s: no distributedInfo gives its rank; name this one file to "
                          "replay it",
                          profile->file);
    if (index >= trace->sequence_count ||
        (profile->world_size && profile->world_size != trace->rank_count))
        return FAIL_INPUT(err,
                          "%s: it is rank %u of %u, but the job of the other files has %u ranks",
                          profile->file, index, profile->world_size, trace->rank_count);
    if (!claim_rank(trace, index, profile->file, err))
        return false;
    if (profile->has_other_devices)
        warnings_add(&trace->notes, "%s has work on several GPUs; only the busiest is replayed",
                     profile->file);
    profile_link(profile);
    if (index == 0)
        describe_first_rank(trace, profile);
    return add_rank(recording, profile, index, err);
}

/* Delay each rank's start so that all reach their first collective, or else their end, together. */
static void align_ranks(const struct recording *recording) {
    struct trace *trace = recording->trace;
    struct rank_times *times = recording->times;
    bool all_sync = true;
    for (uint32_t i = 0; i < trace->sequence_count; i++)
        all_sync &= times[i].sync_ns != NEVER;
    int64_t sync_ns = 0, end_ns = 0;
    for (uint32_t i = 0; i < trace->sequence_count; i++) {
        times[i].sync_ns = all_sync ? times[i].sync_ns : times[i].end_ns;
        sync_ns = max_i64(sync_ns, times[i].sync_ns);
    }
    for (uint32_t i = 0; i < trace->sequence_count; i++) {
        int64_t delay_ns = sync_ns - times[i].sync_ns;
        trace->sequences[i].ops.at[0].duration_ps = delay_ns * PS_PER_NS;
        end_ns = max_i64(end_ns, delay_ns + times[i].end_ns);
    }
    trace->recorded_s = (double)end_ns * S_PER_NS;
}

static void note_unexplained_gaps(struct trace *trace) {
    const struct sequence *sequence = &trace->sequences[0];
    double gaps_s[MAX_STREAMS] = {0}, longest_s = 0;
    for (size_t i = 0; i < sequence->ops.count; i++) {
        const struct trace_op *op = &sequence->ops.at[i];
        gaps_s[op->stream] += s_from_ps(op->lead_ps);
        longest_s = fmax(longest_s, gaps_s[op->stream]);
    }
    if (longest_s > NOTABLE_GAP_FRACTION * trace->recorded_s)
        warnings_add(&trace->notes,
                     "a stream stands still for %s with no cause in the trace, perhaps for kernels "
                     "that were not recorded; that time stays the same on any system",
                     format_seconds(longest_s).text);
}

bool kineto_read(struct trace *trace, const struct trace_files *files, struct error *err) {
    struct recording recording = {trace};
    trace->place_word = "event";
    trace->uneven_all_to_all = true;
    do {
        struct profile profile;
        bool ok = profile_read(&profile, trace, files->paths[trace->files_read], err) &&
                  add_profile(&recording, &profile, err);
        profile_free(&profile);
        if (!ok)
            return false;
    } while (++trace->files_read < trace->file_count);
    if (!check_every_rank(trace, trace->sequence_count, err))
        return false;
    align_ranks(&recording);
    note_unexplained_gaps(trace);
    return true;
}
