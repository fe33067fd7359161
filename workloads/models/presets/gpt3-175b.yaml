# Brown et al. (arXiv:2005.14165), with the vocabulary padded to a multiple of 128.
# It was trained on 2,048 tokens; no context is stated, since studies use the shape at any length.
description: GPT-3 175B
layers: 96
hidden: 12288
ffn: 49152
heads: 96
kv_heads: 96
head_dim: 128
vocab: 50304
gated_mlp: false
tied_embeddings: true
norm_bias: true
qkv_bias: true
output_bias: true
mlp_bias: true
learned_positions: 2048
