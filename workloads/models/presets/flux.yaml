# From transformer/config.json of black-forest-labs/FLUX.1-dev on Hugging Face, in its keys.
description: FLUX.1, from text to images
_class_name: FluxTransformer2DModel
num_layers: 19
num_single_layers: 38
num_attention_heads: 24
attention_head_dim: 128
in_channels: 64
joint_attention_dim: 4096
pooled_projection_dim: 768
guidance_embeds: true
