#include "run/serving/scheduler.h"

#include "base/heap.h"
#include "base/integers.h"

#include <math.h>
#include <stdlib.h>

/* Sums of fractional tokens drift by far less than this share of the room. */
static const double ROOM_TOLERANCE = 1e-12;

struct sequence_list {
    uint32_t first, last, count;
};

/* Sizes are those on one chip of the deployment's `cache_stage`. */
struct group_cache {
    struct sequence_list queue;
    uint32_t running;
    double used_bytes;    /* idle prefixes aside */
    double to_come_bytes; /* more, when all that are running have reached their ends */
    double growth_bytes;  /* in one step of every lane */
};

/* One group's part of a lane's batch. A *context* is the keys that a decode reads next. */
struct group_batch {
    struct sequence_list prompts, fetched, decoding;
    uint32_t members;           /* those, and the ones whose caches are on their way */
    bool decodes;               /* in the present run */
    uint64_t steps;             /* of decoding, so far */
    struct heap milestones;     /* by step: a sequence above its version */
    double keys[MAX_SPANS];     /* the contexts together, each cut to the span */
    uint32_t inside[MAX_SPANS]; /* contexts that are shorter than it */
    double growth_bytes;        /* in one step */
};

static inline struct serving_sequence *sequence_at(const struct scheduler *scheduler,
                                                   uint32_t index) {
    return &scheduler->sequences->at[index];
}

/* Before `next`, or with 0 at the end. */
static void list_insert(struct scheduler *scheduler, struct sequence_list *list, uint32_t index,
                        uint32_t next) {
    struct serving_sequence *all = scheduler->sequences->at;
    uint32_t *before_next = next ? &all[next].previous : &list->last, previous = *before_next;
    all[index].previous = previous;
    all[index].next = next;
    *before_next = *(previous ? &all[previous].next : &list->first) = index;
    list->count++;
}

static void list_remove(struct scheduler *scheduler, struct sequence_list *list, uint32_t index) {
    struct serving_sequence *all = scheduler->sequences->at;
    uint32_t previous = all[index].previous, next = all[index].next;
    *(previous ? &all[previous].next : &list->first) = next;
    *(next ? &all[next].previous : &list->last) = previous;
    list->count--;
}

static size_t batch_count(const struct scheduler *scheduler) {
    return (size_t)scheduler->replicas * scheduler->deployment->job.layout.pp * scheduler->groups;
}

static void release_scheduler(void *object) {
    struct scheduler *scheduler = object;
    for (size_t i = 0; i < batch_count(scheduler); i++)
        heap_free(&scheduler->batches[i].milestones);
    free(scheduler->outbox.at);
}

struct scheduler *scheduler_new(struct arena *arena, const struct server *server,
                                enum pool_role role, const struct offered_load *load,
                                struct sequence_table *sequences, struct service *service) {
    const struct serving_pool *pool = &server->pools[role];
    uint32_t caches = pool_caches(pool);
    struct scheduler *scheduler = arena_allocate(arena, 1, sizeof *scheduler);
    *scheduler = (struct scheduler){
        .deployment = pool->deployment,
        .replicas = pool->replicas,
        .groups = pool->groups,
        .pending = arena_allocate(arena, pool->replicas, sizeof(uint32_t)),
        .pool = pool,
        .policy = &server->policy,
        .load = load,
        .service = service,
        .stats = &service->pools[role],
        .sequences = sequences,
        .group_weight = 1 / pool_group_share(pool),
        .only_prefills = role == POOL_PREFILL,
        .fetches_caches = role == POOL_MAIN && server_is_split(server),
        .running = arena_allocate(arena, pool->replicas, sizeof(uint32_t)),
        .caches = arena_allocate(arena, caches, sizeof(struct group_cache)),
    };
    scheduler->batches = arena_allocate(arena, batch_count(scheduler), sizeof(struct group_batch));
    if (load->prefixes && load->prefixes->count && !scheduler->fetches_caches)
        scheduler->prefixes = prefix_caches_new(arena, load->prefixes, caches);
    arena_adopt(arena, scheduler, release_scheduler);
    return scheduler;
}

static uint32_t prefix_of(const struct scheduler *scheduler,
                          const struct serving_sequence *sequence) {
    return scheduler->load->requests[sequence->request].prefix;
}

/* Before `next`, as in list_insert(). */
static void join_queue(struct scheduler *scheduler, uint32_t index, uint32_t next) {
    const struct serving_sequence *sequence = sequence_at(scheduler, index);
    list_insert(scheduler, &scheduler->caches[sequence->cache].queue, index, next);
    scheduler->pending[sequence->cache % scheduler->replicas]++;
    if (scheduler->prefixes && sequence->was_preempted)
        prefix_cache_expect(scheduler->prefixes, sequence->cache, prefix_of(scheduler, sequence));
}

void scheduler_enqueue(struct scheduler *scheduler, uint32_t sequence) {
    join_queue(scheduler, sequence, 0);
}

/* The KV cache. */

/* What a sequence holds with such a context, and will add to that. */
struct cache_claim {
    double bytes, to_come_bytes;
};

/* `own_tokens` of its prefix are no other running request's. Only the layers that keep every token
 * can share it. */
static struct cache_claim claim_of(const struct scheduler *scheduler,
                                   const struct serving_sequence *sequence, double context,
                                   uint32_t own_tokens) {
    const struct serving_stage *stage = scheduler->deployment->cache_stage;
    double bytes = stage_cache_bytes(stage, context);
    double last = (double)sequence->prompt_tokens + sequence->left_tokens;
    struct cache_claim claim = {
        bytes, scheduler->only_prefills ? 0 : stage_cache_bytes(stage, last) - bytes};
    if (scheduler->prefixes)
        claim.bytes -= (scheduler->load->prefixes->at[prefix_of(scheduler, sequence)].end_tokens -
                        own_tokens) *
                       stage->token_bytes;
    return claim;
}

static double free_bytes(const struct scheduler *scheduler, const struct group_cache *cache) {
    return scheduler->deployment->cache_stage->cache_room_bytes * (1 + ROOM_TOLERANCE) -
           cache->used_bytes;
}

static inline void grow_cache(struct scheduler *scheduler, uint32_t index, double bytes,
                              double to_come_bytes) {
    struct group_cache *cache = &scheduler->caches[index];
    cache->used_bytes += bytes;
    cache->to_come_bytes += to_come_bytes;
    if (cache->used_bytes > scheduler->stats->peak_cache_bytes)
        scheduler->stats->peak_cache_bytes = cache->used_bytes;
    if (scheduler->prefixes)
        prefix_cache_evict(scheduler->prefixes, index,
                           free_bytes(scheduler, cache) /
                               scheduler->deployment->cache_stage->token_bytes);
}

static void release_cache(struct scheduler *scheduler, uint32_t index,
                          const struct serving_sequence *sequence, double context) {
    struct group_cache *cache = &scheduler->caches[index];
    uint32_t idle_tokens = scheduler->prefixes ? prefix_cache_unpin(scheduler->prefixes, index,
                                                                    prefix_of(scheduler, sequence))
                                               : 0;
    struct cache_claim claim = claim_of(scheduler, sequence, context, idle_tokens);
    cache->used_bytes -= claim.bytes;
    cache->to_come_bytes -= claim.to_come_bytes;
    scheduler->running[index % scheduler->replicas]--;
    if (!--cache->running)
        cache->used_bytes = cache->to_come_bytes = cache->growth_bytes = 0;
}

/* Decoding. */

static double first_context(const struct serving_sequence *sequence) {
    return sequence->prompt_tokens + 1.0;
}

static double tokens_decoded(const struct scheduler *scheduler, const struct group_batch *batch,
                             const struct serving_sequence *sequence) {
    return (double)(batch->steps - sequence->first_step) * scheduler->policy->accepted_tokens;
}

static void set_milestone(struct scheduler *scheduler, struct group_batch *batch, uint32_t index) {
    struct serving_sequence *sequence = sequence_at(scheduler, index);
    double to_window =
        scheduler->deployment->spans[sequence->span].tokens - first_context(sequence);
    double tokens = fmin(to_window, sequence->left_tokens - 1);
    double step = (double)sequence->first_step + ceil(tokens / scheduler->policy->accepted_tokens);
    heap_push(&batch->milestones, fmax(step, (double)batch->steps + 1),
              (uint64_t)index << 32 | ++sequence->version);
}

/* A context starts or stops growing within a span. */
static void count_inside(struct scheduler *scheduler, struct group_batch *batch, uint32_t cache,
                         uint32_t span, int sign) {
    double bytes =
        sign * scheduler->policy->accepted_tokens * scheduler->deployment->spans[span].token_bytes;
    batch->inside[span] += (uint32_t)sign;
    batch->growth_bytes += bytes;
    scheduler->caches[cache].growth_bytes += bytes;
}

static void count_decode(struct scheduler *scheduler, struct group_batch *batch,
                         const struct serving_sequence *sequence, double context, int sign) {
    const struct deployment *deployment = scheduler->deployment;
    for (uint32_t span = 0; span < deployment->span_count; span++) {
        batch->keys[span] +=
            sign * (span < sequence->span ? deployment->spans[span].tokens : context);
        if (span >= sequence->span)
            count_inside(scheduler, batch, sequence->cache, span, sign);
    }
}

static void start_decoding(struct scheduler *scheduler, struct group_batch *batch, uint32_t index) {
    struct serving_sequence *sequence = sequence_at(scheduler, index);
    sequence->first_step = batch->steps;
    sequence->span = 0;
    while (scheduler->deployment->spans[sequence->span].tokens <= first_context(sequence))
        sequence->span++;
    count_decode(scheduler, batch, sequence, first_context(sequence), 1);
    list_insert(scheduler, &batch->decoding, index, 0);
    set_milestone(scheduler, batch, index);
}

static void stop_decoding(struct scheduler *scheduler, struct group_batch *batch, uint32_t index) {
    struct serving_sequence *sequence = sequence_at(scheduler, index);
    double context = first_context(sequence) + tokens_decoded(scheduler, batch, sequence);
    count_decode(scheduler, batch, sequence, context, -1);
    list_remove(scheduler, &batch->decoding, index);
    release_cache(scheduler, sequence->cache, sequence, context);
    sequence->version++;
    batch->members--;
}

/* The last step may have taken the context past a window, beyond which nothing counts. */
static void leave_outgrown_spans(struct scheduler *scheduler, struct group_batch *batch,
                                 struct serving_sequence *sequence, double context) {
    const struct context_span *spans = scheduler->deployment->spans;
    for (; spans[sequence->span].tokens <= context; sequence->span++) {
        double excess = context - spans[sequence->span].tokens;
        double bytes = excess * spans[sequence->span].token_bytes;
        batch->keys[sequence->span] -= excess;
        grow_cache(scheduler, sequence->cache, -bytes, bytes);
        count_inside(scheduler, batch, sequence->cache, sequence->span, -1);
    }
}

static void pass_milestones(struct scheduler *scheduler, struct group_batch *batch) {
    while (heap_least_key(&batch->milestones) <= (double)batch->steps) {
        uint64_t value = heap_pop(&batch->milestones).value;
        uint32_t index = (uint32_t)(value >> 32);
        struct serving_sequence *sequence = sequence_at(scheduler, index);
        if (sequence->version != (uint32_t)value)
            continue;
        double decoded = tokens_decoded(scheduler, batch, sequence);
        leave_outgrown_spans(scheduler, batch, sequence, first_context(sequence) + decoded);
        if (decoded < sequence->left_tokens - 1) {
            set_milestone(scheduler, batch, index);
        } else {
            stop_decoding(scheduler, batch, index);
            LIST_ADD(scheduler->outbox, index);
        }
    }
}

static void preempt_latest(struct scheduler *scheduler, struct group_batch *batch) {
    uint32_t index = batch->decoding.last;
    struct serving_sequence *sequence = sequence_at(scheduler, index);
    uint32_t given_tokens = 1 + (uint32_t)tokens_decoded(scheduler, batch, sequence);
    stop_decoding(scheduler, batch, index);
    sequence->prompt_tokens += given_tokens;
    sequence->left_tokens -= given_tokens;
    sequence->was_preempted = true;
    join_queue(scheduler, index, scheduler->caches[sequence->cache].queue.first);
    scheduler->service->preemptions += scheduler->service->timings[sequence->request].weight;
}

/* Planning. */

/* One group's part of the step that is being planned. */
struct group_plan {
    struct scheduler *scheduler;
    struct group_batch *batch;
    uint32_t lane, cache;
    double now_s;

    struct serving_step step;
    uint32_t tokens_left;
    bool holds_decodes; /* its prompts have the step to themselves */
};

/* A prompt that is wholly in the cache gets its first token as a decode does. */
static void plan_prompt(struct group_plan *plan, struct serving_sequence *sequence) {
    const struct deployment *deployment = plan->scheduler->deployment;
    enum batching batching = plan->scheduler->policy->batching;
    sequence->advance = sequence->prompt_tokens - sequence->computed;
    if (!sequence->advance) {
        double keys[MAX_SPANS];
        for (uint32_t span = 0; span < deployment->span_count; span++)
            keys[span] = fmin(sequence->prompt_tokens, deployment->spans[span].tokens);
        serving_step_add_decodes(&plan->step, deployment, 1, keys);
        return;
    }
    if (batching != BATCHING_STATIC) {
        sequence->advance = min_u32(sequence->advance, plan->tokens_left);
        plan->tokens_left -= sequence->advance;
    }
    if (!sequence->advance)
        return;
    plan->holds_decodes = batching != BATCHING_MIXED;
    serving_step_add_prompt(&plan->step, deployment, sequence->computed, sequence->advance);
    bool ends = sequence->computed + sequence->advance == sequence->prompt_tokens;
    plan->step.sampled += ends;
    plan->step.answered += ends;
}

/* Short of a stated hit of 100%, the last token is computed again for its logits. */
static void look_up_prompt(struct scheduler *scheduler, struct serving_sequence *sequence) {
    double hit = scheduler->policy->prefix_hit;
    double found_tokens = hit * scheduler->load->requests[sequence->request].input_tokens;
    if (scheduler->prefixes)
        found_tokens =
            prefix_cache_pin(scheduler->prefixes, sequence->cache, prefix_of(scheduler, sequence));
    sequence->computed =
        min_u32((uint32_t)(found_tokens + 0.5), sequence->prompt_tokens - (hit < 1));
    if (!sequence->was_preempted)
        scheduler->service->hit_tokens += found_tokens;
}

static void admit(struct group_plan *plan, uint32_t index, struct cache_claim claim) {
    struct scheduler *scheduler = plan->scheduler;
    struct serving_sequence *sequence = sequence_at(scheduler, index);
    struct group_cache *cache = &scheduler->caches[plan->cache];
    uint32_t replica = plan->cache % scheduler->replicas;
    list_remove(scheduler, &cache->queue, index);
    scheduler->pending[replica]--;
    cache->running++;
    plan->batch->members++;
    sequence->lane = plan->lane;
    scheduler->stats->peak_running =
        max_u32(scheduler->stats->peak_running, ++scheduler->running[replica]);

    if (scheduler->fetches_caches && !sequence->was_preempted) {
        LIST_ADD(scheduler->outbox, index);
    } else {
        if (!sequence->was_preempted)
            scheduler->service->timings[sequence->request].admitted_s = plan->now_s;
        look_up_prompt(scheduler, sequence);
        list_insert(scheduler, &plan->batch->prompts, index, 0);
        plan_prompt(plan, sequence);
    }
    grow_cache(scheduler, plan->cache, claim.bytes, claim.to_come_bytes);
}

static void admit_waiting(struct group_plan *plan) {
    struct scheduler *scheduler = plan->scheduler;
    const struct batching_policy *policy = scheduler->policy;
    const struct group_cache *cache = &scheduler->caches[plan->cache];
    uint32_t fair_share = (uint32_t)divide_up(cache->queue.count + cache->running,
                                              scheduler->deployment->job.layout.pp);
    while (cache->queue.count && plan->tokens_left &&
           plan->batch->members < min_u32(fair_share, policy->max_batch)) {
        const struct serving_sequence *sequence = sequence_at(scheduler, cache->queue.first);
        uint32_t own_tokens = scheduler->prefixes
                                  ? prefix_cache_unpinned(scheduler->prefixes, plan->cache,
                                                          prefix_of(scheduler, sequence))
                                  : 0;
        struct cache_claim claim =
            claim_of(scheduler, sequence, first_context(sequence), own_tokens);
        double kept_bytes =
            fmax(cache->growth_bytes,
                 policy->reserved_output * (cache->to_come_bytes + claim.to_come_bytes));
        if (cache->running && claim.bytes + kept_bytes > free_bytes(scheduler, cache))
            return;
        admit(plan, cache->queue.first, claim);
    }
}

/* Returns whether any was preempted. A request that is alone fits by itself. */
static bool make_room(struct group_plan *plan) {
    struct scheduler *scheduler = plan->scheduler;
    const struct group_cache *cache = &scheduler->caches[plan->cache];
    uint32_t decoding = plan->batch->decoding.count;
    while (plan->batch->decoding.count && cache->running > 1 &&
           fmin(cache->growth_bytes, cache->to_come_bytes) > free_bytes(scheduler, cache))
        preempt_latest(scheduler, plan->batch);
    return plan->batch->decoding.count < decoding;
}

static void plan_prompts(struct group_plan *plan, bool admits) {
    struct scheduler *scheduler = plan->scheduler;
    const struct batching_policy *policy = scheduler->policy;
    struct group_batch *batch = plan->batch;
    plan->tokens_left = policy->step_tokens;
    if (policy->batching == BATCHING_MIXED)
        plan->tokens_left -=
            min_u32(batch->decoding.count * (1 + scheduler->deployment->job.draft_tokens),
                    plan->tokens_left);
    for (uint32_t index = batch->prompts.first; index; index = sequence_at(scheduler, index)->next)
        plan_prompt(plan, sequence_at(scheduler, index));
    if (admits)
        admit_waiting(plan);
}

/* For how many steps the same requests can go on decoding at a steadily growing cost. */
static inline double steady_steps(const struct scheduler *scheduler,
                                  const struct group_cache *cache,
                                  const struct group_batch *batch) {
    double steps = batch->milestones.entries->key - (double)batch->steps;
    double room_bytes = free_bytes(scheduler, cache);
    if (steps * cache->growth_bytes > room_bytes && cache->to_come_bytes > room_bytes)
        return fmax(1, floor(room_bytes / cache->growth_bytes));
    return steps;
}

static void plan_group(struct group_plan *plan, bool admits, struct step_run *run) {
    struct scheduler *scheduler = plan->scheduler;
    const struct group_cache *cache = &scheduler->caches[plan->cache];
    struct group_batch *batch = plan->batch;
    while (batch->fetched.count) {
        uint32_t index = batch->fetched.first;
        list_remove(scheduler, &batch->fetched, index);
        scheduler->pending[plan->cache % scheduler->replicas]--;
        start_decoding(scheduler, batch, index);
    }
    if (cache->growth_bytes > free_bytes(scheduler, cache) && make_room(plan))
        admits = false;
    if (batch->prompts.count || cache->queue.count)
        plan_prompts(plan, admits);
    if (!batch->prompts.count)
        return;
    if (!plan->holds_decodes)
        serving_step_add_decodes(&plan->step, scheduler->deployment, batch->decoding.count,
                                 batch->keys);
    serving_step_join(&run->first, &plan->step);
}

/* Of the groups that only decode, as most do in most steps: the largest of each figure. */
struct decode_extremes {
    double steps; /* the fewest */
    uint32_t decodes, all_decodes;
    double keys[MAX_SPANS];
    uint32_t inside[MAX_SPANS];
};

static inline void note_decodes(const struct scheduler *scheduler, const struct group_cache *cache,
                                const struct group_batch *batch, struct decode_extremes *most) {
    double steps = steady_steps(scheduler, cache, batch);
    most->steps = steps < most->steps ? steps : most->steps;
    most->decodes = max_u32(most->decodes, batch->decoding.count);
    most->all_decodes += batch->decoding.count;
    for (uint32_t span = 0; span < scheduler->deployment->span_count; span++) {
        bool is_more = batch->keys[span] > most->keys[span];
        most->keys[span] = is_more ? batch->keys[span] : most->keys[span];
        most->inside[span] = is_more ? batch->inside[span] : most->inside[span];
    }
}

static void finish_run(const struct scheduler *scheduler, const struct decode_extremes *most,
                       struct step_run *run) {
    const struct deployment *deployment = scheduler->deployment;
    run->steps = run->first.tokens > 0 ? 1 : most->decodes ? (uint32_t)most->steps : 0;
    struct serving_step decodes = {0};
    serving_step_add_decodes(&decodes, deployment, most->decodes, most->keys);
    decodes.all_tokens = (double)most->all_decodes * (1 + deployment->job.draft_tokens);
    serving_step_join(&run->first, &decodes);
    run->first.all_tokens *= scheduler->group_weight;
    for (uint32_t span = 0; span < deployment->span_count; span++)
        run->key_growth[span] = most->inside[span] * scheduler->policy->accepted_tokens;
}

void lane_plan(struct scheduler *scheduler, uint32_t lane, double now_s, struct step_run *run) {
    uint32_t groups = scheduler->groups;
    struct group_batch *batches = &scheduler->batches[(size_t)lane * groups];
    bool admits = true;
    for (uint32_t group = 0; scheduler->policy->batching == BATCHING_STATIC && group < groups;
         group++)
        admits &= !batches[group].members;
    *run = (struct step_run){0};
    struct decode_extremes most = {INFINITY};
    uint32_t index = lane / scheduler->deployment->job.layout.pp;
    for (struct group_batch *batch = batches; batch < batches + groups;
         batch++, index += scheduler->replicas) {
        const struct group_cache *cache = &scheduler->caches[index];
        bool held = false;
        if (cache->queue.count || batch->members > batch->decoding.count ||
            cache->growth_bytes > free_bytes(scheduler, cache)) {
            struct group_plan plan = {scheduler, batch, lane, index, now_s};
            plan_group(&plan, admits, run);
            held = plan.holds_decodes;
        }
        batch->decodes = batch->decoding.count && !held;
        if (batch->decodes && !batch->prompts.count)
            note_decodes(scheduler, cache, batch, &most);
    }
    finish_run(scheduler, &most, run);
}

/* Advancing. */

static void end_prompt(struct scheduler *scheduler, struct group_batch *batch, uint32_t index,
                       double now_s) {
    const struct serving_sequence *sequence = sequence_at(scheduler, index);
    list_remove(scheduler, &batch->prompts, index);
    if (!sequence->was_preempted)
        scheduler->service->timings[sequence->request].first_token_s = now_s;
    if (!scheduler->only_prefills && sequence->left_tokens > 1) {
        start_decoding(scheduler, batch, index);
        return;
    }
    if (!scheduler->only_prefills)
        release_cache(scheduler, sequence->cache, sequence, first_context(sequence));
    batch->members--;
    LIST_ADD(scheduler->outbox, index);
}

static void advance_decodes(struct scheduler *scheduler, struct group_batch *batch, uint32_t cache,
                            uint32_t steps) {
    double tokens = steps * scheduler->policy->accepted_tokens, bytes = steps * batch->growth_bytes;
    batch->steps += steps;
    for (uint32_t span = 0; span < scheduler->deployment->span_count; span++)
        batch->keys[span] += tokens * batch->inside[span];
    grow_cache(scheduler, cache, bytes, -bytes);
    if (batch->milestones.entries->key <= (double)batch->steps)
        pass_milestones(scheduler, batch);
}

void lane_advance(struct scheduler *scheduler, uint32_t lane, uint32_t steps, double start_s,
                  double now_s) {
    uint32_t groups = scheduler->groups, lanes = scheduler->deployment->job.layout.pp;
    struct group_batch *batch = &scheduler->batches[(size_t)lane * groups];
    double held_bytes = 0;
    for (uint32_t group = 0, cache = lane / lanes; group < groups;
         group++, batch++, cache += scheduler->replicas) {
        if (!batch->members)
            continue;
        const struct group_cache *held = &scheduler->caches[cache];
        held_bytes +=
            lanes == 1 ? held->used_bytes : held->used_bytes * batch->members / held->running;
        if (batch->decodes) {
            held_bytes += steps * batch->growth_bytes / 2;
            advance_decodes(scheduler, batch, cache, steps);
        }
        for (uint32_t index = batch->prompts.first, next; index; index = next) {
            struct serving_sequence *sequence = sequence_at(scheduler, index);
            next = sequence->next;
            sequence->computed += sequence->advance;
            if (sequence->computed == sequence->prompt_tokens)
                end_prompt(scheduler, batch, index, now_s);
        }
    }
    scheduler->stats->cache_byte_s +=
        pool_pick(scheduler->pool, lane / lanes).weight * held_bytes * (now_s - start_s);
}

bool schedulers_hand_over(struct scheduler *prefill, struct scheduler *decode, uint32_t index,
                          double now_s) {
    const struct serving_sequence *sequence = sequence_at(decode, index);
    struct group_batch *batch = &decode->batches[(size_t)sequence->lane * decode->groups +
                                                 sequence->cache / decode->replicas];
    release_cache(prefill, sequence->prefill_cache, sequence, first_context(sequence));
    decode->service->timings[sequence->request].first_token_s = now_s;
    if (sequence->left_tokens == 1) {
        release_cache(decode, sequence->cache, sequence, first_context(sequence));
        batch->members--;
        return true;
    }
    list_insert(decode, &batch->fetched, index, 0);
    decode->pending[sequence->cache % decode->replicas]++;
    return false;
}
