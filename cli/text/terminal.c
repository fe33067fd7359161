#include "cli/text/terminal.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool is_capable_terminal(FILE *stream) {
    return isatty(fileno(stream)) && !same_text(getenv("TERM"), "dumb");
}

void put_bold(bool on, FILE *stream) {
    const char *no_color = getenv("NO_COLOR");
    if (is_capable_terminal(stream) && !(no_color && *no_color))
        fputs(on ? "\033[1m" : "\033[0m", stream);
}

void put_blanks(size_t columns) {
    printf("%*s", (int)columns, "");
}

static void put_bytes_safely(const char *text, size_t count, FILE *stream) {
    const unsigned char *at = (const unsigned char *)text, *end = at + count;
    for (; at < end; at++) {
        /* In UTF-8, the second block of control characters is c2 80 to c2 9f. */
        bool wide_control = at[0] == 0xc2 && at + 1 < end && at[1] >= 0x80 && at[1] <= 0x9f;
        bool control = wide_control || (*at < ' ' && *at != '\n') || *at == 0x7f;
        fputc(control ? '?' : *at, stream);
        at += wide_control;
    }
}

void put_safely(const char *text, FILE *stream) {
    put_bytes_safely(text, strlen(text), stream);
}

void put_wrapped(const char *text, size_t indent, FILE *stream) {
    size_t room = indent < PAGE_COLUMNS ? PAGE_COLUMNS - indent : 1;
    for (;;) {
        size_t length = strcspn(text, "\n");
        if (length > room) {
            for (length = room; length && text[length] != ' ';)
                length--;
            if (!length)
                length = 1 + strcspn(text + 1, " \n");
        }
        put_bytes_safely(text, length, stream);
        fputc('\n', stream);
        if (!text[length])
            return;
        text += length + 1;
        fprintf(stream, "%*s", (int)indent, "");
    }
}

void put_message(const char *severity, const char *message) {
    fflush(stdout);
    fputs("podsim: ", stderr);
    put_bold(true, stderr);
    fprintf(stderr, "%s:", severity);
    put_bold(false, stderr);
    fputc(' ', stderr);
    put_safely(message, stderr);
    fputc('\n', stderr);
}
