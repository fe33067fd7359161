#include "run/config/config.h"

#include "base/c_locale.h"
#include "run/config/stacks/dialect.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NOT_MODELLED "which podsim does not model"

enum {
    SURE_SIGNS = 4 /* of one stack, beside which another framework's names do not count */
};

static const struct dialect *const dialects[] = {&maxtext_dialect,  &torchtitan_dialect,
                                                 &megatron_dialect, &vllm_dialect,
                                                 &sglang_dialect,   &trtllm_dialect};

/* Other frameworks share a few names with these stacks, and would be read with wrong defaults. */
static const char *const strangers[][2] = {
    {"GPT-NeoX", "pipe_parallel_size"},
    {"Axolotl", "base_model sequence_len"},
    {"Hugging Face's Trainer", "per_device_train_batch_size model_name_or_path"},
    {"torchtune", "_component_"},
    {"Composer", "device_train_microbatch_size global_train_batch_size"},
    {"DeepSpeed", "zero_optimization.stage train_micro_batch_size_per_gpu"}};

static void refuse_strangers(struct translation *job) {
    for (size_t i = 0; i < COUNT_OF(strangers); i++)
        if (job_lookup(job, strangers[i][1]))
            job_fail(job, job_lookup(job, strangers[i][1]),
                     "this is of %s, whose files podsim does not read; give the job in flags, with "
                     "--stack pytorch, and --fsdp for FSDP or ZeRO stage 3",
                     strangers[i][0]);
}

static bool is_telling(const char *key) {
    for (size_t i = 0; i < COUNT_OF(dialects); i++)
        if (has_word(dialects[i]->signs, key_leaf(key)))
            return true;
    for (size_t i = 0; i < COUNT_OF(strangers); i++)
        if (has_word(strangers[i][1], key))
            return true;
    return same_text(key, "launcher");
}

static const struct dialect *dialect_of_stack(const char *stack) {
    for (size_t i = 0; i < COUNT_OF(dialects); i++)
        if (has_word(dialects[i]->stacks, stack))
            return dialects[i];
    return NULL;
}

static size_t count_signs(const struct translation *job, const struct dialect *dialect) {
    size_t signs = 0;
    for (size_t i = 0; i < job->settings.count; i++)
        signs += has_word(dialect->signs, key_leaf(job->settings.at[i].key));
    return signs;
}

static const struct dialect *find_dialect(struct translation *job) {
    const struct job_setting *launcher = job_lookup(job, "launcher");
    const struct dialect *best = launcher ? dialect_of_stack(launcher->text) : NULL;
    if (best)
        return best;
    for (size_t i = 0, most = 0; i < COUNT_OF(dialects); i++) {
        size_t signs = count_signs(job, dialects[i]);
        if (signs > most) {
            most = signs;
            best = dialects[i];
        }
    }
    return best;
}

/* Beside a dialect's own list: a degree that nothing has read, and anything kept on the host. */
static bool may_matter(const struct job_setting *setting) {
    const char *leaf = key_leaf(setting->key);
    if (ends_with(leaf, "_parallelism") || ends_with(leaf, "parallel_size") ||
        ends_with(leaf, "parallel_degree"))
        return is_digits(setting->text) && !same_text(setting->text, "1");
    return same_text(setting->text, "offload") || ends_with(leaf, "offload") ||
           ends_with(leaf, "offloading") || ends_with(leaf, "offload_gb");
}

static bool is_among(struct arena *arena, const char *text, const char *values) {
    size_t count;
    const char **value = arena_split(arena, values, "|", &count);
    while (*value && !same_text(*value, text))
        value++;
    return *value;
}

static void warn_of_unmodelled(struct translation *job, const struct dialect *dialect) {
    size_t count;
    const char **rules = arena_split(job->arena, dialect->unmodelled, " ", &count);
    for (size_t i = 0; i < job->settings.count; i++) {
        const struct job_setting *setting = &job->settings.at[i];
        if (setting->is_used)
            continue;
        bool matters = may_matter(setting);
        const char *harmless = "", *leaf = key_leaf(setting->key);
        for (const char **rule = rules; *rule && !matters; rule++) {
            int length = (int)strcspn(*rule, "=");
            struct short_text key = short_printf("%.*s", length, *rule);
            matters = same_text(key.text, leaf) || same_text(key.text, setting->key) ||
                      (job->is_flat && starts_with(setting->key, key.text) &&
                       setting->key[length] == '.');
            harmless = matters && (*rule)[length] ? *rule + length + 1 : "";
        }
        const struct job_setting *in_force = matters ? job_lookup(job, setting->key) : NULL;
        if (in_force && setting_is_on(in_force) && !is_among(job->arena, in_force->text, harmless))
            job_warn(job, setting->key, NOT_MODELLED);
    }
}

static void read_prefill_pool(struct translation *job, const struct dialect *dialect) {
    job->in_prefill = true;
    job->replicas = 1;
    dialect->read(job);
    warn_of_unmodelled(job, dialect);
    double stage = fmax(scenario_number(job->scenario, "prefill-tp"),
                        scenario_number(job->scenario, "prefill-ep"));
    double chips = (double)job->settings.prefill_servers * (double)job->replicas * stage *
                   scenario_number(job->scenario, "pp");
    job_put_count(job, "prefill-chips", (uint64_t)fmin(chips, UINT32_MAX));
}

static void translate(struct translation *job) {
    const struct dialect *dialect = find_dialect(job);
    const char *command = scenario_command(job->given)->name;
    size_t signs = dialect ? count_signs(job, dialect) : 0;
    if (!job_lookup(job, "launcher") && signs < SURE_SIGNS)
        refuse_strangers(job);
    if (!dialect) {
        job_fail(job, NULL,
                 "it has no setting of MaxText, Megatron, NeMo, torchtitan, vLLM, SGLang or "
                 "trtllm-serve; podsim's own scenario files go to `podsim run`");
        return;
    }
    if (same_text(command, "compare"))
        command = scenario_text(job->given, "workload");
    const char *wanted = command_table[dialect->command].name;
    if (!same_text(command, "plan") && !same_text(command, wanted)) {
        job_fail(job, NULL, "it configures %.*s, so it goes with `%s`, not `%s`",
                 (int)strcspn(dialect->stacks, " "), dialect->stacks, wanted, command);
        return;
    }
    dialect->read(job);
    warn_of_unmodelled(job, dialect);
    if (job->settings.prefill_servers && dialect->prefill_role)
        read_prefill_pool(job, dialect);
    if (!scenario_has(job->scenario, "model"))
        job_fail(job, NULL, "it names no model; add --model");
    if (job->left_to_study.length && !job->failed)
        warnings_add(
            job->settings.warnings,
            "the stack and the layout are chosen for each system; to keep those of %s, add%s",
            job->path, job->left_to_study.data);
}

struct scenario *scenario_with_config(const struct scenario *given, struct warnings *warnings,
                                      struct error *err) {
    IN_C_LOCALE;
    struct scenario *scenario = scenario_copy(given);
    if (!scenario_has(given, "config"))
        return scenario;
    scenario_unset(scenario, "config");
    struct arena arena = {0};
    struct translation job = {.arena = &arena,
                              .path = scenario_text(given, "config"),
                              .settings = {&arena, warnings, is_telling},
                              .given = given,
                              .scenario = scenario,
                              .is_study = !scenario_command(given)->is_single_run,
                              .err = err};
    job.failed = !job_settings_load(&job.settings, job.path, err);
    if (!job.failed)
        translate(&job);
    free(job.settings.at);
    text_free(&job.left_to_study);
    arena_free(&arena);
    if (!job.failed)
        return scenario;
    scenario_free(scenario);
    return NULL;
}

static void write_pool(struct stack_flags *flags, const struct dialect *dialect, const char *stack,
                       const char *layout, const char *role) {
    flags->layout = layout;
    flags_add(flags, "for i in {1..%" PRIu64 "}; do", flags_degree(flags, "replicas"));
    dialect->write(flags, stack);
    flags_add(flags, "%s & done;", role);
}

void result_give_stack_flags(struct result *result) {
    if (!result_has(result, "layout"))
        return;
    const char *dated = result_text(result, "stack");
    struct short_text stack = short_printf("%.*s", (int)strcspn(dated, ":"), dated);
    const struct dialect *dialect = dialect_of_stack(stack.text);
    struct arena arena = {0};
    struct stack_flags flags = {.result = result, .arena = &arena, .layout = "layout"};
    if (dialect && result_has(result, "prefill_layout")) {
        write_pool(&flags, dialect, stack.text, "prefill_layout", dialect->prefill_role);
        write_pool(&flags, dialect, stack.text, "layout", dialect->decode_role);
    } else if (dialect && !result_has(result, "samples_per_s")) { /* none runs a recommender */
        dialect->write(&flags, stack.text);
    }
    if (flags.line.length && flags_option(&flags, "placement"))
        text_printf(&flags.lacking, " --placement %s", flags_option(&flags, "placement"));
    if (flags.lacking.length)
        flags_add(&flags, "# not in these flags:%s", flags.lacking.data);
    result_set_json(result, "stack_flags",
                    flags.line.length ? text_to_json(flags.line.data) : NULL);
    text_free(&flags.line);
    text_free(&flags.lacking);
    arena_free(&arena);
}
