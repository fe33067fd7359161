# What each model_type of a config.json takes for granted, from the classes of transformers 5.17 and
# diffusers. An entry starts with its names, and gives the defaults of the keys that podsim reads.
# `norms` counts those of a layer, and `has` names what no key says; see hugging_face.c.
llama llava vipllava:
  {vocab_size: 32000, hidden_size: 4096, intermediate_size: 11008, num_hidden_layers: 32,
   num_attention_heads: 32, max_position_embeddings: 2048}
mistral mistral3:
  {vocab_size: 32000, hidden_size: 4096, intermediate_size: 14336, num_hidden_layers: 32,
   num_attention_heads: 32, num_key_value_heads: 8, max_position_embeddings: 131072,
   sliding_window: 4096}
ministral:
  {vocab_size: 32000, hidden_size: 4096, intermediate_size: 14336, num_hidden_layers: 32,
   num_attention_heads: 32, num_key_value_heads: 8, max_position_embeddings: 131072,
   sliding_window: 4096}
ministral3:
  {vocab_size: 131072, hidden_size: 4096, intermediate_size: 14336, num_hidden_layers: 34,
   num_attention_heads: 32, num_key_value_heads: 8, head_dim: 128, max_position_embeddings: 262144}
mixtral:
  {vocab_size: 32000, hidden_size: 4096, intermediate_size: 14336, num_hidden_layers: 32,
   num_attention_heads: 32, num_key_value_heads: 8, max_position_embeddings: 131072,
   num_experts_per_tok: 2, num_local_experts: 8}
phi3:
  {vocab_size: 32064, hidden_size: 3072, intermediate_size: 8192, num_hidden_layers: 32,
   num_attention_heads: 32, max_position_embeddings: 4096, original_max_position_embeddings: 4096}
phi:
  {has: plain_mlp norm_bias, vocab_size: 51200, hidden_size: 2048, intermediate_size: 8192,
   num_hidden_layers: 24, num_attention_heads: 32, max_position_embeddings: 2048, norms: 1,
   use_bias: true, lm_head_bias: true}
phimoe:
  {has: norm_bias, vocab_size: 32064, hidden_size: 4096, intermediate_size: 6400,
   num_hidden_layers: 32, num_attention_heads: 32, num_key_value_heads: 8,
   max_position_embeddings: 131072, num_experts_per_tok: 2, num_local_experts: 16}
granite:
  {vocab_size: 32000, hidden_size: 4096, intermediate_size: 11008, num_hidden_layers: 32,
   num_attention_heads: 32, max_position_embeddings: 2048}
granitemoe:
  {vocab_size: 32000, hidden_size: 4096, intermediate_size: 11008, num_hidden_layers: 32,
   num_attention_heads: 32, max_position_embeddings: 2048, num_local_experts: 8,
   num_experts_per_tok: 2}
granitemoeshared:
  {vocab_size: 32000, hidden_size: 4096, intermediate_size: 11008, num_hidden_layers: 32,
   num_attention_heads: 32, max_position_embeddings: 2048, num_local_experts: 8,
   num_experts_per_tok: 2}
granitemoehybrid:
  {has: mamba2 mamba_norm shared_mlp, vocab_size: 32000, hidden_size: 4096,
   intermediate_size: 11008, num_hidden_layers: 32, num_attention_heads: 32,
   max_position_embeddings: 2048, num_local_experts: 8, num_experts_per_tok: 2,
   shared_intermediate_size: 1024, mamba_n_heads: 128, mamba_n_groups: 1, mamba_d_state: 256,
   mamba_d_conv: 4, mamba_expand: 2}
qwen2 qwen2_vl qwen2_vl_text qwen2_5_vl qwen2_5_vl_text:
  {vocab_size: 151936, hidden_size: 4096, intermediate_size: 22016, num_hidden_layers: 32,
   num_attention_heads: 32, num_key_value_heads: 32, max_position_embeddings: 32768,
   use_sliding_window: false, sliding_window: 4096, max_window_layers: 28, qkv_bias: true}
qwen2_moe:
  {has: shared_expert_gate early_windows, vocab_size: 151936, hidden_size: 2048,
   intermediate_size: 5632, num_hidden_layers: 24, num_attention_heads: 16, num_key_value_heads: 16,
   max_window_layers: 28, sliding_window_pattern: 2,
   max_position_embeddings: 32768, use_sliding_window: false, sliding_window: 4096,
   decoder_sparse_step: 1, moe_intermediate_size: 1408, shared_expert_intermediate_size: 5632,
   num_experts_per_tok: 4, num_experts: 60, qkv_bias: true}
qwen3 qwen3_vl_text:
  {has: qk_norm, vocab_size: 151936, hidden_size: 4096, intermediate_size: 22016,
   num_hidden_layers: 32, num_attention_heads: 32, num_key_value_heads: 32, head_dim: 128,
   max_position_embeddings: 32768, use_sliding_window: false, sliding_window: 4096,
   max_window_layers: 28}
qwen3_moe:
  {has: qk_norm, vocab_size: 151936, hidden_size: 2048, intermediate_size: 6144,
   num_hidden_layers: 24, num_attention_heads: 32, num_key_value_heads: 4,
   max_position_embeddings: 32768, use_sliding_window: false, sliding_window: 4096,
   decoder_sparse_step: 1, moe_intermediate_size: 768, num_experts_per_tok: 8, num_experts: 128}
qwen3_vl_moe_text:
  {has: qk_norm, vocab_size: 151936, hidden_size: 2048, intermediate_size: 5632,
   num_hidden_layers: 24, num_attention_heads: 16, num_key_value_heads: 16,
   max_position_embeddings: 128000, tie_word_embeddings: true, decoder_sparse_step: 1,
   moe_intermediate_size: 1408, num_experts_per_tok: 4, num_experts: 60}
qwen3_next:
  {has: delta qk_norm shared_expert_gate, vocab_size: 151936, hidden_size: 2048,
   intermediate_size: 5632, num_hidden_layers: 48, num_attention_heads: 16, num_key_value_heads: 2,
   max_position_embeddings: 32768, head_dim: 256, linear_conv_kernel_dim: 4,
   linear_key_head_dim: 128, linear_value_head_dim: 128, linear_num_key_heads: 16,
   linear_num_value_heads: 32, decoder_sparse_step: 1, moe_intermediate_size: 512,
   shared_expert_intermediate_size: 512, num_experts_per_tok: 10, num_experts: 512,
   attn_output_gate: true, full_attention_interval: 4}
qwen3_5_text qwen3_5:
  {has: delta qk_norm, vocab_size: 248320, hidden_size: 4096, intermediate_size: 12288,
   num_hidden_layers: 32, num_attention_heads: 16, num_key_value_heads: 4,
   max_position_embeddings: 32768, head_dim: 256, linear_conv_kernel_dim: 4,
   linear_key_head_dim: 128, linear_value_head_dim: 128, linear_num_key_heads: 16,
   linear_num_value_heads: 32, attn_output_gate: true, full_attention_interval: 4}
qwen3_5_moe_text qwen3_5_moe:
  {has: delta qk_norm shared_expert_gate, vocab_size: 248320, hidden_size: 2048,
   num_hidden_layers: 40, num_attention_heads: 16, num_key_value_heads: 2,
   max_position_embeddings: 32768, head_dim: 256, linear_conv_kernel_dim: 4,
   linear_key_head_dim: 128, linear_value_head_dim: 128, linear_num_key_heads: 16,
   linear_num_value_heads: 32, moe_intermediate_size: 512, shared_expert_intermediate_size: 512,
   num_experts_per_tok: 8, num_experts: 256, attn_output_gate: true, full_attention_interval: 4}
gemma:
  {vocab_size: 256000, hidden_size: 3072, intermediate_size: 24576, num_hidden_layers: 28,
   num_attention_heads: 16, num_key_value_heads: 16, head_dim: 256, max_position_embeddings: 8192,
   tie_word_embeddings: true}
gemma2:
  {vocab_size: 256000, hidden_size: 2304, intermediate_size: 9216, num_hidden_layers: 26,
   num_attention_heads: 8, num_key_value_heads: 4, head_dim: 256, max_position_embeddings: 8192,
   tie_word_embeddings: true, sliding_window: 4096, norms: 4, sliding_window_pattern: 2}
gemma3_text gemma3:
  {has: qk_norm scaled_context, vocab_size: 262208, hidden_size: 2304, intermediate_size: 9216,
   num_hidden_layers: 26, num_attention_heads: 8, num_key_value_heads: 4, head_dim: 256,
   max_position_embeddings: 131072, tie_word_embeddings: true, sliding_window: 4096, norms: 4,
   sliding_window_pattern: 6}
gemma4_text gemma4:
  {has: qk_norm global_heads mlp_beside_experts router_bias, vocab_size: 262144, hidden_size: 2304,
   intermediate_size: 9216, num_hidden_layers: 30, num_attention_heads: 8, num_key_value_heads: 4,
   head_dim: 256, max_position_embeddings: 131072, tie_word_embeddings: true, sliding_window: 512,
   vocab_size_per_layer_input: 262144, hidden_size_per_layer_input: 256, enable_moe_block: false,
   norms: 4, sliding_window_pattern: 6, global_head_dim: 512}
gemma4_unified_text gemma4_unified:
  {has: qk_norm global_heads, vocab_size: 262144, hidden_size: 2304, intermediate_size: 9216,
   num_hidden_layers: 30, num_attention_heads: 8, num_key_value_heads: 4, head_dim: 256,
   max_position_embeddings: 262144, tie_word_embeddings: true, sliding_window: 1024, norms: 4,
   sliding_window_pattern: 6, global_head_dim: 512}
gpt2:
  {has: plain_mlp norm_bias position_table, vocab_size: 50257, n_positions: 1024, n_embd: 768,
   n_layer: 12, n_head: 12, tie_word_embeddings: true, use_bias: true}
gpt_bigcode:
  {has: plain_mlp norm_bias position_table, vocab_size: 50257, n_positions: 1024, n_embd: 768,
   n_layer: 12, n_head: 12, multi_query: true, tie_word_embeddings: true, use_bias: true}
gpt_neox:
  {has: plain_mlp norm_bias, vocab_size: 50432, hidden_size: 6144, num_hidden_layers: 44,
   num_attention_heads: 64, intermediate_size: 24576, max_position_embeddings: 2048,
   attention_bias: true, mlp_bias: true}
gptj:
  {has: plain_mlp norm_bias, vocab_size: 50400, n_positions: 2048, n_embd: 4096, n_layer: 28,
   n_head: 16, norms: 1, mlp_bias: true, lm_head_bias: true}
opt:
  {has: plain_mlp norm_bias position_table position_offset, vocab_size: 50272, hidden_size: 768,
   num_hidden_layers: 12, ffn_dim: 3072, max_position_embeddings: 2048, num_attention_heads: 12,
   enable_bias: true, tie_word_embeddings: true}
bloom:
  {has: plain_mlp norm_bias embedding_norm, vocab_size: 250880, hidden_size: 64, n_layer: 2,
   n_head: 8, tie_word_embeddings: true, use_bias: true}
falcon:
  {has: plain_mlp norm_bias, vocab_size: 65024, hidden_size: 4544, num_hidden_layers: 32,
   num_attention_heads: 71, multi_query: true, parallel_attn: true, max_position_embeddings: 2048,
   tie_word_embeddings: true}
mpt:
  {has: plain_mlp, d_model: 2048, n_heads: 16, n_layers: 24, expansion_ratio: 4, max_seq_len: 2048,
   vocab_size: 50368, tie_word_embeddings: true}
starcoder2:
  {has: plain_mlp norm_bias, vocab_size: 49152, hidden_size: 3072, intermediate_size: 12288,
   num_hidden_layers: 30, num_attention_heads: 24, num_key_value_heads: 2,
   max_position_embeddings: 4096, use_bias: true, tie_word_embeddings: true}
stablelm:
  {has: norm_bias, vocab_size: 50304, intermediate_size: 6912, hidden_size: 2560,
   num_hidden_layers: 32, num_attention_heads: 32, num_key_value_heads: 32,
   max_position_embeddings: 4096}
cohere:
  {has: wide_qk_norm, vocab_size: 256000, hidden_size: 8192, intermediate_size: 22528,
   num_hidden_layers: 40, num_attention_heads: 64, max_position_embeddings: 8192,
   tie_word_embeddings: true, use_qk_norm: false, norms: 1}
cohere2:
  {vocab_size: 256000, hidden_size: 8192, intermediate_size: 22528, num_hidden_layers: 40,
   num_attention_heads: 64, max_position_embeddings: 8192, tie_word_embeddings: true,
   sliding_window: 4096, norms: 1, sliding_window_pattern: 4}
olmo:
  {vocab_size: 50304, hidden_size: 4096, intermediate_size: 11008, num_hidden_layers: 32,
   num_attention_heads: 32, max_position_embeddings: 2048, norms: 0}
olmo2:
  {has: wide_qk_norm, vocab_size: 50304, hidden_size: 4096, intermediate_size: 11008,
   num_hidden_layers: 32, num_attention_heads: 32, max_position_embeddings: 2048}
olmo3:
  {has: wide_qk_norm, vocab_size: 50304, hidden_size: 4096, intermediate_size: 11008,
   num_hidden_layers: 32, num_attention_heads: 32, max_position_embeddings: 2048,
   sliding_window: 4096, sliding_window_pattern: 4}
olmo_hybrid:
  {has: delta wide_qk_norm, vocab_size: 100352, hidden_size: 3840, intermediate_size: 11008,
   num_hidden_layers: 32, num_attention_heads: 30, max_position_embeddings: 65536,
   linear_conv_kernel_dim: 4, linear_key_head_dim: 96, linear_value_head_dim: 192,
   linear_num_key_heads: 30, linear_num_value_heads: 30, full_attention_interval: 4}
olmoe:
  {has: wide_qk_norm, vocab_size: 50304, hidden_size: 2048, intermediate_size: 2048,
   num_hidden_layers: 16, num_attention_heads: 16, max_position_embeddings: 4096,
   num_experts_per_tok: 8, num_experts: 64}
glm:
  {vocab_size: 151552, hidden_size: 4096, intermediate_size: 13696, num_hidden_layers: 40,
   num_attention_heads: 32, num_key_value_heads: 2, head_dim: 128, max_position_embeddings: 131072,
   attention_bias: true, attention_out_bias: false}
glm4:
  {vocab_size: 151552, hidden_size: 4096, intermediate_size: 13696, num_hidden_layers: 40,
   num_attention_heads: 32, num_key_value_heads: 2, head_dim: 128, max_position_embeddings: 131072,
   attention_bias: true, norms: 4, attention_out_bias: false}
glm4_moe glm4v_moe_text:
  {has: qk_norm, vocab_size: 151552, hidden_size: 4096, intermediate_size: 10944,
   num_hidden_layers: 46, num_attention_heads: 96, num_key_value_heads: 8,
   max_position_embeddings: 131072, moe_intermediate_size: 1408, num_experts_per_tok: 8,
   n_shared_experts: 1, n_routed_experts: 128, n_group: 1, topk_group: 1, first_k_dense_replace: 1,
   use_qk_norm: false, attention_out_bias: false}
glm4_moe_lite:
  {vocab_size: 154880, hidden_size: 2048, intermediate_size: 10240, moe_intermediate_size: 1536,
   num_hidden_layers: 47, num_attention_heads: 20, num_key_value_heads: 20, n_shared_experts: 1,
   n_routed_experts: 64, kv_lora_rank: 512, q_lora_rank: 768, qk_rope_head_dim: 64, v_head_dim: 256,
   qk_nope_head_dim: 192, n_group: 1, topk_group: 1, num_experts_per_tok: 4,
   max_position_embeddings: 202752, first_k_dense_replace: 1}
glm_moe_dsa:
  {vocab_size: 154880, hidden_size: 6144, intermediate_size: 12288, moe_intermediate_size: 2048,
   num_hidden_layers: 78, num_attention_heads: 64, num_key_value_heads: 64, n_shared_experts: 1,
   n_routed_experts: 256, kv_lora_rank: 512, q_lora_rank: 2048, qk_rope_head_dim: 64,
   v_head_dim: 256, qk_nope_head_dim: 192, n_group: 1, topk_group: 1, num_experts_per_tok: 8,
   max_position_embeddings: 202752, index_topk: 2048, index_head_dim: 128, index_n_heads: 32,
   head_dim: 64, first_k_dense_replace: 3}
deepseek_v2:
  {vocab_size: 102400, hidden_size: 4096, intermediate_size: 11008, num_hidden_layers: 32,
   num_attention_heads: 32, max_position_embeddings: 2048, kv_lora_rank: 512, q_lora_rank: 1536,
   n_routed_experts: 64, n_shared_experts: 2, qk_nope_head_dim: 128, qk_rope_head_dim: 64,
   topk_method: greedy, v_head_dim: 128, moe_intermediate_size: 1407}
deepseek_v3 kimi_k2 kimi_k25:
  {has: router_bias, vocab_size: 129280, hidden_size: 7168, intermediate_size: 18432,
   moe_intermediate_size: 2048, num_hidden_layers: 61, num_attention_heads: 128,
   num_key_value_heads: 128, n_shared_experts: 1, n_routed_experts: 256, kv_lora_rank: 512,
   q_lora_rank: 1536, qk_rope_head_dim: 64, v_head_dim: 128, qk_nope_head_dim: 128, n_group: 8,
   topk_group: 4, num_experts_per_tok: 8, first_k_dense_replace: 3, max_position_embeddings: 4096}
deepseek_v32:
  {vocab_size: 129280, hidden_size: 7168, intermediate_size: 18432, moe_intermediate_size: 2048,
   num_hidden_layers: 61, num_attention_heads: 128, num_key_value_heads: 128, n_shared_experts: 1,
   n_routed_experts: 256, kv_lora_rank: 512, q_lora_rank: 1536, qk_rope_head_dim: 64,
   v_head_dim: 128, qk_nope_head_dim: 128, n_group: 8, topk_group: 4, num_experts_per_tok: 8,
   max_position_embeddings: 163840, index_topk: 2048, index_head_dim: 128, index_n_heads: 64,
   head_dim: 64, first_k_dense_replace: 3}
kimi_linear:
  {has: kimi_delta, vocab_size: 163840, hidden_size: 2304, intermediate_size: 9216,
   moe_intermediate_size: 1024, num_hidden_layers: 27, num_attention_heads: 32,
   num_key_value_heads: 32, n_shared_experts: 1, kv_lora_rank: 512, qk_rope_head_dim: 64,
   v_head_dim: 128, qk_nope_head_dim: 128, n_group: 1, topk_group: 1, num_experts_per_tok: 8,
   max_position_embeddings: 1048576, num_local_experts: 256, linear_head_dim: 128,
   linear_num_heads: 32, linear_conv_kernel_dim: 4, first_k_dense_replace: 1,
   full_attention_interval: 4}
gpt_oss:
  {has: router_bias attention_sinks, num_hidden_layers: 36, num_local_experts: 128,
   vocab_size: 201088, hidden_size: 2880, intermediate_size: 2880, head_dim: 64,
   num_attention_heads: 64, num_key_value_heads: 8, sliding_window: 128,
   max_position_embeddings: 131072, num_experts_per_tok: 4, attention_bias: true, mlp_bias: true,
   sliding_window_pattern: 2}
llama4_text llama4:
  {vocab_size: 202048, hidden_size: 5120, intermediate_size: 8192, intermediate_size_mlp: 16384,
   num_hidden_layers: 48, num_attention_heads: 40, num_key_value_heads: 8, head_dim: 128,
   max_position_embeddings: 131072, num_experts_per_tok: 1, num_local_experts: 16,
   interleave_moe_layer_step: 1, no_rope_layer_interval: 4, attention_chunk_size: 8192,
   n_shared_experts: 1}
dbrx:
  {d_model: 2048, n_heads: 16, n_layers: 24, max_seq_len: 2048, vocab_size: 32000,
   num_key_value_heads: 1, intermediate_size: 3584, num_experts: 4, moe_top_k: 1}
hunyuan_v1_dense:
  {has: qk_norm, vocab_size: 290943, hidden_size: 4096, intermediate_size: 11008,
   num_hidden_layers: 32, num_attention_heads: 32, max_position_embeddings: 2048}
hunyuan_v1_moe hunyuan:
  {has: qk_norm, vocab_size: 290943, hidden_size: 4096, intermediate_size: 11008,
   num_hidden_layers: 32, num_attention_heads: 32, max_position_embeddings: 2048, num_experts: 1,
   moe_topk: 1, n_shared_experts: 1}
hy_v3:
  {has: qk_norm, vocab_size: 120832, hidden_size: 4096, intermediate_size: 13312,
   num_hidden_layers: 80, num_attention_heads: 64, num_key_value_heads: 8, head_dim: 128,
   max_position_embeddings: 131072, num_experts: 192, num_experts_per_tok: 8, num_shared_experts: 1,
   moe_intermediate_size: 1536, first_k_dense_replace: 1}
minimax minimax_text_01 minimax_m1:
  {has: lightning, vocab_size: 32000, hidden_size: 4096, intermediate_size: 14336,
   num_hidden_layers: 32, num_attention_heads: 32, num_key_value_heads: 8,
   max_position_embeddings: 131072, num_experts_per_tok: 2, num_local_experts: 8,
   attn_layer_period: 2, attn_layer_offset: 0}
minimax_m2:
  {has: wide_qk_norm, vocab_size: 200064, hidden_size: 3072, intermediate_size: 1536,
   num_hidden_layers: 62, num_attention_heads: 48, num_key_value_heads: 8, head_dim: 128,
   max_position_embeddings: 196608, num_experts_per_tok: 8, num_local_experts: 256}
nemotron:
  {has: plain_mlp norm_bias, vocab_size: 256000, hidden_size: 6144, intermediate_size: 24576,
   num_hidden_layers: 32, num_attention_heads: 48, max_position_embeddings: 4096}
nemotron_h:
  {has: mamba2 mamba_norm lone_blocks plain_mlp, vocab_size: 131072, hidden_size: 4096,
   num_attention_heads: 32, num_key_value_heads: 8, head_dim: 128, max_position_embeddings: 4096,
   intermediate_size: 21504, ssm_state_size: 128, mamba_num_heads: 128, mamba_head_dim: 64,
   n_groups: 8, conv_kernel: 4, expand: 2, n_routed_experts: 8, n_shared_experts: 1,
   moe_intermediate_size: 7688, moe_shared_expert_intermediate_size: 7688, num_experts_per_tok: 2,
   n_group: 1, topk_group: 1}
jamba:
  {has: mamba mamba_norm, vocab_size: 65536, hidden_size: 4096, intermediate_size: 14336,
   num_hidden_layers: 32, num_attention_heads: 32, num_key_value_heads: 8,
   max_position_embeddings: 262144, num_experts_per_tok: 2, num_experts: 16, expert_layer_period: 2,
   expert_layer_offset: 1, attn_layer_period: 8, attn_layer_offset: 4, mamba_d_state: 16,
   mamba_d_conv: 4, mamba_expand: 2}
bamba:
  {has: mamba2 mamba_norm, vocab_size: 128000, hidden_size: 4096, intermediate_size: 14336,
   num_hidden_layers: 32, num_attention_heads: 32, num_key_value_heads: 8,
   max_position_embeddings: 262144, mamba_n_heads: 128, mamba_n_groups: 1, mamba_d_state: 256,
   mamba_d_conv: 4, mamba_expand: 2}
falcon_h1:
  {has: mamba2 side_by_side, vocab_size: 128000, hidden_size: 4096, intermediate_size: 14336,
   num_hidden_layers: 32, num_attention_heads: 32, num_key_value_heads: 8,
   max_position_embeddings: 8192, mamba_d_ssm: 1024, mamba_n_heads: 128, mamba_n_groups: 1,
   mamba_d_state: 256, mamba_d_conv: 4, mamba_expand: 2}
mamba:
  {has: mamba lone_blocks no_attention, vocab_size: 50280, hidden_size: 768, state_size: 16,
   num_hidden_layers: 32, expand: 2, conv_kernel: 4, tie_word_embeddings: true}
falcon_mamba:
  {has: mamba lone_blocks no_attention, vocab_size: 50280, hidden_size: 768, state_size: 16,
   num_hidden_layers: 32, expand: 2, conv_kernel: 4, tie_word_embeddings: true}
mamba2:
  {has: mamba2 mamba_norm lone_blocks no_attention, num_heads: 128, vocab_size: 32768,
   hidden_size: 4096, state_size: 128, num_hidden_layers: 64, expand: 2, conv_kernel: 4,
   n_groups: 8}
ernie4_5:
  {vocab_size: 103424, hidden_size: 1024, intermediate_size: 3072, num_hidden_layers: 18,
   num_attention_heads: 16, num_key_value_heads: 2, max_position_embeddings: 131072,
   tie_word_embeddings: true, head_dim: 128}
ernie4_5_moe:
  {has: router_bias, vocab_size: 103424, hidden_size: 2560, intermediate_size: 12288,
   num_hidden_layers: 28, num_attention_heads: 20, num_key_value_heads: 4,
   max_position_embeddings: 131072, tie_word_embeddings: true, moe_intermediate_size: 1536,
   moe_k: 6, moe_num_experts: 64, moe_num_shared_experts: 2, moe_layer_start_index: 1,
   moe_layer_interval: 1}
smollm3:
  {vocab_size: 128256, hidden_size: 2048, intermediate_size: 11008, num_hidden_layers: 36,
   num_attention_heads: 16, num_key_value_heads: 4, max_position_embeddings: 32768,
   use_sliding_window: false, tie_word_embeddings: true, has: windows_without_rope,
   no_rope_layer_interval: 4}
seed_oss:
  {vocab_size: 155136, hidden_size: 4096, intermediate_size: 27648, num_hidden_layers: 64,
   num_attention_heads: 80, num_key_value_heads: 8, max_position_embeddings: 524288,
   attention_bias: true, head_dim: 128, attention_out_bias: false}
exaone4:
  {has: qk_norm, vocab_size: 102400, hidden_size: 4096, intermediate_size: 16384,
   num_hidden_layers: 32, num_attention_heads: 32, num_key_value_heads: 32,
   max_position_embeddings: 2048, sliding_window: 4096, sliding_window_pattern: 4}
exaone_moe:
  {has: qk_norm, vocab_size: 102400, hidden_size: 4096, intermediate_size: 16384,
   num_hidden_layers: 32, num_attention_heads: 32, num_key_value_heads: 32,
   max_position_embeddings: 2048, sliding_window: 4096, sliding_window_pattern: 4,
   first_k_dense_replace: 1, moe_intermediate_size: 1024, num_experts: 64, num_experts_per_tok: 8,
   num_shared_experts: 1}
afmoe:
  {has: qk_norm router_bias, vocab_size: 200192, hidden_size: 2048, intermediate_size: 6144,
   moe_intermediate_size: 1408, num_hidden_layers: 32, num_dense_layers: 1, num_attention_heads: 16,
   head_dim: 128, max_position_embeddings: 16384, num_experts: 64, num_experts_per_tok: 6,
   num_shared_experts: 2, global_attn_every_n_layers: 4, sliding_window: 1024, norms: 4,
   attn_output_gate: true}
dots1:
  {has: qk_norm, vocab_size: 152064, hidden_size: 4608, intermediate_size: 10944,
   moe_intermediate_size: 1408, num_hidden_layers: 62, num_attention_heads: 32,
   num_key_value_heads: 32, n_group: 1, topk_group: 1, max_position_embeddings: 2048,
   sliding_window: 4096, max_window_layers: 62}
arcee:
  {has: plain_mlp, vocab_size: 32000, hidden_size: 2560, intermediate_size: 18432,
   num_hidden_layers: 32, num_attention_heads: 32, max_position_embeddings: 4096}
apertus:
  {has: plain_mlp qk_norm, vocab_size: 131072, hidden_size: 4096, intermediate_size: 14336,
   num_hidden_layers: 32, num_attention_heads: 32, max_position_embeddings: 65536}
bert:
  {has: encoder plain_mlp norm_bias position_table, vocab_size: 30522, hidden_size: 768,
   num_hidden_layers: 12, num_attention_heads: 12, intermediate_size: 3072,
   max_position_embeddings: 512, type_vocab_size: 2, tie_word_embeddings: true, use_bias: true}
roberta xlm-roberta:
  {has: encoder plain_mlp norm_bias position_table, vocab_size: 50265, hidden_size: 768,
   num_hidden_layers: 12, num_attention_heads: 12, intermediate_size: 3072,
   max_position_embeddings: 512, type_vocab_size: 2, tie_word_embeddings: true, use_bias: true}
t5:
  {has: encoder_decoder always_tied plain_mlp, vocab_size: 32128, d_model: 512, d_kv: 64,
   d_ff: 2048, num_layers: 6, num_heads: 8, relative_attention_num_buckets: 32,
   feed_forward_proj: relu}
mt5:
  {has: encoder_decoder always_tied plain_mlp, vocab_size: 250112, d_model: 512, d_kv: 64,
   d_ff: 1024, num_layers: 8, num_heads: 6, relative_attention_num_buckets: 32,
   feed_forward_proj: gated-gelu, tie_word_embeddings: true}
vit:
  {hidden_size: 768, num_hidden_layers: 12, num_attention_heads: 12, intermediate_size: 3072,
   image_size: 224, patch_size: 16, num_channels: 3, qkv_bias: true}
clip_vision_model:
  {hidden_size: 768, intermediate_size: 3072, num_hidden_layers: 12, num_attention_heads: 12,
   num_channels: 3, image_size: 224, patch_size: 32}
siglip_vision_model:
  {hidden_size: 768, intermediate_size: 3072, num_hidden_layers: 12, num_attention_heads: 12,
   num_channels: 3, image_size: 224, patch_size: 16}
WanTransformer3DModel WanModel:
  {num_attention_heads: 40, attention_head_dim: 128, num_layers: 40, ffn_dim: 13824,
   in_channels: 16, out_channels: 16, text_dim: 4096}
FluxTransformer2DModel:
  {num_attention_heads: 24, attention_head_dim: 128, num_layers: 19, num_single_layers: 38,
   in_channels: 64, joint_attention_dim: 4096, pooled_projection_dim: 768}
