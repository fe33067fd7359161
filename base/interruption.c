#include "base/interruption.h"

static _Thread_local struct interruption of_thread;

struct interruption interruption_of_thread(void) {
    return of_thread;
}

void interruption_set(struct interruption interruption) {
    of_thread = interruption;
}

bool interruption_is_asked(void) {
    return of_thread.is_asked && of_thread.is_asked(of_thread.context);
}

bool interruption_check(struct error *err) {
    return !interruption_is_asked() || FAIL_RUN(err, "interrupted");
}
