/* chakra.c - a set of MLCommons Chakra files, one for each rank.
 *
 * A file holds neither its rank nor the number of ranks: both come from the names,
 * <prefix>.<rank>.et, and from the ranks that groups and sends mention. */
#include "traces/chakra/nodes.h"
#include "traces/reading/reader.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct file_name {
    const char *prefix;
    uint32_t rank; /* NO_RANK if the name has none */
};

static struct file_name split_name(struct arena *arena, const char *path) {
    static const char *const suffixes[] = {".gz", ".et", ".eg"};
    char *prefix = arena_format(arena, "%s", path);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (ends_with(prefix, suffixes[i]))
            prefix[strlen(prefix) - strlen(suffixes[i])] = '\0';
    char *digits = prefix + strlen(prefix);
    while (digits > prefix && isdigit((unsigned char)digits[-1]))
        digits--;
    unsigned long long rank = *digits ? strtoull(digits, NULL, 10) : NO_RANK;
    if (rank >= MAX_TRACE_RANKS)
        return (struct file_name){prefix, NO_RANK};
    if (digits > prefix && strchr("._-", digits[-1]))
        digits--;
    *digits = '\0';
    return (struct file_name){prefix, (uint32_t)rank};
}

static bool assign_ranks(struct trace *trace, const struct trace_files *files, const char *prefix,
                         struct error *err) {
    uint32_t *ranks = arena_allocate(&trace->arena, files->count, sizeof *ranks);
    for (size_t i = 0; i < files->count; i++) {
        struct file_name name = split_name(&trace->arena, files->paths[i]);
        if (name.rank == NO_RANK)
            return FAIL_INPUT(err, "%s: the name holds no rank; name the files <prefix>.<rank>.et",
                              files->paths[i]);
        if (!same_text(name.prefix, prefix))
            return FAIL_INPUT(err, "%s: there are several traces; name one, such as %s or %s",
                              trace->path, prefix, name.prefix);
        ranks[i] = name.rank;
        trace->rank_count = max_u32(trace->rank_count, name.rank + 1);
    }
    trace_make_sequences(trace, trace->rank_count, NULL);
    for (size_t i = 0; i < files->count; i++)
        if (!claim_rank(trace, ranks[i], files->paths[i], err))
            return false;
    return check_every_rank(trace, trace->rank_count, err);
}

static bool read_rank(struct trace *trace, uint32_t rank, struct process_groups *groups,
                      struct error *err) {
    struct node_graph graph = {0};
    bool ok = node_graph_read(&graph, trace, rank, groups, err) &&
              node_graph_order(&graph, trace, rank, err);
    node_graph_free(&graph);
    trace->files_read++;
    if (ok)
        process_groups_end_rank(groups, rank);
    return ok;
}

static uint32_t count_peers(const struct trace *trace) {
    uint32_t count = 0;
    for (uint32_t rank = 0; rank < trace->sequence_count; rank++) {
        const struct sequence *sequence = &trace->sequences[rank];
        for (size_t i = 0; i < sequence->ops.count; i++)
            if (has_peer(sequence->ops.at[i].action))
                count = max_u32(count, sequence->ops.at[i].peer + 1);
    }
    return count;
}

static bool settle_rank_count(struct trace *trace, const struct process_groups *groups,
                              struct error *err) {
    uint32_t mentioned = max_u32(process_groups_rank_count(groups), count_peers(trace));
    if (trace->sequence_count > 1)
        return check_every_rank(trace, mentioned, err);
    trace->rank_count = mentioned;
    trace->is_stand_in = mentioned != 1;
    return true;
}

const char *chakra_groups_file(struct arena *arena, const struct trace_files *files) {
    const char *first = files->paths[0];
    const char *candidates[] = {
        arena_format(arena, "%s.json", split_name(arena, first).prefix),
        path_beside(arena, first, "comm_group.json"),
        path_beside(arena, first, "comm_groups.json"),
    };
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (input_exists(candidates[i]))
            return candidates[i];
    return NULL;
}

bool chakra_read(struct trace *trace, const struct trace_files *files, struct error *err) {
    const char *prefix = split_name(&trace->arena, files->paths[0]).prefix;
    trace->place_word = "node";
    trace->uneven_all_to_all = true;
    if (files->count == 1)
        trace_make_sequences(trace, 1, files->paths[0]);
    else if (!assign_ranks(trace, files, prefix, err))
        return false;

    struct process_groups *groups =
        process_groups_new(trace, chakra_groups_file(&trace->arena, files), err);
    bool ok = groups != NULL;
    for (uint32_t rank = 0; ok && rank < trace->sequence_count; rank++)
        ok = read_rank(trace, rank, groups, err);
    ok = ok && settle_rank_count(trace, groups, err) && process_groups_finish(groups, err);
    process_groups_free(groups);
    trace->operations = trace->sequences[0].ops.count;
    if (trace->sizes_are_elements)
        warnings_add(&trace->notes,
                     "this producer (STAGE) writes sizes in elements and matmuls in "
                     "multiply-adds; sizes are listed as written and simulated at %d bytes each",
                     ASSUMED_ELEMENT_BYTES);
    return ok;
}
