# SGLang.
prefills_first: true
max_batch: 4096
step_tokens: 8192
reserved_output: 40% # assumed: its estimate falls from 70% to 10% while nothing is retracted
overlaps_experts: true # two-batch overlap
pays_for_drafts: true

# "Fitted" is to measurements/serving.csv, most of it for all engines together.
host_step: 1.5ms # fitted
host_request: 15us # fitted
host_hidden: 70% # assumed
front_end: 4ms # fitted
front_end_token: 4us # assumed: a tokenizer's 250,000 tokens a second
handoff: 130ms # fitted
matmul_speed: 80% # fitted
expert_speed: 53% # fitted
expert_stream_speed: 77% # fitted
routing_variety: 80% # fitted
routing_traffic: 2.2 # fitted
routing_latency: 2.6 # fitted
kernel_latency: 0.95 # fitted
launch: 55us # fitted
expert_launch: 0.8ms # fitted
all_reduce_latency: 5.5us # fitted
all_reduce_bandwidth: 270GB/s # fitted
all_reduce_limit: 8MiB # assumed, after the default of vLLM's custom all-reduce
dispatch_latency: 34us # what DeepEP's low-latency kernels take beyond their bytes, by its docs

before:
  2026-01:
    routing_latency: 7 # fitted
