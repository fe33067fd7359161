# From the config.json of google/gemma-2-9b on Hugging Face.
description: Gemma 2 9B
layers: 42
hidden: 3584
ffn: 14336
heads: 16
kv_heads: 8
head_dim: 256
vocab: 256000
context: 8192
tied_embeddings: true
sliding_window: 4096
full_attention_every: 2
norms: 4
