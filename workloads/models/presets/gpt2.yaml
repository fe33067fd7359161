# From the config.json of openai-community/gpt2 on Hugging Face.
description: GPT-2 124M
layers: 12
hidden: 768
ffn: 3072
heads: 12
kv_heads: 12
head_dim: 64
vocab: 50257
context: 1024
gated_mlp: false
tied_embeddings: true
norm_bias: true
qkv_bias: true
output_bias: true
mlp_bias: true
learned_positions: 1024
