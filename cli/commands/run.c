#include "cli/text/print.h"

/* `run` gives way to the command of its file, whose own text is printed. */
void print_run(const struct view *view) {
    print_results(view, "command system chips time_s");
}
