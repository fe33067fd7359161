# Megatron-LM of 2021 to 2023.
sequence_parallel: false
shards_optimizer: false
overlaps_tensor: false
overlaps_gradients: false
overlaps_pipeline: false
prunes_recomputation: false

# "Fitted" is to measurements/training.csv.
matmul_speed: 92% # fitted
attention_speed: 78% # fitted
expert_speed: 85% # assumed
vector_traffic: 0.95 # fitted
routing_traffic: 4.9 # assumed: as nemo
launch: 127us # fitted
interference: 0% # nothing overlaps
noise: 1.2% # fitted
