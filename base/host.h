/* host.h - the real clock, memory and cores of this process. No simulated figure depends on them.
 */
#ifndef PODSIM_BASE_HOST_H
#define PODSIM_BASE_HOST_H

#include <stdint.h>

double host_clock_s(void); /* steady, from no set start */
uint64_t host_peak_rss_bytes(void);

uint32_t host_cores(void); /* that this process may use */

#endif
