#include "cli/text/view.h"

/* The server prints its address as it starts, and has no result. */
void print_serve(const struct view *view) {
    (void)view;
}
