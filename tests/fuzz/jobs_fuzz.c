/* Job logs: whatever is read must be fit for the fleet's simulation. */
#include "run/fleet/jobs.h"
#include "tests/fuzz/support.h"

#include <assert.h>
#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    struct job_list list = {0};
    struct error err;
    if (jobs_read(fuzz_file(data, bytes), &(struct log_hints){0}, &list, NULL, &err))
        for (size_t i = 0; i < list.count; i++) {
            const struct fleet_job *job = &list.at[i];
            assert(job->chips > 0 && job->work_s > 0 && isfinite(job->work_s));
            assert(i == 0 ? job->submit_s == 0 : job->submit_s >= job[-1].submit_s);
        }
    jobs_free(&list);
    return 0;
}
