# TensorRT-LLM.
prefills_first: false
max_batch: 2048
step_tokens: 8192
reserved_output: 60% # fitted; by its policy it reserves all of an answer, or none
overlaps_experts: false
pays_for_drafts: true

# "Fitted" is to measurements/serving.csv.
host_step: 0.343ms # fitted
host_request: 27.7us # fitted
host_hidden: 70% # assumed
launch: 91.9us # fitted
front_end: 2.83ms # fitted
handoff: 102ms # fitted
front_end_token: 4us # assumed: a tokenizer's 250,000 tokens a second
matmul_speed: 81% # fitted
stream_speed: 115% # fitted
expert_speed: 42.1% # fitted
expert_stream_speed: 73.8% # fitted
routing_traffic: 2.14 # fitted
routing_latency: 2.12 # fitted
kernel_latency: 1.32 # fitted
routing_variety: 77.1% # fitted
all_reduce_latency: 4.83us # fitted
all_reduce_bandwidth: 300GB/s # fitted
all_reduce_limit: 8MiB # the largest that vLLM gives its custom all-reduce by default
dispatch_latency: 34us # what the low-latency kernels of DeepEP take beyond their bytes

before:
  2025-01: # compiled engines under a runtime in C++, which never evicted
    reserved_output: 100%
    host_hidden: 0%
    host_step: 0.5ms # assumed
    host_request: 4.78us # fitted
    expert_speed: 85% # assumed
    launch: 15us # assumed
    front_end: 0ms
    front_end_token: 0us
    dispatch_latency: 0us
