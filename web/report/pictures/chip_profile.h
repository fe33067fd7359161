/* chip_profile.h - where each chip's time went, as means over blocks of chips in a large system. */
#ifndef PODSIM_WEB_REPORT_PICTURES_CHIP_PROFILE_H
#define PODSIM_WEB_REPORT_PICTURES_CHIP_PROFILE_H

#include "analysis/explain/evidence.h"

/* Set "chip_profile" in `detail`: {block, compute_s, exposed_comm_s, idle_s}. */
bool add_chip_profile(const struct evidence *evidence, json_t *detail, struct error *err);

#endif
