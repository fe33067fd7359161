# From the config.json of Qwen/Qwen3-30B-A3B on Hugging Face.
description: Qwen3 30B-A3B
layers: 48
hidden: 2048
heads: 32
kv_heads: 4
head_dim: 128
vocab: 151936
context: 40960
experts: 128
experts_per_token: 8
expert_ffn: 768
qk_norm: true
