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
prunes_recomputation: false
fp32_gradients: true
stores_quantized: true

runtime: 3GiB # assumed
fragmentation: 5% # assumed: its buffers are laid out once
logit_bytes: 6 # in 16 bits, and once in fp32

matmul_speed: 98% # fitted
attention_speed: 104% # fitted
expert_speed: 85% # fitted
vector_traffic: 1.16 # fitted
routing_traffic: 2 # fitted
image_traffic: 220 # fitted
cast_traffic: 1 # fitted
routing_stall: 0us # the step is one CUDA graph
launch: 5us # assumed, likewise
interference: 20% # fitted
noise: 0.8% # fitted

before:
  2026-05:
    overlaps_experts: false
    quantizes_dispatch: false
    routing_traffic: 3 # fitted
    routing_stall: 500us # fitted
    launch: 30us # fitted
  2025-07:
    relays_tokens: false
    routing_traffic: 5 # fitted
    routing_stall: 1ms # fitted
