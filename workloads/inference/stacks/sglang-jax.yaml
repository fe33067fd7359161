# SGLang-JAX, on TPUs. XLA compiles every step whole, collectives included.
prefills_first: true
max_batch: 4096
step_tokens: 8192
reserved_output: 40% # assumed, as in SGLang
pays_for_drafts: true

# "Fitted" is to measurements/serving.csv.
host_step: 2.35ms # fitted
host_request: 8.84us # fitted
host_hidden: 70% # assumed
front_end: 2.83ms # fitted
handoff: 102ms # fitted
front_end_token: 4us # assumed: a tokenizer's 250,000 tokens a second
matmul_speed: 87% # fitted
expert_speed: 35.6% # fitted
expert_stream_speed: 73.8% # fitted
routing_traffic: 2.14 # fitted
routing_latency: 2.12 # fitted
routing_variety: 77.1% # fitted
