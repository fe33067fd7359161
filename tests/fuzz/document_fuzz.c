#include "base/document/document.h"
#include "tests/fuzz/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    struct arena arena = {0};
    struct error err;
    document_load(&arena, fuzz_file(data, bytes), &err);
    arena_free(&arena);
    return 0;
}
