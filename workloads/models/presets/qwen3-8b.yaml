# From the config.json of Qwen/Qwen3-8B on Hugging Face.
description: Qwen3 8B
layers: 36
hidden: 4096
ffn: 12288
heads: 32
kv_heads: 8
head_dim: 128
vocab: 151936
context: 40960
qk_norm: true
