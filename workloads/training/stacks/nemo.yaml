# NeMo: Megatron-Core with Transformer Engine.
sequence_parallel: true
shards_optimizer: true
overlaps_tensor: true
overlaps_gradients: true
overlaps_pipeline: true
prunes_recomputation: false
relays_tokens: true # DeepEP, with the overlap of expert traffic

# "Fitted" is to measurements/training.csv.
matmul_speed: 98% # fitted
attention_speed: 104% # fitted
expert_speed: 85% # assumed
vector_traffic: 1.16 # fitted
routing_traffic: 4.9 # fitted
launch: 61us # fitted
interference: 9% # fitted
noise: 0.8% # fitted
