# From transformer/config.json of Wan-AI/Wan2.1-T2V-14B-Diffusers on Hugging Face, in its keys.
description: Wan 2.1 14B, from text to video
_class_name: WanTransformer3DModel
num_layers: 40
num_attention_heads: 40
attention_head_dim: 128
ffn_dim: 13824
in_channels: 16
out_channels: 16
text_dim: 4096
