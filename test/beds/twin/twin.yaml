# For with-twin. Only its rails have a speed of their own: the GPUs share one card, and differ by chance.
behind_peers: 100%
limits:
  - {test: ib_write_bw, share_of_ceiling: 70%, required: true}
  - {test: alltoall, nodes: 2, gpus_per_node: 8, share_of_ceiling: 40%, required: true}
  # With four channels, NCCL loads only four rails. That is 27% of the ceiling of eight.
  - {test: allreduce, nodes: 2, gpus_per_node: 8, share_of_ceiling: 20%, required: true}
