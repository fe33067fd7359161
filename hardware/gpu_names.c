#include "hardware/gpu_names.h"

#include "base/text.h"

#include <strings.h>

/* The first row whose words are all in the name holds. Whole words, since a GH200 is no H200. */
static const struct {
    const char *chip, *variant, *preset;
} presets[] = {
    {"GB200", NULL, "gb200-nvl72"}, {"B200", NULL, "b200"},
    {"H200", "NVL", NULL}, /* a PCIe card, which would seem a slow h200 */
    {"H200", NULL, "h200"},         {"H100", "NVL", "h100-nvl"},
    {"H100", "PCIe", "h100-pcie"},  {"H100", NULL, "h100"},
    {"H800", "PCIe", "h100-pcie"},  {"H800", "NVL", "h100-nvl"},
    {"H800", NULL, "h800"},         {"A100", "PCIe", "a100-pcie"},
    {"A100", "40GB", "a100-40gb"},  {"A100", NULL, "a100"},
    {"V100", "SXM2", "dgx1-v100"},  {"L40S", NULL, "l40s"},
    {"MI300X", NULL, "mi300x"},     {"MI325X", NULL, "mi325x"},
    {"MI355X", NULL, "mi355x"},     {"GB300", NULL, "gb300-nvl72"},
    {"B300", NULL, "b300"},         {"GH200", NULL, "gh200"},
    {"H20", NULL, "h20"},           {"HL", "325L", "gaudi3"},
    {"Gaudi3", NULL, "gaudi3"},
};

static bool is_among(const char *const *words, const char *word) {
    for (; *words; words++)
        if (!strcasecmp(*words, word))
            return true;
    return false;
}

const char *preset_of_gpu(const char *model) {
    struct arena arena = {0};
    size_t count;
    const char *const *words = arena_split(&arena, model, " -_", &count);
    const char *preset = NULL;
    for (size_t i = 0; i < COUNT_OF(presets); i++) {
        const char *variant = presets[i].variant;
        if (is_among(words, presets[i].chip) && (!variant || is_among(words, variant))) {
            preset = presets[i].preset;
            break;
        }
    }
    arena_free(&arena);
    return preset;
}
