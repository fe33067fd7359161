# Narayanan et al. (arXiv:2104.04473), table 1.
description: Megatron's GPT of a trillion parameters
layers: 128
hidden: 25600
ffn: 102400
heads: 160
kv_heads: 160
head_dim: 160
vocab: 51200
gated_mlp: false
tied_embeddings: true
norm_bias: true
qkv_bias: true
output_bias: true
mlp_bias: true
learned_positions: 2048
