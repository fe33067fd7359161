#include "base/suggest.h"

#include "base/c_locale.h"
#include "base/integers.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum {
    COMPARED_BYTES = 64,
    MOST_NAMES_LISTED = 30
};

static bool alike(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b) || (a == '_' && b == '-') ||
           (a == '-' && b == '_');
}

/* Insertions, deletions, changes and swaps of neighbours (optimal string alignment). */
static size_t edit_distance(const char *a, const char *b) {
    size_t rows = strnlen(a, COMPARED_BYTES), columns = strnlen(b, COMPARED_BYTES);
    uint32_t cost[COMPARED_BYTES + 1][COMPARED_BYTES + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            if (!i || !j) {
                cost[i][j] = (uint32_t)(i + j);
                continue;
            }
            cost[i][j] = min_u32(min_u32(cost[i - 1][j], cost[i][j - 1]) + 1,
                                 cost[i - 1][j - 1] + !alike(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                cost[i][j] = min_u32(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    return cost[rows][columns];
}

/* "gpt3" for "GPT-3". */
static struct short_text bare(const char *name) {
    struct short_text letters = {0};
    for (size_t length = 0; *name && length + 1 < sizeof letters.text; name++)
        if (isalnum((unsigned char)*name))
            letters.text[length++] = (char)tolower((unsigned char)*name);
    return letters;
}

void suggestion_offer(struct suggestion *suggestion, const char *name) {
    IN_C_LOCALE;
    enum {
        SHORTEST_PART = 3,
        PART_DISTANCE = 2
    };
    size_t distance = edit_distance(suggestion->typed, name);
    /* "v5p" is near "tpu-v5p", and "batch-size" near "batch", however much is missing. */
    struct short_text typed = bare(suggestion->typed), known = bare(name);
    bool is_part = (strlen(typed.text) >= SHORTEST_PART && strstr(known.text, typed.text)) ||
                   (strlen(known.text) >= SHORTEST_PART && strstr(typed.text, known.text));
    if (is_part && distance > PART_DISTANCE)
        distance = PART_DISTANCE;
    bool completes = starts_with(known.text, typed.text) && suggestion->nearest &&
                     !starts_with(bare(suggestion->nearest).text, typed.text);
    if (!suggestion->nearest || distance < suggestion->distance ||
        (distance == suggestion->distance && completes)) {
        suggestion->nearest = name;
        suggestion->distance = distance;
    }
}

bool suggestion_is_near(const struct suggestion *suggestion) {
    return suggestion->nearest && suggestion->distance <= 1 + strlen(suggestion->typed) / 3;
}

void suggestion_append(const struct suggestion *suggestion, struct error *err) {
    if (!suggestion->nearest)
        return;
    bool near = suggestion_is_near(suggestion);
    error_append(err, near ? "; did you mean '%s'?" : "; the nearest is '%s'.",
                 suggestion->nearest);
}

bool find_name(const char *what, const char *typed, const char *const *names, size_t count,
               size_t *index, struct error *err) {
    IN_C_LOCALE;
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(typed, names[i]) == 0) {
            if (index)
                *index = i;
            return true;
        }
    struct suggestion suggestion = {.typed = typed};
    for (size_t i = 0; i < count; i++)
        suggestion_offer(&suggestion, names[i]);
    error_set(err, ERROR_INPUT, "unknown %s '%.100s'", what, typed);
    suggestion_append(&suggestion, err);
    for (size_t i = 0; i < count && count <= MOST_NAMES_LISTED; i++)
        error_append(err, "%s%s", i ? ", " : " Choose from ", names[i]);
    return false;
}
