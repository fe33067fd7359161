# MaxText on JAX and XLA.
sequence_parallel: true
shards_optimizer: false
overlaps_tensor: true
overlaps_gradients: true
overlaps_pipeline: true
prunes_recomputation: true
offload: 32GiB # assumed

# "Fitted" is to measurements/training.csv.
matmul_speed: 100% # the chips' training_efficiency takes it in
attention_speed: 108% # fitted
expert_speed: 73% # fitted
vector_traffic: 0.90 # fitted
routing_traffic: 4.9 # assumed: as nemo
launch: 0us # the step is compiled whole
interference: 53% # fitted
noise: 2.2% # fitted
