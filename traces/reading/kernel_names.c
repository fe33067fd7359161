/* kernel_names.c - what the name of a GPU kernel says about it. */
#include "traces/reading/reader.h"

#include <ctype.h>
#include <string.h>

/* What follows in a longer name is a list of template arguments. */
enum {
    PLAIN_NAME_BYTES = 160
};

struct plain_name {
    char text[PLAIN_NAME_BYTES];
};

/* In lower case, without underscores: "all_reduce" and "AllReduce" come out alike. */
static struct plain_name plain(const char *name) {
    struct plain_name result;
    size_t length = 0;
    for (; *name && length + 1 < sizeof result.text; name++)
        if (*name != '_')
            result.text[length++] = (char)tolower((unsigned char)*name);
    result.text[length] = '\0';
    return result;
}

static bool mentions(const struct plain_name *name, const char *const *words) {
    for (; *words; words++)
        if (strstr(name->text, *words))
            return true;
    return false;
}

#define MENTIONS(name, ...) mentions(name, (const char *const[]){__VA_ARGS__, NULL})

static enum dtype dtype_in_name(const struct plain_name *name) {
    if (MENTIONS(name, "e4m3", "e5m2", "fp8"))
        return DTYPE_FP8;
    if (MENTIONS(name, "tf32"))
        return DTYPE_TF32;
    if (MENTIONS(name, "sgemm", "scudnn", "<float,", "f32f32f32f32"))
        return DTYPE_FP32;
    return DTYPE_BF16;
}

struct kernel_class classify_kernel(const char *name) {
    struct plain_name text = plain(name);
    if (MENTIONS(&text, "memcpyhtod", "memcpydtoh", "memcpy htod", "memcpy dtoh"))
        return (struct kernel_class){RESCALE_NONE};
    if (MENTIONS(&text, "gemm", "matmul", "bmm", "nvjet", "cijk", "cutlass", "xmma", "convol",
                 "conv2d", "fprop", "dgrad", "wgrad", "scudnn", "winograd", "fmha", "flash", "sdpa",
                 "attn"))
        return (struct kernel_class){RESCALE_BY_FLOPS, dtype_in_name(&text)};
    return (struct kernel_class){RESCALE_BY_HBM};
}

/* ncclAllReduceRingLLKernel up to 2.7, ncclKernel, ncclDevKernel from 2.19, ncclSymDevKernel in
 * 2.27 and ncclSymkDevKernel since; RCCL adds rcclGenericKernel and mscclKernel. */
bool is_nccl_kernel(const char *name) {
    const char *library = strstr(name, "nccl");
    const char *kernel = library ? strstr(library, "Kernel") : NULL;
    return (kernel && kernel < name + strcspn(name, "<(")) || strstr(name, "rccl") ||
           strstr(name, "mscclKernel");
}

bool is_communication(const char *name) {
    struct plain_name text = plain(name);
    /* torch.compile names a kernel after every operator near it, collectives too. */
    if (starts_with(name, "triton_") && strstr(name, "_fused_"))
        return false;
    return is_nccl_kernel(name) ||
           MENTIONS(&text, "allreduce", "allgather", "reducescatter", "alltoall", "all2all",
                    "crossdevicereduce", "::internode", "::intranode", "deepep", "hybridep",
                    "moea2a", "userbuffers", "nvshmem", "rocshmem", "onstreamkernel", "mscclpp",
                    "symmetricmemory::", "nccldevcomm", "memcpy ptop");
}

enum action action_in_name(const char *name) {
    /* A word comes before those that it contains. */
    static const struct {
        const char *word;
        enum action action;
    } words[] = {
        {"reducescatter", ACTION_REDUCE_SCATTER},
        {"allreduce", ACTION_ALL_REDUCE},
        {"allgather", ACTION_ALL_GATHER},
        {"alltoall", ACTION_ALL_TO_ALL},
        {"broadcast", ACTION_BROADCAST},
        {"barrier", ACTION_BARRIER},
        {"reduce", ACTION_REDUCE},
        {"gather", ACTION_GATHER},
        {"scatter", ACTION_SCATTER},
        {"sendrecv", ACTION_WAIT},
        {"send", ACTION_SEND},
        {"recv", ACTION_RECEIVE},
    };
    struct plain_name text = plain(name);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strstr(text.text, words[i].word))
            return words[i].action;
    return ACTION_WAIT;
}
