# From the config.json of meta-llama/Llama-4-Scout-17B-16E-Instruct on Hugging Face, in its keys.
description: Llama 4 Scout
model_type: llama4_text
num_hidden_layers: 48
hidden_size: 5120
num_attention_heads: 40
num_key_value_heads: 8
head_dim: 128
attention_chunk_size: 8192
vocab_size: 202048
max_position_embeddings: 10485760
intermediate_size: 8192
intermediate_size_mlp: 16384
num_local_experts: 16
num_experts_per_tok: 1
interleave_moe_layer_step: 1
vision_config: {model_type: llama4_vision_model, num_hidden_layers: 34, hidden_size: 1408,
                intermediate_size: 5632, num_attention_heads: 16, image_size: 336, patch_size: 14}
