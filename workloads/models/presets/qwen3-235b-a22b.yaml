# From the config.json of Qwen/Qwen3-235B-A22B on Hugging Face.
description: Qwen3 235B-A22B
layers: 94
hidden: 4096
heads: 64
kv_heads: 4
head_dim: 128
vocab: 151936
context: 40960
experts: 128
experts_per_token: 8
expert_ffn: 1536
qk_norm: true
