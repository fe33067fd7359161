{layers: 2, hidden: 512, ffn: 1024, heads: 8, vocab: 1000, experts: 4,
 experts_per_token: 2, dtypes: {experts: fp8}}
