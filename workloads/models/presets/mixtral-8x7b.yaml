# From the config.json of mistralai/Mixtral-8x7B-v0.1 on Hugging Face.
description: Mixtral 8x7B
layers: 32
hidden: 4096
heads: 32
kv_heads: 8
head_dim: 128
vocab: 32000
context: 32768
experts: 8
experts_per_token: 2
expert_ffn: 14336
