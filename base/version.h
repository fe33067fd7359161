#ifndef PODSIM_BASE_VERSION_H
#define PODSIM_BASE_VERSION_H

#define PODSIM_VERSION "1.1.0"

extern const char podsim_build_id[]; /* from mk/build_id.mk */

#endif
