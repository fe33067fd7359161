#include "run/serving/scheduler.h"

#include "base/integers.h"

#include <math.h>

#define NO_GROUP UINT32_MAX

/* One group's part of the step that is being planned. */
struct group_plan {
    struct serving_step step;
    uint32_t members, decoding;
    uint32_t inside_window; /* decoding requests whose context is still shorter than it */
    uint32_t tokens_left;
    bool holds_decodes; /* its prompts have the step to themselves */
};

struct scheduler scheduler_new(struct arena *arena, const struct server *server,
                               const struct request *requests, struct service *service) {
    return (struct scheduler){
        .server = server,
        .requests = requests,
        .service = service,
        .next_in_queue = arena_allocate(arena, service->count, sizeof(uint32_t)),
        .plans = arena_allocate(arena, server->deployment->groups, sizeof(struct group_plan)),
    };
}

struct replica replica_new(struct arena *arena, const struct deployment *deployment) {
    size_t count = (size_t)deployment->groups * deployment->job.layout.pp;
    return (struct replica){.cache_bytes = arena_allocate(arena, count, sizeof(double))};
}

void replica_enqueue(struct scheduler *scheduler, struct replica *replica, uint32_t request) {
    if (replica->waiting)
        scheduler->next_in_queue[replica->queue_tail] = request;
    else
        replica->queue_head = request;
    replica->waiting++;
    replica->queue_tail = request;
}

/* How full the group's fullest chip would be with `tokens` more; past 1 if they do not fit. */
static double cache_share(const struct deployment *deployment, const struct replica *replica,
                          uint32_t group, uint64_t tokens) {
    uint32_t stages = deployment->job.layout.pp;
    double share = 0;
    for (uint32_t index = 0; index < stages; index++) {
        const struct serving_stage *stage = &deployment->stages[index];
        double bytes =
            replica->cache_bytes[group * stages + index] + stage_cache_bytes(stage, tokens);
        if (bytes > 0)
            share = fmax(share, bytes / stage->cache_room_bytes);
    }
    return share;
}

static void change_cache(const struct scheduler *scheduler, struct replica *replica,
                         const struct running_request *member, double sign) {
    const struct deployment *deployment = scheduler->server->deployment;
    uint32_t stages = deployment->job.layout.pp;
    uint64_t tokens = request_tokens(&scheduler->requests[member->request]);
    for (uint32_t index = 0; index < stages; index++)
        replica->cache_bytes[member->group * stages + index] +=
            sign * stage_cache_bytes(&deployment->stages[index], tokens);
}

/* Of the groups with room for the first waiting request, the one with the fewest members. */
static uint32_t choose_group(const struct scheduler *scheduler, const struct replica *replica) {
    const struct server *server = scheduler->server;
    uint64_t tokens = request_tokens(&scheduler->requests[replica->queue_head]);
    uint32_t best = NO_GROUP, fewest = server->policy.max_batch;
    for (uint32_t group = 0; group < server->deployment->groups; group++) {
        const struct group_plan *plan = &scheduler->plans[group];
        if (plan->members < fewest && plan->tokens_left &&
            cache_share(server->deployment, replica, group, tokens) <= 1) {
            best = group;
            fewest = plan->members;
        }
    }
    return best;
}

static void plan_prompt(struct scheduler *scheduler, struct running_request *member) {
    struct group_plan *plan = &scheduler->plans[member->group];
    member->advance = member->prompt - member->cached;
    if (scheduler->server->policy.batching != BATCHING_STATIC) {
        member->advance = min_u32(member->advance, plan->tokens_left);
        plan->tokens_left -= member->advance;
    }
    if (!member->advance)
        return;
    plan->holds_decodes = scheduler->server->policy.batching != BATCHING_MIXED;
    serving_step_add_prompt(&plan->step, scheduler->server->deployment, member->cached,
                            member->advance);
    plan->step.sampled += member->cached + member->advance == member->prompt;
}

static void admit(struct scheduler *scheduler, struct replica *replica, struct batch_lane *lane,
                  uint32_t group, double now_s) {
    uint32_t index = replica->queue_head;
    const struct request *request = &scheduler->requests[index];
    replica->queue_head = scheduler->next_in_queue[index];
    replica->waiting--;
    replica->running++;

    lane->members = reserve(lane->members, &lane->capacity, lane->count + 1, sizeof *lane->members);
    struct running_request *member = &lane->members[lane->count++];
    *member = (struct running_request){.request = index,
                                       .group = group,
                                       .prompt = request->input_tokens,
                                       .last = (uint32_t)(request_tokens(request) - 1)};
    scheduler->plans[group].members++;
    change_cache(scheduler, replica, member, 1);
    plan_prompt(scheduler, member);

    struct service *service = scheduler->service;
    service->timings[index].admitted_s = now_s;
    service->peak_running = max_u32(service->peak_running, replica->running);
    service->peak_cache_share = fmax(service->peak_cache_share,
                                     cache_share(scheduler->server->deployment, replica, group, 0));
}

static void admit_waiting(struct scheduler *scheduler, struct replica *replica,
                          struct batch_lane *lane, double now_s) {
    uint32_t lanes = scheduler->server->deployment->job.layout.pp;
    uint64_t fair_share = divide_up(replica->waiting + replica->running, lanes);
    while (replica->waiting && lane->count < fair_share) {
        uint32_t group = choose_group(scheduler, replica);
        if (group == NO_GROUP)
            return;
        admit(scheduler, replica, lane, group, now_s);
    }
}

static void start_plans(struct scheduler *scheduler, const struct batch_lane *lane) {
    const struct batching_policy *policy = &scheduler->server->policy;
    uint32_t groups = scheduler->server->deployment->groups;
    for (uint32_t group = 0; group < groups; group++)
        scheduler->plans[group] = (struct group_plan){.tokens_left = policy->step_tokens};
    for (size_t i = 0; i < lane->count; i++) {
        const struct running_request *member = &lane->members[i];
        scheduler->plans[member->group].members++;
        scheduler->plans[member->group].decoding += member->cached >= member->prompt;
    }
    if (policy->batching != BATCHING_MIXED)
        return;
    for (struct group_plan *plan = scheduler->plans; plan < scheduler->plans + groups; plan++)
        plan->tokens_left -= min_u32(plan->decoding, plan->tokens_left);
}

/* Returns for how many steps the same requests can go on decoding at a steadily growing cost. */
static uint32_t plan_decodes(struct scheduler *scheduler, struct batch_lane *lane) {
    uint32_t window = scheduler->server->deployment->job.model->transformer.window;
    uint32_t steps = UINT32_MAX;
    for (size_t i = 0; i < lane->count; i++) {
        struct running_request *member = &lane->members[i];
        struct group_plan *plan = &scheduler->plans[member->group];
        if (member->cached < member->prompt || plan->holds_decodes)
            continue;
        member->advance = 1;
        serving_step_add_decode(&plan->step, member->cached + 1, window);
        steps = min_u32(steps, member->last - member->cached);
        if (member->cached < window) {
            plan->inside_window++;
            steps = min_u32(steps, window - member->cached);
        }
    }
    return steps;
}

static struct step_run join_plans(const struct scheduler *scheduler, uint32_t steps) {
    struct step_run run = {.steps = steps};
    for (uint32_t group = 0; group < scheduler->server->deployment->groups; group++) {
        const struct group_plan *plan = &scheduler->plans[group];
        serving_step_join(&run.first, &plan->step);
        serving_step_join(
            &run.growth,
            &(struct serving_step){.decode_keys = {plan->step.decodes, plan->inside_window}});
    }
    return run;
}

struct step_run lane_plan(struct scheduler *scheduler, struct replica *replica,
                          struct batch_lane *lane, double now_s) {
    enum batching batching = scheduler->server->policy.batching;
    if (!lane->count && !replica->waiting)
        return (struct step_run){0};
    start_plans(scheduler, lane);
    size_t old_count = lane->count, prompts = 0;
    for (size_t i = 0; i < old_count; i++) {
        struct running_request *member = &lane->members[i];
        member->advance = 0;
        if (member->cached < member->prompt) {
            plan_prompt(scheduler, member);
            prompts++;
        }
    }
    if (batching != BATCHING_STATIC || !old_count)
        admit_waiting(scheduler, replica, lane, now_s);
    prompts += lane->count - old_count;

    uint32_t steps = plan_decodes(scheduler, lane);
    if (prompts)
        steps = 1;
    return join_plans(scheduler, lane->count ? steps : 0);
}

uint32_t lane_advance(struct scheduler *scheduler, struct replica *replica, struct batch_lane *lane,
                      uint32_t steps, double now_s) {
    size_t kept = 0;
    for (size_t i = 0; i < lane->count; i++) {
        struct running_request member = lane->members[i];
        bool in_prompt = member.cached < member.prompt;
        member.cached += member.advance * steps;
        if (in_prompt && member.cached == member.prompt)
            scheduler->service->timings[member.request].first_token_s = now_s;
        if (member.cached < member.last) {
            lane->members[kept++] = member;
        } else {
            scheduler->service->timings[member.request].done_s = now_s;
            change_cache(scheduler, replica, &member, -1);
        }
    }
    uint32_t done = (uint32_t)(lane->count - kept);
    lane->count = kept;
    replica->running -= done;
    return done;
}
