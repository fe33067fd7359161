# From the config.json of Qwen/Qwen3-Next-80B-A3B-Instruct on Hugging Face, in its keys.
description: Qwen3-Next 80B-A3B
model_type: qwen3_next
num_hidden_layers: 48
hidden_size: 2048
vocab_size: 151936
max_position_embeddings: 262144
full_attention_interval: 4
num_attention_heads: 16
num_key_value_heads: 2
head_dim: 256
linear_num_key_heads: 16
linear_num_value_heads: 32
linear_key_head_dim: 128
linear_value_head_dim: 128
linear_conv_kernel_dim: 4
num_experts: 512
num_experts_per_tok: 10
moe_intermediate_size: 512
shared_expert_intermediate_size: 512
