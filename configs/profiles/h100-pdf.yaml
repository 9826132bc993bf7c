name: h100-pdf
description: A vendor's acceptance sheet for two nodes of 8 H100 SXM, as written
caution: >-
  These limits are kept as written. The two 2x8 targets need more than four 400G rails, and some
  single-node limits reject a healthy H100. h100-sxm has published limits for healthy machines.
hardware:
  pci_ids: ["10de:2330"]
  gpu_names: [H100 80GB HBM3, "H100-SXM*", "H100 SXM*"]
  gpus_per_node: 8
  nvlink_gb_s: 450
  nvlink_reduces: true
  pcie_gb_s: 63
limits:
  - &sheet
    {test: allreduce, nodes: 2, gpus_per_node: 1, min: 48.90, unit: GB/s, statistic: peak, from_size: 1G,
     tolerance: 0%, required: true, source: "the vendor's sheet"}
  - {<<: *sheet, gpus_per_node: 2, min: 136.93}
  - {<<: *sheet, gpus_per_node: 4, min: 335.48}
  - {<<: *sheet, gpus_per_node: 8, min: 491.84}
  - {<<: *sheet, test: alltoall, gpus_per_node: 1, min: 27.25}
  - {<<: *sheet, test: alltoall, gpus_per_node: 2, min: 54.41}
  - {<<: *sheet, test: alltoall, gpus_per_node: 4, min: 73.73}
  - {<<: *sheet, test: alltoall, gpus_per_node: 8, min: 76.54}

  - &node
    {test: [allreduce, allgather, reducescatter], nodes: 1, gpus_per_node: 8, min: 405, unit: GB/s,
     statistic: 2G, tolerance: 0%, source: "the owners' single-node script: a share of 900 GB/s"}
  - {<<: *node, test: [broadcast, sendrecv], min: 360}
  - {<<: *node, test: alltoall, min: 315}

  - {test: [ib_write_bw, ib_read_bw], min: 47, unit: GB/s, from_size: 64K, tolerance: 0%, required: true,
     source: "the vendor's sheet"}
  - {test: ib_write_lat, max: 2.0, unit: us, tolerance: 0%, required: true, source: "the vendor's sheet"}
  - {test: ib_read_lat, max: 3.5, unit: us, tolerance: 0%, required: true, source: "the vendor's sheet"}
