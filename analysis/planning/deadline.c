#include "analysis/planning/deadline.h"

#include "base/seconds.h"
#include "run/cost/calendar.h"

#include <time.h>

/* The same on every rank, whatever their clocks say. */
static int64_t next_midnight_s(const struct session *session) {
    int64_t day = time(NULL) / (int64_t)SECONDS_PER_DAY + 1;
    ranks_max(session->ranks, &day, 1);
    return day * (int64_t)SECONDS_PER_DAY;
}

static bool settle_date(struct deadline *deadline, struct scenario *study,
                        const struct session *session, struct error *err) {
    const char *text = scenario_text(study, "deadline");
    deadline->is_date = true;
    deadline->start_is_assumed = !scenario_has(study, "start");
    if (deadline->start_is_assumed &&
        !scenario_set(study, "start", calendar_text(next_midnight_s(session)).text, err))
        return false;
    if (!calendar_start_s(study, &deadline->start_s, err))
        return false;
    /* Whoever names today or tomorrow does not mean that day of next year. */
    int64_t yesterday_ends_s = deadline->start_s - (int64_t)SECONDS_PER_DAY - 1;
    int64_t after_s = deadline->start_is_assumed ? yesterday_ends_s : deadline->start_s;
    if (!calendar_read_after(text, after_s, &deadline->end_s))
        return FAIL_INPUT(err,
                          "--deadline: cannot tell when '%.100s' is; write a time such as 30d, or "
                          "a date such as 2027-03-01 or March",
                          text);
    if (deadline->end_s <= deadline->start_s)
        return FAIL_INPUT(
            err,
            "--deadline: %s is not after the start, %s; give a later date or an earlier --start",
            calendar_text(deadline->end_s).text, calendar_text(deadline->start_s).text);
    deadline->span_s = (double)(deadline->end_s - deadline->start_s);
    return true;
}

bool deadline_settle(struct deadline *deadline, struct scenario *study,
                     const struct session *session, struct error *err) {
    const char *text = scenario_text(study, "deadline");
    struct error no_time;
    *deadline = (struct deadline){0};
    if (!text)
        return true;
    if (!parse_quantity(text, UNIT_SECONDS, &deadline->span_s, &no_time))
        return settle_date(deadline, study, session, err);
    return deadline->span_s > 0 ||
           FAIL_INPUT(err, "--deadline: must be more than zero, but is %.100s", text);
}

json_t *deadline_json(const struct deadline *deadline) {
    if (!deadline->is_date)
        return json_pack("{sf}", "span_s", deadline->span_s);
    return json_pack(
        "{sf ss ss sb}", "span_s", deadline->span_s, "start", calendar_text(deadline->start_s).text,
        "end", calendar_text(deadline->end_s).text, "start_is_assumed", deadline->start_is_assumed);
}
