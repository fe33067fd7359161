#include "run/serving/requests.h"
#include "tests/fuzz/support.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    struct request_list list = {0};
    struct error err;
    if (requests_read(&list, fuzz_file(data, bytes), &(struct log_hints){0}, (struct hash_hints){0},
                      NULL, &err)) {
        assert(list.at[0].arrival_s == 0);
        for (size_t i = 0; i < list.count; i++) {
            assert(list.at[i].input_tokens > 0 && list.at[i].output_tokens > 0);
            assert(i == 0 || list.at[i].arrival_s >= list.at[i - 1].arrival_s);
        }
    }
    requests_free(&list);
    return 0;
}
