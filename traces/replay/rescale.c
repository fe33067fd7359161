/* rescale.c - how long a recorded kernel takes on another chip.
 *
 * A matmul, convolution or attention kernel follows the sustained FLOP/s in its type, and any
 * other kernel the sustained HBM bandwidth. The host and its copies take as long as they did. */
#include "traces/replay/mapping.h"

#include "hardware/system.h"
#include "sim/time.h"

#include <string.h>

#define GIB (UINT64_C(1) << 30)

/* The first row that fits the driver's name for the chip wins. */
static const struct {
    const char *word, *other_word;
    uint64_t memory_below_bytes; /* 0 for any */
    const char *preset;
} devices[] = {
    {"V100", "", 0, "dgx1-v100"},
    {"A100", "PCI", 0, "a100-pcie"},
    {"A100", "", 48 * GIB, "a100-40gb"},
    {"A100", "", 0, "a100"},
    {"A800", "", 0, "a100"},
    {"H100", "PCI", 0, "h100-pcie"},
    {"H100", "NVL", 0, "h100-nvl"},
    {"H100", "", 0, "h100"},
    {"H800", "", 0, "h100"},
    {"H200", "", 0, "h200"},
    {"GB200", "", 0, "gb200-nvl72"},
    {"B200", "", 0, "b200"},
    {"L40S", "", 0, "l40s"},
    {"MI300X", "", 0, "mi300x"},
};

/* NULL if there is none. */
static const char *preset_of_device(const char *name, uint64_t memory_bytes) {
    for (size_t i = 0; name && i < COUNT_OF(devices); i++)
        if (strstr(name, devices[i].word) && strstr(name, devices[i].other_word) &&
            (!devices[i].memory_below_bytes ||
             (memory_bytes && memory_bytes < devices[i].memory_below_bytes)))
            return devices[i].preset;
    return NULL;
}

static bool has_recorded_kernels(const struct trace *trace) {
    for (uint32_t i = 0; i < trace->sequence_count; i++)
        for (size_t j = 0; j < trace->sequences[i].ops.count; j++)
            if (trace->sequences[i].ops.at[j].rescale_by != RESCALE_NONE)
                return true;
    return false;
}

static void find_ratios(struct rescale *rescale, const struct chip *recorded,
                        const struct chip *target, const char *name, struct warnings *notes) {
    rescale->memory = stream_s(target, 1) / stream_s(recorded, 1);
    bool is_same = rescale->memory == 1;
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        rescale->arithmetic[dtype] = sustained_flops_per_s(recorded, (enum dtype)dtype) /
                                     sustained_flops_per_s(target, (enum dtype)dtype);
        is_same &= rescale->arithmetic[dtype] == 1;
    }
    if (is_same)
        warnings_add(notes, "the chip is the recorded one (%s), so kernels keep their times", name);
    else
        warnings_add(notes,
                     "kernel times are rescaled from the recorded chip (%s): matrix kernels by the "
                     "ratio of sustained FLOP/s (x%.3g in 16 bits), the others by that of HBM "
                     "bandwidth (x%.3g); the host's time stays",
                     name, rescale->arithmetic[DTYPE_BF16], rescale->memory);
}

bool rescale_find(struct rescale *rescale, const struct trace *trace, const char *recorded_on,
                  const struct chip *target, struct warnings *notes, struct error *err) {
    rescale->memory = 1;
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
        rescale->arithmetic[dtype] = 1;
    if (!recorded_on && !has_recorded_kernels(trace))
        return true;
    const char *source =
        recorded_on ? recorded_on : preset_of_device(trace->device, trace->device_memory_bytes);
    if (!source) {
        warnings_add(notes,
                     "kernel times are not rescaled, since the recorded chip (%s) is unknown; name "
                     "it with --recorded-on",
                     trace->device ? trace->device : "not named in the trace");
        return true;
    }
    struct arena arena = {0};
    const struct system *system = system_load(&arena, source, NULL, 0, err);
    if (system && !has_recorded_kernels(trace))
        warnings_add(notes, "--recorded-on changes nothing: the trace has no recorded kernels");
    else if (system)
        find_ratios(rescale, &system->chip, target, source, notes);
    arena_free(&arena);
    return system || FAIL_WITHIN(err, "--recorded-on");
}

int64_t rescale_duration_ps(const struct rescale *rescale, const struct trace_op *op) {
    double factor = 1;
    if (op->rescale_by == RESCALE_BY_FLOPS)
        factor = rescale->arithmetic[op->dtype];
    else if (op->rescale_by == RESCALE_BY_HBM)
        factor = rescale->memory;
    return factor == 1 ? op->duration_ps : ps_from_s(s_from_ps(op->duration_ps) * factor);
}
