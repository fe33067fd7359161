/* step_times.c - a *worker* is one stage of one replica: replica * pp + stage. */
#include "run/serving/step_times.h"

#include "run/simulate/simulate.h"
#include "workloads/inference/programs.h"

#include <math.h>
#include <stdlib.h>

enum {
    REMEMBERED_SIZES = 1 << 14,
    GRID_POINTS = 128, /* two for each bit of a count of tokens */
};

struct remembered_time {
    uint64_t tokens;
    double time_s;
};

struct step_times {
    const struct deployment *deployment;
    struct session alone;
    const struct scenario *scenario;
    struct arena arena;
    uint64_t hops;

    uint32_t (*repeats)[PHASE_COUNT]; /* by stage */
    bool is_used[PHASE_COUNT];
    double *slowdowns;                            /* by worker */
    double *transfer_s[PHASE_COUNT][GRID_POINTS]; /* by worker; NULL until simulated */
    struct remembered_time remembered[FIRST_ATTENTION_PHASE][REMEMBERED_SIZES];
};

static uint32_t worker_count(const struct deployment *deployment) {
    return deployment->replicas * deployment->job.layout.pp;
}

static uint32_t worker_of(const struct deployment *deployment, uint32_t chip) {
    return digits_index(&deployment->axes[SERVING_REPLICA].digits, chip) *
               deployment->job.layout.pp +
           digits_index(&deployment->axes[SERVING_STAGE].digits, chip);
}

static void count_phase(void *repeats, enum phase phase) {
    ((uint32_t *)repeats)[phase]++;
}

static double *find_slowdowns(struct arena *arena, const struct deployment *deployment) {
    const struct fabric *fabric = deployment->job.machine->fabric;
    double *slowdowns = arena_allocate(arena, worker_count(deployment), sizeof *slowdowns);
    for (uint32_t chip = 0; chip < fabric->chips; chip++) {
        double *slowest = &slowdowns[worker_of(deployment, chip)];
        *slowest = fmax(*slowest, fabric->ops->compute_stretch(fabric, chip));
    }
    return slowdowns;
}

struct step_times *step_times_new(const struct deployment *deployment,
                                  const struct session *session, const struct scenario *scenario) {
    struct step_times *times = allocate(1, sizeof *times);
    uint32_t stages = deployment->job.layout.pp;
    times->deployment = deployment;
    times->alone = session_alone(session);
    times->scenario = scenario;
    times->slowdowns = find_slowdowns(&times->arena, deployment);
    times->repeats = arena_allocate(&times->arena, stages, sizeof *times->repeats);
    for (uint32_t stage = 0; stage < stages; stage++) {
        stage_each_phase(deployment, stage, count_phase, times->repeats[stage]);
        for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
            times->is_used[phase] |= times->repeats[stage][phase] > 0;
    }
    return times;
}

void step_times_free(struct step_times *times) {
    if (times)
        arena_free(&times->arena);
    free(times);
}

uint64_t step_times_hops(const struct step_times *times) {
    return times->hops;
}

/* Point 2k is 2^k tokens and point 2k + 1 half as many again. Point 1 is never used. */
static uint64_t point_tokens(uint32_t point) {
    uint64_t power = UINT64_C(1) << point / 2;
    return power + point % 2 * (power / 2);
}

static uint32_t point_at_or_below(uint64_t tokens) {
    uint32_t point = 2 * floor_log2(tokens);
    return point + (tokens > 1 && tokens >= point_tokens(point + 1));
}

struct finishes {
    const struct deployment *deployment;
    enum phase phase;
    double *times_s;
};

static void note_finish(void *context, const struct chip_stats *chip) {
    struct finishes *finishes = context;
    uint32_t worker = worker_of(finishes->deployment, chip->chip);
    /* A handover is charged to its sender, and ends when the next stage has it. */
    if (finishes->phase == PHASE_HANDOVER) {
        if (worker % finishes->deployment->job.layout.pp == 0)
            return;
        worker--;
    }
    finishes->times_s[worker] = fmax(finishes->times_s[worker], s_from_ps(chip->finish_ps));
}

static bool simulate_point(struct step_times *times, enum phase phase, uint32_t point,
                           struct error *err) {
    if (times->transfer_s[phase][point])
        return true;
    const struct deployment *deployment = times->deployment;
    struct program *program = serving_transfer_program(deployment, phase, point_tokens(point), err);
    if (!program)
        return false;
    struct run_options options = simulation_options(&times->alone, times->scenario);
    options.sample_ps = 0;
    struct run *run = simulate_with(&times->alone, deployment->job.machine, program, &options, err);
    if (run) {
        double *times_s = arena_allocate(&times->arena, worker_count(deployment), sizeof *times_s);
        run_each_chip(run, note_finish, &(struct finishes){deployment, phase, times_s});
        times->transfer_s[phase][point] = times_s;
        times->hops += run_totals(run)->engine.hops;
        run_free(run);
    }
    program_free(program);
    return times->transfer_s[phase][point] != NULL;
}

static bool add_transfer(struct step_times *times, enum phase phase, uint64_t tokens,
                         uint32_t first_worker, struct stage_time *stages, struct error *err) {
    uint32_t below = point_at_or_below(tokens), above = below + (tokens > point_tokens(below));
    if (!simulate_point(times, phase, below, err) || !simulate_point(times, phase, above, err))
        return false;
    double along = above == below ? 0
                                  : (double)(tokens - point_tokens(below)) /
                                        (double)(point_tokens(above) - point_tokens(below));
    const double *low_s = times->transfer_s[phase][below] + first_worker;
    const double *high_s = times->transfer_s[phase][above] + first_worker;
    for (uint32_t stage = 0; stage < times->deployment->job.layout.pp; stage++)
        stages[stage].transfer_s +=
            times->repeats[stage][phase] * (low_s[stage] + along * (high_s[stage] - low_s[stage]));
    return true;
}

static double compute_s(struct step_times *times, enum phase phase,
                        const struct serving_step *step) {
    if (phase >= FIRST_ATTENTION_PHASE)
        return phase_compute_s(times->deployment, phase, step);
    uint64_t tokens = phase_tokens(step, phase);
    struct remembered_time *known = &times->remembered[phase][tokens % REMEMBERED_SIZES];
    if (known->tokens != tokens)
        *known = (struct remembered_time){tokens, phase_compute_s(times->deployment, phase, step)};
    return known->time_s;
}

bool step_times_of(struct step_times *times, uint32_t replica, const struct serving_step *step,
                   struct stage_time *stages, struct error *err) {
    uint32_t count = times->deployment->job.layout.pp, first_worker = replica * count;
    for (uint32_t stage = 0; stage < count; stage++)
        stages[stage] = (struct stage_time){0};
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
        uint64_t tokens = times->is_used[phase] ? phase_tokens(step, phase) : 0;
        if (!tokens)
            continue;
        if (phase >= FIRST_TRANSFER_PHASE) {
            if (!add_transfer(times, phase, tokens, first_worker, stages, err))
                return false;
            continue;
        }
        double healthy_s = compute_s(times, phase, step);
        for (uint32_t stage = 0; stage < count; stage++)
            stages[stage].compute_s +=
                times->repeats[stage][phase] * healthy_s * times->slowdowns[first_worker + stage];
    }
    return true;
}
