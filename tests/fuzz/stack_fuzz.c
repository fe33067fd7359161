#include "tests/fuzz/support.h"
#include "workloads/training/stack.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    struct arena arena = {0};
    struct error err;
    struct stack stack;
    if (stack_load(&arena, fuzz_file(data, bytes), &(struct chip){0}, &stack, &err))
        assert(stack.matmul_speed > 0 && stack.attention_speed > 0 && stack.expert_speed > 0);
    arena_free(&arena);
    return 0;
}
