# Eight micro-batches through the forward pass of three stages.
podsim-trace: 1
ranks: 3
ops:
  - repeat: 8
    ops:
      - {recv: 32MiB, rank: 1, from: 0}
      - {recv: 32MiB, rank: 2, from: 1}
      - compute: 1ms
      - {send: 32MiB, rank: 0, to: 1}
      - {send: 32MiB, rank: 1, to: 2}
