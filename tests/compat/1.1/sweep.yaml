command: collective
op: all-gather
system: torus:2
size: [1KiB, 1MiB]
