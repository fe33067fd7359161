/* idle_settings.h - overrides that will not do what the user thinks: those of a part which the
 * machine lacks or leaves unused, and a smaller node that keeps all its NICs. */
#ifndef PODSIM_TOPOLOGY_IDLE_SETTINGS_H
#define PODSIM_TOPOLOGY_IDLE_SETTINGS_H

#include "base/warnings.h"
#include "topology/machine.h"

/* `machine` was built from `request`. */
void warn_of_idle_settings(const struct machine *machine, const struct machine_request *request,
                           struct warnings *warnings);

#endif
