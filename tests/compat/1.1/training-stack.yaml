# NeMo and Megatron-Bridge: Megatron-Core with Transformer Engine.
# "Fitted" is to measurements/training.csv.
sequence_parallel: true
shards_optimizer: true
overlaps_tensor: true
overlaps_gradients: true
overlaps_pipeline: true
overlaps_experts: true
relays_tokens: true # DeepEP and HybridEP
quantizes_dispatch: true
has_etp: true
reorders_axes: true # the order of its parallel state
recomputes_some_layers: true # --recompute-method block
prunes_recomputation: false
keeps_attention: true
bucket: 1M # the default of Megatron-Core
graphs_from: 16 # the recipes for NVL72 racks use CUDA graphs

fp32_gradients: true
stores_quantized: true
drops_expert_results: true
runtime: 3GiB # assumed
fragmentation: 5% # assumed: its buffers are laid out once
logit_bytes: 6 # in 16 bits, and once in fp32

matmul_speed: 100% # the chips' training_efficiency takes it in
attention_speed: 100% # likewise
expert_speed: 100% # assumed: a grouped matmul is as fast as its shapes
vector_traffic: 1.09 # fitted
routing_traffic: 2.82 # fitted
bias_traffic: 4.45 # fitted
cast_traffic: 0.587 # fitted
image_traffic: 207 # fitted
launch: 35.6us # fitted
routing_launch: 20.4us # fitted
interference: 68.3% # fitted
noise: 0.831% # fitted
host_noise: 3.62ms # fitted

before:
  2026-05:
    overlaps_experts: false
    quantizes_dispatch: false
    routing_traffic: 6.45 # fitted
  2025-07:
    relays_tokens: false
    graphs_from: 0
    routing_launch: 38us # assumed from one source
