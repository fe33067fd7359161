# From the config.json of Qwen/Qwen2.5-7B on Hugging Face.
description: Qwen2.5 7B
layers: 28
hidden: 3584
ffn: 18944
heads: 28
kv_heads: 4
head_dim: 128
vocab: 152064
context: 131072
qkv_bias: true
