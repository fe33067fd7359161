#include "tests/fuzz/support.h"
#include "workloads/models/transformer.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    struct arena arena = {0};
    struct error err;
    const struct model *model = model_load(&arena, fuzz_file(data, bytes), NULL, &err);
    if (model) {
        assert(model_parameters(model) > 0);
        if (model->kind == MODEL_TRANSFORMER) {
            assert(model_active_parameters(model) <= model_parameters(model));
            assert(forward_flops_per_token(&model->transformer, 1) > 0);
        }
    }
    arena_free(&arena);
    return 0;
}
