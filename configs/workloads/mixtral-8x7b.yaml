# A mixture of experts in two stages, with an expert on each of eight ranks. It needs a multiple of 16 ranks.
model: {layers: 32, hidden: 4096, feed_forward: 14336, kv_width: 1024, vocabulary: 32000,
        experts: 8, experts_per_token: 2}
tokens: 4096
microbatches: 16
parallel: {pipeline: 2, expert: 8, data: all}
