/* System files: the keys, their ranges and the checks between them. */
#include "hardware/system.h"
#include "tests/fuzz/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    struct arena arena = {0};
    struct error err;
    system_load(&arena, fuzz_file(data, bytes), NULL, 0, &err);
    arena_free(&arena);
    return 0;
}
