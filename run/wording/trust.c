#include "run/wording/trust.h"

#include <math.h>

/* Of the commands that `make fit` covers. */
#define MEASURED_COMMANDS "collective matmul train infer"

struct percent_range {
    double least, most;
};

static struct short_text range_of(const struct result *const *results, size_t count,
                                  const char *key) {
    struct percent_range range = {INFINITY, 0};
    for (size_t i = 0; i < count; i++)
        if (result_has(results[i], key)) {
            double percent = fmax(1, round(100 * result_number(results[i], key)));
            range = (struct percent_range){fmin(range.least, percent), fmax(range.most, percent)};
        }
    return range.least == range.most ? short_printf("%.0f%%", range.most)
                                     : short_printf("%.0f to %.0f%%", range.least, range.most);
}

void word_expected_error(const struct result *const *results, size_t count, struct text *line) {
    const struct result *first = results[0];
    if (!has_word(MEASURED_COMMANDS, result_text(first, "command")))
        return;
    size_t known = 0, on_new_chips = 0;
    for (size_t i = 0; i < count; i++) {
        known += result_has(results[i], "expected_error");
        on_new_chips += json_is_true(json_object_get(results[i]->notes, "chip_is_unmeasured"));
    }
    bool is_one = count == 1;
    if (!known) {
        text_printf(line, "Nothing like %s was measured, so the error is not known.",
                    is_one ? "this run" : "these runs");
        return;
    }
    text_printf(line, "Expected error%s: typically %s, and nine times in ten within %s",
                same_text(result_text(first, "command"), "infer")
                    ? " of throughput and time per token"
                    : "",
                range_of(results, count, "expected_error.median").text,
                range_of(results, count, "expected_error.p90").text);
    if (is_one)
        text_printf(line, ", cross-validated on %.0f measurements like this run%s.",
                    result_number(first, "expected_error.rows"),
                    on_new_chips ? " and widened, since none is of this chip" : "");
    else
        text_printf(line, ", cross-validated on measurements like each run%s.",
                    on_new_chips ? " and widened where none is of its chip" : "");
    if (known < count)
        text_printf(line, " Nothing like %zu of these %zu runs was measured.", count - known,
                    count);
}
