#include "run/config/stacks/dialect.h"

#include "run/scenario/question.h"
#include "topology/machine.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LAYOUT_OPTIONS                                                                             \
    "stack dp fsdp tp pp vpp cp ep etp micro-batch sequence-parallel shard-optimizer schedule "    \
    "recompute recompute-layers system slices prefill-chips prefill-tp prefill-ep"
#define MAX_COUNT 0x1p31

enum {
    MIN_ABBREVIATION = 5 /* letters; Slurm's --mem is none */
};

void job_fail(struct translation *job, const struct job_setting *at, const char *format, ...) {
    if (job->failed)
        return;
    struct text message = {0};
    TEXT_ADD_ARGUMENTS(&message, format);
    if (at)
        error_set(job->err, ERROR_INPUT, "%s:%u: %s: %s", at->file, at->line, at->name,
                  message.data);
    else
        error_set(job->err, ERROR_INPUT, "%s: %s", job->path, message.data);
    text_free(&message);
    job->failed = true;
}

static bool is_null(const char *text) {
    return !*text || strcasecmp(text, "none") == 0 || strcasecmp(text, "null") == 0;
}

/* The engines take the start of a flag for all of it, as in --tensor-parallel and --mem-frac. */
static bool abbreviates(const struct job_setting *setting, const char *keys) {
    size_t length = strlen(setting->key);
    if (length < MIN_ABBREVIATION || !starts_with(setting->name, "--"))
        return false;
    for (const char *at = keys; (at = strstr(at, setting->key)); at++)
        if ((at == keys || at[-1] == ' ') && at[strcspn(at, " .")] != '.')
            return true;
    return false;
}

/* The dots before the part of the key that is among `keys`; -1 if none is. */
static int depth_of(const struct job_setting *setting, const char *keys, bool is_flat) {
    const char *key = setting->key;
    for (int depth = 0;; depth++, key++) {
        if (has_word(keys, key) || (is_flat && abbreviates(setting, keys)))
            return depth;
        if (is_flat || !(key = strchr(key, '.')))
            return -1;
    }
}

static struct job_setting *find_written(struct translation *job, const char *keys) {
    struct job_setting *found = NULL;
    int least = 0;
    for (size_t i = 0; i < job->settings.count; i++) {
        struct job_setting *setting = &job->settings.at[i];
        int depth =
            setting->of_prefill == job->in_prefill ? depth_of(setting, keys, job->is_flat) : -1;
        setting->is_used |= depth >= 0;
        if (depth >= 0 && (!found || depth <= least)) {
            found = setting;
            least = depth;
        }
    }
    /* Hydra's references: ${model.seq_length}. */
    const char *text = found ? found->text : "";
    for (size_t i = 0; found && starts_with(text, "${") && i < job->settings.count; i++)
        if (same_name(job->settings.at[i].key, text) && &job->settings.at[i] != found)
            found->text = job->settings.at[i].text;
    if (found && found->from_branch)
        warnings_add(job->settings.warnings,
                     "%s:%u: %s depends on a branch of the script, which cannot be decided; it is "
                     "taken as %.100s",
                     found->file, found->line, found->name, found->text);
    return found;
}

const struct job_setting *job_lookup(struct translation *job, const char *keys) {
    const struct job_setting *setting = find_written(job, keys);
    return setting && !is_null(setting->text) ? setting : NULL;
}

static bool is_set_by_file(struct translation *job, const struct job_setting *setting) {
    if (strchr(setting->text, '$'))
        job_fail(job, setting, "the file does not set '%.100s'; write its value there",
                 setting->text);
    return !job->failed;
}

const char *job_text(struct translation *job, const char *keys, const char *fallback) {
    const struct job_setting *setting = find_written(job, keys);
    if (!setting || !is_set_by_file(job, setting))
        return fallback;
    return is_null(setting->text) ? "" : setting->text;
}

bool setting_is_on(const struct job_setting *setting) {
    struct error no_switch;
    bool on;
    char *end;
    if (!setting || is_null(setting->text))
        return false;
    if (parse_switch(setting->text, &on, &no_switch))
        return on;
    return strtod(setting->text, &end) > 0 || *end;
}

bool job_switch(struct translation *job, const char *keys) {
    return setting_is_on(job_lookup(job, keys));
}

double job_number(struct translation *job, const char *keys, double fallback) {
    const struct job_setting *setting = job_lookup(job, keys);
    if (!setting || !is_set_by_file(job, setting))
        return fallback;
    char *digits = arena_format(job->arena, "%s", setting->text), *end = digits;
    for (const char *at = setting->text; (*end = *at); at++)
        end += *at != '_';
    double number = strtod(digits, &end);
    if (end != digits && (same_text(end, "k") || same_text(end, "K"))) /* as vLLM reads them */
        number *= *end++ == 'k' ? 1000 : 1024;
    if (end != digits && !*end && number >= -1 && number <= MAX_COUNT)
        return number;
    job_fail(job, setting, "'%.100s' is no number from -1 to 2^31", setting->text);
    return fallback;
}

const struct job_setting *job_first_on(struct translation *job, const char *keys) {
    size_t count;
    for (const char **key = arena_split(job->arena, keys, " ", &count); *key; key++)
        if (job_switch(job, *key))
            return job_lookup(job, *key);
    return NULL;
}

uint64_t job_count(struct translation *job, const char *keys, uint64_t fallback) {
    double number = job_number(job, keys, 0);
    if (number != floor(number))
        job_fail(job, job_lookup(job, keys), "%g is no whole number", number);
    return number >= 1 ? (uint64_t)number : fallback;
}

static const char *in_pool(const struct translation *job, const char *option) {
    if (!job->in_prefill || !has_word("tp ep", option))
        return option;
    return same_text(option, "tp") ? "prefill-tp" : "prefill-ep";
}

void job_put(struct translation *job, const char *option, const char *text) {
    option = in_pool(job, option);
    if (job->failed || (job->in_prefill && !starts_with(option, "prefill-")) ||
        scenario_has(job->given, option))
        return;
    if (job->is_study && has_word(LAYOUT_OPTIONS, option)) {
        if (has_word("stack tp pp cp ep", option) && !same_text(text, "1"))
            text_printf(&job->left_to_study, " --%s %s", option, text);
    } else if (!scenario_set(job->scenario, option, text, job->err)) {
        error_prefix(job->err, "%s", job->path);
        job->failed = true;
    }
}

uint64_t job_put_count(struct translation *job, const char *option, uint64_t count) {
    option = in_pool(job, option);
    if (scenario_has(job->given, option))
        return scenario_whole(job->given, option);
    if (count > 0)
        job_put(job, option, format_exact((double)count, UNIT_COUNT).text);
    return count;
}

uint64_t job_take_count(struct translation *job, const char *option, const char *keys,
                        uint64_t fallback) {
    option = in_pool(job, option);
    job_lookup(job, keys);
    return job_put_count(job, option,
                         scenario_has(job->given, option) ? 0 : job_count(job, keys, fallback));
}

uint64_t job_put_rest(struct translation *job, const char *option, uint64_t chips, double others) {
    double rest = (double)chips / others;
    if (chips > 0 && rest != floor(rest) && !job->is_study && !scenario_has(job->given, option))
        job_fail(job, NULL,
                 "its layout needs a multiple of %.0f chips, and the system has %.0f; "
                 "change --system, or a degree such as --tp",
                 others, (double)chips);
    return job_put_count(job, option, rest == floor(rest) ? (uint64_t)rest : 0);
}

uint64_t job_put_batch(struct translation *job, double sequences) {
    if (sequences < 1 && job->is_study && !scenario_has(job->given, "batch"))
        warnings_add(job->settings.warnings,
                     "%s gives its batch for each chip, not for the job; add --batch to keep it",
                     job->path);
    return job_put_count(job, "batch", (uint64_t)fmax(0, fmin(sequences, MAX_COUNT)));
}

void job_warn(struct translation *job, const char *keys, const char *how) {
    const struct job_setting *setting = job_lookup(job, keys);
    if (setting)
        warnings_add(job->settings.warnings, "%s:%u: %s is %.100s, %s", setting->file,
                     setting->line, setting->name, setting->text, how);
}

struct job_size job_size(struct translation *job) {
    size_t sizes = 0;
    if (job->is_study && scenario_texts(job->given, "chips", &sizes) && sizes == 1)
        return (struct job_size){scenario_whole(job->given, "chips"),
                                 scenario_whole(job->given, "chips")};
    if (job->is_study || job->failed || !scenario_has(job->scenario, "system"))
        return (struct job_size){0};
    struct machine_request request = question_read(job->scenario).machine;
    request.fault_count = 0;
    struct machine *machine = machine_build(&request, job->err);
    job->failed = !machine;
    struct job_size size = {0};
    if (machine)
        size = (struct job_size){machine->chips,
                                 min_u32(machine_domain_chips(machine), machine->chips)};
    machine_free(machine);
    return size;
}

static const json_t *layout_member(const struct stack_flags *flags, const char *name) {
    return json_object_get(result_json(flags->result, flags->layout), name);
}

uint64_t flags_degree(const struct stack_flags *flags, const char *name) {
    const json_t *value = layout_member(flags, name);
    return json_is_true(value) ? 1 : (uint64_t)json_integer_value(value);
}

bool flags_layout_is(const struct stack_flags *flags, const char *name, const char *text) {
    return same_text(json_string_value(layout_member(flags, name)), text);
}

const char *flags_option(const struct stack_flags *flags, const char *name) {
    size_t count;
    const char **words =
        arena_split(flags->arena, result_text(flags->result, "layout_options"), " ", &count);
    for (size_t i = 0; i + 1 < count; i++)
        if (starts_with(words[i], "--") && same_text(words[i] + strlen("--"), name))
            return words[i + 1];
    const struct scenario *scenario = flags->result->scenario;
    return scenario_has(scenario, name) ? scenario_text(scenario, name) : NULL;
}

void flags_add(struct stack_flags *flags, const char *format, ...) {
    text_add(&flags->line, flags->line.length ? " " : "");
    TEXT_ADD_ARGUMENTS(&flags->line, format);
}

void flags_lack(struct stack_flags *flags, const char *name) {
    const json_t *value = layout_member(flags, name);
    text_printf(&flags->lacking, " --%s", option_name_of_key(flags->arena, name));
    if (json_is_boolean(value))
        text_add(&flags->lacking, json_is_true(value) ? "" : "=false");
    else if (json_is_string(value))
        text_printf(&flags->lacking, " %s", json_string_value(value));
    else
        text_printf(&flags->lacking, " %.0f", json_number_value(value));
}
