# SGLang.
prefills_first: true
max_batch: 4096
step_tokens: 8192
reserved_output: 40% # assumed: its estimate falls from 70% to 10% while nothing is retracted
overlaps_experts: true # two-batch overlap
pays_for_drafts: true

# "Fitted" is to measurements/serving.csv.
host_step: 2.35ms # fitted
host_request: 8.84us # fitted
host_hidden: 70% # assumed
launch: 89.6us # fitted
front_end: 2.83ms # fitted
handoff: 102ms # fitted
front_end_token: 4us # assumed: a tokenizer's 250,000 tokens a second
matmul_speed: 87% # fitted
stream_speed: 115% # fitted
expert_speed: 35.6% # fitted
expert_stream_speed: 73.8% # fitted
routing_traffic: 2.14 # fitted
routing_latency: 2.12 # fitted
kernel_latency: 1.87 # fitted
routing_variety: 77.1% # fitted
all_reduce_latency: 4.83us # fitted
all_reduce_bandwidth: 300GB/s # fitted
all_reduce_limit: 8MiB # the largest that vLLM gives its custom all-reduce by default
dispatch_latency: 34us # what the low-latency kernels of DeepEP take beyond their bytes
