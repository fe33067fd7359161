# From the config.json of meta-llama/Llama-3.1-70B on Hugging Face.
description: Llama 3.1 70B
layers: 80
hidden: 8192
ffn: 28672
heads: 64
kv_heads: 8
head_dim: 128
vocab: 128256
context: 131072
