/* maxtext.c - MaxText's YAML and its key=value overrides. The defaults are those of its base.yml.
 */
#include "run/config/stacks/job_model.h"
#include "run/scenario/question.h"
#include "topology/machine.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Those whose layers the sizes describe in full. */
#define PLAIN_BLOCKS "default llama2 mistral mixtral gemma gpt3 qwen2 qwen3 qwen3_moe deepseek"

/* Of MaxText's mesh, in the order in which podsim gives them slices. */
enum mesh_role {
    ROLE_DATA,
    ROLE_PIPELINE,
    ROLE_FSDP,
    ROLE_EXPERT,
    ROLE_CONTEXT,
    ROLE_TENSOR,
    ROLES
};

/* The first name of each is the one that is written. */
static const char *const role_axes[ROLES] = {
    "data",   "pipeline",         "fsdp fsdp_transpose",
    "expert", "context sequence", "tensor tensor_transpose tensor_sequence"};

/* JAX sees each of a TPU 7x's two chiplets as a device. */
static uint64_t devices_a_chip(const char *system) {
    return system && (strstr(system, "v7x") || strstr(system, "tpu7x")) ? 2 : 1;
}

/* One level of the mesh, "ici" or "dcn". An axis of -1 takes what the others leave of `devices`.
 * Gives the product, or 0 if it has such an axis and `devices` is 0. */
static double read_level(struct translation *job, const char *level, const char *fills_by_default,
                         double devices, double sizes[ROLES], enum mesh_role *filler) {
    double product = 1;
    size_t count;
    *filler = ROLES;
    for (enum mesh_role role = 0; role < ROLES; role++) {
        sizes[role] = 1;
        for (const char **axis = arena_split(job->arena, role_axes[role], " ", &count); *axis;
             axis++) {
            const char *key = arena_format(job->arena, "%s_%s_parallelism", level, *axis);
            if (job_number(job, key, 1) == -1) {
                if (*filler != ROLES)
                    job_fail(job, job_lookup(job, key), "only one %s axis may be -1", level);
                *filler = role;
            }
            sizes[role] *= (double)job_count(job, key, 1);
        }
        product *= sizes[role];
    }
    if (*filler == ROLES &&
        !job_lookup(job, arena_format(job->arena, "%s_%s_parallelism", level, fills_by_default)))
        *filler = same_text(fills_by_default, "data") ? ROLE_DATA : ROLE_FSDP;
    if (*filler == ROLES || devices == 0)
        return *filler == ROLES ? product : 0;
    sizes[*filler] *= fmax(1, floor(devices / product));
    return product * fmax(1, floor(devices / product));
}

static void read_system(struct translation *job) {
    const char *topology = job_text(job, "compile_topology", "");
    if (*topology)
        job_put(job, "system", topology);
    double sizes[ROLES];
    enum mesh_role filler;
    double stated = read_level(job, "dcn", "data", 0, sizes, &filler);
    if (job_count(job, "dcn_data_parallelism", 0) > 0 && stated == 0)
        stated = sizes[ROLE_DATA] * sizes[ROLE_PIPELINE] * sizes[ROLE_FSDP];
    uint64_t slices = job_count(job, "compile_topology_num_slices",
                                job_count(job, "num_slices", (uint64_t)fmin(stated, UINT32_MAX)));
    struct job_size size = job_size(job);
    if (slices > 1 && size.chips == size.domain_chips) /* on GPUs they are the system's own nodes */
        job_put_count(job, "slices", slices);
}

static uint32_t read_size(struct translation *job, const char *key, uint64_t fallback,
                          int doublings) {
    return (uint32_t)fmin(ldexp((double)job_count(job, key, fallback), doublings), UINT32_MAX);
}

static void read_latent_attention(struct translation *job, struct transformer *shape) {
    shape->latent = (struct latent_attention){read_size(job, "kv_lora_rank", 512, 0),
                                              read_size(job, "q_lora_rank", 0, 0),
                                              read_size(job, "qk_rope_head_dim", 64, 0)};
    shape->head_dim = read_size(job, "qk_nope_head_dim", 128, 0) + shape->latent.rope_dim;
    shape->value_dim = read_size(job, "v_head_dim", 128, 0);
}

static void read_model(struct translation *job) {
    const struct job_setting *name = job_lookup(job, "model_name");
    if (name && !same_text(name->text, "default")) {
        job_put_model_named(job, name, name->text);
        return;
    }
    if (scenario_has(job->given, "model") ||
        !job_lookup(job, "base_emb_dim global_parameter_scale"))
        return;
    const char *block = job_text(job, "decoder_block", "llama2");
    if (!has_word(PLAIN_BLOCKS, block))
        job_refuse_layers(job, "decoder_block");
    job_refuse_layers(job, "use_sparse_indexer use_indexer sliding_window_size");
    /* Each doubling of the scale goes to the heads and the MLP, the width or the depth, in turn. */
    int scale = ilogb((double)job_count(job, "global_parameter_scale", 1)), wider = (scale + 2) / 3;
    struct transformer shape = {.layers = read_size(job, "base_num_decoder_layers", 16, scale / 3),
                                .hidden = read_size(job, "base_emb_dim", 2048, (scale + 1) / 3),
                                .heads = read_size(job, "base_num_query_heads", 16, wider),
                                .kv_heads = read_size(job, "base_num_kv_heads", 16, wider),
                                .head_dim = read_size(job, "head_dim", 128, 0),
                                .vocab = read_size(job, "vocab_size", 32000, 0),
                                .ffn = read_size(job, "base_mlp_dim", 7168, wider),
                                .gated_mlp =
                                    strchr(job_text(job, "mlp_activations", "silu,linear"), ','),
                                .tied_embeddings = job_switch(job, "logits_via_embedding")};
    if (job_count(job, "num_experts", 1) > 1) {
        shape.experts = read_size(job, "num_experts", 1, 0);
        shape.experts_per_token = read_size(job, "num_experts_per_tok", 1, 0);
        shape.expert_ffn =
            read_size(job, "base_moe_mlp_dim", job_count(job, "base_mlp_dim", 7168), wider);
    }
    if (same_text(block, "deepseek"))
        shape.shared_ffn =
            shape.expert_ffn * (uint32_t)fmax(0, job_number(job, "shared_experts", 1));
    if (same_text(job_text(job, "attention_type", ""), "mla"))
        read_latent_attention(job, &shape);
    job_put_model_shaped(job,
                         (struct job_shape){shape, job_count(job, "first_num_dense_layers", 0)});
}

static void read_kernels(struct translation *job) {
    const char *policy = job_text(job, "remat_policy", "full"),
               *quantization = job_text(job, "quantization", "");
    if (!*policy || same_text(policy, "full")) {
        job_put(job, "recompute", *policy ? "full" : "none");
    } else if (has_word("minimal minimal_flash minimal_with_context", policy)) {
        job_put(job, "recompute", "selective");
    } else if (!starts_with(policy, "save_") && !ends_with(policy, "_offloaded") &&
               !starts_with(policy, "minimal_") && !same_text(policy, "custom")) {
        if (!scenario_has(job->given, "recompute"))
            job_fail(job, job_lookup(job, "remat_policy"),
                     "'%.100s' is no policy that podsim knows; mend it, or add --recompute",
                     policy);
    } else {
        bool keeps_most = starts_with(policy, "save_dot");
        job_put(job, "recompute", keeps_most ? "selective" : "full");
        job_warn(job, "remat_policy",
                 keeps_most ? "which is taken as --recompute selective"
                            : "which is taken as --recompute full");
    }
    if (strstr(quantization, "fp8") || same_text(quantization, "int8"))
        job_put(job, "dtype", strstr(quantization, "fp8") ? "fp8" : "int8");
    else if (*quantization)
        job_warn(job, "quantization", "which podsim does not model");
    job_put(job, "attention",
            same_text(job_text(job, "attention", ""), "dot_product") ? "naive" : "flash");
    job_put(job, "shard-optimizer",
            job_switch(job, "shard_optimizer_over_data") ? "true" : "false");
    job_take_count(job, "mtp-layers", "mtp_num_layers", 0);
}

static void read_maxtext(struct translation *job) {
    job_put(job, "stack", "maxtext");
    job_take_count(job, "seq-len", "max_target_length", 2048);
    read_model(job);
    read_system(job);
    read_kernels(job);
    struct job_size size = job_size(job);
    double per_chip = (double)devices_a_chip(scenario_text(job->scenario, "system"));
    double inner[ROLES], outer[ROLES], all[ROLES];
    enum mesh_role filler, outer_filler;
    read_level(job, "ici", "fsdp", (double)size.domain_chips * per_chip, inner, &filler);
    read_level(job, "dcn", "data", size.chips ? (double)size.chips / (double)size.domain_chips : 0,
               outer, &outer_filler);
    for (enum mesh_role role = 0; role < ROLES; role++)
        all[role] = fmin(inner[role] * outer[role], UINT32_MAX);
    /* Outside the experts, their axis shards the weights as FSDP does. */
    all[ROLE_FSDP] = fmin(all[ROLE_FSDP] * all[ROLE_EXPERT], UINT32_MAX);
    static const enum mesh_role within_chip[] = {ROLE_FSDP, ROLE_DATA, ROLE_TENSOR};
    for (size_t i = 0; i < COUNT_OF(within_chip); i++)
        if (fmod(all[within_chip[i]], per_chip) == 0) {
            all[within_chip[i]] /= per_chip;
            break;
        }
    uint64_t pp = job_put_count(job, "pp", (uint64_t)all[ROLE_PIPELINE]);
    double model_chips = (double)pp * (double)job_put_count(job, "tp", (uint64_t)all[ROLE_TENSOR]) *
                         (double)job_put_count(job, "cp", (uint64_t)all[ROLE_CONTEXT]);
    job_put_count(job, "ep", (uint64_t)fmin(all[ROLE_EXPERT], all[ROLE_FSDP]));
    /* Where a flag changes a degree, the axis of -1 makes up for it. */
    if (filler == ROLE_FSDP && !scenario_has(job->given, "fsdp"))
        job_put_rest(job, "fsdp", size.chips,
                     model_chips * (double)job_put_count(job, "dp", (uint64_t)all[ROLE_DATA]));
    else if (filler == ROLE_DATA || outer_filler == ROLE_DATA)
        job_put_rest(job, "dp", size.chips,
                     model_chips * (double)job_put_count(job, "fsdp", (uint64_t)all[ROLE_FSDP]));
    else if (job_put_count(job, "fsdp", (uint64_t)all[ROLE_FSDP]))
        job_put_count(job, "dp", (uint64_t)all[ROLE_DATA]);
    if (inner[ROLE_DATA] > 1 && outer[ROLE_PIPELINE] * outer[ROLE_FSDP] > 1)
        job_warn(job, "ici_data_parallelism",
                 "but podsim gives slices to dp first; --placement changes that");

    double at_once =
        floor(job_number(job, "per_device_batch_size", 12) * (double)size.chips * per_chip + 1e-6);
    uint64_t batch =
        job_put_batch(job, at_once * (double)job_count(job, "gradient_accumulation_steps", 1));
    double micro_batch = at_once * model_chips / (double)size.chips /
                         (double)(pp > 1 ? job_count(job, "num_pipeline_microbatches", pp) : 1);
    if (micro_batch >= 1 && micro_batch == floor(micro_batch) &&
        fmod((double)batch * model_chips / (double)size.chips, micro_batch) == 0)
        job_put_count(job, "micro-batch", (uint64_t)micro_batch);
    if (pp > 1)
        job_take_count(job, "vpp", "num_pipeline_repeats",
                       shape_of_model(job->arena, job->scenario).layers / pp /
                           job_count(job, "num_layers_per_pipeline_stage", 1));
}

static uint64_t slices_or_nodes(const struct result *result) {
    struct machine_request request = question_read(result->scenario).machine;
    if (starts_with(result_text(result, "system"), "tpu"))
        return max_u32(request.slices, 1);
    request.fault_count = 0;
    struct error ran_already;
    struct machine *machine = machine_build(&request, &ran_already);
    uint64_t count = machine ? divide_up(machine->chips, machine_domain_chips(machine)) : 1;
    machine_free(machine);
    return count;
}

static void write_mesh(struct stack_flags *flags) {
    uint64_t fsdp = flags_degree(flags, "fsdp"), ep = flags_degree(flags, "ep");
    uint64_t expert = greatest_common_divisor(ep, fsdp), outer = slices_or_nodes(flags->result);
    uint64_t sizes[ROLES] = {
        flags_degree(flags, "dp"), flags_degree(flags, "pp"), fsdp / expert, expert,
        flags_degree(flags, "cp"), flags_degree(flags, "tp")};
    for (enum mesh_role role = 0; role < ROLES; role++) {
        int length = (int)strcspn(role_axes[role], " ");
        uint64_t across = greatest_common_divisor(sizes[role], outer),
                 within = sizes[role] / across;
        outer /= across;
        if (role == ROLE_FSDP)
            within *= devices_a_chip(result_text(flags->result, "system"));
        if (across > 1)
            flags_add(flags, "dcn_%.*s_parallelism=%" PRIu64, length, role_axes[role], across);
        if (within > 1 || role == ROLE_FSDP)
            flags_add(flags, "ici_%.*s_parallelism=%" PRIu64, length, role_axes[role], within);
    }
    if (expert != ep)
        flags_lack(flags, "ep");
    if (flags_degree(flags, "etp") != sizes[ROLE_TENSOR])
        flags_lack(flags, "etp");
    if (sizes[ROLE_TENSOR] > 1 && !flags_degree(flags, "sequence_parallel"))
        flags_lack(flags, "sequence_parallel");
}

static void write_maxtext(struct stack_flags *flags, const char *stack) {
    (void)stack;
    const struct result *result = flags->result;
    uint64_t pp = flags_degree(flags, "pp"), vpp = flags_degree(flags, "vpp");
    uint64_t micro_batches = flags_degree(flags, "micro_batches"),
             steps = pp > 1 ? 1 : micro_batches;
    double devices =
        result_number(result, "chips") * (double)devices_a_chip(result_text(result, "system"));
    write_mesh(flags);
    flags_add(flags, "per_device_batch_size=%.17g max_target_length=%.0f",
              result_number(result, "batch") / (double)steps / devices,
              result_number(result, "seq_len"));
    if (steps > 1)
        flags_add(flags, "gradient_accumulation_steps=%" PRIu64, steps);
    if (pp > 1)
        flags_add(flags,
                  "num_pipeline_microbatches=%" PRIu64 " num_pipeline_repeats=%" PRIu64
                  " num_layers_per_pipeline_stage=%" PRIu64,
                  micro_batches, vpp,
                  divide_up(shape_of_model(flags->arena, result->scenario).layers, pp * vpp));
    flags_add(flags, "remat_policy=%s",
              flags_layout_is(flags, "recompute", "selective")
                  ? "minimal"
                  : result_text(result, "layout.recompute"));
    if (has_word("fp8 int8", result_text(result, "dtype")))
        flags_add(flags, "quantization=%s", result_text(result, "dtype"));
    if (flags_degree(flags, "shard_optimizer"))
        flags_add(flags, "shard_optimizer_over_data=true");
    if (pp > 1 && shape_of_model(flags->arena, result->scenario).layers % (pp * vpp))
        text_add(&flags->lacking, UNEVEN_STAGES);
    if (flags_degree(flags, "recompute_layers"))
        flags_lack(flags, "recompute_layers");
    if (!flags_layout_is(flags, "schedule", "1f1b"))
        flags_lack(flags, "schedule");
}

const struct dialect maxtext_dialect = {
    .stacks = "maxtext",
    .command = COMMAND_TRAIN,
    .signs =
        "base_config per_device_batch_size max_target_length remat_policy base_emb_dim "
        "ici_fsdp_parallelism ici_tensor_parallelism ici_data_parallelism ici_expert_parallelism "
        "dcn_data_parallelism compile_topology model_name",
    .unmodelled = "capacity_factor=1.0 opt_type=adamw weight_dtype=float32 dtype=bfloat16 "
                  "enable_diloco use_dpo use_multimodal use_ring_of_experts pipeline_fsdp_ag_once "
                  "pipeline_delay_activation_forwarding num_vocab_tiling=1 override_model_config",
    .read = read_maxtext,
    .write = write_maxtext};
