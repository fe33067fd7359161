/* answer.c - the words of run/wording/ on the terminal. */
#include "cli/text/print.h"
#include "cli/text/terminal.h"

void print_answer(const struct result *result) {
    if (!is_capable_terminal(stdout)) { /* one line, for grep */
        print_heading("%s", result_text(result, "answer"));
        return;
    }
    put_bold(true, stdout);
    put_wrapped(result_text(result, "answer"), 0, stdout);
    put_bold(false, stdout);
}

void print_stack_flags(const struct result *result) {
    if (!result_has(result, "stack_flags"))
        return;
    putchar('\n');
    print_heading("The layout in the flags of %s", result_text(result, "stack"));
    fputs("  ", stdout);
    put_safely(result_text(result, "stack_flags"),
               stdout); /* not wrapped, so that it can be copied */
    putchar('\n');
}
