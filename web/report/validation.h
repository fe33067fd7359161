/* validation.h - predictions beside measurements, as `validate --rows --json` prints them. */
#ifndef PODSIM_WEB_REPORT_VALIDATION_H
#define PODSIM_WEB_REPORT_VALIDATION_H

#include "base/error.h"

#include <jansson.h>

/* An array with an object for each line, or NULL. */
json_t *validation_load(const char *path, struct error *err);

#endif
