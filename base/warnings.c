#include "base/warnings.h"

#include "base/text.h"

#include <stdlib.h>

void warnings_add(struct warnings *warnings, const char *format, ...) {
    if (!warnings || warnings->count > MAX_WARNINGS)
        return;
    struct text message = {0};
    TEXT_ADD_ARGUMENTS(&message, format);
    warnings_add(warnings->whole, "%s", message.data);

    for (size_t i = 0; i < warnings->count; i++)
        if (same_text(warnings->messages[i], message.data)) {
            text_free(&message);
            return;
        }
    if (warnings->count == MAX_WARNINGS) {
        text_truncate(&message, 0);
        text_printf(&message, "there are more warnings than these %d", MAX_WARNINGS);
    }
    warnings->messages = reserve(warnings->messages, &warnings->capacity, warnings->count + 1,
                                 sizeof *warnings->messages);
    warnings->messages[warnings->count++] = message.data;
}

void warnings_free(struct warnings *warnings) {
    for (size_t i = 0; i < warnings->count; i++)
        free(warnings->messages[i]);
    free(warnings->messages);
    *warnings = (struct warnings){0};
}
