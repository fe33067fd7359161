/* effort.h - roughly how much a run in packets will take, for progress and for refusing one that
 * is too big. The same on every rank. */
#ifndef PODSIM_SIM_ENGINE_EFFORT_H
#define PODSIM_SIM_ENGINE_EFFORT_H

#include "sim/program.h"
#include "sim/traffic.h"

/* Over all chips, from the messages of a few chips of each role. */
double packet_hops_of_program(const struct fabric *fabric, const struct program *program);

double packet_hops_of_traffic(const struct fabric *fabric, const struct traffic *traffic);

/* Those in the network at once, should it saturate. */
double packets_held_by_traffic(const struct fabric *fabric, const struct traffic *traffic);

#endif
