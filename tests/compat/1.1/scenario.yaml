command: collective
op: all-reduce
algorithm: ring
system: system.yaml
size: 8e8
set: {link.bandwidth: 50GB/s}
fault: [chip1=50%]
