#include "web/report/validation.h"

#include "base/files/input.h"

#include <string.h>

#define WRITER "`podsim validate --rows --json`"

enum {
    MAX_VALIDATION_BYTES = 32 << 20
};

static bool add_row(json_t *rows, const char *line, json_error_t *mistake) {
    json_t *row = json_loads(line, 0, mistake);
    json_array_append_new(rows, row);
    return row && json_unpack_ex(row, mistake, JSON_VALIDATE_ONLY, "{ss ss ss ss sF sF}", "group",
                                 "family", "key", "command_line", "measured", "predicted") == 0;
}

static bool read_rows(struct input *input, const char *path, json_t *rows, struct error *err) {
    for (char *line; input_line(input, &line, err);) {
        if (!line)
            return json_array_size(rows) > 0 ||
                   FAIL_INPUT(err, "%s is empty; write it with " WRITER, path);
        json_error_t mistake;
        if (line[strspn(line, " \t")] && !add_row(rows, line, &mistake))
            return FAIL_INPUT(err, "%s:%zu: %s; give an object a line, as " WRITER " prints them",
                              path, input_line_number(input), mistake.text);
    }
    return false;
}

json_t *validation_load(const char *path, struct error *err) {
    struct input *input = input_open(path, INPUT_TEXT, MAX_VALIDATION_BYTES, err);
    json_t *rows = json_array();
    if (!input || !read_rows(input, path, rows, err)) {
        json_decref(rows);
        rows = NULL;
    }
    input_close(input);
    return rows;
}
