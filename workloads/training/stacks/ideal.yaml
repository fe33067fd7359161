# Software that costs nothing, so that closed forms hold on the ideal fabrics.
sequence_parallel: false
shards_optimizer: false
overlaps_tensor: false
overlaps_gradients: true
overlaps_pipeline: true
has_zero_bubble: true
has_dualpipe: true
has_etp: true
reorders_axes: true
recomputes_some_layers: true
prunes_recomputation: false

# By definition.
matmul_speed: 100%
attention_speed: 100%
expert_speed: 100%
vector_traffic: 1
routing_traffic: 1
launch: 0us
interference: 0%
noise: 0%
