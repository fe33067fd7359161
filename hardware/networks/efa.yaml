# What network.kind: efa, Amazon's Elastic Fabric Adapter, gives the keys that a system leaves out.
nic:
  efficiency: 97.5% # assumed; as on InfiniBand
  latency: 2us # assumed; the rest of a step is in nccl.network_step
network:
  latency: 1us # assumed; as on RoCE
  congestion: 4% # assumed; as on Slingshot
nccl:
  network_step: 4us # assumed from one source; read from one cluster
  all_to_all_efficiency: 87% # assumed from one source; read from one cluster
cost: # assumed for every kind, after Wang and others, arXiv:2307.12169
  switch_port: 694
  transceiver: 199
  cable: 50
power: # likewise
  switch_port: 18W
  transceiver: 9W
