# For a fabric that falls short. Two-node allreduce flatters the network unless it is forced into a ring, and
# alltoall often gains from more channels for each peer.
collectives: [allreduce, alltoall]
nodes: [2, all]
gpus: all
minbytes: 1M
in_place: true
variants:
  ring: {NCCL_ALGO: Ring}
  four_channels: {NCCL_NCHANNELS_PER_NET_PEER: 4}
  four_queue_pairs: {NCCL_IB_QPS_PER_CONNECTION: 4, NCCL_IB_SPLIT_DATA_ON_QPS: 1}
