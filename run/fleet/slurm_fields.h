/* slurm_fields.h - the cells of `sacct` output that have a grammar of their own. */
#ifndef PODSIM_RUN_FLEET_SLURM_FIELDS_H
#define PODSIM_RUN_FLEET_SLURM_FIELDS_H

#include "base/error.h"

/* All users' jobs since a date, without their steps, and with no cell cut short. */
#define SACCT_RECIPE "`sacct -a -X -P -S DATE -o JobID,Submit,ElapsedRaw,AllocTRES`"

/* [D-]HH:MM:SS or MM:SS, the seconds with or without decimals. */
bool slurm_parse_elapsed(const char *text, double *seconds, struct error *err);

/* The GPUs in "cpu=32,gres/gpu:a100=1,gres/gpu=1". Typed entries name the same GPUs as the
 * untyped one, so they are added up only where it is missing. */
bool slurm_parse_gpus(const char *resources, double *gpus, struct error *err);

#endif
