#include "tests/fuzz/support.h"

#include "traces/replay/replay.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NEXT_FILE "\n~~~~\n"

/* Far below the real limit, so that no input spends its time on a long loop. */
enum {
    FUZZ_MAX_OPS = 20000
};

/* libFuzzer passes no context, so these last as long as the process. */
static char folder[] = "/tmp/podsim-fuzz-XXXXXX";
static struct machine *machine;

static const char *const file_names[] = {"trace.0.et", "trace.1.et", "comm_group.json"};

static struct short_text path_of(size_t file) {
    return short_printf("%s/%s", folder, file_names[file]);
}

static void remove_files(void) {
    for (size_t file = 0; file < COUNT_OF(file_names); file++)
        remove(path_of(file).text);
}

static void remove_folder(void) {
    remove_files();
    rmdir(folder);
}

static void save(size_t index, const uint8_t *data, size_t bytes) {
    if (ends_with(folder, "XXXXXX") && (!mkdtemp(folder) || atexit(remove_folder)))
        abort();
    if (index == 0)
        remove_files();
    FILE *file = fopen(path_of(index).text, "wb");
    if (!file || fwrite(data, 1, bytes, file) != bytes || fclose(file))
        abort();
}

const char *fuzz_file(const uint8_t *data, size_t bytes) {
    static struct short_text path;
    save(0, data, bytes);
    path = path_of(0);
    return path.text;
}

static const char *save_ranks(const uint8_t *data, size_t bytes) {
    size_t mark_bytes = strlen(NEXT_FILE), files = 0, start = 0;
    for (size_t at = 0; at + mark_bytes <= bytes && files + 1 < COUNT_OF(file_names); at++) {
        if (at >= start && data[at] == '\n' && memcmp(data + at, NEXT_FILE, mark_bytes) == 0) {
            save(files++, data + start, at - start);
            start = at + mark_bytes;
        }
    }
    if (files == 0)
        return fuzz_file(data, bytes);
    save(files, data + start, bytes - start);
    static struct short_text prefix;
    prefix = short_printf("%s/trace", folder);
    return prefix.text;
}

void fuzz_trace(const char *format, const uint8_t *data, size_t bytes) {
    struct error err;
    if (!machine && !(machine = machine_build(&(struct machine_request){"torus:4x4"}, &err)))
        abort();
    struct read_options options = {.format = format, .max_ops = FUZZ_MAX_OPS};
    struct trace *trace = trace_read(save_ranks(data, bytes), &options, &err);
    if (!trace)
        return;
    trace_summarise(trace, machine->chips);
    program_free(trace_lower(trace, machine, &(struct replay_options){0}, NULL, &err));
    trace_free(trace);
}
