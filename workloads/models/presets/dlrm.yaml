# The layers of MLPerf's first DLRM (Naumov et al., arXiv:1906.00091) for the Criteo terabyte logs.
# Assumed: the tables are grouped by size, and pool about as many rows as in MLPerf's later DLRM.
description: DLRM, a recommender with 26 embedding tables
dense_features: 13
bottom_mlp: [512, 256, 128]
top_mlp: [1024, 1024, 512, 256, 1]
tables:
  - {count: 5, rows: 40M, dim: 128, lookups: 30}
  - {count: 3, rows: 1.4M, dim: 128, lookups: 7}
  - {count: 18, rows: 8000, dim: 128, lookups: 2.4}
