#define _GNU_SOURCE // NOLINT: for sched_getaffinity()
#include "base/host.h"

#include "base/text.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

double host_clock_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* getrusage() is the second choice: on Linux it counts the memory of whatever started us. */
uint64_t host_peak_rss_bytes(void) {
    static const char key[] = "VmHWM:";
    uint64_t kib = 0;
    FILE *status = fopen("/proc/self/status", "re");
    for (char line[256]; status && !kib && fgets(line, sizeof line, status);)
        if (starts_with(line, key))
            kib = strtoull(line + strlen(key), NULL, 10);
    if (status)
        fclose(status);
    struct rusage usage;
    if (!kib && getrusage(RUSAGE_SELF, &usage) == 0)
        kib = (uint64_t)usage.ru_maxrss;
    return kib * 1024;
}

uint32_t host_cores(void) {
    cpu_set_t cores;
    /* It fails where there are more than the set holds. */
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (uint32_t)CPU_COUNT(&cores)
                                                           : CPU_SETSIZE;
}
