/* faults.h - a finding for each part that a run's --fault options slowed or cut. */
#ifndef PODSIM_ANALYSIS_EXPLAIN_FAULTS_H
#define PODSIM_ANALYSIS_EXPLAIN_FAULTS_H

#include "analysis/explain/evidence.h"

/* `findings` starts empty. The hardest pressed part comes first. */
bool add_fault_findings(const struct evidence *evidence, json_t *findings, struct error *err);

/* Whether two --fault options name one part, however each spells it. All that cut cables at random
 * count as one. */
bool faults_share_part(const char *first, const char *second);

#endif
