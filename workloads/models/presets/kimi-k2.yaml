# From the config.json of moonshotai/Kimi-K2-Instruct on Hugging Face.
description: Kimi K2
layers: 61
hidden: 7168
ffn: 18432
heads: 64
kv_heads: 64
head_dim: 192
vocab: 163840
context: 131072
value_dim: 128
kv_rank: 512
query_rank: 1536
rope_dim: 64
experts: 384
experts_per_token: 8
expert_ffn: 2048
shared_experts: 1
dense_layers: 1
router_bias: true
dtype: fp8
