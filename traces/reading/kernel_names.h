/* kernel_names.h - what the name of a GPU kernel says about it. */
#ifndef PODSIM_TRACES_READING_KERNEL_NAMES_H
#define PODSIM_TRACES_READING_KERNEL_NAMES_H

#include "traces/trace.h"

struct kernel_class {
    enum pace pace;
    enum dtype dtype; /* of PACE_ARITHMETIC */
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
