/* study_words.h - what is said of all the runs of a study, and so is stored with none. */
#ifndef PODSIM_WEB_REPORT_STUDY_WORDS_H
#define PODSIM_WEB_REPORT_STUDY_WORDS_H

#include "run/store/store.h"

/* Give the summary of a study's last run "study_error", and that of a sweep's "sweep_answer". The
 * last is listed even where the first is too old to be. */
bool add_study_words(struct store *store, json_t *summary, struct error *err);

#endif
