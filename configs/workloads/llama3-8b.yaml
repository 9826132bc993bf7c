# FSDP over all ranks, so it fits any number of them.
model: {layers: 32, hidden: 4096, feed_forward: 14336, kv_width: 1024, vocabulary: 128256}
tokens: 8192
microbatches: 1
parallel: {data: all}
