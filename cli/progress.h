/* progress.h - how far the work has come, on standard error. */
#ifndef PODSIM_CLI_PROGRESS_H
#define PODSIM_CLI_PROGRESS_H

#include "run/session/watch.h"

enum progress_style {
    PROGRESS_NONE,
    PROGRESS_BAR,
    PROGRESS_LOG,
    PROGRESS_JSON
};

/* Guarded by the lock of stderr, since the watch's thread draws it. */
struct progress_meter {
    enum progress_style style;
    bool speaks; /* only one rank reports an interruption */
    bool bar_is_drawn;
    double next_log_s;
};

struct watcher progress_watcher(struct progress_meter *progress);

/* Bracket other output, so that it never lands inside the bar. */
void progress_hide(struct progress_meter *progress);
void progress_resume(void);

#endif
