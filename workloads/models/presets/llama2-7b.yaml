# From the config.json of meta-llama/Llama-2-7b-hf on Hugging Face.
description: Llama 2 7B
layers: 32
hidden: 4096
ffn: 11008
heads: 32
kv_heads: 32
head_dim: 128
vocab: 32000
context: 4096
