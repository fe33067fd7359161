# From the config.json of google/vit-base-patch16-224 on Hugging Face, in its keys.
description: ViT-B/16, a classifier of images
model_type: vit
num_hidden_layers: 12
hidden_size: 768
intermediate_size: 3072
num_attention_heads: 12
image_size: 224
patch_size: 16
num_labels: 1000
