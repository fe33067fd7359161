# Eager PyTorch with FSDP.
sequence_parallel: true
shards_optimizer: false
overlaps_tensor: false
overlaps_gradients: true
overlaps_pipeline: true
prunes_recomputation: true

# "Fitted" is to measurements/training.csv.
matmul_speed: 91% # fitted
attention_speed: 58% # fitted
expert_speed: 85% # assumed
vector_traffic: 1.83 # fitted
routing_traffic: 4.9 # assumed: as nemo
launch: 30us # assumed
interference: 44% # fitted
noise: 0.4% # fitted
