# From the config.json of meta-llama/Llama-3.1-8B on Hugging Face.
description: Llama 3.1 8B
layers: 32
hidden: 4096
ffn: 14336
heads: 32
kv_heads: 8
head_dim: 128
vocab: 128256
context: 131072
