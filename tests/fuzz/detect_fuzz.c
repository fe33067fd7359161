/* Telling a trace's format from its content. */
#include "tests/fuzz/support.h"
#include "traces/reading/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    const char *path = fuzz_file(data, bytes);
    enum trace_format format;
    struct error err;
    trace_detect(path, true, &format, &err);
    trace_detect(path, false, &format, &err);
    return 0;
}
