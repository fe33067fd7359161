#include "tests/fuzz/support.h"
#include "workloads/models/graph.h"
#include "workloads/models/readers/load.h"
#include "workloads/models/readers/uses.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    struct arena arena = {0};
    struct error err;
    const struct model *model = model_load(&arena, fuzz_file(data, bytes), NULL, &err);
    if (model) {
        struct model_totals totals = model_totals(model);
        assert(totals.parameters > 0);
        assert(model->kind != MODEL_TRANSFORMER || totals.active_parameters <= totals.parameters);
        const struct model *trained =
            model_as_trained(&arena, model, model->vision != NULL, 1, &err);
        assert(!trained || model_totals(trained).parameters >= totals.parameters);
    }
    arena_free(&arena);
    return 0;
}
