#include "cli/progress.h"

#include "base/units.h"
#include "cli/text/terminal.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#define FIRST_PROGRESS_S 1.0
#define LONGEST_LOG_GAP_S 60.0

static struct short_text describe(double fraction, double elapsed_s) {
    const double enough_to_judge = 0.02;
    struct short_text elapsed = format_seconds(round(elapsed_s));
    if (fraction >= 1)
        return short_printf("finishing after %s", elapsed.text);
    if (fraction < enough_to_judge)
        return short_printf("%.0f%% after %s", floor(fraction * 100), elapsed.text);
    return short_printf("%.0f%% after %s, about %s left", floor(fraction * 100), elapsed.text,
                        format_seconds(ceil(elapsed_s * (1 - fraction) / fraction)).text);
}

static void draw_bar(struct progress_meter *progress, double fraction, double elapsed_s) {
    static const char full[] = "##############################";
    int width = (int)strlen(full);
    fprintf(stderr, "\r[%-*.*s] %s\033[K", width, (int)(fraction * width), full,
            describe(fraction, elapsed_s).text);
    progress->bar_is_drawn = true;
}

static void on_tick(void *context, double fraction, double elapsed_s) {
    struct progress_meter *progress = context;
    flockfile(stderr);
    if (progress->style == PROGRESS_JSON) {
        fprintf(stderr, "{\"progress\": %.4f}\n", fraction);
    } else if (progress->style == PROGRESS_BAR && elapsed_s >= FIRST_PROGRESS_S) {
        draw_bar(progress, fraction, elapsed_s);
    } else if (progress->style == PROGRESS_LOG && elapsed_s >= progress->next_log_s) {
        fprintf(stderr, "podsim: %s\n", describe(fraction, elapsed_s).text);
        progress->next_log_s = elapsed_s + fmin(2 * elapsed_s, LONGEST_LOG_GAP_S);
    }
    fflush(stderr);
    funlockfile(stderr);
}

/* Leaving at once is safe: a run that was being stored is rolled back by the next reader. */
static void on_stuck(void *context) {
    struct progress_meter *progress = context;
    if (progress->speaks)
        fputs("\npodsim: error: interrupted\n", stderr);
    _exit(ERROR_RUN);
}

struct watcher progress_watcher(struct progress_meter *progress) {
    progress->next_log_s = FIRST_PROGRESS_S;
    if (progress->style == PROGRESS_BAR && !is_capable_terminal(stderr))
        progress->style = PROGRESS_LOG;
    return (struct watcher){on_tick, on_stuck, progress};
}

void progress_hide(struct progress_meter *progress) {
    flockfile(stderr);
    if (progress->bar_is_drawn)
        fputs("\r\033[K", stderr);
    fflush(stderr);
    progress->bar_is_drawn = false;
}

void progress_resume(void) {
    funlockfile(stderr);
}
