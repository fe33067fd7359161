# From the config.json of openai/gpt-oss-120b on Hugging Face.
description: gpt-oss 120B
layers: 36
hidden: 2880
heads: 64
kv_heads: 8
head_dim: 64
vocab: 201088
context: 131072
sliding_window: 128
full_attention_every: 2
experts: 128
experts_per_token: 4
expert_ffn: 2880
qkv_bias: true
output_bias: true
mlp_bias: true
router_bias: true
attention_sinks: true
dtypes: {experts: mxfp4}
