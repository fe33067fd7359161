# From the config.json of meta-llama/Llama-3.1-405B on Hugging Face.
description: Llama 3.1 405B
layers: 126
hidden: 16384
ffn: 53248
heads: 128
kv_heads: 8
head_dim: 128
vocab: 128256
context: 131072
