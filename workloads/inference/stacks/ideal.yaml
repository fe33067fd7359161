# No host, and kernels at the chip's own rates. What a stack's file leaves out is as here.
prefills_first: false
max_batch: 8192
step_tokens: 8192
reserved_output: 0%
