/* link.c - tie a profile's events together: work to its launch, a launch to its annotations. */
#include "traces/kineto/profile.h"

#include <stdlib.h>

/* How far back an annotation that is still open is looked for, past those of other threads. */
enum {
    ANNOTATIONS_SEARCHED = 64
};

static int compare_numbers(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

static int compare_spans(const void *a, const void *b) {
    const struct span *left = a, *right = b;
    int order = compare_numbers(left->start_ns, right->start_ns);
    return order ? order : compare_numbers(left->end_ns, right->end_ns);
}

static int compare_work(const void *a, const void *b) {
    int order = compare_spans(a, b);
    return order
               ? order
               : compare_numbers(((const struct work *)a)->event, ((const struct work *)b)->event);
}

static int compare_waits(const void *a, const void *b) {
    return compare_numbers(((const struct stream_wait *)a)->correlation,
                           ((const struct stream_wait *)b)->correlation);
}

#define SORT(list, compare)                                                                        \
    ((list).count ? qsort((list).at, (list).count, sizeof *(list).at, compare) : (void)0)

/* A correlation and the call that has it; later, a work's turn and its number. */
struct keyed {
    int64_t key;
    uint32_t index;
};

static int compare_keys(const void *a, const void *b) {
    return compare_numbers(((const struct keyed *)a)->key, ((const struct keyed *)b)->key);
}

static int compare_keys_then_indexes(const void *a, const void *b) {
    int order = compare_keys(a, b);
    return order ? order
                 : compare_numbers(((const struct keyed *)a)->index,
                                   ((const struct keyed *)b)->index);
}

static void find_launches(struct profile *profile) {
    size_t count = profile->calls.count;
    struct keyed *calls = allocate(count, sizeof *calls);
    for (uint32_t i = 0; i < count; i++)
        calls[i] = (struct keyed){profile->calls.at[i].correlation, i};
    qsort(calls, count, sizeof *calls, compare_keys_then_indexes);
    for (size_t i = 0; i < profile->work.count; i++) {
        struct work *work = &profile->work.at[i];
        const struct keyed *call =
            bsearch(&(struct keyed){work->correlation}, calls, count, sizeof *calls, compare_keys);
        work->launch = call && work->correlation != NO_CORRELATION ? call->index : NO_INDEX;
    }
    free(calls);
}

/* Move the work at `order[i].index` to place i, in place: the list may be most of the memory. */
static void rearrange(struct work *work, struct keyed *order, size_t count) {
    for (uint32_t first = 0; first < count; first++) {
        struct work held = work[first];
        uint32_t at = first;
        while (order[at].index != first && order[at].index != at) {
            uint32_t from = order[at].index;
            work[at] = work[from];
            order[at].index = at;
            at = from;
        }
        work[at] = held;
        order[at].index = at;
    }
}

/* Work launched before the recording began has no launch, yet it is ahead in its stream. */
static void order_by_launch(struct profile *profile) {
    size_t count = profile->work.count;
    struct keyed *order = allocate(count, sizeof *order);
    int64_t *next_issue_ns = allocate(profile->streams.count, sizeof *next_issue_ns);
    for (uint32_t stream = 0; stream < profile->streams.count; stream++)
        next_issue_ns[stream] = INT64_MAX;
    for (uint32_t i = (uint32_t)count; i-- > 0;) {
        const struct work *work = &profile->work.at[i];
        int64_t *issue_ns = &next_issue_ns[work->stream];
        *issue_ns = min_i64(*issue_ns, work_issue_ns(profile, work));
        order[i] = (struct keyed){*issue_ns, i};
    }
    qsort(order, count, sizeof *order, compare_keys_then_indexes);
    rearrange(profile->work.at, order, count);
    free(next_issue_ns);
    free(order);
}

/* The annotation knows better than a kernel's name, which may be that of any operation. */
static void complete_facts(struct transfer_facts *facts, const struct transfer_facts *host) {
    if (facts->bytes == UNKNOWN_BYTES) {
        facts->action = host->action;
        facts->bytes = host->bytes;
        facts->received_bytes = host->received_bytes;
    }
    if (facts->group == NO_INDEX)
        facts->group = host->group;
    if (facts->peer == NO_RANK)
        facts->peer = host->peer;
    if (facts->peer_index == NO_RANK)
        facts->peer_index = host->peer_index;
}

static bool has_begun_by(const void *annotation, const void *time_ns) {
    return ((const struct transfer_facts *)annotation)->span.start_ns <= *(const int64_t *)time_ns;
}

static size_t count_annotations_begun(const struct profile *profile, int64_t time_ns) {
    return count_before(profile->annotations.at, profile->annotations.count,
                        sizeof *profile->annotations.at, has_begun_by, &time_ns);
}

static void consult_annotations(const struct profile *profile, struct transfer_facts *facts,
                                const struct call *launch) {
    const struct transfer_facts *annotations = profile->annotations.at;
    size_t low = count_annotations_begun(profile, launch->span.start_ns);
    /* Outermost first: the operator has the group, and the annotation within it only a shape. */
    for (size_t i = low > ANNOTATIONS_SEARCHED ? low - ANNOTATIONS_SEARCHED : 0; i < low; i++)
        if (annotations[i].thread == launch->thread &&
            annotations[i].span.end_ns >= launch->span.start_ns)
            complete_facts(facts, &annotations[i]);
}

/* batch_isend_irecv launches one kernel once the operators of its sends and receives have ended.
 * They are those of its thread from `first` on, which have launched nothing themselves. */
static void find_batch(struct profile *profile, uint32_t kernel, const struct call *launch,
                       size_t first) {
    uint32_t batch_first = (uint32_t)profile->transfers.count;
    for (size_t end = count_annotations_begun(profile, launch->span.start_ns); first < end;
         first++) {
        const struct transfer_facts *host = &profile->annotations.at[first];
        if (host->thread == launch->thread && has_peer(host->action) && host->group != NO_INDEX)
            LIST_ADD(profile->transfers, *host);
    }
    profile->transfers.at[kernel].batch_first = batch_first;
    profile->transfers.at[kernel].batch_count = (uint32_t)profile->transfers.count - batch_first;
}

static void complete_transfers(struct profile *profile) {
    size_t *unlaunched = allocate(profile->threads.count, sizeof *unlaunched);
    for (size_t i = 0; i < profile->work.count; i++) {
        const struct work *work = &profile->work.at[i];
        if (work->kind != WORK_NCCL || work->launch == NO_INDEX)
            continue;
        const struct call *launch = &profile->calls.at[work->launch];
        consult_annotations(profile, &profile->transfers.at[work->transfer], launch);
        if (profile->transfers.at[work->transfer].action == ACTION_WAIT)
            find_batch(profile, work->transfer, launch, unlaunched[launch->thread]);
        size_t begun = count_annotations_begun(profile, launch->span.start_ns);
        if (begun > unlaunched[launch->thread])
            unlaunched[launch->thread] = begun;
    }
    free(unlaunched);
}

/* NULL unless it is an NCCL kernel. */
static uint32_t *group_of_work(struct profile *profile, const struct work *work) {
    return work->kind == WORK_NCCL ? &profile->transfers.at[work->transfer].group : NULL;
}

/* PyTorch gives each group a stream, so a kernel that names none has that of its neighbours. */
static void inherit_groups(struct profile *profile) {
    const uint32_t several = NO_INDEX - 1;
    uint32_t *group_of_stream = allocate(profile->streams.count, sizeof *group_of_stream);
    for (uint32_t stream = 0; stream < profile->streams.count; stream++)
        group_of_stream[stream] = NO_INDEX;
    for (size_t i = 0; i < profile->work.count; i++) {
        const uint32_t *own = group_of_work(profile, &profile->work.at[i]);
        uint32_t *shared = &group_of_stream[profile->work.at[i].stream];
        if (own && *own != NO_INDEX)
            *shared = *shared == NO_INDEX || *shared == *own ? *own : several;
    }
    for (size_t i = 0; i < profile->work.count; i++) {
        uint32_t *own = group_of_work(profile, &profile->work.at[i]);
        uint32_t shared = group_of_stream[profile->work.at[i].stream];
        if (own && *own == NO_INDEX && shared != several)
            *own = shared;
    }
    free(group_of_stream);
}

void profile_link(struct profile *profile) {
    SORT(profile->work, compare_work);
    SORT(profile->calls, compare_spans);
    SORT(profile->steps, compare_spans);
    SORT(profile->annotations, compare_spans);
    SORT(profile->waits, compare_waits);
    find_launches(profile);
    order_by_launch(profile);
    complete_transfers(profile);
    inherit_groups(profile);
}
