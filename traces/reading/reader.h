/* reader.h - the reader of each format, and what they share. */
#ifndef PODSIM_TRACES_READING_READER_H
#define PODSIM_TRACES_READING_READER_H

#include "base/files/input.h"
#include "traces/trace.h"

/* At least one, in the order of their names, in the trace's arena. */
struct trace_files {
    const char **paths;
    size_t count;
};

/* Those that `trace->path` stands for, and that are of `trace->format`. If that is FORMAT_UNKNOWN,
 * it is set from their content. */
bool trace_find_files(struct trace *trace, struct trace_files *files, struct error *err);

/* `*format` is FORMAT_UNKNOWN for a file that is no trace. A file that `is_alone` is surely meant
 * as one, and gets the benefit of the doubt. Fails if it cannot be read, or is alone and empty. */
bool trace_detect(const char *path, bool is_alone, enum trace_format *format, struct error *err);

#define MAX_TRACE_FILE_BYTES (UINT64_C(16) << 30) /* once decompressed */

#define XPROF_ADVICE                                                                               \
    "this is a profile of JAX or XLA (XProf), which cannot be replayed; run the job with "         \
    "XLA_FLAGS=--xla_dump_to=DIR, and pass the step's file that ends in after_optimizations.txt"

/* Of an operation's `stream`. */
enum {
    HOST_STREAM = 1,
    FIRST_DEVICE_STREAM
};

/* Each fills a new trace, and keeps one file open at a time. */
bool chakra_read(struct trace *trace, const struct trace_files *files, struct error *err);
bool kineto_read(struct trace *trace, const struct trace_files *files, struct error *err);
bool hlo_read(struct trace *trace, const struct trace_files *files, struct error *err);
bool native_read(struct trace *trace, const struct trace_files *files, struct error *err);

/* The list of groups that lies beside a Chakra trace, or NULL. */
const char *chakra_groups_file(struct arena *arena, const struct trace_files *files);

/* The reader has come this far in `input`, which is the next of its files. Fails if it is to stop.
 */
bool report_reading(const struct trace *trace, const struct input *input, struct error *err);

/* The rest is for formats that have a file for each rank. */

/* Give the rank's sequence its file. Fails if it has another. */
bool claim_rank(struct trace *trace, uint32_t rank, const char *file, struct error *err);

/* Fails, naming them, if any of the first `rank_count` ranks was not claimed. */
bool check_every_rank(const struct trace *trace, uint32_t rank_count, struct error *err);

/* The trace's group for a communicator; no `members` means all. Where one rank's file stands for
 * all, the others are in teams like it. */
bool add_process_group(struct trace *trace, const char *name, struct rank_list *members,
                       uint32_t *group, struct error *err);

/* There is a send or a receive at `place`. If one file is to stand for all, that sets `refusal`. */
void refuse_lone_pipeline_rank(struct trace *trace, uint64_t place);

/* What the name of a GPU kernel says about it. */

struct kernel_class {
    enum rescale_by rescale_by;
    enum dtype dtype; /* of RESCALE_BY_FLOPS */
};

struct kernel_class classify_kernel(const char *name);

bool is_nccl_kernel(const char *name);

/* NCCL's kernels, those of libraries that have their own (Transformer Engine's userbuffers, DeepEP,
 * HybridEP, NVSHMEM, the all-reduces of vLLM and TensorRT-LLM), and copies between GPUs. */
bool is_communication(const char *name);

/* The collective, send or receive that a kernel's, operator's or annotation's name mentions.
 * ACTION_WAIT if none, or if it may be any ("SendRecv"). */
enum action action_in_name(const char *name);

#endif
