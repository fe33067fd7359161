# From the config.json of meta-llama/Llama-2-70b-hf on Hugging Face.
description: Llama 2 70B
layers: 80
hidden: 8192
ffn: 28672
heads: 64
kv_heads: 8
head_dim: 128
vocab: 32000
context: 4096
