#include "traces/reading/reader.h"

#include <inttypes.h>
#include <stdlib.h>

bool report_reading(const struct trace *trace, const struct input *input, struct error *err) {
    double files = (double)trace->files_read + input_fraction(input);
    return !trace->options.report ||
           trace->options.report(trace->options.context, files / (double)trace->file_count, err);
}

bool claim_rank(struct trace *trace, uint32_t rank, const char *file, struct error *err) {
    struct sequence *sequence = &trace->sequences[rank];
    if (sequence->file)
        return FAIL_INPUT(err, "%s and %s are both rank %u; keep one recording in a folder",
                          sequence->file, file, rank);
    sequence->file = file;
    return true;
}

bool check_every_rank(const struct trace *trace, uint32_t rank_count, struct error *err) {
    struct rank_list missing = {0};
    for (uint32_t rank = 0; rank < rank_count; rank++)
        if (rank >= trace->sequence_count || !trace->sequences[rank].file)
            rank_list_add(&missing, rank);
    if (!missing.count)
        return true;
    error_set(err, ERROR_INPUT, "%s: ", trace->path);
    ranks_append(&missing, err);
    error_append(err, " of %u %s, or name one rank's file to let it stand for all", rank_count,
                 missing.count > 1 ? "are missing; add their files" : "is missing; add its file");
    free(missing.at);
    return false;
}

bool add_process_group(struct trace *trace, const char *name, struct rank_list *members,
                       uint32_t *group, struct error *err) {
    if (!members->count || !trace->rank_count) {
        *group = groups_add_everyone(&trace->groups, name);
        return true;
    }
    return trace->sequence_count == 1
               ? groups_add_like(&trace->groups, name, members, trace->rank_count, group, err)
               : groups_add_team(&trace->groups, name, members, trace->rank_count, group, err);
}

void refuse_lone_pipeline_rank(struct trace *trace, uint64_t place) {
    if (trace->sequence_count == 1 && !trace->refusal)
        trace->refusal = arena_format(
            &trace->arena,
            "%s: %s %" PRIu64 " is a send or receive, so this is a single rank of a pipeline and "
            "cannot stand for its missing peers; pass the folder with the files of all ranks",
            trace->sequences[0].file, trace->place_word, place);
}
