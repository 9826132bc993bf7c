# Tensor parallelism within each node of eight, and FSDP across the nodes.
model: {layers: 80, hidden: 8192, feed_forward: 28672, kv_width: 1024, vocabulary: 128256}
tokens: 8192
microbatches: 8
parallel: {tensor: 8, pipeline: 1, data: all}
