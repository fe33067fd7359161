# SGLang-JAX, on TPUs. XLA compiles every step whole, collectives included.
prefills_first: true
max_batch: 4096
step_tokens: 8192
reserved_output: 40% # assumed, as in SGLang
pays_for_drafts: true

# "Fitted" is to measurements/serving.csv, most of it for all engines together.
host_step: 1.06ms # fitted
host_request: 18us # fitted
host_hidden: 70% # assumed
front_end: 2.21ms # fitted
front_end_token: 4us # assumed: a tokenizer's 250,000 tokens a second
handoff: 8.34ms # fitted
matmul_speed: 74.6% # fitted
expert_speed: 47% # fitted
expert_stream_speed: 91.5% # fitted
routing_variety: 77.1% # fitted
routing_traffic: 1 # fitted
routing_latency: 2.96 # fitted
