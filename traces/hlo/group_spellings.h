/* group_spellings.h - the three ways in which HLO writes teams of ids:
 *
 *     {{0,2},{1,3}}        [2,2]<=[2,2]T(1,0)        mesh['a'=2,'b'=2] {'a'} */
#ifndef PODSIM_TRACES_HLO_GROUP_SPELLINGS_H
#define PODSIM_TRACES_HLO_GROUP_SPELLINGS_H

#include "traces/groups.h"

/* Add the teams; false if the text is malformed. The comma before a mesh's "device_ids=" makes the
 * rest of it look like another attribute: pass that one's value too, or NULL. */
bool parse_group_spelling(const char *text, const char *device_ids, struct teams *teams);

#endif
