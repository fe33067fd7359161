#include "run/fleet/jobs.h"

#include "base/hash.h"
#include "base/units.h"

#include <assert.h>
#include <stdlib.h>

enum job_draw {
    DRAW_GAP = 1,
    DRAW_LENGTH,
    DRAW_SIZE
};

void jobs_free(struct job_list *list) {
    free(list->at);
    *list = (struct job_list){0};
}

bool jobs_generate(const struct job_mix *mix, double duration_s, uint64_t seed,
                   struct job_list *list, struct error *err) {
    assert(mix->size_count > 0);
    double mean_chips = 0;
    for (size_t i = 0; i < mix->size_count; i++)
        mean_chips += mix->sizes[i] / (double)mix->size_count;
    double gap_s = mean_chips * mix->mean_work_s / mix->busy_chips;
    if (duration_s / gap_s > MAX_JOBS)
        return FAIL_INPUT(err,
                          "that would make about %.3g jobs, and the limit is %s; shorten "
                          "--duration or raise --job-length",
                          duration_s / gap_s, format_count(MAX_JOBS).text);

    uint64_t stream = hash_bytes(seed, "jobs", sizeof "jobs");
    for (double submit_s = 0; submit_s < duration_s;) {
        uint64_t draws = hash_add(stream, list->count);
        struct fleet_job job = {
            .submit_s = submit_s,
            .work_s = mix->mean_work_s * hash_exponential(hash_add(draws, DRAW_LENGTH)),
            .chips = (uint32_t)mix->sizes[hash_add(draws, DRAW_SIZE) % mix->size_count],
        };
        LIST_ADD(*list, job);
        submit_s += gap_s * hash_exponential(hash_add(draws, DRAW_GAP));
    }
    return true;
}
