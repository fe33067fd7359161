/* rescale.c - how long a recorded kernel takes on another chip.
 *
 * A matmul, convolution or attention kernel follows the sustained FLOP/s in its type, and any
 * other kernel the sustained HBM bandwidth. The host and its copies take as long as they did. */
#include "traces/replay/mapping.h"

#include "hardware/gpu_names.h"
#include "hardware/system.h"
#include "sim/time.h"

#include <string.h>

#define GIB (UINT64_C(1) << 30)

/* Only the chip matters here, so a name whose node is unknown still has a preset. NULL if not. */
static const char *preset_of_device(const char *name, uint64_t memory_bytes) {
    static const struct {
        const char *word, *preset;
    } chips[] = {{"V100", "dgx1-v100"}, {"A800", "a100"}, {"H200", "h200"}};
    const char *preset = name ? preset_of_gpu(name) : NULL;
    for (size_t i = 0; name && !preset && i < COUNT_OF(chips); i++)
        if (strstr(name, chips[i].word))
            preset = chips[i].preset;
    bool is_small = memory_bytes && memory_bytes < 48 * GIB;
    return same_text(preset, "a100") && is_small ? "a100-40gb" : preset;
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
