/* answer.c - the words of run/wording/ on the terminal. */
#include "cli/text/print.h"
#include "cli/text/terminal.h"
#include "run/wording/trust.h"

void print_answer(const struct result *result) {
    if (!is_capable_terminal(stdout)) { /* one line, for grep */
        print_heading("%s", result_text(result, "answer"));
        return;
    }
    put_bold(true, stdout);
    put_wrapped(result_text(result, "answer"), 0, stdout);
    put_bold(false, stdout);
}

void describe_expected_error(const struct view *view, struct text *line) {
    word_expected_error(view->results, view->count, line);
}
