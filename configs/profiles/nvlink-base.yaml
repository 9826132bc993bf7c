# A limit for every shape that has no published limit. The shares are this project's own: they lie safely below
# what healthy clusters were seen to reach (docs/limits.md), so they catch a gross fault and not a subtle one.
# Each is more than half of the healthy figure, but for those with `floor`, where none is known.
name: nvlink-base
description: Floors for nodes whose GPUs are joined by NVLink
extends: node-base
# Many clusters have no DCGM. If it runs, what it finds still counts.
required_items: [info, health, memory, nvlink, compute, nccl, stress, rdma, training]
limits:
  - &floor
    {test: [allgather, reducescatter, broadcast, reduce], nodes: 2+, share_of_ceiling: 70%, statistic: peak,
     from_size: 1G, follows_run: true, tolerance: 0%,
     source: "derived: Shakedown's floor for shapes with no published limit"}
  # One GPU per node runs a ring at the rail's rate.
  - {<<: *floor, test: allreduce, gpus_per_node: 1, share_of_ceiling: 80%}
  # On few nodes the ceiling assumes a tree, and NCCL may choose a ring, which reaches much less of it.
  - {<<: *floor, test: allreduce, nodes: 2-4, gpus_per_node: 2+, share_of_ceiling: 52%}
  - {<<: *floor, test: allreduce, nodes: 5+, gpus_per_node: 2+, share_of_ceiling: 65%}
  # A single flow between two nodes reaches about half a rail with NCCL's default channels.
  - {<<: *floor, test: alltoall, share_of_ceiling: 60%}
  - {<<: *floor, test: alltoall, nodes: 2-3, gpus_per_node: 1-2, share_of_ceiling: 42%}
  - {<<: *floor, test: sendrecv, share_of_ceiling: 42%}
  - {<<: *floor, test: sendrecv, nodes: 2, gpus_per_node: 5+, share_of_ceiling: 28%}
  - {<<: *floor, test: sendrecv, nodes: 3+, gpus_per_node: 5+, share_of_ceiling: 25%}
  - {<<: *floor, test: [gather, scatter], share_of_ceiling: 42%, floor: true}
  - {<<: *floor, test: [gather, scatter], gpus_per_node: 5+, share_of_ceiling: 25%, floor: true}
  - {<<: *floor, test: [alltoallv, hypercube], nodes: any, gpus_per_node: 2+, share_of_ceiling: 25%, floor: true}
  - {<<: *floor, test: [alltoallv, hypercube], gpus_per_node: 1, share_of_ceiling: 25%, floor: true}
  - {<<: *floor, nodes: 1, gpus_per_node: 2+, share_of_ceiling: 55%,
     test: [allreduce, alltoall, allgather, reducescatter, broadcast, reduce, sendrecv, gather, scatter]}

  - {test: [allreduce, alltoall, allgather, reducescatter, broadcast, sendrecv], program: node_check,
     gpus_per_node: 2+, min: 5, unit: GB/s, statistic: 1M, floor: true,
     source: "derived: Shakedown's floor for a healthy node"}
