# For with-twin. Only its rails have a speed of their own: the GPUs share one card, and differ by chance.
behind_peers: 100%
limits:
  - {test: ib_write_bw, share_of_ceiling: 70%, required: true}
  - {test: alltoall, nodes: 2, gpus_per_node: 8, share_of_ceiling: 40%, required: true}
  # NCCL has few channels here, and so cannot load all the rails.
  - {test: allreduce, nodes: 2, gpus_per_node: 8, share_of_ceiling: 25%, required: true}
