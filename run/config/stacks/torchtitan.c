/* torchtitan.c - torchtitan's TOML and its --table.key overrides, with its JobConfig's defaults. */
#include "run/config/stacks/job_model.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* How many layers the embedding and the logits count as: one each by default. */
static const char *const end_keys[] = {"pipeline_parallel_first_stage_less_layers",
                                       "pipeline_parallel_last_stage_less_layers"};

/* The first two rows of a schedule are written: for one chunk a stage, and for several. */
static const struct {
    const char *name, *schedule;
    uint64_t chunks; /* by default */
    bool is_exact;
} schedules[] = {{"1F1B", "1f1b", 1, true},
                 {"Interleaved1F1B", "1f1b", 2, true},
                 {"GPipe", "gpipe", 1, true},
                 {"LoopedBFS", "gpipe", 2, true},
                 {"InterleavedZeroBubble", "zero-bubble", 2, true},
                 {"ZBVZeroBubble", "zero-bubble", 2, false},
                 {"DualPipeV", "zero-bubble", 2, false}};

static void read_pipeline(struct translation *job, uint64_t pp, uint64_t layers) {
    const char *key = "pipeline_parallel_schedule", *name = job_text(job, key, "1F1B");
    size_t row = 0;
    while (row < COUNT_OF(schedules) && !same_name(schedules[row].name, name))
        row++;
    if (row == COUNT_OF(schedules) || !schedules[row].is_exact) {
        row %= COUNT_OF(schedules);
        job_warn(
            job, key,
            arena_format(job->arena, "which is taken as --schedule %s", schedules[row].schedule));
    }
    uint64_t chunk_layers = job_count(job, "pipeline_parallel_layers_per_stage", 0);
    for (size_t i = 0; i < COUNT_OF(end_keys); i++)
        layers += (uint64_t)fmax(0, job_number(job, end_keys[i], 1));
    job_put(job, "schedule", schedules[row].schedule);
    job_put_count(job, "vpp",
                  chunk_layers ? divide_up(divide_up(layers, chunk_layers), pp)
                               : schedules[row].chunks);
}

/* Its selective mode is either by operator, or every so many layers in full. */
static void read_recomputation(struct translation *job, uint64_t stage_layers) {
    const char *mode = job_text(job, "activation_checkpoint.mode", "selective");
    if (same_text(mode, "selective") && is_digits(job_text(job, "selective_ac_option", "2"))) {
        uint64_t every = job_count(job, "selective_ac_option", 2);
        job_put(job, "recompute", "full");
        if (every > 1 && !scenario_has(job->given, "recompute"))
            job_put_count(job, "recompute-layers", stage_layers / every);
    } else if (!*mode || has_word("selective full", mode)) {
        job_put(job, "recompute", *mode ? mode : "none");
    } else {
        job_warn(job, "activation_checkpoint.mode", "which is taken as --recompute auto");
    }
}

static void read_torchtitan(struct translation *job) {
    job_put(job, "stack", "torchtitan");
    const struct job_setting *name = job_lookup(job, "model.name"),
                             *flavor = job_lookup(job, "model.flavor");
    if (name && flavor)
        job_put_model_named(job, flavor,
                            arena_format(job->arena, "%s %s", name->text, flavor->text));
    if (job_lookup(job, "module"))
        job_warn(job, job_lookup(job, "config") ? "config" : "module", PYTHON_RECIPE);
    struct transformer shape = shape_of_model(job->arena, job->scenario);
    job_take_count(job, "seq-len", "training.seq_len", 2048);
    const char *converters = job_text(job, "model.converters", "");
    if (strstr(converters, "float8") || strstr(converters, "mx") ||
        job_switch(job, "enable_float8_linear"))
        job_put(job, "dtype", "fp8");

    uint64_t chips = job_size(job).chips,
             pp = job_take_count(job, "pp", "pipeline_parallel_degree", 1);
    double model_chips = (double)pp *
                         (double)job_take_count(job, "tp", "tensor_parallel_degree", 1) *
                         (double)job_take_count(job, "cp", "context_parallel_degree", 1);
    if (job_count(job, "data_parallel_shard_degree", 0) == 0 && !scenario_has(job->given, "fsdp")) {
        job_put_rest(job, "fsdp", chips,
                     model_chips *
                         (double)job_take_count(job, "dp", "data_parallel_replicate_degree", 1));
    } else {
        job_take_count(job, "fsdp", "data_parallel_shard_degree", 1);
        job_take_count(job, "dp", "data_parallel_replicate_degree", 0);
    }
    job_lookup(job, "expert_tensor_parallel_degree");
    if (job_take_count(job, "ep", "expert_parallel_degree", 1) > 1)
        job_take_count(job, "etp", "expert_tensor_parallel_degree", 1);
    if (pp > 1)
        read_pipeline(job, pp, shape.layers);
    read_recomputation(job, divide_up(shape.layers, pp));

    uint64_t local = job_count(job, "training.local_batch_size training.batch_size", 8);
    uint64_t micro_batch = job_count(job, "pipeline_parallel_microbatch_size", 1);
    job_put_count(job, "micro-batch", pp > 1 ? micro_batch : local);
    if (!job_take_count(job, "batch", "training.global_batch_size", 0))
        job_put_batch(job, (double)local * (double)chips / model_chips);
}

static void add_degree(struct stack_flags *flags, const char *axis, const char *name,
                       uint64_t unless) {
    if (flags_degree(flags, name) != unless)
        flags_add(flags, "--parallelism.%s_degree %" PRIu64, axis, flags_degree(flags, name));
}

/* It takes the layers of a chunk, and not every count of chunks follows from one. */
static void write_chunks(struct stack_flags *flags, uint64_t layers, uint64_t chunks) {
    for (uint64_t weight = 2; weight-- > 0;) {
        uint64_t counted = layers + weight * COUNT_OF(end_keys), each = divide_up(counted, chunks);
        if (each == 0 || divide_up(counted, each) != chunks)
            continue;
        flags_add(flags, "--parallelism.pipeline_parallel_layers_per_stage %" PRIu64, each);
        for (size_t i = 0; weight == 0 && i < COUNT_OF(end_keys); i++)
            flags_add(flags, "--parallelism.%s 0", end_keys[i]);
        return;
    }
    flags_lack(flags, "vpp");
}

static void write_pipeline(struct stack_flags *flags, uint64_t layers) {
    uint64_t vpp = flags_degree(flags, "vpp");
    size_t row = 0;
    while (row < COUNT_OF(schedules) &&
           !(flags_layout_is(flags, "schedule", schedules[row].schedule) &&
             (schedules[row].chunks > 1) == (vpp > 1)))
        row++;
    if (row < COUNT_OF(schedules))
        flags_add(flags, "--parallelism.pipeline_parallel_schedule %s", schedules[row].name);
    else
        flags_lack(flags, "schedule");
    if (vpp > 2)
        write_chunks(flags, layers, flags_degree(flags, "pp") * vpp);
    flags_add(flags, "--parallelism.pipeline_parallel_microbatch_size %" PRIu64,
              flags_degree(flags, "micro_batch"));
}

static void write_recomputation(struct stack_flags *flags, uint64_t stage_layers) {
    uint64_t some = flags_degree(flags, "recompute_layers"), every = some ? stage_layers / some : 0;
    bool by_layer =
        every > 1 && stage_layers / every == some && flags_layout_is(flags, "recompute", "full");
    flags_add(flags, "--activation_checkpoint.mode %s",
              by_layer ? "selective" : result_text(flags->result, "layout.recompute"));
    if (by_layer)
        flags_add(flags, "--activation_checkpoint.selective_ac_option %" PRIu64, every);
    else if (flags_layout_is(flags, "recompute", "selective"))
        flags_add(flags, "--activation_checkpoint.selective_ac_option op");
    if (some && !by_layer)
        flags_lack(flags, "recompute_layers");
}

static void write_torchtitan(struct stack_flags *flags, const char *stack) {
    (void)stack;
    const struct result *result = flags->result;
    uint64_t pp = flags_degree(flags, "pp"), tp = flags_degree(flags, "tp");
    uint64_t layers = shape_of_model(flags->arena, result->scenario).layers;
    add_degree(flags, "data_parallel_replicate", "dp", 0);
    add_degree(flags, "data_parallel_shard", "fsdp", 0);
    add_degree(flags, "tensor_parallel", "tp", 0);
    add_degree(flags, "pipeline_parallel", "pp", 1);
    add_degree(flags, "context_parallel", "cp", 1);
    add_degree(flags, "expert_parallel", "ep", 1);
    if (flags_degree(flags, "ep") > 1)
        add_degree(flags, "expert_tensor_parallel", "etp", 0);
    else if (flags_degree(flags, "etp") != tp)
        flags_lack(flags, "etp");
    if (pp > 1)
        write_pipeline(flags, layers);
    flags_add(flags,
              "--training.local_batch_size %" PRIu64
              " --training.global_batch_size %.0f --training.seq_len %.0f",
              flags_degree(flags, "micro_batch") *
                  (pp > 1 ? flags_degree(flags, "micro_batches") : 1),
              result_number(result, "batch"), result_number(result, "seq_len"));
    write_recomputation(flags, divide_up(layers, pp));
    if (same_text(result_text(result, "dtype"), "fp8"))
        flags_add(flags, "--model.converters quantize.linear.float8");
    if (flags_degree(flags, "shard_optimizer"))
        flags_lack(flags, "shard_optimizer");
    if (tp > 1 && !flags_degree(flags, "sequence_parallel"))
        flags_lack(flags, "sequence_parallel");
}

const struct dialect torchtitan_dialect = {
    .stacks = "torchtitan",
    .command = COMMAND_TRAIN,
    .signs =
        "flavor seq_len local_batch_size data_parallel_shard_degree data_parallel_replicate_degree "
        "tensor_parallel_degree pipeline_parallel_degree expert_parallel_degree "
        "selective_ac_option config_file module",
    .unmodelled =
        "fsdp_reshard_after_forward=default enable_async_tensor_parallel "
        "disable_loss_parallel enable_fsdp_float8_all_gather pipeline_parallel_schedule_csv "
        "module_fqns_per_model_part mixed_precision_param=bfloat16 training.dtype=float32 "
        "fault_tolerance.enable",
    .read = read_torchtitan,
    .write = write_torchtitan};
