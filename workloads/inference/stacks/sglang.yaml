# SGLang.
prefills_first: true
max_batch: 4096
step_tokens: 8192
reserved_output: 40% # assumed: its estimate falls from 70% to 10% while nothing is retracted
overlaps_experts: true # two-batch overlap
pays_for_drafts: true

# "Fitted" is to measurements/serving.csv, most of it for all engines together.
host_step: 1.04ms # fitted
host_request: 15.9us # fitted
host_hidden: 70% # assumed
front_end: 3.39ms # fitted
front_end_token: 4us # assumed: a tokenizer's 250,000 tokens a second
handoff: 14.2ms # fitted
matmul_speed: 76.9% # fitted
expert_speed: 37.8% # fitted
expert_stream_speed: 79.8% # fitted
routing_variety: 64.6% # fitted
routing_traffic: 0.5 # fitted
routing_latency: 2.78 # fitted
kernel_latency: 1.06 # fitted
launch: 40us # assumed: an eager PyTorch operator, with its share of the Python around it
expert_launch: 0.966ms # fitted
all_reduce_latency: 5.61us # fitted
all_reduce_bandwidth: 259GB/s # fitted
all_reduce_limit: 8MiB # assumed, after the default of vLLM's custom all-reduce
dispatch_latency: 34us # what DeepEP's low-latency kernels take beyond their bytes, by its docs

before:
  2026-01:
    routing_latency: 12.1 # fitted
