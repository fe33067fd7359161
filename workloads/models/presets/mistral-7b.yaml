# From the config.json of mistralai/Mistral-7B-Instruct-v0.2 on Hugging Face.
description: Mistral 7B v0.2
layers: 32
hidden: 4096
ffn: 14336
heads: 32
kv_heads: 8
head_dim: 128
vocab: 32000
context: 32768
