# Collectives cross the CPUs here, and what they reach depends on the machine's PCIe tree. So these are only floors:
# 21 to 34 GB/s, a third to a half of the ceiling, were seen on RTX PRO 6000.
name: pcie-base
description: Floors for nodes whose GPUs talk over PCIe
extends: node-base
hardware: {nvlink: optional}
# Many such nodes have no RDMA adapter.
required_items: [info, health, memory, compute, nccl, stress, training]
limits:
  - &floor
    {test: [allreduce, allgather, reducescatter, broadcast, reduce], gpus_per_node: 2+, share_of_ceiling: 25%,
     statistic: peak, from_size: 1G, follows_run: true, floor: true, tolerance: 0%,
     source: "measured: below 21 GB/s on PCIe 5 (oracle-quickstart/oci-hpc-oke)"}
  - {<<: *floor, nodes: 2+, gpus_per_node: 1}
  - &exchange
    {<<: *floor, test: [alltoall, alltoallv, hypercube, sendrecv, gather, scatter], share_of_ceiling: 8%,
     source: "derived: Shakedown's floor where all GPUs share the link between the CPUs"}
  - {<<: *exchange, nodes: 2+, gpus_per_node: 1}
