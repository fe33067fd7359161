/* footer.c - the last line of a command's text: how it was simulated, and where it is stored. */
#include "cli/text/print.h"

static void describe_engine(const struct view *view, struct text *line) {
    double hops = 0, wall_s = 0, ranks = 1;
    size_t folded = 0;
    for (size_t i = 0; i < view->count; i++) {
        hops += result_number(view->results[i], "engine.hops");
        wall_s += result_number(view->results[i], "engine.wall_s");
        ranks = result_number(view->results[i], "engine.ranks");
        folded += result_flag(view->results[i], "engine.folded");
    }
    text_add(line, "Simulated");
    if (hops > 0)
        text_printf(line, " %s hop%s", format_quantity(hops, UNIT_COUNT).text, hops > 1 ? "s" : "");
    text_printf(line, " in %s", format_seconds(wall_s).text);
    if (ranks > 1)
        text_printf(line, " on %.0f ranks", ranks);
    text_add(line, folded == view->count ? ", folded by symmetry." : ".");
}

static void describe_storage(const struct view *view, struct text *line) {
    double first = 0, last = 0;
    for (size_t i = 0; i < view->count; i++) {
        double id = result_number(view->results[i], "run_id");
        first = id > 0 && (first == 0 || id < first) ? id : first;
        last = id > last ? id : last;
    }
    const char *path = scenario_text(view->scenario, "db");
    if (last > first)
        text_printf(line, " Stored as runs %.0f to %.0f in %s.", first, last, path);
    else if (last > 0)
        text_printf(line, " Stored as run %.0f in %s.", last, path);
}

static void describe_estimates(const struct view *view, struct text *line) {
    bool estimated = false;
    for (size_t i = 0; i < view->count; i++)
        estimated |= result_flag(view->results[i], "collectives_estimated");
    if (estimated)
        text_add(line, "Some collectives are estimates: a stand-in ran, paced to the time of "
                       "NCCL's ring or tree. ");
}

void print_footer(const struct view *view) {
    if (!first_value(view, "engine"))
        return;
    struct text line = {0};
    describe_estimates(view, &line);
    describe_engine(view, &line);
    describe_storage(view, &line);
    print_paragraph("\n%s", line.data);
    text_free(&line);
}
