# From the config.json of google/gemma-3-27b-it on Hugging Face.
description: Gemma 3 27B
layers: 62
hidden: 5376
ffn: 21504
heads: 32
kv_heads: 16
head_dim: 128
vocab: 262208
context: 131072
tied_embeddings: true
sliding_window: 1024
full_attention_every: 6
norms: 4
qk_norm: true
vision_config: {model_type: siglip_vision_model, num_hidden_layers: 27, hidden_size: 1152,
                intermediate_size: 4304, num_attention_heads: 16, image_size: 896, patch_size: 14}
