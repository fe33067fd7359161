/* engines.c - the command lines of vLLM, SGLang and trtllm-serve.
 *
 * vLLM's tensor group is that of attention, and its data-parallel ranks share the experts. The
 * other two count all of a stage's chips as the tensor group, and part them for attention. */
#include "run/config/stacks/job_model.h"

#include <inttypes.h>
#include <string.h>

#define VLLM_ROLE(role)                                                                            \
    "--kv-transfer-config '{\"kv_connector\":\"NixlConnector\",\"kv_role\":\"" role "\"}'"
#define SIXTEEN_BITS "dtype=auto|half|float16|bfloat16"
#define TP_KEYS "tensor_parallel_size tp_size tp"
#define PP_KEYS "pipeline_parallel_size pp_size pp"
#define DP_KEYS "data_parallel_size dp_size dp"
#define METHOD_KEYS                                                                                \
    "speculative_algorithm speculative_model speculative_config.method speculative_config.model "  \
    "speculative_config.decoding_type"
#define EP_KEYS "expert_parallel_size ep_size ep moe_expert_parallel_size"

/* NULL for a method that podsim does not know. */
static const char *dtype_of_method(const char *method) {
    static const char *const marks[][2] = {
        {"fp4", "fp4"},     {"w4", "int4"},   {"fp8", "fp8"},
        {"int8", "int8"},   {"awq", "int4"},  {"gptq", "int4"},
        {"marlin", "int4"}, {"bf16", "bf16"}, {"bfloat16", "bf16"}};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strstr(method, marks[i][0]))
            return marks[i][1];
    return NULL;
}

static void read_dtype(struct translation *job, const char *option, const char *keys,
                       const char *dtype) {
    const char *method = job_text(job, keys, "auto");
    if (dtype_of_method(method))
        dtype = dtype_of_method(method);
    else if (!dtype && *method && !same_text(method, "auto"))
        job_warn(job, keys,
                 arena_format(job->arena, "which names no precision; --%s sets one", option));
    if (dtype)
        job_put(job, option, dtype);
}

/* Unless they are told otherwise, the engines keep the cache in 16 bits beside weights of 8, where
 * --dtype alone would narrow it. NVIDIA's checkpoints bring an fp8 cache with them. */
static void read_cache_dtype(struct translation *job, const struct job_setting *model) {
    const char *dtype = scenario_text(job->scenario, "dtype");
    bool is_of_modelopt = starts_with(job_text(job, "quantization", ""), "modelopt") ||
                          (model && starts_with(model->text, "nvidia/"));
    read_dtype(job, "kv-dtype", "kv_cache_dtype kv_cache_config.dtype",
               dtype && has_word("fp8 int8", dtype) && !is_of_modelopt ? "bf16" : NULL);
}

/* Gives whether the model has experts. */
static bool read_engine(struct translation *job, const char *stack, const char *memory_key) {
    job->is_flat = true;
    job_put(job, "stack", stack);
    job_put(job, "batching", "continuous"); /* which tells `plan` that the job is to serve */
    const struct job_setting *model = job_lookup(job, "model model_path");
    read_dtype(job, "dtype", "quantization q",
               model ? job_put_model_named(job, model, model->text) : NULL);
    read_cache_dtype(job, model);
    uint64_t pp = job_take_count(job, "pp", PP_KEYS, 1);
    if (job->in_prefill && !job->is_study && pp != scenario_whole(job->scenario, "pp"))
        job_warn(job, PP_KEYS, "but podsim gives both pools the same --pp");
    if (job->settings.prefill_servers)
        job_lookup(job, "disaggregation_mode kv_transfer_config.kv_connector server_role");
    if (memory_key && job_number(job, memory_key, 0) > 0)
        job_put(job, "memory-fraction",
                format_exact(job_number(job, memory_key, 0), UNIT_NUMBER).text);
    return shape_of_model(job->arena, job->scenario).experts > 0;
}

/* How many drafted tokens are accepted depends on the text, so no configuration can say. */
static void read_speculation(struct translation *job, const char *keys, uint64_t own_tokens) {
    uint64_t tokens = job_count(job, keys, 0);
    if (tokens > own_tokens && scenario_has(job->given, "accepted-tokens"))
        job_put_count(job, "draft-tokens", tokens - own_tokens);
    else if (tokens > own_tokens)
        job_warn(job, keys,
                 "but speculation is left out until --accepted-tokens says what a step gains");
    else if (!scenario_has(job->given, "draft-tokens"))
        job_warn(job, METHOD_KEYS,
                 "but speculation is left out until --draft-tokens and --accepted-tokens say more");
}

static void check_replicas(struct translation *job, uint64_t replicas) {
    uint64_t stage = max_u32((uint32_t)scenario_whole(job->scenario, "tp"),
                             (uint32_t)scenario_whole(job->scenario, "ep"));
    job->replicas = replicas;
    if (replicas > 1 && !job->is_study && !job->settings.prefill_servers &&
        job_size(job).chips != replicas * stage * scenario_whole(job->scenario, "pp"))
        job_warn(job, DP_KEYS, "but the system is filled with as many replicas as it holds");
}

static void read_vllm(struct translation *job) {
    bool has_experts = read_engine(job, "vllm", "gpu_memory_utilization");
    uint64_t tp = job_take_count(job, "tp", TP_KEYS, 1), dp = job_count(job, DP_KEYS, 1);
    bool spreads = job_switch(job, "enable_expert_parallel ep");
    if (has_experts && dp > 1 && !spreads)
        job_warn(job, DP_KEYS, "so each expert is split over all ranks; podsim spreads them whole");
    job_put_count(job, "ep", has_experts && (spreads || dp > 1) ? tp * dp : 1);
    check_replicas(job, has_experts ? 1 : dp);
    job_lookup(job, "data_parallel_size_local data_parallel_start_rank data_parallel_rank "
                    "data_parallel_rpc_port");
    job_take_count(job, "max-batch", "max_num_seqs", 0);
    job_take_count(job, "step-tokens", "max_num_batched_tokens", 0);
    if (job_switch(job, "no_enable_chunked_prefill") ||
        (job_lookup(job, "enable_chunked_prefill") && !job_switch(job, "enable_chunked_prefill")))
        job_put(job, "prefill", "first");
    read_speculation(job, "speculative_config.num_speculative_tokens num_speculative_tokens", 0);
}

/* `groups` is of attention, within the `stage` chips. */
static void put_stage(struct translation *job, bool has_experts, uint64_t stage, uint64_t groups,
                      uint64_t ep) {
    if (stage % groups)
        job_fail(job, job_lookup(job, DP_KEYS),
                 "it does not divide the tensor-parallel size, %" PRIu64, stage);
    if (has_experts && groups > 1 && ep != stage)
        job_warn(job, "enable_dp_attention enable_attention_dp",
                 "with each expert split over several chips; podsim spreads them whole");
    job_put_count(job, "tp", stage / groups);
    job_put_count(job, "ep", !has_experts ? 1 : groups > 1 ? stage : ep);
}

static void read_sglang(struct translation *job) {
    const char *launcher = job_text(job, "launcher", "");
    bool has_experts = read_engine(job, same_text(launcher, "sglang-jax") ? launcher : "sglang",
                                   "mem_fraction_static");
    uint64_t stage = job_count(job, TP_KEYS, 1), dp = job_count(job, DP_KEYS, 1);
    uint64_t groups = job_switch(job, "enable_dp_attention") ? dp : 1,
             ep = job_count(job, EP_KEYS, 1);
    bool spreads = job_switch(job, "enable_ep_moe") || job_switch(job, "enable_deepep_moe") ||
                   job_switch(job, "moe_a2a_backend");
    put_stage(job, has_experts, stage, groups, spreads ? stage : ep);
    check_replicas(job, dp / groups);
    /* It shares both limits out among the groups. */
    job_put_count(job, "max-batch", divide_up(job_count(job, "max_running_requests", 0), groups));
    job_put_count(job, "step-tokens", divide_up(job_count(job, "chunked_prefill_size", 0), groups));
    if (job_number(job, "chunked_prefill_size", 0) < 0)
        job_warn(job, "chunked_prefill_size", "but podsim cuts prompts at --step-tokens");
    if (job_switch(job, "enable_mixed_chunk"))
        job_put(job, "prefill", "mixed");
    read_speculation(job, "speculative_num_draft_tokens", 1);
}

static void read_trtllm(struct translation *job) {
    bool has_experts = read_engine(job, "trtllm", NULL);
    uint64_t stage = job_count(job, TP_KEYS, 1);
    put_stage(job, has_experts, stage, job_switch(job, "enable_attention_dp") ? stage : 1,
              job_count(job, EP_KEYS, 1));
    job_take_count(job, "max-batch", "max_batch_size", 0);
    job_take_count(job, "step-tokens", "max_num_tokens", 0);
    read_speculation(
        job, "speculative_config.max_draft_len speculative_config.num_nextn_predict_layers", 0);
}

static void add_launch(struct stack_flags *flags, const char *launch) {
    flags_add(flags, "%s ", launch);
    text_add_shell_word(&flags->line, result_text(flags->result, "model"));
}

static void add_degree(struct stack_flags *flags, const char *flag, uint64_t degree) {
    if (degree > 1)
        flags_add(flags, "%s %" PRIu64, flag, degree);
}

/* An option that was given or chosen, times `factor`. */
static void add_limit(struct stack_flags *flags, const char *flag, const char *option,
                      uint64_t factor) {
    const char *text = flags_option(flags, option);
    struct error checked_when_set;
    double value;
    if (text && parse_quantity(text, option_named(option)->unit, &value, &checked_when_set))
        flags_add(flags, "%s %.15g", flag, value * (double)factor);
}

static void add_cache_dtype(struct stack_flags *flags, const char *flag) {
    if (same_text(result_text(flags->result, "kv_dtype"), "fp8"))
        flags_add(flags, "%s", flag);
}

/* A checkpoint brings its own precision, and only fp8 can be asked of any. */
static void add_dtypes(struct stack_flags *flags, const char *cache_flag) {
    if (scenario_is(flags->result->scenario, "dtype", "fp8"))
        flags_add(flags, "--quantization fp8");
    add_cache_dtype(flags, cache_flag);
}

static void write_vllm(struct stack_flags *flags, const char *stack) {
    (void)stack;
    uint64_t tp = flags_degree(flags, "tp"), ep = flags_degree(flags, "ep");
    add_launch(flags, "vllm serve");
    flags_add(flags, "--tensor-parallel-size %" PRIu64, tp);
    add_degree(flags, "--pipeline-parallel-size", flags_degree(flags, "pp"));
    add_degree(flags, "--data-parallel-size", ep / tp);
    if (ep > 1 && ep >= tp)
        flags_add(flags, "--enable-expert-parallel");
    else if (ep > 1)
        flags_lack(flags, "ep");
    add_limit(flags, "--max-num-seqs", "max-batch", 1);
    add_limit(flags, "--max-num-batched-tokens", "step-tokens", 1);
    add_limit(flags, "--gpu-memory-utilization", "memory-fraction", 1);
    add_dtypes(flags, "--kv-cache-dtype fp8");
}

static void write_sglang(struct stack_flags *flags, const char *stack) {
    uint64_t tp = flags_degree(flags, "tp"), ep = flags_degree(flags, "ep"),
             groups = divide_up(ep, tp);
    add_launch(flags, same_text(stack, "sglang") ? "python -m sglang.launch_server --model-path"
                                                 : "python -m sgl_jax.launch_server --model-path");
    flags_add(flags, "--tp-size %" PRIu64, tp * groups);
    add_degree(flags, "--pp-size", flags_degree(flags, "pp"));
    add_degree(flags, "--ep-size", ep);
    add_degree(flags, "--enable-dp-attention --dp-size", groups);
    add_limit(flags, "--max-running-requests", "max-batch", groups);
    add_limit(flags, "--chunked-prefill-size", "step-tokens", groups);
    add_limit(flags, "--mem-fraction-static", "memory-fraction", 1);
    add_dtypes(flags, "--kv-cache-dtype fp8_e4m3");
}

static void write_trtllm(struct stack_flags *flags, const char *stack) {
    (void)stack;
    uint64_t tp = flags_degree(flags, "tp"), ep = flags_degree(flags, "ep");
    add_launch(flags, "trtllm-serve");
    flags_add(flags, "--tp_size %" PRIu64, ep > tp ? ep : tp);
    add_degree(flags, "--pp_size", flags_degree(flags, "pp"));
    add_degree(flags, "--ep_size", ep);
    if (ep > tp)
        flags_add(flags, "--enable_attention_dp");
    if (ep > tp && tp > 1)
        flags_lack(flags, "tp");
    add_limit(flags, "--max_batch_size", "max-batch", 1);
    add_limit(flags, "--max_num_tokens", "step-tokens", 1);
    add_cache_dtype(flags, "--kv_cache_dtype fp8");
}

const struct dialect vllm_dialect = {
    .stacks = "vllm",
    .command = COMMAND_INFER,
    .signs =
        "tensor_parallel_size pipeline_parallel_size data_parallel_size max_num_seqs max_model_len "
        "max_num_batched_tokens gpu_memory_utilization enable_expert_parallel",
    .unmodelled = "enforce_eager enable_lora kv_connector enable_dbo enable_eplb dcp "
                  "num_gpu_blocks_override kv_cache_memory_bytes enable_prefix_caching "
                  "scheduling_policy=fcfs hf_overrides " SIXTEEN_BITS,
    .prefill_role = VLLM_ROLE("kv_producer"),
    .decode_role = VLLM_ROLE("kv_consumer"),
    .read = read_vllm,
    .write = write_vllm};

const struct dialect sglang_dialect = {
    .stacks = "sglang sglang-jax",
    .command = COMMAND_INFER,
    .signs = "model_path tp tp_size dp_size ep_size mem_fraction_static max_running_requests "
             "chunked_prefill_size enable_dp_attention",
    .unmodelled =
        "disable_cuda_graph disable_overlap_schedule disaggregation_mode enable_lora lora_paths "
        "enable_two_batch_overlap enable_eplb ep_num_redundant_experts max_total_tokens "
        "enable_hierarchical_cache torchao_config moe_dense_tp_size "
        "json_model_override_args " SIXTEEN_BITS,
    .prefill_role = "--disaggregation-mode prefill",
    .decode_role = "--disaggregation-mode decode",
    .read = read_sglang,
    .write = write_sglang};

const struct dialect trtllm_dialect = {
    .stacks = "trtllm",
    .command = COMMAND_INFER,
    .signs = "max_batch_size max_num_tokens enable_attention_dp kv_cache_free_gpu_memory_fraction",
    .unmodelled =
        "kv_cache_free_gpu_memory_fraction free_gpu_memory_fraction max_beam_width=1 server_role",
    .prefill_role = "--server_role context",
    .decode_role = "--server_role generation",
    .read = read_trtllm,
    .write = write_trtllm};
