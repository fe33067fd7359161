/* megatron.c - Megatron-LM's arguments, and NeMo's YAML and overrides, which share their names. */
#include "run/config/stacks/job_model.h"
#include "run/config/syntax/pattern.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define FLASH_KEYS                                                                                 \
    "use_flash_attn use_flash_attn_v1 use_flash_attn_v2 use_flash_attn_triton "                    \
    "use_flash_attn_builder"

static uint32_t read_size(struct translation *job, const char *keys, uint64_t fallback) {
    return (uint32_t)job_count(job, keys, fallback);
}

/* An MLP is four times as wide as the model; a gated one two thirds of that, in steps of 64. */
static uint64_t default_ffn(const struct transformer *shape) {
    return shape->gated_mlp ? (uint64_t)shape->hidden * 8 / 3 / 64 * 64
                            : (uint64_t)shape->hidden * 4;
}

static void read_attention(struct translation *job, bool is_nemo, struct transformer *shape) {
    shape->heads = read_size(job, "num_attention_heads", 1);
    shape->kv_heads = shape->heads;
    if (is_nemo || job_switch(job, "group_query_attention"))
        shape->kv_heads = read_size(job, "num_query_groups", is_nemo ? shape->heads : 1);
    shape->kv_heads = read_size(job, "num_key_value_heads", shape->kv_heads);
    shape->head_dim = read_size(job, "kv_channels", shape->hidden / max_u32(shape->heads, 1));
    const char *window = job_text(job, "window_size", "");
    shape->window = *window == '-' ? 0 : (uint32_t)strtoul(window + strspn(window, "(["), NULL, 10);
    if (!job_switch(job, "multi_latent_attention"))
        return;
    shape->latent = (struct latent_attention){read_size(job, "kv_lora_rank", 32),
                                              read_size(job, "q_lora_rank", 0),
                                              read_size(job, "qk_pos_emb_head_dim", 64)};
    shape->kv_heads = shape->heads;
    shape->head_dim = read_size(job, "qk_head_dim", 128) + shape->latent.rope_dim;
    shape->value_dim = read_size(job, "v_head_dim", 128);
}

/* A number, or a 0 or a 1 for each layer. Gives the layers that have a 1; 0 for a number. */
static uint64_t count_marked_layers(struct translation *job, const char *key, uint64_t layers) {
    const char *text = job_text(job, key, ""), *marks = pattern_expand(job->arena, text);
    if (!*text || (marks && is_digits(marks) && !strpbrk(text, "[,")))
        return 0;
    if (marks && strlen(marks) == layers && strspn(marks, "01") == layers && strchr(marks, '1'))
        return pattern_count(marks, '1');
    job_fail(job, job_lookup(job, key), "give a 0 or a 1 for each of the %" PRIu64 " layers",
             layers);
    return 0;
}

static uint64_t read_period(struct translation *job, const char *key) {
    const char *text = job_text(job, key, "");
    return strtoul(text + strspn(text, "'\""), NULL, 10);
}

/* Lists keep their count of each kind of layer, or for windows the nearest, but not their order. */
static void read_layer_kinds(struct translation *job, struct job_shape *shape) {
    uint64_t layers = shape->sizes.layers;
    uint64_t windows = count_marked_layers(job, "window_attn_skip_freq", layers);
    if (windows < layers)
        shape->full_attention_every =
            windows ? layers / (layers - windows) : read_period(job, "window_attn_skip_freq");
    if (!shape->sizes.experts)
        return;
    uint64_t sparse = count_marked_layers(job, "moe_layer_freq", layers);
    if (!sparse)
        shape->experts_every =
            job_count(job, "expert_interval",
                      job_switch(job, "deepspeed") ? 2 : read_period(job, "moe_layer_freq"));
    else if (layers % sparse == 0)
        shape->experts_every = layers / sparse;
    else
        shape->dense_layers = layers - sparse;
}

static const char *read_tokenizer(struct translation *job) {
    const struct job_setting *type = job_lookup(job, "tokenizer_type tokenizer.type"),
                             *model = job_lookup(job, "tokenizer_model");
    return type && model && starts_with(type->text, "H") ? model->text : type ? type->text : NULL;
}

static void read_model(struct translation *job, bool is_nemo) {
    if (scenario_has(job->given, "model") || !job_lookup(job, "num_layers") ||
        !job_lookup(job, "hidden_size"))
        return;
    job_refuse_layers(job, "hybrid_override_pattern hybrid_layer_pattern hybrid_attention_ratio "
                           "is_hybrid_model experimental_attention_variant linear_attention_type "
                           "attention_output_gate moe_latent_size decoder_seq_length "
                           "heterogeneous_layers_config_path");
    struct transformer shape = {
        .layers = read_size(job, "num_layers", 0),
        .hidden = read_size(job, "hidden_size", 0),
        .vocab = read_size(job, "vocab_size padded_vocab_size override_vocab_size", 0),
        .gated_mlp = job_switch(job, "swiglu gated_linear_unit quick_geglu geglu") ||
                     ends_with(job_text(job, "activation", ""), "glu"),
        .tied_embeddings = is_nemo && job_lookup(job, "share_embeddings_and_output_weights")
                               ? job_switch(job, "share_embeddings_and_output_weights")
                               : !job_switch(job, "untie_embeddings_and_output_weights"),
        .experts = read_size(job, "num_experts num_moe_experts", 0)};
    shape.ffn = read_size(job, "ffn_hidden_size", default_ffn(&shape));
    read_attention(job, is_nemo, &shape);
    shape.experts = shape.experts > 1 ? shape.experts : 0;
    if (shape.experts) {
        shape.experts_per_token =
            read_size(job, "moe_router_topk topk", job_switch(job, "deepspeed") ? 1 : 2);
        shape.expert_ffn = read_size(job, "moe_ffn_hidden_size", shape.ffn);
        shape.shared_ffn = read_size(job, "moe_shared_expert_intermediate_size", 0);
        shape.expert_groups = read_size(job, "moe_router_num_groups", 0);
        shape.groups_per_token = read_size(job, "moe_router_group_topk", 0);
    }
    struct job_shape described = {shape, .tokenizer = read_tokenizer(job)};
    read_layer_kinds(job, &described);
    job_put_model_shaped(job, described);
}

/* A layout parts its chunks by "|". */
static uint64_t read_layout_chunks(struct translation *job, uint64_t pp) {
    const char *key = "pipeline_model_parallel_layout";
    const char *layout = pattern_expand(job->arena, job_text(job, key, ""));
    job_warn(job, key,
             "of which podsim takes the number of chunks, and shares the layers out itself");
    return layout ? divide_up(pattern_count(layout, '|') + 1, pp) : 1;
}

static uint64_t read_chunks(struct translation *job, uint64_t pp) {
    uint64_t chunk_layers = job_count(job, "num_layers_per_virtual_pipeline_stage", 0);
    uint64_t vpp = read_layout_chunks(job, pp);
    if (chunk_layers) {
        uint64_t layers = shape_of_model(job->arena, job->scenario).layers +
                          job_switch(job, "account_for_embedding_in_pipeline_split") +
                          job_switch(job, "account_for_loss_in_pipeline_split");
        vpp = divide_up(layers / pp, chunk_layers);
    }
    vpp = job_count(
        job, "num_virtual_stages_per_pipeline_rank virtual_pipeline_model_parallel_size", vpp);
    return job_put_count(job, "vpp", pp > 1 ? vpp : 1);
}

static void read_recomputation(struct translation *job, uint64_t vpp) {
    const char *granularity =
        job_text(job, "recompute_granularity activations_checkpoint_granularity",
                 job_switch(job, "checkpoint_activations") ? "full" : "");
    if (job_switch(job, "recompute_activations"))
        granularity = "selective";
    job_put(job, "recompute", *granularity ? granularity : "none");
    /* A block is so many layers of each chunk. */
    if (same_text(granularity, "full") && !scenario_has(job->given, "recompute") &&
        same_text(job_text(job, "recompute_method activations_checkpoint_method", ""), "block"))
        job_put_count(
            job, "recompute-layers",
            vpp * job_count(job, "recompute_num_layers activations_checkpoint_num_layers", 0));
}

static void read_kernels(struct translation *job, bool is_core) {
    const char *recipe = job_text(job, "mixed_precision", "");
    if (job_switch(job, "fp4 fp4_format") || strstr(recipe, "fp4"))
        job_put(job, "dtype", "fp4");
    else if (job_switch(job, "fp8 fp8_format") || strstr(recipe, "fp8"))
        job_put(job, "dtype", "fp8");
    else if (job_switch(job, "fp16"))
        job_put(job, "dtype", "fp16");
    bool is_fused = is_core ? !has_word("unfused local", job_text(job, "attention_backend", "auto"))
                            : job_first_on(job, FLASH_KEYS) != NULL;
    job_put(job, "attention", is_fused ? "flash" : "naive");
    job_take_count(job, "mtp-layers", "mtp_num_layers", 0);
    if (same_text(job_text(job, "peft_scheme", ""), "lora"))
        job_take_count(job, "lora-rank", "lora_tuning.adapter_dim", 32);
}

/* Whether replicas shard the optimiser's state (1), the gradients too (2), or everything (3). */
static uint64_t read_zero_stage(struct translation *job) {
    const char *keys = "zero_stage";
    uint64_t stage = job_count(job, keys, 0);
    if (job_first_on(job, "use_torch_fsdp2 fsdp use_megatron_fsdp use_custom_fsdp")) {
        keys = "data_parallel_sharding_strategy";
        const char *strategy = job_text(job, keys, "optim_grads_params");
        stage = starts_with(strategy, "optim") ? 1 + pattern_count(strategy, '_') : 0;
    }
    if (stage == 2)
        job_warn(job, keys, "but podsim shards only the optimiser's state, or everything");
    return stage;
}

/* NeMo nests its keys under "model" and "trainer". */
static bool is_of_nemo(const struct translation *job) {
    for (size_t i = 0; i < job->settings.count; i++)
        if (starts_with(job->settings.at[i].key, "model.") ||
            starts_with(job->settings.at[i].key, "trainer."))
            return true;
    return false;
}

/* Today's Megatron-LM is Megatron-Core with Transformer Engine, which podsim's stacks call nemo. */
static bool is_of_core(struct translation *job) {
    return !same_text(job_text(job, "transformer_impl", ""), "local") &&
           !job_first_on(job, "use_legacy_models deepspeed deepspeed_config zero_stage ddp_impl "
                              "checkpoint_activations data_impl");
}

/* Megatron-LM overlaps these only when it is asked to. */
static void warn_of_overlaps(struct translation *job) {
    const struct scenario *scenario = job->scenario;
    bool gradients = !job_switch(job, "overlap_grad_reduce") && scenario_whole(scenario, "dp") > 1;
    bool tensors = !job_switch(job, "tp_comm_overlap") && scenario_whole(scenario, "tp") > 1;
    if ((gradients || tensors) && !job->is_study && !scenario_has(job->given, "stack"))
        warnings_add(job->settings.warnings,
                     "%s lacks%s%s%s, which the stack nemo takes for granted; the job may be "
                     "slower than this",
                     job->path, gradients ? " --overlap-grad-reduce" : "",
                     gradients && tensors ? " and" : "", tensors ? " --tp-comm-overlap" : "");
}

static void read_megatron(struct translation *job) {
    bool is_nemo = is_of_nemo(job), is_core = is_nemo || is_of_core(job);
    job_put(job, "stack", is_core ? "nemo" : "megatron");
    job_warn(job, "recipe factory", PYTHON_RECIPE);
    job_take_count(job, "seq-len", "seq_length encoder_seq_length", 0);
    read_model(job, is_nemo);
    read_kernels(job, is_core);
    uint64_t pp = job_take_count(job, "pp", "pipeline_model_parallel_size", 1);
    double model_chips = (double)pp *
                         (double)job_take_count(job, "tp", "tensor_model_parallel_size", 1) *
                         (double)job_take_count(job, "cp", "context_parallel_size", 1);
    job_take_count(job, "ep", "expert_model_parallel_size moe_expert_parallel_size", 1);
    if (job_lookup(job, "expert_tensor_parallel_size") &&
        shape_of_model(job->arena, job->scenario).experts)
        job_take_count(job, "etp", "expert_tensor_parallel_size", 0);
    read_recomputation(job, read_chunks(job, pp));
    job_put(job, "schedule", "1f1b");
    job_put(job, "sequence-parallel", job_switch(job, "sequence_parallel") ? "true" : "false");

    uint64_t chips = job_size(job).chips;
    uint64_t zero_stage = read_zero_stage(job);
    if (zero_stage == 3)
        job_put_rest(job, "fsdp", chips,
                     model_chips * (double)job_take_count(
                                       job, "dp", "num_distributed_optimizer_instances", 1));
    else
        job_put_rest(job, "dp", chips, model_chips * (double)job_put_count(job, "fsdp", 1));
    bool shards = zero_stage == 1 || zero_stage == 2 ||
                  job_switch(job, "use_distributed_optimizer") ||
                  strstr(job_text(job, "optim.name", ""), "distributed");
    job_put(job, "shard-optimizer", shards ? "true" : "false");

    uint64_t micro_batch = job_take_count(job, "micro-batch", "micro_batch_size", 0);
    if (!job_take_count(job, "batch", "global_batch_size", 0) && micro_batch)
        job_put_batch(job, (double)micro_batch * (double)chips / model_chips);
    if (is_core && !is_nemo)
        warn_of_overlaps(job);
}

/* NeMo takes "group.key=value", and Megatron-LM "--key value". */
static void add_setting(struct stack_flags *flags, const char *group, const char *key,
                        const char *value) {
    if (group)
        flags_add(flags, "%s.%s=%s", group, key, value);
    else if (same_text(value, "true"))
        flags_add(flags, "--%s", option_name_of_key(flags->arena, key));
    else if (!same_text(value, "false"))
        flags_add(flags, "--%s %s", option_name_of_key(flags->arena, key), value);
}

static void add_count(struct stack_flags *flags, const char *group, const char *key, uint64_t count,
                      uint64_t unless) {
    if (count != unless)
        add_setting(flags, group, key, short_printf("%" PRIu64, count).text);
}

static void write_recomputation(struct stack_flags *flags, const char *model) {
    uint64_t layers = flags_degree(flags, "recompute_layers"), vpp = flags_degree(flags, "vpp");
    bool is_full = flags_layout_is(flags, "recompute", "full");
    if (!flags_layout_is(flags, "recompute", "none"))
        add_setting(flags, model, "recompute_granularity", is_full ? "full" : "selective");
    if (is_full) {
        add_setting(flags, model, "recompute_method", layers ? "block" : "uniform");
        add_count(flags, model, "recompute_num_layers", layers ? divide_up(layers, vpp) : 1, 0);
    }
    if (layers && (!is_full || layers % vpp))
        flags_lack(flags, "recompute_layers");
}

/* Chunks must be equal, though the embedding and the loss may each count as a layer. */
static void write_split(struct stack_flags *flags, const char *model) {
    uint64_t chunks = flags_degree(flags, "pp") * flags_degree(flags, "vpp");
    uint64_t layers = chunks > 1 ? shape_of_model(flags->arena, flags->result->scenario).layers : 0;
    uint64_t missing = (chunks - layers % chunks) % chunks;
    if (missing == 2)
        add_setting(flags, model, "account_for_embedding_in_pipeline_split", "true");
    if (missing == 1 || missing == 2)
        add_setting(flags, model, "account_for_loss_in_pipeline_split", "true");
    if (missing > 2)
        text_add(&flags->lacking, UNEVEN_STAGES);
}

static void write_megatron(struct stack_flags *flags, const char *stack) {
    bool is_nemo = same_text(stack, "nemo");
    const char *model = is_nemo ? "model" : NULL, *train = is_nemo ? "train" : NULL,
               *ddp = is_nemo ? "ddp" : NULL;
    const char *dtype = result_text(flags->result, "dtype");
    uint64_t tp = flags_degree(flags, "tp");
    add_count(flags, model, "tensor_model_parallel_size", tp, 0);
    add_count(flags, model, "pipeline_model_parallel_size", flags_degree(flags, "pp"), 0);
    add_count(flags, model,
              is_nemo ? "virtual_pipeline_model_parallel_size"
                      : "num_virtual_stages_per_pipeline_rank",
              flags_degree(flags, "vpp"), 1);
    write_split(flags, model);
    add_count(flags, model, "context_parallel_size", flags_degree(flags, "cp"), 1);
    add_count(flags, model, "expert_model_parallel_size", flags_degree(flags, "ep"), 1);
    add_count(flags, model, "expert_tensor_parallel_size", flags_degree(flags, "etp"), tp);
    add_setting(flags, model, "sequence_parallel",
                flags_degree(flags, "sequence_parallel") ? "true" : "false");
    if (flags_degree(flags, "fsdp") > 1) {
        if (is_nemo)
            add_setting(flags, "dist", "use_megatron_fsdp", "true");
        add_setting(flags, ddp, "use_megatron_fsdp", "true");
        add_setting(flags, is_nemo ? "checkpoint" : NULL, "ckpt_format", "fsdp_dtensor");
        add_setting(flags, ddp, "data_parallel_sharding_strategy", "optim_grads_params");
        add_count(flags, ddp, "num_distributed_optimizer_instances", flags_degree(flags, "dp"), 1);
    }
    bool shards = flags_degree(flags, "shard_optimizer");
    if (shards || flags_degree(flags, "fsdp") == 1) /* Megatron-FSDP does not run without it */
        add_setting(flags, is_nemo ? "optimizer" : NULL, "use_distributed_optimizer",
                    shards ? "true" : "false");
    add_count(flags, train, "micro_batch_size", flags_degree(flags, "micro_batch"), 0);
    add_count(flags, train, "global_batch_size", (uint64_t)result_number(flags->result, "batch"),
              0);
    uint64_t seq_len = (uint64_t)result_number(flags->result, "seq_len");
    add_count(flags, model, "seq_length", seq_len, 0);
    if (is_nemo) /* which must agree */
        add_count(flags, "dataset", "seq_length", seq_len, 0);
    else
        flags_add(flags, "--transformer-impl local%s",
                  scenario_is(flags->result->scenario, "attention", "naive") ? ""
                                                                             : " --use-flash-attn");
    write_recomputation(flags, model);
    if (has_word("fp8 fp4", dtype))
        add_setting(flags, is_nemo ? "mixed_precision" : NULL,
                    short_printf("%s%s", dtype, is_nemo ? "" : "_format").text,
                    same_text(dtype, "fp8") ? "hybrid" : "e2m1");
    if (!flags_layout_is(flags, "schedule", "1f1b"))
        flags_lack(flags, "schedule");
}

const struct dialect megatron_dialect = {
    .stacks = "megatron nemo",
    .command = COMMAND_TRAIN,
    .signs =
        "tensor_model_parallel_size pipeline_model_parallel_size expert_model_parallel_size "
        "context_parallel_size micro_batch_size global_batch_size seq_length encoder_seq_length "
        "num_attention_heads use_distributed_optimizer",
    .unmodelled = "rampup_batch_size moe_expert_capacity_factor recompute_modules=core_attn "
                  "decoder_first_pipeline_num_layers "
                  "decoder_last_pipeline_num_layers distribute_saved_activations "
                  "use_precision_aware_optimizer cp_comm_type=p2p optimizer=adam "
                  "num_distributed_optimizer_instances=1 moe_layer_recompute fp8_param_gather "
                  "use_tp_pp_dp_mapping moe_token_dispatcher_type=alltoall|flex",
    .read = read_megatron,
    .write = write_megatron};
